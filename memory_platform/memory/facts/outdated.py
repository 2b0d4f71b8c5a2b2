"""The lines whose facts have been ended or corrected, and what has taken their place."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from memory_platform.memory.facts.projector import FACT_TYPES, FACTS
from memory_platform.memory.facts.queries import BEGINS, KNOWN
from memory_platform.projection.view import LastingRead, View
from memory_platform.schemas.results import Memory
from memory_platform.services.database import Connection

# For each line, the facts or notes on people that hold in its place. There are none if its fact only ran out.
Outdated = dict[int, list[int]]

_ENDS = LastingRead("ends of facts", [FACTS], FACT_TYPES)
_ENDED = f"""
    WITH ended (fact, successor, at) AS (
        SELECT s.earlier, later.seq, {BEGINS.format("later")} FROM projection.fact_succession s,
            LATERAL (SELECT * FROM projection.fact f WHERE (f.persona, f.seq) = (s.persona, s.later) OFFSET 0) later
        WHERE s.persona = %(persona)s AND {KNOWN.format("later")}
        UNION ALL
        SELECT seq, NULL, valid_to FROM projection.fact
        WHERE persona = %(persona)s AND valid_to IS NOT NULL
    ), corrected (fact, successor, at, text) AS (
        SELECT unnest(corrects), seq, NULL::timestamptz, text FROM projection.fact f
        WHERE persona = %(persona)s AND corrects IS NOT NULL AND {KNOWN.format("f")}
    )
    SELECT e.fact, e.successor, e.at, old.source_seqs || ARRAY(
        SELECT unnest(source_seqs) FROM projection.fact_confirmation WHERE (persona, fact) = (old.persona, old.seq)
    )
    FROM (SELECT *, NULL::text AS text FROM ended UNION ALL SELECT * FROM corrected) e,
        LATERAL (SELECT * FROM projection.fact f WHERE (f.persona, f.seq) = (%(persona)s, e.fact) OFFSET 0) old
    WHERE (e.text IS NOT NULL OR {KNOWN.format("old")})
        -- A correction that keeps the words, as of a date, leaves the line true. So does restoring the fact.
        AND NOT EXISTS (SELECT FROM corrected c WHERE (c.fact, c.text) = (old.seq, old.text))
        -- An ending by the word rules of version 0.1.0 counts only until a model has read the line again.
        AND NOT (e.text IS NULL AND old.model IS NOT NULL AND old.said_at IS NULL AND EXISTS (
            SELECT FROM projection.fact again
            WHERE again.persona = old.persona AND again.said_at IS NOT NULL AND again.source_seqs && old.source_seqs
        ))
    UNION ALL
    -- A fact that calls someone by a relation that has changed is outdated too, like its lines.
    SELECT old.seq, new.seq, new.at, ARRAY(
        SELECT unnest(f.seq || f.source_seqs) FROM projection.fact f
        WHERE f.persona = old.persona AND old.person = ANY(f.people) AND f.said_at < new.at
            AND strpos(lower(f.text), lower(old.relation)) > 0 AND strpos(lower(f.text), lower(new.relation)) = 0
    )
    FROM projection.person_note old
    JOIN projection.person_note new ON (new.persona, new.person) = (old.persona, old.person) AND new.at > old.at
    WHERE old.persona = %(persona)s AND new.seq <= %(known_at)s AND NOT old.merged AND NOT new.merged
        AND old.relation <> '' AND new.relation NOT IN ('', old.relation)
"""


class FactEnd(NamedTuple):
    fact: int
    successor: int | None
    # None if it was never true.
    at: datetime | None
    lines: list[int]


def read_ends(connection: Connection, persona: UUID, known_at: int) -> list[FactEnd]:
    """Also those that have yet to come."""
    return list(map(FactEnd._make, connection.execute(_ENDED, {"persona": persona, "known_at": known_at})))


def outdated_lines(ends: Iterable[FactEnd], true_at: datetime) -> Outdated:
    successors: dict[int, set[int]] = defaultdict(set)
    lines: dict[int, set[int]] = defaultdict(set)
    for end in ends:
        if end.at is None or end.at <= true_at:
            successors[end.fact].update([end.successor] if end.successor else [])
            lines[end.fact].update(end.lines)
    outdated: dict[int, set[int]] = defaultdict(set)
    for fact, source_seqs in lines.items():
        holding = _holding(fact, successors)
        for line in source_seqs:
            outdated[line] |= holding
    return {line: sorted(holding, reverse=True) for line, holding in outdated.items()}


class Ends:
    """For turns to share. The outdated lines stay the same from one end to the next, so they are worked out once."""

    def __init__(self, ends: list[FactEnd]) -> None:
        self._ends = ends
        self._times = sorted(end.at for end in ends if end.at)
        self._latest: tuple[int, Outdated] = -1, {}

    def outdated_at(self, true_at: datetime) -> Outdated:
        """Nobody may change it."""
        latest, passed = self._latest, bisect_right(self._times, true_at)
        if latest[0] != passed:
            latest = self._latest = passed, outdated_lines(self._ends, true_at)
        return latest[1]


def ends_in(view: View) -> Ends:
    return view.reuse(_ENDS, lambda connection: Ends(read_ends(connection, view.persona, view.position)))


def flag_outdated(view: View, memories: list[Memory], known_at: int | None, true_at: datetime) -> None:
    if not memories:
        return
    if known_at is None:
        outdated = ends_in(view).outdated_at(true_at)
    else:
        with view.runtime.database.connection() as connection:
            outdated = outdated_lines(read_ends(connection, view.persona, known_at), true_at)
    memories[:] = [replace(memory, outdated=True) if memory.seq in outdated else memory for memory in memories]


def _holding(fact: int, successors: dict[int, set[int]]) -> set[int]:
    """Where its chains of successors end."""
    reached, latest = {fact}, {fact}
    while latest:
        latest = {later for each in latest for later in successors.get(each, ())} - reached
        reached |= latest
    return reached - successors.keys()
