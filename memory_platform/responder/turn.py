"""One turn: the message, its context and the reply, each logged as it comes about."""

from collections.abc import Callable
from dataclasses import asdict, replace
from datetime import datetime
from functools import partial
from uuid import UUID, uuid4

from memory_platform.emotion.keeping import log_effects
from memory_platform.engine.advancing import Engine
from memory_platform.engine.leaning import Leaning
from memory_platform.errors import ConflictError, ModelError
from memory_platform.log import read
from memory_platform.log.append import Appended, Draft, append, append_one
from memory_platform.log.event import Event
from memory_platform.log.settings import read_settings
from memory_platform.memory.items import VISIBILITY
from memory_platform.memory.perceptions import Perception, notes_on
from memory_platform.models.chat import ChatRequest, Completion, PromptTooLongError, Sampling
from memory_platform.models.language_model import LanguageModel
from memory_platform.projection.presence import live_workers
from memory_platform.projection.runtime import Runtime
from memory_platform.responder.context import Composition, compose, rooms_for
from memory_platform.responder.discretion import speak_discreetly
from memory_platform.responder.erased import refuse_if_erased
from memory_platform.responder.material import Material, gather
from memory_platform.responder.monologue import think
from memory_platform.responder.prompt import quoted_seqs, transcript
from memory_platform.responder.stance import quotable_seqs
from memory_platform.responder.steering import Steering
from memory_platform.schemas.events import (
    Body,
    ContextBuilt,
    RecalledMemory,
    ReplyGenerated,
    ReplyKept,
    SegmentSize,
    SupplementGiven,
)
from memory_platform.schemas.results import Context, Turn
from memory_platform.schemas.settings import Settings
from memory_platform.schemas.values import storable

OnText = Callable[[str], None]

_FEWEST_REPLY_TOKENS = 16
_SETTLING_S = 0.5


class Responder:
    def __init__(self, runtime: Runtime, steering: Steering, engine: Engine, model: LanguageModel) -> None:
        self._runtime = runtime
        self._database = runtime.database
        self._steering = steering
        self._engine = engine
        self._model = model

    def preview(
        self, persona: UUID, name: str, perception: Perception, supplement: str | None, budget_chars: int | None
    ) -> Context:
        """The context that this message would get. It logs nothing, and asks no language model."""
        with self._database.connection() as connection:
            settings = read_settings(connection, persona)
            draft = perception.draft(settings, live=True, key=None)
            seq = read.head(connection, persona) + 1
        assert draft.at is not None
        message = _unlogged(seq, draft.at, draft.body)
        given = _unlogged(seq + 1, draft.at, SupplementGiven(text=supplement)) if supplement else None
        material = self._gather(persona, name, settings, message, given, preview=True)
        room = next(rooms_for(material, settings.context_chars if budget_chars is None else budget_chars))
        composition, steered = compose(material, room), material.steered
        prompt = transcript(material.sources.render(composition.prompt))
        return Context(prompt, composition.segments, composition.memories, [*steered.hits.notes, *steered.notes])

    def take_turn(
        self, persona: UUID, name: str, perception: Perception, supplement: str | None, on_text: OnText | None
    ) -> Turn:
        with self._database.connection() as connection:
            settings = read_settings(connection, persona)
            seq, uid, _ = append_one(connection, persona, perception.draft(settings, live=True, key=None))
            added = (
                append(connection, persona, [Draft(SupplementGiven(text=supplement), sources=[uid])])
                if supplement
                else []
            )
            message, *given = read.require(connection, persona, [seq, *(each.seq for each in added)])
        material = self._gather(persona, name, settings, message, given[0] if given else None, preview=False)
        material = self._deliberate(persona, material)
        try:
            composition, context, completion = speak_discreetly(material, on_text, partial(self._generate, persona))
        except ModelError as error:
            raise ModelError(f"{error} Your message is kept, as event {seq}.") from error
        reply = self._log_reply(persona, material, composition, context, completion)
        self._tidy_up(persona)
        notes = [*notes_on(mended=perception.mended, naive=0, settings=settings), *material.steered.hits.notes]
        notes += material.steered.notes
        if any(each.name == "supplement" and each.kept_chars < each.chars for each in composition.segments):
            notes.append("The supplement was cut short to fit the model's window.")
        if completion.finish_reason == "length":
            notes.append("The reply was cut off at its token limit. The setting reply_tokens raises it.")
        return Turn(storable(completion.text), reply.seq, seq, composition.memories, completion.model, notes)

    def _gather(
        self, persona: UUID, name: str, settings: Settings, message: Event, supplement: Event | None, *, preview: bool
    ) -> Material:
        """The field takes in what came before the message. This exchange moves it in its turn."""
        run, steering, notes = None, self._steering, []
        try:
            if settings.engine:
                run = (self._engine.look if preview else self._engine.advance)(persona, message.seq - 1)
        except (ModelError, ConflictError) as error:
            notes.append(f"The field took no part in this turn. {error}")
        run = run if run and run.places else None
        if run and settings.engine_pull:
            steering = steering.leaning(Leaning(self._database, run, settings.engine_pull))
        steered = steering.steer(persona, settings, message, preview=preview)
        steered.notes.extend(notes)
        return gather(self._runtime, persona, name, message, supplement, steered, run)

    def _tidy_up(self, persona: UUID) -> None:
        """With no worker running, this is what closes the scenes of earlier sittings."""
        with self._database.connection() as connection:
            if live_workers(connection):
                return
        # The next turn needs every projection, and they cost far less together than one at a time.
        self._runtime.advance(persona, self._runtime.projectors, within_s=_SETTLING_S)
        self._runtime.settle(persona, VISIBILITY, within_s=_SETTLING_S)

    def _deliberate(self, persona: UUID, material: Material) -> Material:
        """Logs what emotion made of the message. Then the voice may veto memories, and write its monologue."""
        steered = self._steering.log(persona, material.sources.events[material.message.seq], material.steered)
        monologue = material.settings.monologue
        if steered.card and (self._steering.weather.is_set(material.settings) if monologue is None else monologue):
            steered = think(self._database, self._model, persona, replace(material, steered=steered))
            vetoed = {hit.seq for hit in material.steered.hits} - {hit.seq for hit in steered.hits}
            material = replace(material, inner=material.inner and material.inner.without(vetoed))
        if not (quotable := quotable_seqs(steered)):
            return replace(material, steered=steered)
        with self._database.connection() as connection:
            return material.having(steered, read.by_seq(connection, persona, quotable).values())

    def _generate(
        self, persona: UUID, material: Material, on_text: OnText | None
    ) -> tuple[Composition, Appended, Completion]:
        """Shrinks the context until it fits the model's window, by our count and then by the server's word."""
        settings, window = material.settings, self._model.context_tokens()
        tried = None
        for room in rooms_for(material, settings.context_chars):
            composition = compose(material, room)
            messages = material.sources.render(composition.prompt)
            reply_tokens = settings.reply_tokens
            if window is not None:
                left = window - self._model.count_tokens(messages)
                if left < (min(reply_tokens, window // 4) if any(room) else _FEWEST_REPLY_TOKENS):
                    continue
                reply_tokens = min(reply_tokens, left)
            if messages == tried:
                continue
            tried = messages
            sampling = Sampling(settings.temperature, settings.top_p, reply_tokens)
            request = ChatRequest(messages, sampling, cache_salt=persona.hex, model=settings.model or None)
            context = self._log_context(persona, material, composition)
            try:
                return composition, context, self._model.complete(request, on_text)
            except PromptTooLongError:
                continue
        raise ModelError("The message is too long for the model, even with no memories beside it. Send a shorter one.")

    def _log_context(self, persona: UUID, material: Material, composition: Composition) -> Appended:
        body = ContextBuilt(
            message_seq=material.message.seq,
            known_at=material.message.seq - 1,
            prompt=composition.prompt,
            prompt_hash=material.sources.hash_of(composition.prompt) or "",
            memories=tuple(
                RecalledMemory(seq=memory.seq, score_thousandths=round(1000 * memory.score))
                for memory in composition.memories
            ),
            segments=tuple(SegmentSize(**asdict(segment)) for segment in composition.segments),
            tick=material.inner.run.tick if material.inner else None,
            net_phi_thousandths=round(1000 * material.inner.net_phi) if material.inner else None,
        )
        message = material.sources.events[material.message.seq]
        with self._database.connection() as connection:
            return append_one(connection, persona, Draft(body, sources=[message.uid], saw=_saw(material, composition)))

    def _log_reply(
        self, persona: UUID, material: Material, composition: Composition, context: Appended, completion: Completion
    ) -> Appended:
        message = material.message
        body = ReplyGenerated(
            text=storable(completion.text),
            speaker=material.name,
            conversation=message.conversation or "",
            at=max(material.settings.now(), message.at),
            message_seq=message.seq,
            context_seq=context.seq,
            model=storable(completion.model),
            parameters=completion.parameters,
            finish_reason=storable(completion.finish_reason),
            reasoning=storable(completion.reasoning) or None,
            prompt_tokens=completion.prompt_tokens,
            completion_tokens=completion.completion_tokens,
        )
        sources = [material.sources.events[message.seq].uid, context.uid]
        with self._database.transaction() as connection:
            refuse_if_erased(connection, persona, quoted_seqs(composition.prompt))
            draft = Draft(body, at=body.at, sources=sources, saw=_saw(material, composition))
            reply = append_one(connection, persona, draft)
            append_one(connection, persona, Draft(ReplyKept(seq=reply.seq), sources=[reply.uid]))
            if material.steered.card:
                recalled = [memory.seq for memory in composition.memories]
                log_effects(connection, persona, material.settings, reply.uid, message.text, recalled)
        return reply


def _unlogged(seq: int, at: datetime, body: Body) -> Event:
    return Event(seq, uuid4(), body.TYPE, at, at, "", [], [], b"", body.model_dump_json())


def _saw(material: Material, composition: Composition) -> list[UUID]:
    return [material.sources.events[seq].uid for seq in quoted_seqs(composition.prompt) if seq != material.message.seq]
