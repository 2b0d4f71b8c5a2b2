"""Facts as they stood at a moment, and the history of one: what it replaced, what replaced it, and their lines."""

from dataclasses import replace
from datetime import UTC, datetime
from uuid import UUID

from memory_platform.log.left_alone import left_alone
from memory_platform.log.read import LAST_SEQ
from memory_platform.log.retraction import retracted_among
from memory_platform.memory.browsing import read_memories
from memory_platform.memory.facts.outdated import Outdated, outdated_lines, read_ends
from memory_platform.memory.facts.queries import FactFilter, read_endings, read_facts
from memory_platform.schemas.facts import Fact
from memory_platform.schemas.surveys import FactInTime, FactState, FactVersion, PlacedMemory
from memory_platform.services.database import Connection

_RELATED = """
    WITH RECURSIVE link AS (
        SELECT earlier, later FROM projection.fact_succession WHERE persona = %(persona)s
        UNION ALL
        SELECT unnest(corrects), seq FROM projection.fact WHERE persona = %(persona)s AND corrects IS NOT NULL
    ), back (seq) AS (
        SELECT %(fact)s::bigint UNION SELECT earlier FROM link JOIN back ON later = seq
    ), onward (seq) AS (
        SELECT %(fact)s::bigint UNION SELECT later FROM link JOIN onward ON earlier = seq
    )
    TABLE back UNION TABLE onward
"""
_REPEATS = """
    SELECT fact, array_agg(DISTINCT line) FROM projection.fact_confirmation, unnest(source_seqs) line
    WHERE persona = %s AND fact = ANY(%s::bigint[]) GROUP BY fact
"""


def read_in_time(connection: Connection, persona: UUID, wanted: FactFilter, until: datetime | None) -> list[FactInTime]:
    """With `until`, only those that had begun by then, and nothing of what came after."""
    moment = until or datetime.now(UTC)
    outdated = outdated_lines(read_ends(connection, persona, LAST_SEQ), moment)
    found = []
    for fact in read_facts(connection, persona, wanted):
        if until and fact.superseded_by and fact.valid_to and fact.valid_to > until:
            fact = replace(fact, valid_to=None, superseded_by=None)
        if until and fact.said_at and fact.said_at > until:
            fact = replace(fact, said_at=None)
        if until is None or fact.valid_from <= until:
            found.append(FactInTime(fact, _state(fact, moment, outdated)))
    return found


def _state(fact: Fact, moment: datetime, outdated: Outdated) -> FactState:
    if fact.valid_from > moment:
        return "coming"
    if fact.valid_to and fact.valid_to <= moment:
        return "ended"
    return "outdated" if fact.id in outdated else "holds"


def read_history(
    connection: Connection, persona: UUID, id: int, until: datetime | None, *, with_wrong: bool
) -> list[FactVersion]:
    """Oldest first. What is left alone is left out, and so is what was corrected or retracted, unless `with_wrong`."""
    related = {seq for (seq,) in connection.execute(_RELATED, {"persona": persona, "fact": id})}
    ids = sorted(related - left_alone(connection, persona))
    found = read_in_time(connection, persona, FactFilter(ids=ids, with_retracted=with_wrong), until)
    wrong = retracted_among(connection, persona, ids)
    by_a_model = (
        {each.fact.id for each in read_endings(connection, persona) if each.how == "corrected"} if wrong else ()
    )
    repeats: dict[int, list[int]] = dict(connection.execute(_REPEATS, [persona, ids]).fetchall())

    def lines(seqs: list[int]) -> list[PlacedMemory]:
        memories = read_memories(connection, persona, seqs) if seqs else []
        return [each for each in memories if not each.left_alone and (until is None or each.at <= until)]

    return [
        FactVersion(
            each.fact,
            "wrong" if each.fact.id in wrong else each.state,
            lines(each.fact.source_seqs),
            lines(repeats.get(each.fact.id, [])),
            each.fact.id in by_a_model if each.fact.id in wrong else each.fact.superseded_by is not None,
        )
        for each in sorted(found, key=lambda each: (each.fact.valid_from, each.fact.id))
    ]
