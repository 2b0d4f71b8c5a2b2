"""The table of messages: perceptions, and the persona's own replies."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.memory.lines import digest_of
from memory_platform.projection.kinds import Projector
from memory_platform.projection.rows import delete_at, insert_rows
from memory_platform.schemas.events import EventRetracted, MessagePerceived, ReplyGenerated, ReplyKept
from memory_platform.schemas.results import Memory
from memory_platform.schemas.tables import MessageRow, UnkeptRow
from memory_platform.services.database import Connection

_NO_LONGER_UNKEPT = """
    DELETE FROM unkept u WHERE persona = %s AND EXISTS (
        SELECT FROM (SELECT * FROM message WHERE (persona, seq) = (u.persona, u.subject) OFFSET 0) m WHERE
"""
_ONE_WAS_KEPT = """EXISTS (
    SELECT FROM message k
    WHERE k.persona = m.persona AND k.seq > m.message_seq AND k.message_seq = m.message_seq AND k.kept_seq > m.seq
)"""
_SETTLED = f"{_NO_LONGER_UNKEPT} (m.retracted_seq IS NOT NULL OR {_ONE_WAS_KEPT}))"
# The replies that were never kept, and that no line from the chat client follows. The first condition is an index's.
_NOT_MOVED_ON_FROM = """
    SELECT seq FROM (
        SELECT * FROM message
        WHERE persona = %(persona)s AND (kept_seq IS DISTINCT FROM seq OR retracted_seq IS NOT NULL)::integer = 1
            AND coalesce(CASE WHEN retracted_seq IS NULL THEN kept_seq END, 9223372036854775807) = 9223372036854775807
        OFFSET 0
    ) m
    WHERE conversation = %(name)s AND kept_seq IS NULL AND seq > (
        SELECT coalesce(max(seq + 0), 0) FROM message
        WHERE persona = %(persona)s AND conversation = %(name)s AND NOT generated AND digest IS NOT NULL
    )
"""


def _fold(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    rows: dict[int, dict[str, object]] = {}
    kept, retracted = {}, {}
    # The conversations that a chat client has moved on. The gateway has then kept what it should of their replies.
    moved_on = set()
    # For each message, the latest of its replies that will be kept if no request says otherwise.
    waiting: dict[int, tuple[int, ReplyGenerated]] = {}
    for event in events:
        if message := event.body(MessagePerceived):
            rows[event.seq] = _message_row(event, message)
            if message.relayed:
                moved_on.add(message.conversation)
                waiting = {seq: each for seq, each in waiting.items() if each[1].conversation != message.conversation}
        elif reply := event.body(ReplyGenerated):
            rows[event.seq] = _reply_row(event, reply)
            if reply.keep_at:
                waiting[reply.message_seq] = event.seq, reply
        elif keeping := event.body(ReplyKept):
            kept[keeping.seq] = event.seq
        elif retraction := event.body(EventRetracted):
            retracted[retraction.seq] = event.seq
    # A whole turn of which no reply is waiting is stored as kept at once, and leaves nothing to mend below.
    for seq in rows.keys() & kept.keys():
        message_seq = rows[seq].get("message_seq")
        if message_seq in rows and message_seq not in waiting:
            rows[seq]["kept_seq"] = kept.pop(seq)
    insert_rows(connection, MessageRow, persona, rows.values())
    for column, marks in (("kept_seq", kept), ("retracted_seq", retracted)):
        connection.cursor().executemany(
            f"UPDATE message SET {column} = %s WHERE persona = %s AND seq = %s",
            [(mark, persona, seq) for seq, mark in marks.items()],
        )
    if moved_on or waiting:
        connection.execute(
            f"{_NO_LONGER_UNKEPT} (m.conversation = ANY(%s::text[]) OR m.message_seq = ANY(%s::bigint[])))",
            [persona, list(moved_on), list(waiting)],
        )
        _add_unkept(connection, persona, waiting.values())
    if kept or retracted:
        connection.execute(_SETTLED, [persona])


def _add_unkept(connection: Connection, persona: UUID, replies: Iterable[tuple[int, ReplyGenerated]]) -> None:
    rows = ({"subject": seq, "generation": 0, "live": True, "due_at": reply.keep_at} for seq, reply in replies)
    insert_rows(connection, UnkeptRow, persona, rows)


def _forget(connection: Connection, persona: UUID, erased: Sequence[Event], through: int) -> bool:
    """What kept or retracted an event goes only with that event, so no mark on another row has to be taken back."""
    delete_at(connection, persona, [event.seq for event in erased], MessageRow, UnkeptRow)
    lines = (event.body(MessagePerceived) or event.body(ReplyGenerated) for event in erased)
    for conversation in {line.conversation for line in lines if line}:
        # An earlier reply may now be the one that waits.
        seqs = [seq for (seq,) in connection.execute(_NOT_MOVED_ON_FROM, {"persona": persona, "name": conversation})]
        events = sorted(read.by_seq(connection, persona, seqs).values())
        replies = ((event.seq, reply) for event in events if (reply := event.body(ReplyGenerated)) and reply.keep_at)
        delete_at(connection, persona, seqs, UnkeptRow)
        _add_unkept(connection, persona, {reply.message_seq: (seq, reply) for seq, reply in replies}.values())
    connection.execute(_SETTLED, [persona])
    return True


def _message_row(event: Event, message: MessagePerceived) -> dict[str, object]:
    return vars(message) | {
        "seq": event.seq,
        "kept_seq": event.seq,
        "generated": False,
        "hearsay": bool(event.sources),
        "chat": message.chat or message.relayed,
        "user_id": message.user,
        "caller_metadata": json.dumps(message.metadata) if message.metadata else None,
        "missing": list(message.missing) or None,
        "digest": digest_of(message.role, message.text, message.speaker or message.user) if message.relayed else None,
    }


def _reply_row(event: Event, reply: ReplyGenerated) -> dict[str, object]:
    may_come_back = reply.relayed and reply.text and not reply.tool_calls
    return vars(reply) | {
        "seq": event.seq,
        "role": "assistant",
        "live": True,
        "generated": True,
        "hearsay": False,
        "chat": True,
        "digest": digest_of("assistant", reply.text) if may_come_back else None,
    }


MESSAGES = Projector(
    name="messages",
    version=2,
    types=frozenset(body.TYPE for body in (MessagePerceived, ReplyGenerated, ReplyKept, EventRetracted)),
    tables=(MessageRow, UnkeptRow),
    fold=_fold,
    forget=_forget,
    effort=4,
)


# Those that, at position `known_at`, had been retracted or not yet kept.
HIDDEN_MESSAGES = """
    SELECT seq FROM projection.message
    WHERE persona = %(persona)s AND (kept_seq IS DISTINCT FROM seq OR retracted_seq IS NOT NULL)::integer = 1
        AND coalesce(CASE WHEN retracted_seq IS NULL THEN kept_seq END, 9223372036854775807) >= %(known_at)s
        AND (kept_seq IS NULL OR kept_seq > %(known_at)s OR retracted_seq <= %(known_at)s)
"""


def hidden_messages(connection: Connection, persona: UUID, known_at: int) -> set[int]:
    rows = connection.execute(HIDDEN_MESSAGES, {"persona": persona, "known_at": known_at})
    return {seq for (seq,) in rows}


_LATEST = """
    FROM projection.message
    WHERE persona = %s AND conversation = %s AND kept_seq <= %s AND retracted_seq IS NULL
    ORDER BY at DESC, seq DESC
    LIMIT %s
"""
_OPENING_CHARS = 400


def latest_in_conversation(
    connection: Connection, persona: UUID, conversation: str, count: int, known_at: int
) -> list[int]:
    """Newest first."""
    rows = connection.execute(f"SELECT seq {_LATEST}", [persona, conversation, known_at, count])
    return [seq for (seq,) in rows]


def latest_talk(connection: Connection, persona: UUID, conversation: str, count: int, known_at: int) -> list[Memory]:
    """The same, each with no more than the opening of its text."""
    rows = connection.execute(
        f"SELECT seq, speaker, role, at, left(text, {_OPENING_CHARS}) {_LATEST}",
        [persona, conversation, known_at, count],
    )
    return [Memory(seq, None, "message", conversation, *rest) for seq, *rest in rows]


def messages_with(connection: Connection, persona: UUID, metadata: Mapping[str, Any]) -> list[int]:
    query = "SELECT seq FROM projection.message WHERE persona = %s AND caller_metadata @> %s::jsonb"
    return [seq for (seq,) in connection.execute(query, [persona, json.dumps(metadata)])]


def is_live(event: Event) -> bool:
    # Looking for this first spares an import the parsing of each of its messages.
    message = event.body(MessagePerceived) if "true" in (event.json or "") else None
    return bool(message and message.live)
