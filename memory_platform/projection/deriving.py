"""Running derivers: choosing subjects, the daily budget, and logging the first answer."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from uuid import UUID

from psycopg import sql

from memory_platform.log.append import Draft, FallenSourceError, append
from memory_platform.projection.failures import describe, is_transient
from memory_platform.projection.kinds import Deriver, Subject
from memory_platform.projection.rows import table_of
from memory_platform.services.database import Connection, Database

logger = logging.getLogger(__name__)

# The wait before the next attempt starts here and doubles, up to a day. It is also how long a claim lasts.
_FIRST_RETRY_S = 120

_DUE = """
    FROM {pending} p
    LEFT JOIN projection.attempt a
        ON (a.persona, a.deriver, a.subject, a.generation) = (p.persona, {deriver}, p.subject, p.generation)
    WHERE (a.retry_at IS NULL OR a.retry_at <= now())
"""


def personas_with_work(connection: Connection, deriver: Deriver) -> set[UUID]:
    return {row[0] for row in connection.execute(sql.SQL("SELECT DISTINCT p.persona ") + _due(deriver))}


def derive_batch(database: Database, persona: UUID, deriver: Deriver, daily_calls: int) -> bool:
    """Answer the next subjects, live ones first. Returns whether any was answered."""
    with database.connection() as connection:
        subjects = _next_subjects(connection, persona, deriver)
        if subjects and deriver.uses_llm:
            subjects = _reserve(connection, persona, deriver, subjects, daily_calls)
    if not subjects:
        return False
    try:
        _answer(database, persona, deriver, subjects)
    except Exception as error:
        if is_transient(error):
            raise
        logger.warning("Deriver %s failed for persona %s: %s", deriver.name, persona, describe(error))
        with database.transaction() as connection:
            _claim(connection, persona, deriver, subjects)
            _for_attempts(
                connection, "UPDATE projection.attempt SET error = %(error)s", persona, deriver, subjects, error
            )
        # The next subject would probably fail too, and use the day's budget up.
        return False
    return True


def derive_now(database: Database, persona: UUID, deriver: Deriver) -> bool:
    """One batch at an admin's request: it needs no budget and waits out no earlier failure, and its own is raised."""
    with database.connection() as connection:
        connection.execute(
            "DELETE FROM projection.attempt WHERE persona = %s AND deriver = %s AND error IS NOT NULL",
            [persona, deriver.name],
        )
        subjects = _next_subjects(connection, persona, deriver)
    if subjects:
        _answer(database, persona, deriver, subjects)
    return bool(subjects)


def _answer(database: Database, persona: UUID, deriver: Deriver, subjects: Sequence[Subject]) -> None:
    """No connection, and so no lock, is held while the model thinks."""
    answers = deriver.derive(persona, subjects)
    _log_answers(database, persona, deriver, [(subject, answers[subject]) for subject in subjects])


def _due(deriver: Deriver) -> sql.Composed:
    pending = sql.Identifier("projection", table_of(deriver.pending).name)
    return sql.SQL(_DUE).format(pending=pending, deriver=sql.Literal(deriver.name))


def _next_subjects(connection: Connection, persona: UUID, deriver: Deriver) -> list[Subject]:
    query = sql.SQL("SELECT p.subject, p.generation {} AND p.persona = %s ORDER BY p.live DESC, p.subject LIMIT %s")
    return [Subject(*row) for row in connection.execute(query.format(_due(deriver)), [persona, deriver.batch_size])]


def _reserve(
    connection: Connection, persona: UUID, deriver: Deriver, subjects: list[Subject], daily_calls: int
) -> list[Subject]:
    """Claim the subjects and pay for the call beforehand, so that two workers don't both spend one on them."""
    if daily_calls == 0:
        return []
    with connection.transaction() as transaction:
        claimed = _claim(connection, persona, deriver, subjects)
        paid = connection.execute(
            """
            INSERT INTO projection.spending AS s VALUES (%s, (now() AT TIME ZONE 'UTC')::date, 1)
            ON CONFLICT (persona) DO UPDATE
            SET calls = CASE WHEN s.day = excluded.day THEN s.calls + 1 ELSE 1 END, day = excluded.day
            WHERE s.day <> excluded.day OR s.calls < %s
            """,
            [persona, daily_calls],
        ).rowcount
        transaction.force_rollback = not (claimed and paid)
    return claimed if paid else []


def _claim(connection: Connection, persona: UUID, deriver: Deriver, subjects: Sequence[Subject]) -> list[Subject]:
    rows = connection.execute(
        """
        INSERT INTO projection.attempt AS a (persona, deriver, subject, generation, attempts, retry_at)
        SELECT %(persona)s, %(deriver)s, *, 1, now() + %(wait_s)s * interval '1 s'
        FROM unnest(%(seqs)s::bigint[], %(generations)s::integer[])
        ON CONFLICT (persona, deriver, subject, generation) DO UPDATE
        SET attempts = a.attempts + 1,
            retry_at = now() + least(%(wait_s)s * 2 ^ least(a.attempts, 20), 86400) * interval '1 s'
        WHERE a.retry_at <= now()
        RETURNING subject, generation
        """,
        _values(persona, deriver, subjects) | {"wait_s": _FIRST_RETRY_S},
    )
    return [Subject(*row) for row in rows]


def _log_answers(
    database: Database, persona: UUID, deriver: Deriver, answers: Sequence[tuple[Subject, Sequence[Draft]]]
) -> None:
    actor = f"worker:{deriver.name}"
    with database.transaction() as connection:
        added: list[Subject] = []
        unanswered: list[Subject] = []
        for subject, (first, *rest) in answers:
            key = f"derived:{deriver.name}:{subject.seq}:{subject.generation}"
            is_added = False
            with suppress(FallenSourceError), connection.transaction():
                if append(connection, persona, [replace(first, key=key)], actor=actor)[0].added:
                    append(connection, persona, rest, actor=actor)
                    is_added = True
            (added if is_added else unanswered).append(subject)
        _for_attempts(connection, "DELETE FROM projection.attempt", persona, deriver, added)
        # Their rows should go as the projector catches up. If they don't, they at least aren't asked about in a loop.
        _claim(connection, persona, deriver, unanswered)


def _for_attempts(
    connection: Connection,
    statement: str,
    persona: UUID,
    deriver: Deriver,
    subjects: Sequence[Subject],
    error: Exception | None = None,
) -> None:
    connection.execute(
        f"""
        {statement} WHERE persona = %(persona)s AND deriver = %(deriver)s
        AND (subject, generation) IN (SELECT * FROM unnest(%(seqs)s::bigint[], %(generations)s::integer[]))
        """,
        _values(persona, deriver, subjects) | {"error": describe(error) if error else None},
    )


def drop_stale_attempts(connection: Connection, deriver: Deriver) -> None:
    """Forget attempts on subjects that are no longer pending."""
    connection.execute(
        sql.SQL("""
        DELETE FROM projection.attempt a WHERE deriver = %s AND NOT EXISTS (
            SELECT FROM {} p WHERE (p.persona, p.subject, p.generation) = (a.persona, a.subject, a.generation)
        )
        """).format(sql.Identifier("projection", table_of(deriver.pending).name)),
        [deriver.name],
    )


def _values(persona: UUID, deriver: Deriver, subjects: Sequence[Subject]) -> dict[str, object]:
    return {
        "persona": persona,
        "deriver": deriver.name,
        "seqs": [subject.seq for subject in subjects],
        "generations": [subject.generation for subject in subjects],
    }
