"""Emotion's part in a turn: what is heard, the intent card, and the memories that those lead to."""

import math
import random
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from uuid import UUID

from memory_platform.errors import ModelError
from memory_platform.faculties.emotion import cards, queries
from memory_platform.faculties.emotion.appraising import drafts_of
from memory_platform.faculties.emotion.association import drift_from
from memory_platform.faculties.emotion.cards import MadeCard
from memory_platform.faculties.emotion.openness import hops_for
from memory_platform.faculties.emotion.rumination import Rumination
from memory_platform.faculties.emotion.salience import asks, most_salient_last
from memory_platform.faculties.emotion.sensing import Sensed, appraise_live, sense
from memory_platform.faculties.emotion.weather import PROMPT_VERSION, Situation, Weather
from memory_platform.faculties.engine.rerank import Rerank, Search
from memory_platform.log import read
from memory_platform.log.append import NewEvent, append_one
from memory_platform.log.event import Event
from memory_platform.log.retraction import retracted_among
from memory_platform.memory.items import memory_of
from memory_platform.memory.language import language_for
from memory_platform.memory.recall.query import RecallQuery
from memory_platform.memory.recall.search import Recall
from memory_platform.projection import deriving
from memory_platform.projection.kinds import Deriver, Subject
from memory_platform.projection.runtime import Runtime
from memory_platform.schemas.emotion import CardWritten
from memory_platform.schemas.events import ReplyGenerated
from memory_platform.schemas.limits import MAX_QUERY_CHARS, MAX_RECALLED
from memory_platform.schemas.results import Memory, Recollection
from memory_platform.schemas.settings import Settings
from memory_platform.turn.erased import refuse_if_erased
from memory_platform.turn.limiter import LIMITER

# A remark's best hits are never damped, nor any of a question's: asked again, it still gets its answer.
_UNDAMPED_HITS = 3
# Damping chooses among this many times the memories that are wanted.
_DAMPED_DEPTH = 3
# Of a full context's memories, the direction may take a third and the edges a quarter.
_DIRECTION_SHARE, _EDGES_SHARE = 3, 4


@dataclass(frozen=True)
class Steered:
    """With emotion off, there are only the hits."""

    hits: Recollection
    sensed: Sensed | None = None
    card: CardWritten | None = None
    # What the card's maker was shown, beside the message.
    saw: Sequence[Event] = ()
    narrative_seq: int | None = None
    # Set once they are logged.
    card_seq: int | None = None
    monologue_seq: int | None = None
    notes: list[str] = field(default_factory=list)


class Steering:
    def __init__(self, runtime: Runtime, recall: Recall, appraising: Deriver, weather: Weather) -> None:
        self._runtime = runtime
        self._database = runtime.database
        self._find: Search = recall.search
        self._appraising = appraising
        self.weather = weather

    def leaning(self, leaning: Rerank) -> "Steering":
        """For one turn, whose every search leans towards the field."""
        steering = copy(self)
        steering._find = partial(leaning.search, self._find)
        return steering

    def again(self, message_seq: int, known_at: int) -> "Steering":
        """For a message that has had a turn before, whose searches see what has been logged since."""
        steering = copy(self)
        steering._find = lambda persona, query: self._find(
            persona, replace(query, known_at=known_at, without=[message_seq])
        )
        return steering

    def steer(self, persona: UUID, settings: Settings, event: Event, *, preview: bool) -> Steered:
        """A preview logs nothing and asks no language model."""
        message = memory_of(event)
        assert message is not None
        if not settings.emotion:
            return Steered(self._search(persona, settings, message, message.text))
        try:
            is_current = appraise_live(self._runtime, None if preview else self._appraising, persona, event.seq - 1)
            sensed = sense(self._runtime, persona, settings, event)
        except ModelError as error:
            hits = self._search(persona, settings, message, message.text)
            return Steered(hits, notes=[f"Emotion took no part in this turn. {error}"])
        with self._database.connection() as connection:
            lately = list(queries.recalled_lately(connection, persona, known_at=event.seq).values())
            narrative = queries.latest_narrative(connection, persona, event.seq) if settings.narrative_turns else None
        heard = [message.text[start:end] for start, end in most_salient_last(sensed.fragments)]
        made, saw = self._card(persona, settings, message, sensed, heard, lately, preview)
        if made.origin != "empty":
            made = made._replace(card=cards.bounded(made.card, sensed.openness))
        rumination = Rumination.of(lately)
        asked = message.text if len(heard) == len(sensed.fragments) else " ".join(heard)
        hits, by_direction, by_edges = self._memories(persona, settings, message, asked, sensed, made, rumination)
        notes = [] if is_current else ["The mood doesn't include the latest perceptions yet."]
        if made.fault:
            notes.append(f"The intent card was computed from the state. {made.fault}")
        body = _written(event.seq, sensed, made, by_direction, by_edges, rumination)
        return Steered(hits, sensed, body, saw, narrative[0] if narrative else None, notes=notes)

    def log(self, persona: UUID, event: Event, steered: Steered) -> Steered:
        """The appraisal and the change of mood, unless a worker has got there first, and the card."""
        if not (steered.sensed and steered.card):
            return steered
        answer = Subject(event.seq, 0), drafts_of(event, steered.sensed.appraisal, live=True)
        with self._database.transaction(persona) as connection:
            # The context is logged next, and its commit takes these to the disk too.
            connection.execute("SET LOCAL synchronous_commit = off")
            if steered.saw:
                refuse_if_erased(connection, persona, [each.seq for each in steered.saw])
            deriving.append_answers(connection, persona, self._appraising, [answer])
            draft = NewEvent(steered.card, sources=[event.uid], saw=[each.uid for each in steered.saw])
            return replace(steered, card_seq=append_one(connection, persona, draft).seq)

    def _card(
        self,
        persona: UUID,
        settings: Settings,
        message: Memory,
        sensed: Sensed,
        heard: list[str],
        lately: list[list[int]],
        preview: bool,
    ) -> tuple[MadeCard, list[Event]]:
        computed, language = cards.computed_card(sensed.state, heard[-1]), language_for(settings, message.text)
        if settings.card == "empty":
            return cards.empty_card(), []
        if settings.card == "noise":
            return cards.noise_card(random.Random(message.seq), language), []
        if settings.card == "summary":
            saw, last_words = self._standing(persona, self._last_reply(persona, message.seq))
            return cards.summary_card(sensed.state, last_words), saw
        if settings.card == "computed" or preview or not self.weather.is_set(settings):
            return computed, []
        # The last turn's furthest memory closes the loop from the voice back to the weather.
        saw, recalled = self._standing(persona, lately[0][-1:] if lately else [])
        situation = Situation(sensed.state, " ".join(heard), recalled, language)
        LIMITER.step_aside()
        return self.weather.card(settings, situation, persona.hex, computed), saw

    def _last_reply(self, persona: UUID, before: int) -> list[int]:
        with self._database.connection() as connection:
            wanted = read.EventFilter(types=[ReplyGenerated.TYPE], through=before)
            return [event.seq for event in read.search(connection, persona, wanted, 1)]

    def _standing(self, persona: UUID, seqs: list[int]) -> tuple[list[Event], str]:
        """Those of these memories that are neither erased nor retracted, and their text."""
        with self._database.connection() as connection:
            events = read.by_seq(connection, persona, set(seqs) - set(retracted_among(connection, persona, seqs)))
        memories = list(filter(None, map(memory_of, events.values())))
        return [events[memory.seq] for memory in memories], " ".join(memory.text for memory in memories)

    def _memories(
        self,
        persona: UUID,
        settings: Settings,
        message: Memory,
        asked: str,
        sensed: Sensed,
        made: MadeCard,
        rumination: Rumination,
    ) -> tuple[Recollection, list[int], list[int]]:
        """The message's own hits, then those in the card's direction, then those along the edges."""
        most, card = settings.memories_per_turn, made.card

        def found(text: str, undamped: int, kept: int) -> Recollection:
            def narrow(hits: list[Memory]) -> list[Memory]:
                return [*hits[:undamped], *rumination.reordered(hits[undamped:], settings.rumination_damping)][:kept]

            is_damped = bool(rumination.circled) and undamped < most
            return self._search(persona, settings, message, text, _DAMPED_DEPTH if is_damped else 1, narrow)

        hits = found(asked, most if asks(asked) else _UNDAMPED_HITS, most)
        if not settings.recall:
            return hits, [], []
        others = found(card.direction, 0, 2 * most) if card.direction else Recollection()
        directed = _beside(hits, others, most, most // _DIRECTION_SHARE)
        del hits[most - len(directed) :]
        count = math.ceil(settings.associations * (0.25 + 0.75 * card.breadth))
        count = min(count, max(most // _EDGES_SHARE, most - len(hits) - len(directed)))
        with self._database.connection() as connection:
            drifted = drift_from(
                connection, persona, settings, message, sensed.appraisal, [*hits, *directed], card, rumination, count
            )
        # Room is made in the longer list, so that neither loses its best.
        for _ in range(len(hits) + len(directed) + len(drifted) - most):
            max(directed, hits, key=len).pop()
        hits += [*directed, *drifted]
        return hits, [each.seq for each in directed], [each.seq for each in drifted]

    def _search(
        self,
        persona: UUID,
        settings: Settings,
        message: Memory,
        text: str,
        depth: int = 1,
        narrow: Callable[[list[Memory]], list[Memory]] = list,
    ) -> Recollection:
        if not settings.recall:
            return Recollection()
        k = min(MAX_RECALLED, settings.memories_per_turn * depth)
        query = RecallQuery(text[:MAX_QUERY_CHARS], message.at, k, known_at=message.seq - 1)
        return self._find(persona, replace(query, with_thoughts=settings.thoughts, narrow=narrow))


def _beside(hits: Sequence[Memory], others: Sequence[Memory], most: int, at_least: int) -> list[Memory]:
    """As many of the others as there is room for. They displace the worst hits only up to `at_least`."""
    known = {hit.seq for hit in hits}
    return [each for each in others if each.seq not in known][: max(at_least, most - len(hits))]


def _written(
    seq: int, sensed: Sensed, made: MadeCard, by_direction: list[int], by_edges: list[int], rumination: Rumination
) -> CardWritten:
    card, state = made.card, sensed.state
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
        fragments=sensed.fragments,
        by_direction=tuple(by_direction),
        by_edges=tuple(by_edges),
        ruminating=tuple(rumination.circled),
    )
