"""Reading facts by both of their times: when they were true, and when they were learned."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from memory_platform.log.read import LAST_SEQ
from memory_platform.schemas.facts import Fact
from memory_platform.services.database import Connection

_KNOWN = "{0}.seq <= %(known_at)s AND coalesce({0}.retracted_seq > %(known_at)s, true)"
_FACTS = f"""
    SELECT * FROM (
        SELECT
            f.seq, f.subject, f.text, f.valid_from, least(f.valid_to, successor.valid_from) AS valid_to, f.learned_at,
            coalesce((
                SELECT pinned FROM projection.fact_pin p
                WHERE (p.persona, p.fact) = (f.persona, f.seq) AND p.seq <= %(known_at)s
                ORDER BY p.seq DESC LIMIT 1
            ), false) AS pinned,
            f.source_seqs, successor.seq AS superseded_by, f.topic, f.model
        FROM projection.fact f
        LEFT JOIN LATERAL (
            SELECT later.seq, later.valid_from
            FROM projection.fact_succession s
            JOIN projection.fact later ON (later.persona, later.seq) = (s.persona, s.later)
            WHERE (s.persona, s.earlier) = (f.persona, f.seq) AND {_KNOWN.format("later")}
            ORDER BY later.valid_from, later.seq
            LIMIT 1
        ) successor ON true
        WHERE f.persona = %(persona)s AND {_KNOWN.format("f")}
            AND (NOT %(only_pinned)s OR f.seq = ANY(ARRAY(
                SELECT fact FROM projection.fact_pin WHERE persona = %(persona)s
            )))
    ) fact
    WHERE (%(true_at)s::timestamptz IS NULL OR (valid_from <= %(true_at)s AND coalesce(valid_to > %(true_at)s, true)))
        AND (%(subjects)s::text[] IS NULL OR lower(subject) = ANY(SELECT lower(unnest(%(subjects)s::text[]))))
        AND (%(ids)s::bigint[] IS NULL OR seq = ANY(%(ids)s))
        AND (pinned OR NOT %(only_pinned)s)
        AND coalesce(topic <> %(without_topic)s, true)
    ORDER BY seq DESC
    LIMIT %(latest)s
"""


@dataclass(frozen=True)
class FactFilter:
    # None takes in what was true at any time.
    true_at: datetime | None = None
    known_at: int = LAST_SEQ
    subjects: list[str] | None = None
    ids: list[int] | None = None
    only_pinned: bool = False
    without_topic: str | None = None
    latest: int | None = None


def read_facts(connection: Connection, persona: UUID, wanted: FactFilter) -> list[Fact]:
    """In the order in which they were learned."""
    return [Fact(*row) for row in connection.execute(_FACTS, vars(wanted) | {"persona": persona})][::-1]


def hidden_facts(connection: Connection, persona: UUID, known_at: int, true_at: datetime) -> set[int]:
    """Those that were retracted by that position, or were not true at that time."""
    rows = connection.execute(
        f"""
        SELECT seq FROM projection.fact
        WHERE persona = %(persona)s
            AND (retracted_seq <= %(known_at)s OR valid_from > %(true_at)s OR valid_to <= %(true_at)s)
        UNION ALL
        SELECT s.earlier FROM projection.fact_succession s,
            LATERAL (SELECT * FROM projection.fact f WHERE (f.persona, f.seq) = (s.persona, s.later) OFFSET 0) later
        WHERE s.persona = %(persona)s AND later.valid_from <= %(true_at)s AND {_KNOWN.format("later")}
        """,
        {"persona": persona, "known_at": known_at, "true_at": true_at},
    )
    return {seq for (seq,) in rows}


def with_predecessors(connection: Connection, persona: UUID, ids: Collection[int]) -> tuple[int, ...]:
    """A fact supersedes these too, so that the oldest doesn't come back if one in between is erased."""
    query = "SELECT earlier FROM projection.fact_succession WHERE persona = %s AND later = ANY(%s::bigint[])"
    return tuple(sorted({*ids, *(earlier for (earlier,) in connection.execute(query, [persona, list(ids)]))}))


def successors(connection: Connection, persona: UUID, fact: int) -> tuple[int, ...]:
    query = "SELECT later FROM projection.fact_succession WHERE persona = %s AND earlier = %s ORDER BY later"
    return tuple(later for (later,) in connection.execute(query, [persona, fact]))


def count_unexamined(connection: Connection, persona: UUID) -> int:
    return connection.execute("SELECT FROM projection.unexamined WHERE persona = %s", [persona]).rowcount
