"""What previous_response_id stands for.

A stored response holds no text: it lists the events that hold its messages. So whatever is erased or retracted later
is gone from it too. It lies in the user's own log under a key that names the user, so nobody else can go on from it.
"""

import json
import re
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from memory_platform.api.persona import Persona
from memory_platform.errors import NotFoundError
from memory_platform.log import read
from memory_platform.log.append import NewEvent, append_one, seqs_of_keys
from memory_platform.log.event import Event
from memory_platform.memory.items import memory_of
from memory_platform.memory.lines import withheld_seqs
from memory_platform.models.extras import Json
from memory_platform.schemas.events import ContextRelayed, ReplyGenerated, ResponseStored, StoredMessage
from memory_platform.server.gateway.relaying import LoggedMessage
from memory_platform.turn.prompt import ERASED

# The ids of a response and of its items share a token. What follows it tells them apart.
_ID = re.compile(r"(?:resp|msg|fc)_(?P<token>[0-9a-f]{32})(?P<rest>_\w{1,32})?")
_NO_HISTORY = "0" * 32
_ABOUT = "about"


@dataclass(frozen=True)
class History:
    messages: list[Json] = field(default_factory=list)
    conversation: str | None = None
    # The last of the messages, unless the response's own reply is gone.
    reply: Json | None = None


def new_token() -> str:
    return secrets.token_hex(16)


def token_after(previous_id: str | None, *, is_about_a_subject: bool) -> str:
    """For the answer to a command, which is not stored. To go on from it is to go on from the response before."""
    found = _ID.fullmatch(previous_id or "")
    kind = _ABOUT if is_about_a_subject else ""
    return f"{found['token'] if found else _NO_HISTORY}_command{kind}{secrets.token_hex(4)}"


def was_about_a_subject(id: str | None) -> bool:
    """Its words are not stored, so the id is all that a later request has of it."""
    return f"_command{_ABOUT}" in (id or "")


def store(persona: Persona, user: str | None, token: str, messages: Sequence[LoggedMessage]) -> None:
    stored: list[StoredMessage] = []
    called: list[str] = []
    for message, seq in messages:
        calls, answers = message.get("tool_calls"), message.get("tool_call_id")
        called = [call["id"] for call in calls] if calls else called
        call = called.index(answers) if answers in called else None
        stored.append(StoredMessage(role=message["role"], seq=seq, has_calls=bool(calls), call=call))
    with persona._database.connection(persona.id) as connection:
        append_one(connection, persona.id, NewEvent(ResponseStored(messages=tuple(stored)), key=_key(token, user)))


def history_of(persona: Persona | None, user: str | None, id: str) -> History:
    """There is no persona for a user who has stored nothing yet."""
    found = _ID.fullmatch(id)
    if found and found["token"] == _NO_HISTORY:
        return History()
    if not (found and persona):
        raise _not_found()
    with persona._database.connection() as connection:
        seqs = seqs_of_keys(connection, persona.id, [_key(found["token"], user)]).values()
        bodies = [event.body(ResponseStored) for event in read.by_seq(connection, persona.id, seqs).values()]
        if not bodies or bodies[0] is None:
            raise _not_found()
        stored = bodies[0].messages
        wanted = {each.seq for each in stored if each.seq}
        events = read.by_seq(connection, persona.id, wanted - withheld_seqs(connection, persona.id, wanted))
    lines = filter(None, map(memory_of, events.values()))
    messages, before_reply = list(_messages(stored, events)), list(_messages(stored[:-1], events))
    reply = messages[-1] if len(messages) > len(before_reply) else None
    return History(messages, next((line.conversation for line in lines), None), reply)


def referred_to(persona: Persona | None, user: str | None, id: str) -> list[Json]:
    """An output item, as a message. Nothing if it has been erased, or was the answer to a command."""
    found = _ID.fullmatch(id)
    if found and "command" in (found["rest"] or ""):
        return []
    reply = history_of(persona, user, id).reply
    if not (found and reply):
        return []
    if id.startswith("msg_"):
        return [{"role": "assistant", "content": reply["content"]}]
    calls = [call for n, call in enumerate(reply.get("tool_calls", ())) if found["rest"] == f"_{n}"]
    return [{"role": "assistant", "content": None, "tool_calls": calls}] if calls else []


def _messages(stored: Sequence[StoredMessage], events: dict[int, Event]) -> Iterator[Json]:
    calls: list[Json] = []
    is_turn_gone = False
    for each in stored:
        event = events.get(each.seq or 0)
        if each.role == "user":
            is_turn_gone = event is None
        if is_turn_gone:
            continue
        text, its_calls = _read(event, has_calls=each.has_calls) if event else ("", [])
        calls = its_calls if each.has_calls else calls
        if each.role == "tool":
            if each.call is not None and each.call < len(calls):
                content = ERASED if each.seq and not event else text
                yield {"role": "tool", "tool_call_id": calls[each.call]["id"], "content": content}
        elif its_calls:
            yield {"role": each.role, "content": text or None, "tool_calls": its_calls}
        elif text:
            yield {"role": each.role, "content": text}


def _read(event: Event, *, has_calls: bool) -> tuple[str, list[Json]]:
    if reply := event.body(ReplyGenerated):
        calls = json.loads(reply.tool_calls) if has_calls and reply.tool_calls else []
        return reply.text, [{name: value for name, value in call.items() if name != "index"} for call in calls]
    if relayed := event.body(ContextRelayed):
        # As the gateway describes a message, its calls are the last line.
        text, _, listed = relayed.text.rpartition("\n")
        return (text, json.loads(listed)) if has_calls else (relayed.text, [])
    line = memory_of(event)
    return line.text if line else "", []


def _key(token: str, user: str | None) -> str:
    return f"response:{token}:{user or ''}"


def _not_found() -> NotFoundError:
    return NotFoundError(
        "No stored response has that id, for this model and user. Send the same model and user as for that response. "
        "A response that says store: false can't be continued, so send the whole history as input."
    )
