"""Emotion's part in a turn: what is heard, the intent card, the memories that those lead to, and the monologue."""

import math
import random
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from memory_platform.errors import ModelError
from memory_platform.faculties.emotion import queries
from memory_platform.faculties.emotion.association import drift_from
from memory_platform.faculties.emotion.card import (
    PROMPT_VERSION,
    MadeCard,
    Situation,
    Weather,
    bounded,
    computed_card,
    empty_card,
    noise_card,
    summary_card,
)
from memory_platform.faculties.emotion.derivers import drafts_of
from memory_platform.faculties.emotion.dynamics import hops_for
from memory_platform.faculties.emotion.monologue import LeakFilter, think
from memory_platform.faculties.emotion.phrases import EMOTION_PHRASES
from memory_platform.faculties.emotion.projector import EMOTION
from memory_platform.faculties.emotion.rumination import Rumination
from memory_platform.faculties.emotion.salience import asks
from memory_platform.faculties.emotion.segments import Stance
from memory_platform.faculties.emotion.sensing import Sensed, appraise_live, sense
from memory_platform.log import read
from memory_platform.log.append import NewEvent, append_one
from memory_platform.log.event import Event
from memory_platform.log.retraction import retracted_among
from memory_platform.memory.items import memory_of
from memory_platform.memory.recall.query import Occasion, RecallQuery
from memory_platform.models.language_model import LanguageModel
from memory_platform.projection import deriving
from memory_platform.projection.kinds import Deriver, Subject
from memory_platform.projection.view import LastingRead
from memory_platform.schemas.emotion import CardWritten, NarrativeWritten
from memory_platform.schemas.events import EventRetracted, ReplyGenerated
from memory_platform.schemas.limits import MAX_QUERY_CHARS, MAX_RECALLED
from memory_platform.schemas.results import Memory, Recollection
from memory_platform.schemas.values import storable
from memory_platform.turn.limiter import LIMITER
from memory_platform.turn.participant import OnText, OpenTurn, Participant, Search, Slot, Speak, Spoken
from memory_platform.turn.prompt import Piece
from memory_platform.turn.segments import Candidates
from memory_platform.turn.voice import hold_if_standing

# A remark's best hits are never damped, nor any of a question's: asked again, it still gets its answer.
_UNDAMPED_HITS = 3
# Damping chooses among this many times the memories that are wanted.
_DAMPED_DEPTH = 3
# Of a full context's memories, the direction may take a third and the edges a quarter.
_DIRECTION_SHARE, _EDGES_SHARE = 3, 4
_NARRATIVE = LastingRead("narrative", [EMOTION], {NarrativeWritten.TYPE, EventRetracted.TYPE})


class _Steering(NamedTuple):
    """What recall found in the card's direction and along the edges, and what it damped."""

    directed: list[Memory]
    drifted: list[Memory]
    rumination: Rumination


class EmotionPart(Participant):
    """With emotion off, or its embedder out of reach, nothing is sensed and the turn is left as it is."""

    def __init__(self, turn: OpenTurn, appraiser: Deriver, weather: Weather, model: LanguageModel) -> None:
        self._turn, self._appraiser, self._weather, self._model = turn, appraiser, weather, model
        self._persona, self._settings, self._database = turn.view.persona, turn.settings, turn.view.runtime.database
        self._stance = Stance(turn)
        self._thinks = weather.is_set(turn.settings) if turn.settings.monologue is None else turn.settings.monologue
        # What the card's maker was shown, beside the message.
        self._saw: Sequence[Event] = ()
        self._steering = _Steering([], [], Rumination.of([]))
        if self._settings.emotion and not turn.view.supposed:
            self._sense()

    def recall(self, search: Search) -> Search:
        return partial(self._steer, search, self._stance.sensed) if self._stance.sensed else search

    def gather(self) -> Collection[int]:
        if self._stance.sensed and self._settings.narrative_turns:
            view = self._turn.view
            known_at = min(self._turn.message.seq, view.stream.latest([NarrativeWritten.TYPE]))
            read_latest = partial(queries.latest_narrative, persona=self._persona, known_at=known_at)
            narrative = view.reuse(_NARRATIVE, read_latest, given=known_at)
            self._stance.narrative_seq = narrative[0] if narrative else None
        return [self._stance.narrative_seq] if self._stance.narrative_seq else []

    def deliberate(self) -> None:
        """Logs what emotion made of the message. Then the voice may veto memories, and write its monologue."""
        turn, stance = self._turn, self._stance
        if not (stance.sensed and stance.card):
            return
        if stance.card.origin == "computed" and not self._thinks:
            turn.postponed.append(self._log)
            return
        card, stance.card_seq = self._log()
        if self._thinks:
            LIMITER.step_aside()
            stance.monologue_seq = think(turn, self._model, card, stance.card_seq)
        turn.quote_from(turn.view.events(stance.quotable_seqs()).values())

    def speak(self, speak: Speak) -> Speak:
        return partial(self._speak_discreetly, speak)

    def segments(self) -> Mapping[Slot, Sequence[Candidates]]:
        return {Slot.LATELY: [self._stance.narrative()], Slot.MANNER: [self._stance.stance(), self._stance.monologue()]}

    def message(self, pieces: list[Piece]) -> list[Piece]:
        return self._stance.heard() or pieces

    def _sense(self) -> None:
        turn, runtime, event = self._turn, self._turn.view.runtime, self._turn.request.message
        is_ranked = self._thinks or self._weather.is_set(self._settings) or self._settings.hearing == "message"
        try:
            is_current = appraise_live(runtime, self._appraiser if turn.logs else None, self._persona, event.seq - 1)
            self._stance.sensed = sense(runtime, self._persona, self._settings, event, is_ranked=is_ranked)
        except ModelError as error:
            turn.notes.append(f"Emotion took no part in this turn. {error}")
            return
        if not is_current:
            turn.notes.append("The mood doesn't include the latest perceptions yet.")

    def _steer(self, search: Search, sensed: Sensed, query: RecallQuery) -> Recollection:
        """The message's own hits, then those in the card's direction, then those along the edges."""
        message, settings, most = self._turn.message, self._settings, query.k
        with self._database.connection() as connection:
            lately = list(queries.recalled_lately(connection, self._persona, known_at=message.seq).values())
        made, rumination = self._make_card(sensed, lately), Rumination.of(lately)
        if made.origin != "empty":
            made = made._replace(card=bounded(made.card, sensed.openness))
        if made.fault:
            self._turn.notes.append(f"The intent card was computed from the state. {made.fault}")

        def found(query: RecallQuery, text: str, undamped: int, kept: int) -> Recollection:
            narrow = _damping(rumination, settings.rumination_damping, undamped, kept)
            depth = _DAMPED_DEPTH if rumination.circled and undamped < most else 1
            return search(replace(query, text=text[:MAX_QUERY_CHARS], k=min(MAX_RECALLED, most * depth), narrow=narrow))

        heard = sensed.hearing.heard
        hits = found(query, " ".join(heard), most if any(map(asks, heard)) else _UNDAMPED_HITS, most)
        directed: list[Memory] = []
        drifted: list[Memory] = []
        if settings.recall:
            ahead = replace(query, occasion=Occasion(message.speaker))
            others = found(ahead, made.card.direction, 0, 2 * most) if made.card.direction else Recollection()
            directed = _beside(hits, others, most, most // _DIRECTION_SHARE)
            del hits[most - len(directed) :]
            drifted = self._drift([*hits, *directed], sensed, made, rumination)
            # Room is made in the longer list, so that neither loses its best.
            for _ in range(len(hits) + len(directed) + len(drifted) - most):
                max(directed, hits, key=len).pop()
        hits += [*directed, *drifted]
        self._stance.card = made
        self._steering = _Steering(directed, drifted, rumination)
        return hits

    def _drift(self, found: list[Memory], sensed: Sensed, made: MadeCard, rumination: Rumination) -> list[Memory]:
        settings, most = self._settings, self._turn.query.k
        count = math.ceil(settings.associations * (0.25 + 0.75 * made.card.breadth))
        count = min(count, max(most // _EDGES_SHARE, most - len(found)))
        if not count:
            return []
        message, felt = self._turn.message, sensed.appraisal
        with self._database.connection() as connection:
            return drift_from(connection, self._persona, settings, message, felt, found, made.card, rumination, count)

    def _make_card(self, sensed: Sensed, lately: list[list[int]]) -> MadeCard:
        settings, language = self._settings, self._turn.language
        computed = computed_card(sensed.state, "")
        if settings.card == "empty":
            return empty_card()
        if settings.card == "noise":
            return noise_card(random.Random(self._turn.message.seq), language)
        if settings.card == "summary":
            return summary_card(sensed.state, self._show(self._last_reply()))
        if settings.card == "computed" or not self._turn.logs or not self._weather.is_set(settings):
            return computed
        # The last turn's furthest memory closes the loop from the voice back to the weather.
        recalled = self._show(lately[0][-1:] if lately else [])
        situation = Situation(sensed.state, " ".join(sensed.hearing.by_salience), recalled, language)
        LIMITER.step_aside()
        return self._weather.card(settings, situation, self._persona.hex, computed)

    def _last_reply(self) -> list[int]:
        with self._database.connection() as connection:
            wanted = read.EventFilter(types=[ReplyGenerated.TYPE], through=self._turn.message.seq)
            return [event.seq for event in read.search(connection, self._persona, wanted, 1)]

    def _show(self, seqs: list[int]) -> str:
        """The text, for the card's maker, of those of these memories that are not erased, retracted or left alone."""
        with self._database.connection() as connection:
            standing = set(seqs) - set(retracted_among(connection, self._persona, seqs)) - self._turn.left_alone
        events = self._turn.view.events(standing)
        memories = list(filter(None, map(memory_of, events.values())))
        self._saw = [events[memory.seq] for memory in memories]
        return " ".join(memory.text for memory in memories)

    def _log(self) -> tuple[CardWritten, int]:
        """The appraisal and the change of mood, unless a worker has got there first, and the card."""
        event, persona, sensed, made = self._turn.request.message, self._persona, self._stance.sensed, self._stance.card
        assert sensed is not None
        assert made is not None
        card = _written(event.seq, sensed, made, self._steering)
        answer = Subject(event.seq, 0), drafts_of(event, sensed.appraisal, live=True)
        with self._database.transaction(persona) as connection:
            # The context is logged next, and its commit takes these to the disk too.
            connection.execute("SET LOCAL synchronous_commit = off")
            if self._saw:
                hold_if_standing(connection, persona, [each.seq for each in self._saw])
            deriving.append_answers(connection, persona, self._appraiser, [answer], self._turn.view.stream)
            written = NewEvent(card, sources=[event.uid], saw=[each.uid for each in self._saw])
            return card, append_one(connection, persona, written).seq

    def _speak_discreetly(self, speak: Speak, on_text: OnText | None) -> Spoken:
        """If nothing but the monologue comes back, the voice is asked again without it."""
        turn, seq = self._turn, self._stance.monologue_seq
        if not (seq and (monologue := turn.sources.field(seq, "text"))):
            return speak(on_text)
        memories = (f"{hit.speaker} {hit.text}" for hit in turn.hits)
        reply = LeakFilter(monologue, EMOTION_PHRASES[turn.language].monologue, memories, on_text)
        spoken = speak(reply.feed)
        if text := reply.finish():
            return replace(spoken, text=storable(text), completion=replace(spoken.completion, text=text))
        self._stance.monologue_seq = None
        try:
            return speak(on_text)
        finally:
            self._stance.monologue_seq = seq


def _damping(
    rumination: Rumination, damping: float, undamped: int, kept: int
) -> Callable[[list[Memory]], list[Memory]]:
    return lambda hits: [*hits[:undamped], *rumination.reordered(hits[undamped:], damping)][:kept]


def _beside(hits: Sequence[Memory], others: Sequence[Memory], most: int, at_least: int) -> list[Memory]:
    """As many of the others as there is room for. They displace the worst hits only up to `at_least`."""
    known = {hit.seq for hit in hits}
    return [each for each in others if each.seq not in known][: max(at_least, most - len(hits))]


def _written(seq: int, sensed: Sensed, made: MadeCard, steering: _Steering) -> CardWritten:
    card, state, (directed, drifted, rumination) = made.card, sensed.state, steering
    if made.origin == "computed":
        # No prompt quotes this image, so the fragments needn't have been ranked until now.
        card = replace(card, image=computed_card(state, sensed.hearing.by_salience[-1]).card.image)
    scaled = {"v": card.v, "a": card.a, "breadth": card.breadth, "openness": sensed.openness.value} | vars(state)
    return CardWritten(
        **{name: round(1000 * value) for name, value in scaled.items()},
        message_seq=seq,
        origin=made.origin,
        mode=card.mode,
        text=f"{card.direction}\n{card.image}",
        model=made.model,
        prompt_version=PROMPT_VERSION if made.origin == "model" else None,
        tokens=made.tokens,
        fault=made.fault,
        hops=hops_for(card.breadth),
        fragments=sensed.hearing.fragments,
        by_direction=tuple(each.seq for each in directed),
        by_edges=tuple(each.seq for each in drifted),
        ruminating=tuple(rumination.circled),
    )
