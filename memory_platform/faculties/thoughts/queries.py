"""Reading the stream, and tracing an event back through its causes."""

from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from memory_platform.faculties.thoughts.driver import StreamItem, working_memory
from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.log.left_alone import left_alone
from memory_platform.log.read import LAST_SEQ
from memory_platform.schemas.events import ContextBuilt, ReplyGenerated
from memory_platform.schemas.knowledge import DocumentLearned, KnowledgeNoted
from memory_platform.schemas.thought_settings import ThoughtSettings
from memory_platform.schemas.thoughts import Cause, Reflection, Thought, ThoughtFormed
from memory_platform.services.database import Connection, one_row

_MOST_OPEN = 200
# After this many failed calls a role leaves an item alone, so one that the server refuses holds up no other.
_ATTEMPTS = 3

_ITEMS = """
    SELECT i.seq, i.type, i.attention / 100::float8, coalesce(i.text, m.text), i.at, i.role, i.cause_seq, i.raised_by,
        i.pull > 0
    FROM projection.stream_item i
    LEFT JOIN LATERAL (SELECT text FROM projection.message WHERE (persona, seq) = (i.persona, i.seq) OFFSET 0) m ON true
    WHERE i.persona = %s AND coalesce(i.text, m.text) IS NOT NULL
"""


def read_items(
    connection: Connection,
    persona: UUID,
    last: int | None = None,
    *,
    types: Collection[str] = (),
    least: float = 0,
    scored: tuple[int, int] = (0, LAST_SEQ),
) -> list[Thought]:
    """Oldest first. `scored` keeps those that got their score after one position and through another."""
    rows = connection.execute(
        f"""
        {_ITEMS} AND (%s OR i.type = ANY(%s::text[])) AND i.attention >= %s AND i.scored_seq > %s AND i.scored_seq <= %s
        ORDER BY i.seq DESC LIMIT %s
        """,
        [persona, not types, list(types), round(100 * least), *scored, last],
    )
    return [Thought(*row) for row in rows][::-1]


def items_until(connection: Connection, persona: UUID, until: datetime, last: int) -> list[Thought]:
    """Oldest first."""
    rows = connection.execute(f"{_ITEMS} AND i.at <= %s ORDER BY i.seq DESC LIMIT %s", [persona, until, last])
    return [Thought(*row) for row in rows][::-1]


def items_at(connection: Connection, persona: UUID, seqs: Collection[int]) -> dict[int, Thought]:
    shown = list(set(seqs) - left_alone(connection, persona))
    rows = connection.execute(f"{_ITEMS} AND i.seq = ANY(%s::bigint[])", [persona, shown])
    return {row[0]: Thought(*row) for row in rows}


def open_items(connection: Connection, persona: UUID, settings: ThoughtSettings, now_s: float) -> list[StreamItem]:
    """The latest live ones. History sets off no thought."""
    since = datetime.fromtimestamp(now_s - 60 * settings.thought_open_minutes, UTC)
    rows = connection.execute(
        """
        SELECT seq, type, attention / 100::float8, date_part('epoch', at), depth FROM projection.stream_item
        WHERE persona = %s AND live AND at > %s AND seq NOT IN (SELECT seq FROM log.left_alone(%s))
        ORDER BY at DESC LIMIT %s
        """,
        [persona, since, persona, _MOST_OPEN],
    ).fetchall()
    first = min((row[0] for row in rows), default=LAST_SEQ)
    query = """
        SELECT item, array_agg(role) FROM (
            SELECT item, role FROM projection.firing WHERE persona = %s AND seq > %s
            GROUP BY item, role HAVING NOT bool_and(failed) OR count(*) >= %s
        ) done GROUP BY item
    """
    fired: dict[int, list[str]] = dict(connection.execute(query, [persona, first, _ATTEMPTS]).fetchall())
    return [StreamItem._make((*row, fired.get(row[0], ()))) for row in rows]


def read_working_memory(
    connection: Connection, persona: UUID, settings: ThoughtSettings, now_s: float
) -> list[Thought]:
    seqs = [item.seq for item in working_memory(open_items(connection, persona, settings, now_s), settings, now_s)]
    found = items_at(connection, persona, seqs)
    return [found[seq] for seq in seqs if seq in found]


def origin_of(connection: Connection, persona: UUID, item: Thought) -> Thought:
    """The item that began its chain."""
    while item.cause and (cause := items_at(connection, persona, [item.cause]).get(item.cause)):
        item = cause
    return item


def latest_thoughts(connection: Connection, persona: UUID, count: int) -> list[tuple[int, str, str]]:
    """The seq, type and text of what roles have written, newest first."""
    return connection.execute(
        """
        SELECT seq, type, text FROM projection.stream_item
        WHERE persona = %s AND live AND role IS NOT NULL AND seq NOT IN (SELECT seq FROM log.left_alone(%s))
        ORDER BY at DESC LIMIT %s
        """,
        [persona, persona, count],
    ).fetchall()


def has_fired_since(connection: Connection, persona: UUID, role: str, calls: int) -> bool:
    """Whether there have been this many calls since this role's last one."""
    query = """
        SELECT count(*) FILTER (WHERE role <> %s)
        FROM (SELECT role FROM projection.firing WHERE persona = %s ORDER BY seq DESC LIMIT %s) latest
    """
    return bool(one_row(connection, query, [role, persona, calls])[0] == calls)


def count_unattended(connection: Connection, persona: UUID) -> int:
    return int(one_row(connection, "SELECT count(*) FROM projection.unattended WHERE persona = %s", [persona])[0])


def thinkers(connection: Connection) -> list[UUID]:
    """The personas that have a budget for free thought."""
    return [persona for (persona,) in connection.execute("SELECT persona FROM projection.thinker")]


def is_thinker(connection: Connection, persona: UUID) -> bool:
    return bool(connection.execute("SELECT FROM projection.thinker WHERE persona = %s", [persona]).rowcount)


_MOST_CAUSES = 200


def reflect(connection: Connection, persona: UUID, seq: int) -> Reflection:
    """Each cause is followed once, where it is first met."""
    read.require(connection, persona, [seq])
    causes: list[Cause] = []
    followed: set[int] = set()
    left: list[tuple[int, int | None, Any, int]] = [(seq, None, "asked", 0)]
    while left and len(causes) < _MOST_CAUSES:
        at, explains, how, depth = left.pop()
        [event] = read.require(connection, persona, [at])
        item = items_at(connection, persona, [at]).get(at)
        if item:
            causes.append(Cause(at, item.type, item.text, item.attention, item.role, explains, how, depth))
        else:
            causes.append(Cause(at, _type_of(event), _text_of(event), None, None, explains, how, depth))
        if at not in followed:
            followed.add(at)
            # What raised a memory that was only drawn on says little about this thought.
            links = _links(connection, persona, event, item, with_raising=how in ("asked", "set off by"))
            left += [(cause, at, link, depth + 1) for cause, link in links][::-1]
    return Reflection(seq, causes, [f"Only the first {_MOST_CAUSES} causes are shown."] if left else [])


def _links(
    connection: Connection, persona: UUID, event: Event, item: Thought | None, *, with_raising: bool
) -> Iterator[tuple[int, str]]:
    if reply := event.body(ReplyGenerated):
        yield reply.message_seq, "set off by"
        context = read.require(connection, persona, [reply.context_seq])[0].body(ContextBuilt)
        yield from ((memory.seq, "drew on") for memory in (context.memories if context else ()))
        return
    thought = event.body(ThoughtFormed)
    cause = item.cause if item else thought and thought.cause_seq
    if cause:
        yield cause, "set off by"
    how = {ThoughtFormed.TYPE: "drew on", KnowledgeNoted.TYPE: "read in"}.get(event.type, "made from")
    yield from ((seq, how) for seq in sorted(read.seqs_of(connection, persona, event.sources).values()) if seq != cause)
    if item and item.raised_by and with_raising:
        yield item.raised_by, "raised by"


def _type_of(event: Event) -> str:
    return {KnowledgeNoted.TYPE: "knowledge", DocumentLearned.TYPE: "document"}.get(event.type, event.type)


def _text_of(event: Event) -> str | None:
    """None if it is erased."""
    body = event.for_callers().body
    return None if body is None else str(body.get("text") or "")
