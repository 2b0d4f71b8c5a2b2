"""Why a reply came out as it did: its prompt put together again from the log, and checked against its hash."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple
from uuid import UUID

from memory_platform.errors import ConflictError, InvalidInputError, NotFoundError
from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.log.retraction import retracted_among
from memory_platform.log.settings import read_settings
from memory_platform.memory.items import memory_of
from memory_platform.models.chat import CUT_OFF
from memory_platform.schemas.bodies import body_class
from memory_platform.schemas.events import ContextBuilt, MessagePerceived, ReplyGenerated, SettingChanged
from memory_platform.schemas.results import Check, Memory, Segment
from memory_platform.schemas.turns import Explanation, Turn
from memory_platform.services.database import Connection
from memory_platform.turn.prompt import ERASED, Sources, quoted_seqs, transcript


class LoggedTurn(NamedTuple):
    message: Event
    context: Event
    # None if it got no reply.
    reply: Event | None


class Explained(NamedTuple):
    """A faculty's share of an explanation."""

    # By the names of the explanation's fields.
    fields: Mapping[str, Any]
    checks: Sequence[Check] = ()


Explain = Callable[[Connection, UUID, LoggedTurn], Explained]


def explain(connection: Connection, persona: UUID, seq: int, explainers: Sequence[Explain] = ()) -> Explanation:
    """`seq` may be any event of the turn."""
    context_event, reply_event = _turn_around(connection, persona, seq)
    context = context_event.body(ContextBuilt)
    if context is None:
        raise NotFoundError(
            f"The context of event {seq} has been erased. See when with: memory-platform log --type log"
        )
    reply = reply_event and reply_event.body(ReplyGenerated)
    quoted = quoted_seqs(context.prompt)
    sources = Sources(read.by_seq(connection, persona, quoted))
    messages = sources.render(context.prompt)
    erased = [each for each in quoted if sources.events[each].json is None]
    checks = [_hash_check(context, sources, erased)]
    changes = read.of_types(connection, persona, [SettingChanged.TYPE], context.known_at)
    if lost := [event.seq for event in changes if event.json is None]:
        checks.append(
            Check("settings", None, f"They may have differed: the change in event {lost[-1]} has been erased.")
        )
    if reply:
        is_whole = reply.finish_reason not in CUT_OFF
        checks.append(
            Check("complete", is_whole, "The model ended it." if is_whole else "It was cut off by a limit or a filter.")
        )
    logged = LoggedTurn(sources.events[context.message_seq], context_event, reply_event)
    added: dict[str, Any] = {}
    for explainer in explainers:
        share = explainer(connection, persona, logged)
        added.update(share.fields)
        checks += share.checks
    return Explanation(
        seq=(reply_event or context_event).seq,
        at=(reply_event or context_event).at,
        message_seq=context.message_seq,
        message=sources.field(context.message_seq, "text") or ERASED,
        reply=reply.text if reply else ERASED if reply_event else None,
        model=reply.model if reply else None,
        prompt=transcript(messages),
        request=(reply.parameters if reply else {}) | {"messages": [message.as_sent() for message in messages]},
        reasoning=reply.reasoning if reply else None,
        memories=[
            replace(_memory(sources.events[each.seq]), score=each.score_thousandths / 1000) for each in context.memories
        ],
        segments=[Segment(**vars(segment)) for segment in context.segments],
        settings=read_settings(connection, persona, context.known_at).model_dump(),
        checks=checks,
        erased=erased,
        retracted=retracted_among(connection, persona, quoted),
        **added,
    )


def earlier_turn(connection: Connection, persona: UUID, message_seq: int) -> Turn | None:
    """For a request that is repeated. None if the message got no reply."""
    [message] = read.require(connection, persona, [message_seq])
    replies = read.made_from(connection, persona, message, ReplyGenerated.TYPE)
    if not replies:
        return None
    if replies[0].json is None or retracted_among(connection, persona, [replies[0].seq]):
        raise ConflictError("The reply under that idempotency key has been erased or retracted. Use a new key.")
    told = explain(connection, persona, replies[0].seq)
    notes = ["The key had been used, and this is the reply from then."]
    return Turn(told.reply or "", told.seq, message_seq, told.memories, told.model or "", notes)


def _turn_around(connection: Connection, persona: UUID, seq: int) -> tuple[Event, Event | None]:
    """The turn's context, and its reply if it got one."""
    [event] = read.require(connection, persona, [seq])
    if event.json is None:
        raise NotFoundError(f"Event {seq} has been erased. See when with: memory-platform log --type log.erased")
    if context_seq := json.loads(event.json).get("context_seq"):
        return read.require(connection, persona, [context_seq])[0], event if event.type == ReplyGenerated.TYPE else None
    if body_class(event.type).OF_A_TURN and event.sources:
        return _turn_around(connection, persona, read.seqs_of(connection, persona, event.sources)[event.sources[0]])
    contexts = [event] if event.type == ContextBuilt.TYPE else []
    if event.type == MessagePerceived.TYPE:
        contexts = read.made_from(connection, persona, event, ContextBuilt.TYPE)
    if not contexts:
        raise InvalidInputError(
            f"Event {seq} is a {event.type}, and no part of a turn. "
            "List the replies with: memory-platform log --type reply.generated"
        )
    # The reply may be an earlier draft than the last.
    for context in contexts[::-1]:
        if replies := read.made_from(connection, persona, context, ReplyGenerated.TYPE):
            return context, replies[-1]
    return contexts[-1], None


def _memory(event: Event) -> Memory:
    return memory_of(event) or Memory(event.seq, None, "erased", None, None, None, event.at, ERASED)


def _hash_check(context: ContextBuilt, sources: Sources, erased: list[int]) -> Check:
    if erased:
        return Check("prompt hash", None, f"It can't be checked: {len(erased)} quoted event(s) have been erased.")
    if sources.hash_of(context.prompt) == context.prompt_hash:
        return Check("prompt hash", True, "This is the prompt that was sent.")
    return Check("prompt hash", False, "This is not the prompt that was sent. Run: memory-platform verify")
