"""When a persona will next have work for the derivers. Each job ends by asking, so nobody has to poll for it."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, time, timedelta
from uuid import UUID

from memory_platform.installation import Installation
from memory_platform.log.settings import read_settings
from memory_platform.projection import deriving, spending
from memory_platform.projection.kinds import Deriver
from memory_platform.services.database import Connection, one_row

# Work that is due and doesn't get done is looked at less often, the longer its persona has been silent.
_SHORTEST_PAUSE_S, _LONGEST_PAUSE_S, _PAUSES_PER_SILENCE = 60.0, 3_600.0, 30


def waits_s(installation: Installation, persona: UUID, derivers: Sequence[Deriver]) -> dict[Deriver, float]:
    """Those that are missing have nothing to do until there is news."""
    with installation.database.connection() as connection:
        if not (pending := deriving.waits_s(connection, persona, derivers)):
            return {}
        settings = read_settings(connection, persona)
        daily_calls, cap = installation.daily_calls(settings), installation.config.background_calls_per_day
        waits = {}
        for deriver, wait_s in pending.items():
            if not deriver.is_on(settings) or (deriver.uses_llm and not (daily_calls and cap)):
                continue
            if not wait_s and deriver.chooses_in_s:
                wait_s = deriver.chooses_in_s(connection, persona, settings)
            if not wait_s and deriver.uses_llm and _is_spent(connection, persona, daily_calls, cap):
                wait_s = _until_tomorrow_s()
            waits[deriver] = wait_s
    return waits


def soonest_s(connection: Connection, persona: UUID, waits_s: Iterable[float]) -> float | None:
    """After a job that has done all it could."""
    return min((wait_s or _pause_s(connection, persona) for wait_s in waits_s), default=None)


def _pause_s(connection: Connection, persona: UUID) -> float:
    query = "SELECT coalesce(date_part('epoch', now() - max(active_at)), 0) FROM log.stream WHERE persona = %s"
    silence_s: float = one_row(connection, query, [persona])[0]
    return min(max(silence_s / _PAUSES_PER_SILENCE, _SHORTEST_PAUSE_S), _LONGEST_PAUSE_S)


def _is_spent(connection: Connection, persona: UUID, daily_calls: int, cap: int) -> bool:
    return spending.spent(connection) >= cap or spending.spent(connection, persona) >= daily_calls


def _until_tomorrow_s() -> float:
    now = datetime.now(UTC)
    return (datetime.combine(now.date() + timedelta(days=1), time(), UTC) - now).total_seconds()
