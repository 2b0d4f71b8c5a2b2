"""Running derivers: choosing subjects, the daily budget, and logging the first answer."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from uuid import UUID

from psycopg import sql

from memory_platform.log.append import FallenSourceError, NewEvent, append, hashed_key
from memory_platform.log.personas import SYSTEM
from memory_platform.log.stream_state import StreamState, read_state
from memory_platform.models.seats import GaveWayError, standing
from memory_platform.projection import spending
from memory_platform.projection.failures import describe, is_transient
from memory_platform.projection.kinds import Deriver, Subject
from memory_platform.projection.rows import table_of
from memory_platform.services.database import Connection, Database, one_row

logger = logging.getLogger(__name__)

# The wait before the next attempt starts here and doubles, up to a day. It is also how long a claim lasts.
_FIRST_RETRY_S = 120

_ATTEMPTED = """
    FROM {pending} p
    LEFT JOIN projection.attempt a
        ON (a.persona, a.deriver, a.subject, a.generation) = (p.persona, {deriver}, p.subject, p.generation)
"""
_DUE = f"{_ATTEMPTED} WHERE (a.retry_at IS NULL OR a.retry_at <= now())"
_CACHED = """
    AND p.subject <= (
        SELECT c.seq FROM projection.checkpoint c WHERE (c.persona, c.name, c.variant) = (p.persona, {name}, {variant})
    )
"""


def personas_with_subjects(connection: Connection, deriver: Deriver) -> list[UUID]:
    """Due or not. It reads the whole table."""
    table = sql.Identifier("projection", table_of(deriver.pending).name)
    return [row[0] for row in connection.execute(sql.SQL("SELECT DISTINCT persona FROM {}").format(table))]


def waits_s(connection: Connection, persona: UUID, derivers: Sequence[Deriver]) -> dict[Deriver, float]:
    """How long until each has a subject that is due, for those whose subjects only wait for the time."""
    found = one_row(connection, _waits_query(tuple(derivers)), {"persona": persona})
    return {deriver: wait_s for deriver, wait_s in zip(derivers, found, strict=True) if wait_s is not None}


@lru_cache(maxsize=16)
def _waits_query(derivers: tuple[Deriver, ...]) -> bytes:
    def wait(deriver: Deriver) -> sql.Composed:
        table = table_of(deriver.pending)
        if "due_at" in table.columns:
            soonest = "SELECT min(greatest(p.due_at, a.retry_at, now())) {attempted} WHERE p.persona = %(persona)s"
        else:
            soonest = """
                SELECT CASE WHEN EXISTS (SELECT {due} AND p.persona = %(persona)s) THEN now() ELSE (
                    SELECT min(retry_at) FROM projection.attempt
                    WHERE persona = %(persona)s AND deriver = {deriver} AND retry_at > now()
                ) END
            """
        names = {"pending": sql.Identifier("projection", table.name), "deriver": sql.Literal(deriver.name)}
        attempted = sql.SQL(_ATTEMPTED).format(**names)
        return sql.SQL(f"date_part('epoch', ({soonest}) - now())").format(
            attempted=attempted, due=_due(deriver), **names
        )

    return (sql.SQL("SELECT ") + sql.SQL(", ").join(map(wait, derivers))).as_bytes()


def with_work(connection: Connection, persona: UUID, derivers: Sequence[Deriver], *, early: bool) -> list[Deriver]:
    """Asked in one statement, since usually none has any."""
    if not derivers:
        return []
    exists = sql.SQL("EXISTS (SELECT {} AND p.persona = %(persona)s)")
    checks = (exists.format(_due(each, early=early and not each.keeps_time)) for each in derivers)
    found = one_row(connection, sql.SQL("SELECT ") + sql.SQL(", ").join(checks), {"persona": persona})
    return [deriver for deriver, is_due in zip(derivers, found, strict=True) if is_due]


def has_full_batch(connection: Connection, persona: UUID, deriver: Deriver) -> bool:
    return len(_next_subjects(connection, persona, deriver)) == deriver.batch_size


def derive_batch(database: Database, persona: UUID, deriver: Deriver, daily_calls: int, *, early: bool = False) -> bool:
    """Answer the next subjects, live ones first; if `early`, even before their due time. Returns whether it did."""
    with database.connection() as connection:
        cap = database.config.background_calls_per_day
        spent = spending.spent(connection) if deriver.uses_llm else 0
        if deriver.uses_llm and (spent >= cap or spending.spent(connection, persona) >= daily_calls):
            return False
        # History gets only the first half of the day's calls, so that an import doesn't hold up everyone's talk.
        with_history = not deriver.uses_llm or 2 * spent < cap
        subjects = _next_subjects(connection, persona, deriver, early=early, with_history=with_history)
        if subjects and with_work(connection, persona, deriver.after, early=False):
            return False
        if subjects and deriver.uses_llm:
            subjects = _reserve(connection, persona, deriver, subjects, daily_calls, cap)
    if not subjects:
        return False
    try:
        with standing("background"):
            answer_subjects(database, persona, deriver, subjects)
    except GaveWayError:
        with database.transaction() as connection:
            _for_attempts(connection, "DELETE FROM projection.attempt", persona, deriver, subjects)
            spending.refund(connection, persona)
        raise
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
        answer_subjects(database, persona, deriver, subjects)
    return bool(subjects)


def answer_subjects(database: Database, persona: UUID, deriver: Deriver, subjects: Sequence[Subject]) -> None:
    """No connection, and so no lock, is held while the model thinks."""
    answers = deriver.derive(persona, subjects)
    if answers is None:
        with database.connection() as connection:
            _for_attempts(connection, "DELETE FROM projection.attempt", persona, deriver, subjects)
    else:
        _log_answers(database, persona, deriver, [(subject, answers[subject]) for subject in subjects])


@contextmanager
def claimed(database: Database, persona: UUID, deriver: Deriver, subjects: Sequence[Subject]) -> Iterator[None]:
    """For work at an admin's request: the workers leave these subjects alone meanwhile."""
    with database.transaction() as connection:
        _for_attempts(connection, "DELETE FROM projection.attempt", persona, deriver, subjects)
        _claim(connection, persona, deriver, subjects)
    try:
        yield
    finally:
        with database.connection() as connection:
            _for_attempts(connection, "DELETE FROM projection.attempt", persona, deriver, subjects)


def held_back(connection: Connection, persona: UUID, deriver: Deriver) -> tuple[set[Subject], set[Subject]]:
    """The subjects that someone is working on, and those that wait after a failure."""
    rows = connection.execute(
        """
        SELECT subject, generation, error IS NULL FROM projection.attempt
        WHERE persona = %s AND deriver = %s AND retry_at > now()
        """,
        [persona, deriver.name],
    ).fetchall()
    under_way = {Subject(seq, generation) for seq, generation, is_under_way in rows if is_under_way}
    return under_way, {Subject(seq, generation) for seq, generation, _ in rows} - under_way


def _due(deriver: Deriver, *, early: bool = False) -> sql.Composed:
    table = table_of(deriver.pending)
    query = _DUE + (" AND p.due_at <= now()" if "due_at" in table.columns and not early else "")
    due = sql.SQL(query).format(pending=sql.Identifier("projection", table.name), deriver=sql.Literal(deriver.name))
    if cache := deriver.waits_for:
        due += sql.SQL(_CACHED).format(name=sql.Literal(cache.name), variant=sql.Literal(cache.variant))
    return due


def _next_subjects(
    connection: Connection, persona: UUID, deriver: Deriver, *, early: bool = False, with_history: bool = True
) -> list[Subject]:
    if deriver.choose:
        return deriver.choose(connection, persona, with_history)
    query = sql.SQL(
        "SELECT p.subject, p.generation {} AND p.persona = %s AND (p.live OR %s) "
        "ORDER BY p.live DESC, p.subject LIMIT %s"
    )
    rows = connection.execute(query.format(_due(deriver, early=early)), [persona, with_history, deriver.batch_size])
    return [Subject(*row) for row in rows]


def _reserve(
    connection: Connection, persona: UUID, deriver: Deriver, subjects: list[Subject], daily_calls: int, cap: int
) -> list[Subject]:
    """Claim the subjects and pay for the call beforehand, so that two workers don't both spend one on them."""
    with connection.transaction() as transaction:
        own = _claim(connection, persona, deriver, subjects)
        is_paid = bool(own) and spending.pay(connection, persona, daily_calls) and spending.pay(connection, SYSTEM, cap)
        transaction.force_rollback = not is_paid
    return own if is_paid else []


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
    database: Database, persona: UUID, deriver: Deriver, answers: Sequence[tuple[Subject, Sequence[NewEvent]]]
) -> None:
    with database.transaction(persona) as connection:
        added: list[Subject] = []
        # One append does for the whole batch. Only if a source has fallen does each answer get its own.
        try:
            added = append_answers(connection, persona, deriver, answers)
        except FallenSourceError:
            for answer in answers:
                with suppress(FallenSourceError):
                    added += append_answers(connection, persona, deriver, [answer])
        unanswered = [subject for subject, _ in answers if subject not in added]
        _for_attempts(connection, "DELETE FROM projection.attempt", persona, deriver, added)
        # Their rows should go as the projector catches up. If they don't, they at least aren't asked about in a loop.
        if unanswered:
            _claim(connection, persona, deriver, unanswered)


def append_answers(
    connection: Connection,
    persona: UUID,
    deriver: Deriver,
    answers: Sequence[tuple[Subject, Sequence[NewEvent]]],
    stream: StreamState | None = None,
) -> list[Subject]:
    """Returns the subjects that had no answer before. A caller that has read the stream's state may pass it."""
    stream = stream or read_state(connection, persona)
    while answers:
        firsts = [replace(drafts[0], key=_key_of(stream, deriver, subject)) for subject, drafts in answers]
        rest = [draft for _, drafts in answers for draft in drafts[1:]]
        # Nearly always every answer is the first. If not, the rest of a late one must not stay in the log.
        with connection.transaction() as attempt:
            appended = append(connection, persona, [*firsts, *rest], actor=f"worker:{deriver.name}")
            won = [answer for answer, first in zip(answers, appended, strict=False) if first.added]
            attempt.force_rollback = len(won) < len(answers)
        if len(won) == len(answers):
            break
        answers = won
    return [subject for subject, _ in answers]


def _key_of(stream: StreamState, deriver: Deriver, subject: Subject) -> bytes:
    # After a restore, positions are used again, and the keys of erased answers from the lost epoch stay spent.
    return hashed_key(stream.secret, f"derived:{deriver.name}:{subject.seq}:{subject.generation}:{stream.epoch}")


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


def drop_stale_attempts(connection: Connection, derivers: Sequence[Deriver]) -> None:
    """Forget attempts on subjects that are no longer pending."""
    stale = sql.SQL("""
        DELETE FROM projection.attempt a WHERE deriver = %s AND NOT EXISTS (
            SELECT FROM {} p WHERE (p.persona, p.subject, p.generation) = (a.persona, a.subject, a.generation)
        )
    """)
    attempted = {name for (name,) in connection.execute("SELECT DISTINCT deriver FROM projection.attempt")}
    for deriver in (each for each in derivers if each.name in attempted):
        connection.execute(stale.format(sql.Identifier("projection", table_of(deriver.pending).name)), [deriver.name])


def _values(persona: UUID, deriver: Deriver, subjects: Sequence[Subject]) -> dict[str, object]:
    return {
        "persona": persona,
        "deriver": deriver.name,
        "seqs": [subject.seq for subject in subjects],
        "generations": [subject.generation for subject in subjects],
    }
