"""One call of the voice, and logging what comes of it: its context, and then a reply or a rejected draft."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from uuid import UUID

from memory_platform.emotion.keeping import log_effects
from memory_platform.errors import ModelError
from memory_platform.log import read
from memory_platform.log.append import Appended, Draft, append, append_one
from memory_platform.log.event import Event
from memory_platform.models.chat import ChatRequest, Completion, PromptTooLongError, Sampling
from memory_platform.models.language_model import LanguageModel
from memory_platform.responder.context import Composition, compose, rooms_for
from memory_platform.responder.discretion import OnText, speak_discreetly
from memory_platform.responder.erased import refuse_if_erased
from memory_platform.responder.material import Material
from memory_platform.responder.prompt import quoted_seqs
from memory_platform.schemas.events import ContextBuilt, RecalledMemory, ReplyGenerated, ReplyKept, SegmentSize
from memory_platform.schemas.identity import DraftRejected, FaultFound, IdentityCheck, IdentityChecked
from memory_platform.schemas.values import storable
from memory_platform.services.database import Connection, Database

_FEWEST_REPLY_TOKENS = 16


@dataclass(frozen=True)
class Spoken:
    text: str
    material: Material
    composition: Composition
    context: Appended
    completion: Completion
    # Which of the turn's drafts it is.
    number: int = 1
    check: IdentityCheck | None = None
    notes: Sequence[str] = ()


class Voice:
    def __init__(self, database: Database, model: LanguageModel) -> None:
        self._database = database
        self.model = model

    def speak(self, persona: UUID, material: Material, on_text: OnText | None) -> Spoken:
        composition, context, completion = speak_discreetly(material, on_text, partial(self._generate, persona))
        return Spoken(storable(completion.text), material, composition, context, completion)

    def log_rejected(self, persona: UUID, spoken: Spoken) -> Event:
        body = DraftRejected(
            text=spoken.text,
            message_seq=spoken.material.message.seq,
            context_seq=spoken.context.seq,
            model=storable(spoken.completion.model),
        )
        with self._database.transaction() as connection:
            draft = _log_spoken(connection, persona, spoken, Draft(body))
            append(connection, persona, _check_of(spoken, draft, is_reply=False))
            return read.require(connection, persona, [draft.seq])[0]

    def log_reply(self, persona: UUID, spoken: Spoken) -> Appended:
        material, completion, message = spoken.material, spoken.completion, spoken.material.message
        body = ReplyGenerated(
            text=spoken.text,
            speaker=material.name,
            conversation=message.conversation or "",
            at=max(material.settings.now(), message.at),
            message_seq=message.seq,
            context_seq=spoken.context.seq,
            model=storable(completion.model),
            parameters=completion.parameters,
            finish_reason=storable(completion.finish_reason),
            reasoning=storable(completion.reasoning) or None,
            prompt_tokens=completion.prompt_tokens,
            completion_tokens=completion.completion_tokens,
        )
        with self._database.transaction() as connection:
            reply = _log_spoken(connection, persona, spoken, Draft(body, at=body.at))
            keeping = Draft(ReplyKept(seq=reply.seq), sources=[reply.uid])
            append(connection, persona, [*_check_of(spoken, reply, is_reply=True), keeping])
            if material.steered.card:
                recalled = [memory.seq for memory in spoken.composition.memories]
                log_effects(connection, persona, material.settings, reply.uid, message.text, recalled)
        return reply

    def _generate(
        self, persona: UUID, material: Material, on_text: OnText | None
    ) -> tuple[Composition, Appended, Completion]:
        """Shrinks the context until it fits the model's window, by our count and then by the server's word."""
        settings, window = material.settings, self.model.context_tokens()
        tried = None
        for room in rooms_for(material, settings.context_chars):
            composition = compose(material, room)
            messages = material.sources.render(composition.prompt)
            reply_tokens = settings.reply_tokens
            if window is not None:
                left = window - self.model.count_tokens(messages)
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
                return composition, context, self.model.complete(request, on_text)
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


def _log_spoken(connection: Connection, persona: UUID, spoken: Spoken, draft: Draft) -> Appended:
    material = spoken.material
    refuse_if_erased(connection, persona, quoted_seqs(spoken.composition.prompt))
    sources = [material.sources.events[material.message.seq].uid, spoken.context.uid]
    return append_one(connection, persona, replace(draft, sources=sources, saw=_saw(material, spoken.composition)))


def _check_of(spoken: Spoken, subject: Appended, *, is_reply: bool) -> list[Draft]:
    if (check := spoken.check) is None:
        return []
    body = IdentityChecked(
        subject_seq=subject.seq,
        message_seq=spoken.material.message.seq,
        is_reply=is_reply,
        draft=spoken.number,
        level=spoken.material.settings.verifier,
        score_thousandths=round(1000 * check.score),
        faults=tuple(FaultFound.model_validate(vars(fault)) for fault in check.faults),
        upheld=tuple(check.upheld),
        reinforced=spoken.material.character.slipping is not None,
        complete=not check.notes,
        judge=check.judge and storable(check.judge),
    )
    return [Draft(body, sources=[subject.uid])]


def _saw(material: Material, composition: Composition) -> list[UUID]:
    return [material.sources.events[seq].uid for seq in quoted_seqs(composition.prompt) if seq != material.message.seq]
