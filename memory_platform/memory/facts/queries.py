"""Reading facts by both of their times: when they were true, and when they were learned."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from uuid import UUID

from memory_platform.log.read import LAST_SEQ
from memory_platform.memory.facts.profile import JUST_OVER
from memory_platform.schemas.facts import OUTCOME_TOPIC, Ending, Fact
from memory_platform.services.database import Connection

_PROFILE_CANDIDATES = 1_000

KNOWN = "{0}.seq <= %(known_at)s AND coalesce({0}.retracted_seq > %(known_at)s, true)"
# When what it supersedes ends.
BEGINS = "greatest({0}.valid_from, CASE WHEN {0}.lasts <> 'once' THEN {0}.happens_at END)"
_PINNED_ONCE = "f.seq = ANY(ARRAY(SELECT fact FROM projection.fact_pin WHERE persona = %(persona)s))"
_OF_THE_SUBJECTS = """
    (%(subjects)s::text[] IS NULL OR lower(f.subject) = ANY(SELECT lower(unnest(%(subjects)s::text[]))))
    AND coalesce(f.user_id = %(user)s, true) AND coalesce(f.topic <> %(without_topic)s, true)
"""
_FACTS = f"""
    SELECT seq, subject, text, valid_from, valid_to, learned_at, pinned, source_seqs, superseded_by, topic, model,
        importance, lasts, sensitive, said_at, happens_at, people
    FROM (
        SELECT
            f.seq, f.subject, f.text, f.valid_from, least(f.valid_to, successor.begins) AS valid_to, f.learned_at,
            coalesce((
                SELECT pinned FROM projection.fact_pin p
                WHERE (p.persona, p.fact) = (f.persona, f.seq) AND p.seq <= %(known_at)s
                ORDER BY p.seq DESC LIMIT 1
            ), false) AS pinned,
            f.source_seqs, successor.seq AS superseded_by, f.topic, f.model, f.importance, f.lasts, f.sensitive,
            greatest(f.said_at, (
                SELECT max(said_at) FROM projection.fact_confirmation c
                WHERE (c.persona, c.fact) = (f.persona, f.seq) AND c.seq <= %(known_at)s AND f.said_at IS NOT NULL
            )) AS said_at,
            f.happens_at, f.people, {_OF_THE_SUBJECTS} AS of_the_subjects
        FROM projection.fact f
        LEFT JOIN LATERAL (
            SELECT later.seq, {BEGINS.format("later")} AS begins
            FROM projection.fact_succession s
            JOIN projection.fact later ON (later.persona, later.seq) = (s.persona, s.later)
            WHERE (s.persona, s.earlier) = (f.persona, f.seq) AND {KNOWN.format("later")}
            ORDER BY begins, later.seq
            LIMIT 1
        ) successor ON true
        WHERE f.persona = %(persona)s AND f.seq <= %(known_at)s
            AND (%(with_retracted)s OR coalesce(f.retracted_seq > %(known_at)s, true))
            AND (%(ids)s::bigint[] IS NULL OR f.seq = ANY(%(ids)s))
            AND (%(with_left_alone)s OR %(ids)s::bigint[] IS NOT NULL
                OR f.seq NOT IN (SELECT seq FROM log.left_alone(%(persona)s, %(known_at)s)))
            AND (%(person)s::bigint IS NULL OR %(person)s = ANY(f.people))
            AND (NOT %(only_pinned)s OR {_PINNED_ONCE})
            AND ({_OF_THE_SUBJECTS} OR %(or_pinned)s AND {_PINNED_ONCE})
    ) fact
    WHERE (%(true_at)s::timestamptz IS NULL OR (valid_from <= %(true_at)s AND coalesce(valid_to > %(true_at)s, true)))
        AND coalesce(valid_to > %(not_ended_by)s, true)
        AND (pinned OR of_the_subjects AND NOT %(only_pinned)s)
"""
_LATEST = "ORDER BY seq DESC LIMIT %(most)s"
_WEIGHTIEST = """
    ORDER BY pinned DESC, importance = 'vital' IS TRUE DESC, happens_at > %(not_ended_by)s IS TRUE DESC,
        coalesce(importance, 'major') = 'major' DESC, importance = 'minor', seq DESC
    LIMIT %(most)s
"""


@dataclass(frozen=True)
class FactFilter:
    # None takes in what was true at any time.
    true_at: datetime | None = None
    not_ended_by: datetime | None = None
    known_at: int = LAST_SEQ
    subjects: list[str] | None = None
    # In a persona that several share, it leaves out what came from other users' talk.
    user: str | None = None
    without_topic: str | None = None
    ids: list[int] | None = None
    person: int | None = None
    only_pinned: bool = False
    # Pinned facts pass, whatever their subject or topic.
    or_pinned: bool = False
    with_retracted: bool = False
    # One that is asked for by its id passes anyway.
    with_left_alone: bool = False
    # The latest so many, or with `by_importance`, those that matter most.
    most: int | None = None
    by_importance: bool = False


def read_facts(connection: Connection, persona: UUID, wanted: FactFilter) -> list[Fact]:
    """In the order in which they were learned."""
    query = _FACTS + (_WEIGHTIEST if wanted.by_importance else _LATEST)
    facts = (Fact(*row) for row in connection.execute(query, vars(wanted) | {"persona": persona}))
    return sorted(facts, key=lambda fact: fact.id)


# Those that were retracted by position `known_at`, or were not true at `true_at`.
HIDDEN_FACTS = f"""
    SELECT seq FROM projection.fact
    WHERE persona = %(persona)s
        AND (retracted_seq <= %(known_at)s OR valid_from > %(true_at)s OR valid_to <= %(true_at)s)
    UNION ALL
    SELECT s.earlier FROM projection.fact_succession s,
        LATERAL (SELECT * FROM projection.fact f WHERE (f.persona, f.seq) = (s.persona, s.later) OFFSET 0) later
    WHERE s.persona = %(persona)s AND {BEGINS.format("later")} <= %(true_at)s AND {KNOWN.format("later")}
"""


def with_predecessors(connection: Connection, persona: UUID, ids: Collection[int]) -> tuple[int, ...]:
    """A fact supersedes these too, so that the oldest doesn't come back if one in between is erased."""
    if not ids:
        return ()
    query = "SELECT earlier FROM projection.fact_succession WHERE persona = %s AND later = ANY(%s::bigint[])"
    return tuple(sorted({*ids, *(earlier for (earlier,) in connection.execute(query, [persona, list(ids)]))}))


def successors(connection: Connection, persona: UUID, fact: int) -> tuple[int, ...]:
    query = "SELECT later FROM projection.fact_succession WHERE persona = %s AND earlier = %s ORDER BY later"
    return tuple(later for (later,) in connection.execute(query, [persona, fact]))


def is_by_the_rules(fact: Fact) -> bool:
    """Version 0.1.0 made it, and its word rules chose what it superseded."""
    return fact.model is not None and fact.said_at is None and fact.topic != OUTCOME_TOPIC


def read_endings(connection: Connection, persona: UUID) -> list[Ending]:
    """The facts that a model's answer ended or corrected, and that nobody has restored."""
    facts = {fact.id: fact for fact in read_facts(connection, persona, FactFilter(without_topic=OUTCOME_TOPIC))}
    endings = []
    for fact in facts.values():
        by = facts.get(fact.superseded_by or 0)
        if by and by.model:
            endings.append(Ending(fact, by, "rules" if is_by_the_rules(by) else "changed"))
    corrections: dict[int, int] = dict(
        connection.execute(
            """
            SELECT wrong, max(seq) FROM projection.fact, unnest(corrects) wrong
            WHERE persona = %s AND corrects IS NOT NULL GROUP BY wrong HAVING bool_and(model IS NOT NULL)
            """,
            [persona],
        ).fetchall()
    )
    wanted = FactFilter(ids=[*corrections, *corrections.values()], with_retracted=True)
    both = {fact.id: fact for fact in read_facts(connection, persona, wanted)}
    endings += [Ending(both[wrong], both[by], "corrected") for wrong, by in corrections.items() if wrong in both]
    return sorted(endings, key=lambda ending: ending.fact.id)


def read_for_profile(
    connection: Connection, persona: UUID, known_at: int, subjects: list[str] | None, user: str | None, day: date
) -> list[Fact]:
    """The pinned facts, and more than a profile of that day could hold of the others."""
    wanted = FactFilter(
        not_ended_by=datetime.combine(day, time(), UTC) - JUST_OVER - timedelta(days=1),
        known_at=known_at,
        subjects=subjects,
        user=user,
        # The outcomes of an imported track record would crowd out all else.
        without_topic=OUTCOME_TOPIC,
        or_pinned=True,
        most=_PROFILE_CANDIDATES,
        by_importance=True,
    )
    return read_facts(connection, persona, wanted)
