"""One call of the model that speaks, and logging what comes of it: its context, and then the reply."""

import hashlib
import json
import re
from collections.abc import Callable, Collection
from concurrent.futures import Future
from dataclasses import asdict, replace
from datetime import timedelta
from typing import Any, TypeVar
from uuid import UUID, uuid4

from memory_platform.errors import ConflictError, MemoryPlatformError
from memory_platform.log import read
from memory_platform.log.append import Appended, NewEvent, append, append_one, lock_stream
from memory_platform.memory.lines import digest_of, free_keys
from memory_platform.models.chat import ChatRequest, PromptTooLongError, Sampling
from memory_platform.models.extras import Json
from memory_platform.models.language_model import LanguageModel
from memory_platform.schemas.events import ContextBuilt, RecalledMemory, ReplyGenerated, SegmentSize
from memory_platform.schemas.settings import Settings
from memory_platform.schemas.values import storable
from memory_platform.services.database import Connection
from memory_platform.turn.context import compose, rooms_for
from memory_platform.turn.keeping import Keeping, KeptReply
from memory_platform.turn.participant import Composition, OnText, OpenTurn, Spoken
from memory_platform.turn.prompt import quoted_seqs

Shown = TypeVar("Shown")

_FEWEST_REPLY_TOKENS = 16
_LONGEST_PARAMETER_CHARS = 1_000


def speak(turn: OpenTurn, model: LanguageModel, on_text: OnText | None) -> Spoken:
    """Shrinks the context until it fits the model's window, by our count and then by the server's word."""
    settings, relayed, window = turn.settings, turn.relayed, model.context_tokens()
    wanted = sampling_for(settings, relayed.sampling if relayed else None)
    relay = relayed.relay if relayed else None
    tried, refusal = None, None
    for room in rooms_for(turn, turn.budget_chars):
        composition = compose(turn, room)
        messages, sampling = turn.sources.render(composition.prompt), wanted
        if relayed:
            messages = relayed.as_sent(messages, room.start)
            composition = replace(composition, prompt=relayed.as_logged(composition.prompt, room.start, turn.sources))
        if window is not None:
            left = window - model.count_tokens(messages, relay.fields.get("tools") if relay else None)
            needed = min(wanted.max_tokens or settings.reply_tokens, window // 4)
            if left < (needed if room.budget or room.supplement else _FEWEST_REPLY_TOKENS):
                continue
            sampling = replace(wanted, max_tokens=wanted.max_tokens and min(wanted.max_tokens, left))
        if messages == tried:
            continue
        tried = messages
        salt, name = turn.view.persona.hex, settings.model or None
        try:
            return _call(
                turn,
                model,
                ChatRequest(messages, sampling, salt, name, relay=relay, purpose="reply"),
                composition,
                on_text,
            )
        except PromptTooLongError as error:
            refusal = error
    remedy = "Send a shorter one, or fewer tools and instructions." if relayed else "Send a shorter one."
    raise PromptTooLongError(
        f"The message is too long for the model, even with no memories beside it. {remedy}"
    ) from refusal


def _call(
    turn: OpenTurn, model: LanguageModel, request: ChatRequest, composition: Composition, on_text: OnText | None
) -> Spoken:
    """If someone is waiting for the first words, the prompt is logged once those are out, or the call has failed."""
    context: Future[Appended] = Future()

    def log_context() -> None:
        if not context.done():
            try:
                context.set_result(_log_context(turn, composition) if turn.logs else Appended(0, uuid4(), False))
            except MemoryPlatformError as error:
                context.set_exception(error)

    def then_logging(pass_on: Callable[[Shown], None]) -> Callable[[Shown], None]:
        def show(piece: Shown) -> None:
            pass_on(piece)
            log_context()

        return show

    if on_text is None:
        log_context()
        context.result()
    if relay := request.relay:
        request = replace(request, relay=replace(relay, on_extras=then_logging(relay.on_extras)))
    try:
        completion = model.complete(request, on_text and then_logging(on_text))
    finally:
        log_context()
    return Spoken(storable(completion.text), composition, context, completion)


def sampling_for(settings: Settings, asked: Json | None) -> Sampling:
    """A chat client that sets no limit expects none, so only a limit that the persona was given applies to it."""
    is_limited = asked is None or "reply_tokens" in settings.model_fields_set
    own = Sampling(settings.temperature, settings.top_p, settings.reply_tokens if is_limited else None)
    return replace(own, **asked or {})


def log_reply(turn: OpenTurn, spoken: Spoken, keeping: Keeping, *, is_default: bool) -> Appended:
    """With all that follows from it, in one transaction."""
    persona, is_kept = turn.view.persona, turn.request.recording == "kept"
    body = _reply_of(turn, spoken, is_default=is_default)
    with turn.view.runtime.database.transaction(persona) as connection:
        hold_if_standing(connection, persona, quoted_seqs(spoken.composition.prompt))
        key = None
        if not is_kept:
            digests = [digest_of("assistant", body.text)]
            [key] = free_keys(connection, persona, turn.view.stream.secret, body.conversation, digests)
        elif turn.request.is_keyed and read.made_from(connection, persona, turn.request.message, body.TYPE):
            raise ConflictError("A request with the same idempotency key was answered first. Send it again for that.")
        reply = append_one(connection, persona, linked(turn, spoken, NewEvent(body, at=body.at, key=key)))
        events = [event for participant in turn.participants for event in participant.events(reply)]
        if is_kept:
            recalled = [memory.seq for memory in spoken.composition.memories]
            kept = KeptReply(reply.seq, reply.uid, turn.message.text, recalled)
            events += keeping.events_for(connection, persona, turn.settings, kept)
        if events:
            append(connection, persona, events)
    return reply


def linked(turn: OpenTurn, spoken: Spoken, event: NewEvent) -> NewEvent:
    """What the model said is made from the message and the context, and has seen all that the prompt quoted."""
    return replace(
        event, sources=[turn.request.message.uid, spoken.context.result().uid], saw=_saw(turn, spoken.composition)
    )


def hold_if_standing(connection: Connection, persona: UUID, seen: Collection[int]) -> None:
    """Lock the stream for generated text, which must not be logged once what it had in view has been erased."""
    lock_stream(connection, persona)
    if any(event.json is None for event in read.by_seq(connection, persona, seen).values()):
        raise ConflictError(
            "Something in the context was erased while the model answered, so the reply is not kept. "
            "Send the message again."
        )


def _log_context(turn: OpenTurn, composition: Composition) -> Appended:
    while turn.postponed:
        turn.postponed.pop(0)()
    added = {name: value for each in turn.participants for name, value in each.context_fields().items()}
    body = ContextBuilt(
        message_seq=turn.message.seq,
        known_at=turn.view.position,
        prompt=composition.prompt,
        prompt_hash=turn.sources.hash_of(composition.prompt) or "",
        memories=tuple(
            RecalledMemory(seq=memory.seq, score_thousandths=round(1000 * memory.score))
            for memory in composition.memories
        ),
        segments=tuple(SegmentSize(**asdict(segment)) for segment in composition.segments),
        **added,
    )
    event = NewEvent(body, sources=[turn.request.message.uid], saw=_saw(turn, composition))
    with turn.view.runtime.database.connection(turn.view.persona) as connection:
        return append_one(connection, turn.view.persona, event)


def _saw(turn: OpenTurn, composition: Composition) -> list[UUID]:
    return [turn.sources.events[seq].uid for seq in quoted_seqs(composition.prompt) if seq != turn.message.seq]


def _reply_of(turn: OpenTurn, spoken: Spoken, *, is_default: bool) -> ReplyGenerated:
    completion, message, is_provisional = spoken.completion, turn.message, turn.request.recording == "provisional"
    at, calls = max(turn.settings.now(), message.at), completion.extras.calls
    waits = is_provisional and is_default and spoken.text and not calls
    return ReplyGenerated(
        text=spoken.text,
        speaker=turn.name,
        conversation=message.conversation or "",
        at=at,
        message_seq=message.seq,
        context_seq=spoken.context.result().seq,
        model=storable(completion.model),
        parameters={storable(name): _abridged(value) for name, value in completion.parameters.items()},
        finish_reason=storable(completion.finish_reason),
        prompt_tokens=completion.prompt_tokens,
        completion_tokens=completion.completion_tokens,
        relayed=is_provisional,
        keep_at=at + timedelta(minutes=turn.settings.scene_quiet_minutes) if waits else None,
        tool_calls=storable(json.dumps(calls, ensure_ascii=False)) if calls else None,
    )


def _abridged(value: Any) -> Any:
    """A client sends the same long list of tools with every request, and may send what Postgres can't hold."""
    text = json.dumps(value)
    if len(text) <= _LONGEST_PARAMETER_CHARS and not re.search(r"\\u(0000|d[89a-f])", text):
        return value
    return f"[{len(text):,} characters, SHA-256 {hashlib.sha256(text.encode()).hexdigest()}]"
