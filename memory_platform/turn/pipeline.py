"""One turn: the message, its context and the reply, each logged as it comes about."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from uuid import UUID

from memory_platform.errors import BusyError, ConflictError, ModelError, ServiceError
from memory_platform.faculties.emotion.sensing import foresee
from memory_platform.faculties.engine.advancing import Engine
from memory_platform.faculties.engine.rerank import Rerank
from memory_platform.log import read
from memory_platform.log.append import NewEvent, append_one
from memory_platform.log.event import unlogged
from memory_platform.log.repeats import written_before
from memory_platform.log.settings import read_settings
from memory_platform.memory.background import background_of
from memory_platform.memory.items import VISIBILITY
from memory_platform.memory.perceptions import Perception, notes_on
from memory_platform.memory.recall.query import RecallQuery
from memory_platform.memory.recall.search import Recall
from memory_platform.models.chat import Completion, PromptTooLongError
from memory_platform.models.language_model import LanguageModel
from memory_platform.projection.presence import live_workers
from memory_platform.projection.runtime import READ_WAIT_S, Runtime
from memory_platform.schemas.events import SupplementGiven
from memory_platform.schemas.results import Context, Memory
from memory_platform.schemas.turns import Turn
from memory_platform.turn.background import with_background
from memory_platform.turn.context import compose, rooms_for
from memory_platform.turn.discretion import OnText
from memory_platform.turn.drafting import Drafting, NoDraftPassedError
from memory_platform.turn.explanation import earlier_turn
from memory_platform.turn.limiter import LIMITER
from memory_platform.turn.material import Asked, Material, gather
from memory_platform.turn.monologue import think
from memory_platform.turn.prompt import transcript
from memory_platform.turn.spoken import Spoken
from memory_platform.turn.stance import quotable_seqs
from memory_platform.turn.steering import Steering
from memory_platform.turn.voice import UnloggedVoice, Voice

_SUPPORTING_MEMORIES = 8
_SETTLING_S = 0.5


class Answer(NamedTuple):
    turn: Turn
    completion: Completion


class Responder:
    def __init__(
        self, runtime: Runtime, recall: Recall, steering: Steering, engine: Engine, model: LanguageModel
    ) -> None:
        self._runtime = runtime
        self._database = runtime.database
        self._steering = steering
        self._engine = engine
        self._model = model
        self._recall = recall

    def preview(
        self, persona: UUID, name: str, perception: Perception, supplement: str | None, budget_chars: int | None
    ) -> Context:
        """The context that this message would get. It logs nothing, and asks no language model."""
        material = self.prepare(self.suppose(persona, name, perception, supplement), logs=False)
        room = next(rooms_for(material, material.settings.context_chars if budget_chars is None else budget_chars))
        composition, steered = compose(material, room), material.steered
        prompt = transcript(material.sources.render(composition.prompt))
        return Context(prompt, composition.segments, composition.memories, [*steered.hits.notes, *steered.notes])

    def take_turn(
        self,
        persona: UUID,
        name: str,
        perception: Perception,
        supplement: str | None,
        on_text: OnText | None,
        key: str | None = None,
    ) -> Turn:
        """With a key that has been used, it gives that message's reply, or writes one if there is none."""
        with LIMITER.in_order():
            heard = self._hear(persona, name, perception, supplement, key)
            prepared = heard if isinstance(heard, Turn) else self.prepare(heard)
        if isinstance(prepared, Turn):
            if on_text:
                on_text(prepared.reply)
            return prepared
        turn = self.answer(persona, prepared, on_text).turn
        self.tidy_up(persona)
        mended = notes_on(mended=perception.mended, naive=0, settings=prepared.settings)
        return replace(turn, notes=[*mended, *turn.notes])

    def suppose(self, persona: UUID, name: str, perception: Perception, supplement: str | None) -> Asked:
        """The message as it would be logged."""
        with self._database.connection() as connection:
            settings = read_settings(connection, persona)
            draft = perception.draft(settings, live=True, key=None)
            seq = read.head(connection, persona) + 1
        assert draft.at is not None
        given = unlogged(seq + 1, draft.at, SupplementGiven(text=supplement)) if supplement else None
        return Asked(persona, name, settings, unlogged(seq, draft.at, draft.body), given)

    def prepare(self, asked: Asked, *, logs: bool = True) -> Material:
        """The field takes in what came before the message. This exchange moves it in its turn."""
        persona, settings, message = asked.persona, asked.settings, asked.message
        run, steering, notes = None, self._steering, []
        # One batch for all costs less than one for each faculty as it comes.
        wait_s = READ_WAIT_S if asked.again_at else 0
        self._runtime.advance(persona, self._runtime.projectors, through=asked.known_at, within_s=wait_s)
        if asked.again_at:
            steering = steering.again(message.seq, asked.again_at)
        try:
            if settings.engine:
                run = (self._engine.advance if logs else self._engine.look)(persona, message.seq - 1)
        except (ModelError, ConflictError) as error:
            notes.append(f"The field took no part in this turn. {error}")
        run = run if run and run.places else None
        if run and settings.engine_pull:
            steering = steering.leaning(Rerank(self._database, run, settings.engine_pull))
        steered = steering.steer(persona, settings, message, preview=not logs)
        steered.notes.extend(notes)
        material = gather(self._runtime, asked, steered, run)
        material.steered.notes.extend(material.character.notes(settings))
        if background := background_of(self._runtime, self._recall, persona):
            material = with_background(material, background, persona if logs else None)
        return self._deliberate(persona, material) if logs else material

    def answer(self, persona: UUID, material: Material, on_text: OnText | None, *, logs: bool = True) -> Answer:
        voice = (Voice if logs else UnloggedVoice)(self._database, self._model)
        search, seq = partial(self._search, persona, material), material.message.seq
        try:
            spoken = Drafting(voice, persona, material, search, on_text).reply()
        except ModelError as error:
            kind = type(error) if isinstance(error, NoDraftPassedError | PromptTooLongError) else ModelError
            raise kind(f"{error} Your message is kept, as event {seq}." if logs else str(error)) from error
        reply_seq, notes = 0, [*material.steered.hits.notes, *material.steered.notes, *_notes_on(spoken)]
        try:
            reply_seq = voice.log_reply(persona, spoken).seq if logs else 0
        except (ServiceError, BusyError) as error:
            if not material.relayed:
                raise
            cause = "The persona is locked" if isinstance(error, BusyError) else "Memory went out of reach"
            notes.append(f"{cause}, so the reply is not logged. A later request of this chat stores it.")
        memories, completion = spoken.composition.memories, spoken.completion
        return Answer(Turn(spoken.text, reply_seq, seq, memories, completion.model, notes, spoken.check), completion)

    def tidy_up(self, persona: UUID) -> None:
        """With no worker running, this is what closes the scenes of earlier sittings."""
        with self._database.connection() as connection:
            if live_workers(connection):
                return
        # The next turn needs every projection, and they cost far less together than one at a time.
        self._runtime.advance(persona, self._runtime.projectors, within_s=_SETTLING_S)
        self._runtime.settle(persona, VISIBILITY, within_s=_SETTLING_S)

    def _hear(
        self, persona: UUID, name: str, perception: Perception, supplement: str | None, key: str | None
    ) -> Asked | Turn:
        """Logs the message, or finds the turn that has answered it already."""
        with self._database.connection(persona) as connection:
            settings = read_settings(connection, persona)
            if settings.emotion:
                foresee(perception.text)
            draft = perception.draft(settings, live=True, key=key, chat=True)
            seq, uid, is_new = append_one(connection, persona, draft)
            if not is_new:
                written_before(connection, persona, key, draft.body)
                if earlier := earlier_turn(connection, persona, seq):
                    return earlier
            seqs = [seq]
            if supplement:
                seqs.append(
                    append_one(connection, persona, NewEvent(SupplementGiven(text=supplement), sources=[uid])).seq
                )
            message, *given = read.require(connection, persona, seqs)
            again_at = None if is_new else read.head(connection, persona)
        return Asked(persona, name, settings, message, next(iter(given), None), again_at)

    def _search(self, persona: UUID, material: Material, claim: str) -> list[Memory]:
        if not material.settings.recall:
            return []
        message = material.message
        query = RecallQuery(claim, message.at, _SUPPORTING_MEMORIES, known_at=material.known_at, without=[message.seq])
        own = self._recall.search(persona, query)
        return [*own, *material.background.search(query)] if material.background else own

    def _deliberate(self, persona: UUID, material: Material) -> Material:
        """Logs what emotion made of the message. Then the voice may veto memories, and write its monologue."""
        steered = self._steering.log(persona, material.sources.events[material.message.seq], material.steered)
        monologue = material.settings.monologue
        if steered.card and (self._steering.weather.is_set(material.settings) if monologue is None else monologue):
            LIMITER.step_aside()
            steered = think(self._database, self._model, persona, replace(material, steered=steered))
            vetoed = {hit.seq for hit in material.steered.hits} - {hit.seq for hit in steered.hits}
            material = replace(material, inner=material.inner and material.inner.without(vetoed))
        if not (quotable := quotable_seqs(steered)):
            return replace(material, steered=steered)
        with self._database.connection() as connection:
            return material.having(steered, read.by_seq(connection, persona, quotable).values())


def _notes_on(spoken: Spoken) -> Iterator[str]:
    if any(each.name == "supplement" and each.kept_chars < each.chars for each in spoken.composition.segments):
        yield "The supplement was cut short to fit the model's window."
    if spoken.completion.finish_reason == "length":
        yield "The reply was cut off at its token limit. The setting reply_tokens raises it."
    yield from spoken.notes
    if check := spoken.check:
        yield from check.notes
        if kinds := dict.fromkeys(fault.kind for fault in check.faults):
            yield f"The reply failed its identity check: {', '.join(kinds)}."
