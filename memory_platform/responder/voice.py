"""One call of the voice, and logging what comes of it: its context, and then a reply or a rejected draft."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from functools import partial
from typing import Any
from uuid import UUID, uuid4

from memory_platform.emotion.keeping import log_effects
from memory_platform.log import read
from memory_platform.log.append import Appended, Draft, append, append_one, lock_stream
from memory_platform.log.event import Event, unlogged
from memory_platform.memory.lines import digest_of, free_keys
from memory_platform.models.chat import ChatRequest, Completion, PromptTooLongError, Sampling
from memory_platform.models.extras import Json
from memory_platform.models.language_model import LanguageModel
from memory_platform.responder.context import Composition, compose, rooms_for
from memory_platform.responder.discretion import OnText, speak_discreetly
from memory_platform.responder.erased import refuse_if_erased
from memory_platform.responder.material import Material
from memory_platform.responder.prompt import quoted_seqs
from memory_platform.schemas.events import ContextBuilt, RecalledMemory, ReplyGenerated, ReplyKept, SegmentSize
from memory_platform.schemas.identity import DraftRejected, FaultFound, IdentityCheck, IdentityChecked
from memory_platform.schemas.settings import Settings
from memory_platform.schemas.values import storable
from memory_platform.services.database import Connection, Database

_FEWEST_REPLY_TOKENS = 16
_LONGEST_PARAMETER_CHARS = 1_000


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
        """It is kept at once, unless a chat client may yet drop it."""
        material, body = spoken.material, _reply_of(spoken)
        with self._database.transaction() as connection:
            if material.relayed:
                lock_stream(connection, persona)
                [key] = free_keys(connection, persona, body.conversation, [digest_of("assistant", body.text)])
                reply = _log_spoken(connection, persona, spoken, Draft(body, at=body.at, key=key))
                if checks := _check_of(spoken, reply, is_reply=True):
                    append(connection, persona, checks)
                return reply
            reply = _log_spoken(connection, persona, spoken, Draft(body, at=body.at))
            keeping = Draft(ReplyKept(seq=reply.seq), sources=[reply.uid])
            append(connection, persona, [*_check_of(spoken, reply, is_reply=True), keeping])
            if material.steered.card:
                recalled = [memory.seq for memory in spoken.composition.memories]
                log_effects(connection, persona, material.settings, reply.uid, material.message.text, recalled)
        return reply

    def _generate(
        self, persona: UUID, material: Material, on_text: OnText | None
    ) -> tuple[Composition, Appended, Completion]:
        """Shrinks the context until it fits the model's window, by our count and then by the server's word."""
        settings, relayed, window = material.settings, material.relayed, self.model.context_tokens()
        wanted = sampling_for(settings, relayed.sampling if relayed else None)
        tried, refusal = None, None
        for room in rooms_for(material, settings.context_chars):
            composition = compose(material, room)
            messages, sampling = material.sources.render(composition.prompt), wanted
            if relayed:
                messages = relayed.as_sent(messages, room.start)
                prompt = relayed.as_logged(composition.prompt, room.start, material.sources)
                composition = replace(composition, prompt=prompt)
            if window is not None:
                left = window - self.model.count_tokens(messages) - (relayed.tool_tokens if relayed else 0)
                needed = min(wanted.max_tokens or settings.reply_tokens, window // 4)
                if left < (needed if room.budget or room.supplement else _FEWEST_REPLY_TOKENS):
                    continue
                sampling = replace(wanted, max_tokens=wanted.max_tokens and min(wanted.max_tokens, left))
            if messages == tried:
                continue
            tried = messages
            request = ChatRequest(
                messages, sampling, persona.hex, settings.model or None, relay=relayed.relay if relayed else None
            )
            context = self._log_context(persona, material, composition)
            try:
                return composition, context, self.model.complete(request, on_text)
            except PromptTooLongError as error:
                refusal = error
        raise PromptTooLongError(
            "The message is too long for the model, even with no memories beside it. Send a shorter one."
        ) from refusal

    def _log_context(self, persona: UUID, material: Material, composition: Composition) -> Appended:
        body = ContextBuilt(
            message_seq=material.message.seq,
            known_at=material.known_at,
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


class UnloggedVoice(Voice):
    """For a turn that must leave no trace."""

    def log_rejected(self, persona: UUID, spoken: Spoken) -> Event:
        body = DraftRejected(text=spoken.text, message_seq=0, context_seq=0, model="")
        return unlogged(max(spoken.material.sources.events) + 1, spoken.material.message.at, body)

    def _log_context(self, persona: UUID, material: Material, composition: Composition) -> Appended:
        return Appended(0, uuid4(), False)


def sampling_for(settings: Settings, asked: Json | None) -> Sampling:
    """A chat client that sets no limit expects none, so only a limit that the persona was given applies to it."""
    is_limited = asked is None or "reply_tokens" in settings.model_fields_set
    own = Sampling(settings.temperature, settings.top_p, settings.reply_tokens if is_limited else None)
    return replace(own, **asked or {})


def _reply_of(spoken: Spoken) -> ReplyGenerated:
    material, completion, message = spoken.material, spoken.completion, spoken.material.message
    at, calls = max(material.settings.now(), message.at), completion.extras.calls
    is_default = material.relayed and material.relayed.is_default and spoken.text and not calls
    return ReplyGenerated(
        text=spoken.text,
        speaker=material.name,
        conversation=message.conversation or "",
        at=at,
        message_seq=message.seq,
        context_seq=spoken.context.seq,
        model=storable(completion.model),
        parameters={storable(name): _abridged(value) for name, value in completion.parameters.items()},
        finish_reason=storable(completion.finish_reason),
        reasoning=storable(completion.reasoning) or None,
        prompt_tokens=completion.prompt_tokens,
        completion_tokens=completion.completion_tokens,
        relayed=material.relayed is not None,
        keep_at=at + timedelta(minutes=material.settings.scene_quiet_minutes) if is_default else None,
        tool_calls=storable(json.dumps(calls, ensure_ascii=False)) if calls else None,
    )


def _abridged(value: Any) -> Any:
    """A client sends the same long list of tools with every request, and may send what Postgres can't hold."""
    text = json.dumps(value)
    if len(text) <= _LONGEST_PARAMETER_CHARS and not re.search(r"\\u(0000|d[89a-f])", text):
        return value
    return f"[{len(text):,} characters, SHA-256 {hashlib.sha256(text.encode()).hexdigest()}]"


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
