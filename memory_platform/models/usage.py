"""Counting calls and tokens by what they were for."""

from contextlib import suppress

from memory_platform.errors import ServiceError
from memory_platform.models.chat import Completion
from memory_platform.schemas.overview import DayOfUse
from memory_platform.schemas.results import ModelUse
from memory_platform.services.database import Connection, Database

_TODAY = "(now() AT TIME ZONE 'UTC')::date"


def count_call(database: Database, purpose: str, completion: Completion | None) -> None:
    """With no completion, it failed or was broken off. A count that is lost fails nothing."""
    tokens = (completion.prompt_tokens or 0, completion.completion_tokens or 0) if completion else (0, 0)
    with suppress(ServiceError), database.connection() as connection:
        connection.execute(
            f"""
            INSERT INTO projection.model_use AS u
            SELECT {_TODAY}, %s, 1, %s, %s, %s FROM set_config('synchronous_commit', 'off', true)
            ON CONFLICT (day, purpose) DO UPDATE
            SET calls = u.calls + 1, unfinished = u.unfinished + excluded.unfinished,
                prompt_tokens = u.prompt_tokens + excluded.prompt_tokens,
                completion_tokens = u.completion_tokens + excluded.completion_tokens
            """,
            [purpose, int(completion is None), *(min(max(each, 0), 2**31) for each in tokens)],
        )


def read_days(connection: Connection, days: int) -> list[DayOfUse]:
    """Up to today, oldest first."""
    rows = connection.execute(
        f"""
        SELECT {_TODAY} - ago, coalesce(sum(calls), 0)::bigint,
            coalesce(sum(prompt_tokens + completion_tokens), 0)::bigint
        FROM generate_series(0, %s::integer - 1) ago LEFT JOIN projection.model_use ON day = {_TODAY} - ago
        GROUP BY 1 ORDER BY 1
        """,
        [days],
    )
    return [DayOfUse(*row) for row in rows]


def read_use(connection: Connection, *, only_today: bool) -> list[ModelUse]:
    rows = connection.execute(
        f"""
        SELECT purpose, sum(calls)::bigint, sum(unfinished)::bigint, sum(prompt_tokens)::bigint,
            sum(completion_tokens)::bigint
        FROM projection.model_use WHERE day = {_TODAY} OR NOT %s GROUP BY purpose ORDER BY purpose
        """,
        [only_today],
    )
    return [ModelUse(*row) for row in rows]
