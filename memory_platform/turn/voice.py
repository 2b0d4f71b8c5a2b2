"""One call of the voice, and logging what comes of it: its context, and then a reply or a rejected draft."""

from dataclasses import asdict, replace
from functools import partial
from uuid import UUID, uuid4

from memory_platform.errors import ConflictError
from memory_platform.faculties.emotion.keeping import log_effects
from memory_platform.log import read
from memory_platform.log.append import Appended, NewEvent, append, append_one, lock_stream
from memory_platform.log.event import Event, unlogged
from memory_platform.memory.lines import digest_of, free_keys
from memory_platform.models.chat import ChatRequest, Completion, PromptTooLongError, Sampling
from memory_platform.models.extras import Json
from memory_platform.models.language_model import LanguageModel
from memory_platform.schemas.events import ContextBuilt, RecalledMemory, ReplyKept, SegmentSize
from memory_platform.schemas.identity import DraftRejected
from memory_platform.schemas.settings import Settings
from memory_platform.schemas.values import storable
from memory_platform.services.database import Connection, Database
from memory_platform.turn.context import Composition, compose, rooms_for
from memory_platform.turn.discretion import OnText, speak_discreetly
from memory_platform.turn.erased import refuse_if_erased
from memory_platform.turn.material import Material
from memory_platform.turn.prompt import quoted_seqs
from memory_platform.turn.spoken import Spoken, check_of, reply_of

_FEWEST_REPLY_TOKENS = 16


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
        with self._database.transaction(persona) as connection:
            draft = _log_spoken(connection, persona, spoken, NewEvent(body))
            append(connection, persona, check_of(spoken, draft, is_reply=False))
            return read.require(connection, persona, [draft.seq])[0]

    def log_reply(self, persona: UUID, spoken: Spoken) -> Appended:
        """It is kept at once, unless a chat client may yet drop it."""
        material, body = spoken.material, reply_of(spoken)
        with self._database.transaction(persona) as connection:
            lock_stream(connection, persona)
            if material.relayed:
                [key] = free_keys(connection, persona, body.conversation, [digest_of("assistant", body.text)])
                reply = _log_spoken(connection, persona, spoken, NewEvent(body, at=body.at, key=key))
                if checks := check_of(spoken, reply, is_reply=True):
                    append(connection, persona, checks)
                return reply
            message = material.sources.events[material.message.seq]
            if read.made_from(connection, persona, message, body.TYPE):
                raise ConflictError(
                    "A request with the same idempotency key was answered first. Send it again for that."
                )
            reply = _log_spoken(connection, persona, spoken, NewEvent(body, at=body.at))
            keeping = NewEvent(ReplyKept(seq=reply.seq), sources=[reply.uid])
            append(connection, persona, [*check_of(spoken, reply, is_reply=True), keeping])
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
        tried, refusal, tools = None, None, relayed.relay.fields.get("tools") if relayed else None
        for room in rooms_for(material, settings.context_chars):
            composition = compose(material, room)
            messages, sampling = material.sources.render(composition.prompt), wanted
            if relayed:
                messages = relayed.as_sent(messages, room.start)
                prompt = relayed.as_logged(composition.prompt, room.start, material.sources)
                composition = replace(composition, prompt=prompt)
            if window is not None:
                left = window - self.model.count_tokens(messages, tools)
                needed = min(wanted.max_tokens or settings.reply_tokens, window // 4)
                if left < (needed if room.budget or room.supplement else _FEWEST_REPLY_TOKENS):
                    continue
                sampling = replace(wanted, max_tokens=wanted.max_tokens and min(wanted.max_tokens, left))
            if messages == tried:
                continue
            tried = messages
            request = ChatRequest(
                messages,
                sampling,
                persona.hex,
                settings.model or None,
                relay=relayed.relay if relayed else None,
                purpose="reply",
            )
            context = self._log_context(persona, material, composition)
            try:
                return composition, context, self.model.complete(request, on_text)
            except PromptTooLongError as error:
                refusal = error
        remedy = "Send a shorter one, or fewer tools and instructions." if relayed else "Send a shorter one."
        raise PromptTooLongError(
            f"The message is too long for the model, even with no memories beside it. {remedy}"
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
        with self._database.connection(persona) as connection:
            return append_one(
                connection, persona, NewEvent(body, sources=[message.uid], saw=_saw(material, composition))
            )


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


def _log_spoken(connection: Connection, persona: UUID, spoken: Spoken, draft: NewEvent) -> Appended:
    material = spoken.material
    refuse_if_erased(connection, persona, quoted_seqs(spoken.composition.prompt))
    sources = [material.sources.events[material.message.seq].uid, spoken.context.uid]
    return append_one(connection, persona, replace(draft, sources=sources, saw=_saw(material, spoken.composition)))


def _saw(material: Material, composition: Composition) -> list[UUID]:
    return [material.sources.events[seq].uid for seq in quoted_seqs(composition.prompt) if seq != material.message.seq]
