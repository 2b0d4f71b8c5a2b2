"""Reading the log."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from memory_platform.errors import NotFoundError
from memory_platform.log.event import Event
from memory_platform.schemas.events import MessagePerceived
from memory_platform.schemas.knowledge import KnowledgeNoted
from memory_platform.services.database import Connection, one_row

BATCH_EVENTS = 2_000
BATCH_BYTES = 16_000_000
LAST_SEQ = 2**63 - 1

# OFFSET 0 keeps the body a lookup by key, even while the statistics are stale after a large import.
# Whether the persona ever had a zone is asked at most once, since without one nearly every time is in UTC.
_EVENTS = f"""
    SELECT e.seq, e.uid, e.type, e.at, e.recorded_at, e.actor, e.sources, e.saw, b.salt, b.body,
        CASE WHEN (strpos(b.body, 'Z"') > 0 OR strpos(b.body, '+00:00"') > 0 OR e.type = '{KnowledgeNoted.TYPE}')
            AND (SELECT log.zone_at(%(persona)s, {LAST_SEQ})) IS NOT NULL
            THEN log.zone_at(e.persona, e.seq)
        END AS zone
    FROM log.event e
    LEFT JOIN LATERAL (SELECT * FROM log.body b WHERE (b.persona, b.seq) = (e.persona, e.seq) OFFSET 0) b ON true
    WHERE e.persona = %(persona)s
"""
# Spelling out the condition of the index on types lets the planner use it.
_NOT_A_MESSAGE = f"AND e.type <> '{MessagePerceived.TYPE}'"


@dataclass(frozen=True)
class EventFilter:
    # Each is a whole type, or the part before its dot.
    types: Collection[str] = ()
    since: datetime | None = None
    until: datetime | None = None
    grep: str | None = None
    actor: str | None = None
    after: int = 0
    through: int | None = None


def head(connection: Connection, persona: UUID) -> int:
    return int(one_row(connection, "SELECT coalesce(max(head), 0) FROM log.stream WHERE persona = %s", [persona])[0])


def read_batch(
    connection: Connection, persona: UUID, after: int, through: int, types: Collection[str] | None = None
) -> tuple[list[Event], int]:
    """The next events, bounded in number and size, and the position that has been covered."""
    through = min(through, after + BATCH_EVENTS)
    rows = connection.execute(
        f"""
        SELECT * FROM (
            SELECT *, coalesce(sum(octet_length(body)) OVER (ORDER BY seq), 0) AS bytes
            FROM ({_EVENTS} AND e.seq > %(after)s AND e.seq <= %(through)s
                AND (%(types)s::text[] IS NULL OR e.type = ANY(%(types)s))) events
        ) sized
        WHERE bytes - coalesce(octet_length(body), 0) < {BATCH_BYTES}
        ORDER BY seq
        """,
        {"persona": persona, "after": after, "through": through, "types": None if types is None else list(types)},
        binary=True,
    ).fetchall()
    is_cut_short = bool(rows) and rows[-1][-1] >= BATCH_BYTES
    return [Event(*row[:-1]) for row in rows], rows[-1][0] if is_cut_short else through


def scan(
    connection: Connection, persona: UUID, after: int = 0, types: Collection[str] | None = None
) -> Iterator[Event]:
    """Every event up to the present head, in bounded memory."""
    through = head(connection, persona)
    while after < through:
        events, after = read_batch(connection, persona, after, through, types)
        yield from events


def of_types(
    connection: Connection,
    persona: UUID,
    types: Collection[str],
    through: int | None = None,
    *,
    after: int = 0,
    last: int | None = None,
) -> list[Event]:
    """For the rare types; it doesn't find messages. Oldest first."""
    span = {"after": after, "through": LAST_SEQ if through is None else through, "last": last}
    # Just after a large import, stale statistics would have the whole log walked by its primary key.
    seq = "e.seq" if after or last else "e.seq + 0"
    return _select(
        connection,
        f"""
        {_NOT_A_MESSAGE} AND e.type = ANY(%(types)s) AND {seq} > %(after)s AND {seq} <= %(through)s
        ORDER BY {seq} DESC LIMIT %(last)s
        """,
        span | {"persona": persona, "types": list(types)},
    )[::-1]


def by_seq(connection: Connection, persona: UUID, seqs: Collection[int]) -> dict[int, Event]:
    rows = connection.execute(
        f"SELECT e.* FROM unnest(%(seqs)s::bigint[]) wanted, LATERAL ({_EVENTS} AND e.seq = wanted OFFSET 0) e",
        {"persona": persona, "seqs": [seq for seq in seqs if 0 < seq <= LAST_SEQ]},
        binary=True,
    )
    return {row[0]: Event(*row) for row in rows}


def require(connection: Connection, persona: UUID, seqs: Collection[int]) -> list[Event]:
    """These events in the order of the log, or an error that names the first one missing."""
    events = by_seq(connection, persona, seqs)
    for seq in seqs:
        if seq not in events:
            raise NotFoundError(
                f"There is no event {seq}; the log runs from 1 to {head(connection, persona)}. "
                "Look it up with: memory-platform log"
            )
    return sorted(events.values())


def seqs_of(connection: Connection, persona: UUID, uids: Collection[UUID]) -> dict[UUID, int]:
    """Uids that aren't in this persona's log are left out."""
    rows = connection.execute("SELECT uid, log.seq_of(%s, uid) FROM unnest(%s::uuid[]) uid", [persona, list(uids)])
    return {uid: seq for uid, seq in rows if seq is not None}


def position_at(connection: Connection, persona: UUID, moment: datetime) -> int:
    """The head that the log had at that moment. Times of recording never go back, so it can be found by halving."""
    low, high = 0, head(connection, persona)
    while low < high:
        middle = (low + high + 1) // 2
        query = "SELECT recorded_at <= %s FROM log.event WHERE persona = %s AND seq = %s"
        low, high = (middle, high) if one_row(connection, query, [moment, persona, middle])[0] else (low, middle - 1)
    return low


def search(connection: Connection, persona: UUID, wanted: EventFilter, last: int | None) -> list[Event]:
    """The events that match, oldest first; only the `last` so many if that is given."""
    return page(connection, persona, wanted, last, newest_first=True)[::-1]


def page(
    connection: Connection, persona: UUID, wanted: EventFilter, most: int | None, *, newest_first: bool = False
) -> list[Event]:
    conditions = {
        "types": "(e.type = ANY(%(types)s) OR split_part(e.type, '.', 1) = ANY(%(types)s))",
        "since": "e.at >= %(since)s",
        "until": "e.at <= %(until)s",
        "actor": "e.actor = %(actor)s",
        "after": "e.seq > %(after)s",
        "through": "e.seq <= %(through)s",
        # The values are searched as they read, without JSON's field names and escapes.
        "grep": """EXISTS (
            SELECT FROM jsonb_path_query(b.body::jsonb, 'strict $.** ? (@.type() == "string")') value
            WHERE strpos(lower(value #>> '{}'), lower(%(grep)s)) > 0
        )""",
    }
    values = vars(wanted) | {"types": list(wanted.types) or None, "persona": persona, "most": most}
    where = "".join(f" AND {condition}" for name, condition in conditions.items() if values[name] is not None)
    return _select(connection, f"{where} ORDER BY e.seq {'DESC' if newest_first else ''} LIMIT %(most)s", values)


def _select(connection: Connection, rest: str, values: dict[str, Any]) -> list[Event]:
    return [Event(*row) for row in connection.execute(f"{_EVENTS} {rest}", values, binary=True)]


def made_from(connection: Connection, persona: UUID, source: Event, event_type: str) -> list[Event]:
    """The events of one rare type that name this source."""
    return _select(
        connection,
        f"{_NOT_A_MESSAGE} AND e.type = %(type)s AND e.seq > %(seq)s AND %(uid)s = ANY(e.sources) ORDER BY e.seq",
        {"persona": persona, "type": event_type, "seq": source.seq, "uid": source.uid},
    )
