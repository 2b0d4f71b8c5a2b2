"""What the language model has been asked, and what waits for it."""

from collections import Counter, defaultdict
from uuid import UUID

from memory_platform.access.tokens import COVERED, Rights
from memory_platform.installation import Installation
from memory_platform.models.usage import read_days, read_use
from memory_platform.projection import spending
from memory_platform.projection.kinds import Deriver
from memory_platform.projection.presence import live_workers
from memory_platform.schemas.overview import InstallationSpending, PersonaSpending, Spending
from memory_platform.schemas.tables import TimedPendingRow
from memory_platform.services.database import Connection

_DAYS = 14
_MOST_PERSONAS = 30
_CALLS = f"""
    SELECT persona, calls FROM projection.spending JOIN log.stream s USING (persona)
    WHERE day = (now() AT TIME ZONE 'UTC')::date AND calls > 0 AND name IS NOT NULL AND {COVERED}
"""


def read_spending(installation: Installation, rights: Rights) -> Spending:
    """Of the personas that these rights cover. It reads the tables as the workers have left them."""
    derivers = [each for each in installation.runtime.derivers if each.uses_llm]
    totals = {deriver.name: 0 for deriver in derivers}
    backlogs: dict[UUID, Counter[str]] = defaultdict(Counter)
    with installation.database.snapshot() as connection:
        for deriver in derivers:
            for persona, count in _waiting(connection, deriver, rights).items():
                backlogs[persona][deriver.name] = count
                totals[deriver.name] += count
        calls: Counter[UUID] = Counter(dict(connection.execute(_CALLS, vars(rights)).fetchall()))
        busy = sorted({*backlogs, *calls}, key=lambda each: (-backlogs[each].total(), -calls[each], each))
        query = "SELECT persona, name FROM log.stream WHERE persona = ANY(%s::uuid[])"
        names: dict[UUID, str] = dict(connection.execute(query, [busy[:_MOST_PERSONAS]]).fetchall())
        workers, whole = live_workers(connection), None
        if rights.personas is None:
            today, days = read_use(connection, only_today=True), read_days(connection, _DAYS)
            cap = installation.config.background_calls_per_day
            whole = InstallationSpending(today, days, spending.spent(connection), cap)
    personas = [
        PersonaSpending(each, names[each], calls[each], installation.background_calls(each), dict(backlogs[each]))
        for each in busy[:_MOST_PERSONAS]
    ]
    return Spending(whole, totals, personas, len(busy), workers)


def _waiting(connection: Connection, deriver: Deriver, rights: Rights) -> dict[UUID, int]:
    is_due = "due_at <= now()" if issubclass(deriver.pending, TimedPendingRow) else "true"
    query = f"""
        SELECT persona, count FROM (
            SELECT persona, count(DISTINCT subject) FROM projection.{deriver.pending.__tablename__}
            WHERE {is_due} GROUP BY persona
        ) waiting JOIN log.stream s USING (persona)
        WHERE name IS NOT NULL AND {COVERED}
    """
    return dict(connection.execute(query, vars(rights)).fetchall())
