"""One turn: the message, its context and the reply, each logged as it comes about."""

from collections.abc import Callable
from dataclasses import asdict
from uuid import UUID, uuid4

from memory_platform.errors import ConflictError, ModelError
from memory_platform.log import read
from memory_platform.log.append import Appended, Draft, append_one, lock_stream
from memory_platform.log.event import Event
from memory_platform.log.settings import read_settings
from memory_platform.memory.items import VISIBILITY
from memory_platform.memory.perceptions import Perception, notes_on
from memory_platform.memory.recall.search import Recall
from memory_platform.models.chat import ChatRequest, Completion, PromptTooLongError, Sampling
from memory_platform.models.language_model import LanguageModel
from memory_platform.projection.runtime import Runtime
from memory_platform.responder.context import Composition, Material, compose, gather
from memory_platform.responder.prompt import quoted_seqs, transcript
from memory_platform.schemas.events import ContextBuilt, RecalledMemory, ReplyGenerated, ReplyKept, SegmentSize
from memory_platform.schemas.results import Context, Turn
from memory_platform.schemas.values import storable

OnText = Callable[[str], None]

# Each step down leaves this share of the budget; the last leaves only what is never cut.
_SHRINKING = (1.0, 0.7, 0.5, 0.35, 0.2, 0.1, 0.03, 0.0)
_FEWEST_REPLY_TOKENS = 16
_SETTLING_S = 0.5


class Responder:
    def __init__(self, runtime: Runtime, recall: Recall, model: LanguageModel) -> None:
        self._runtime = runtime
        self._database = runtime.database
        self._recall = recall
        self._model = model

    def preview(self, persona: UUID, name: str, perception: Perception, budget_chars: int | None) -> Context:
        """The context that this message would get. It logs nothing, and asks no language model."""
        with self._database.connection() as connection:
            draft = perception.draft(read_settings(connection, persona), live=True, key=None)
            seq = read.head(connection, persona) + 1
        assert draft.at is not None
        event = Event(seq, uuid4(), draft.body.TYPE, draft.at, draft.at, "", [], [], b"", draft.body.model_dump_json())
        material = gather(self._runtime, self._recall, persona, name, event)
        composition = compose(material, material.settings.context_chars if budget_chars is None else budget_chars)
        prompt = transcript(material.sources.render(composition.prompt))
        return Context(prompt, composition.segments, composition.memories, material.hits.notes)

    def take_turn(self, persona: UUID, name: str, perception: Perception, on_text: OnText | None) -> Turn:
        with self._database.connection() as connection:
            settings = read_settings(connection, persona)
            seq = append_one(connection, persona, perception.draft(settings, live=True, key=None)).seq
            [message] = read.require(connection, persona, [seq])
        material = gather(self._runtime, self._recall, persona, name, message)
        try:
            composition, context, completion = self._generate(persona, material, on_text)
        except ModelError as error:
            raise ModelError(f"{error} Your message is kept, as event {seq}.") from error
        reply = self._log_reply(persona, material, composition, context, completion)
        # With no worker running, this is what closes the scenes of earlier sittings.
        self._runtime.settle(persona, VISIBILITY, within_s=_SETTLING_S)
        notes = [*notes_on(mended=perception.mended, naive=0, settings=settings), *material.hits.notes]
        if completion.finish_reason == "length":
            notes.append("The reply was cut off at its token limit. The setting reply_tokens raises it.")
        return Turn(storable(completion.text), reply.seq, seq, composition.memories, completion.model, notes)

    def _generate(
        self, persona: UUID, material: Material, on_text: OnText | None
    ) -> tuple[Composition, Appended, Completion]:
        """Shrinks the context until it fits the model's window, by our count and then by the server's word."""
        settings, window = material.settings, self._model.context_tokens()
        tried = None
        for share in _SHRINKING:
            composition = compose(material, int(settings.context_chars * share))
            messages = material.sources.render(composition.prompt)
            reply_tokens = settings.reply_tokens
            if window is not None:
                room = window - self._model.count_tokens(messages)
                if room < (min(reply_tokens, window // 4) if share else _FEWEST_REPLY_TOKENS):
                    continue
                reply_tokens = min(reply_tokens, room)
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
            lock_stream(connection, persona)
            seen = read.by_seq(connection, persona, quoted_seqs(composition.prompt))
            if any(event.json is None for event in seen.values()):
                raise ConflictError(
                    "Something in the context was erased while the model answered, so the reply is not kept. "
                    "Send the message again."
                )
            draft = Draft(body, at=body.at, sources=sources, saw=_saw(material, composition))
            reply = append_one(connection, persona, draft)
            append_one(connection, persona, Draft(ReplyKept(seq=reply.seq), sources=[reply.uid]))
        return reply


def _saw(material: Material, composition: Composition) -> list[UUID]:
    return [material.sources.events[seq].uid for seq in quoted_seqs(composition.prompt) if seq != material.message.seq]
