"""The outcomes of backups, restores, drills and audits, in the system stream."""

from memory_platform.log.append import NewEvent, append_one
from memory_platform.log.personas import SYSTEM
from memory_platform.schemas.events import UpkeepDone
from memory_platform.schemas.results import Outcome
from memory_platform.schemas.values import storable
from memory_platform.services.database import Connection


def record_outcome(connection: Connection, job: str, *, ok: bool, detail: str) -> None:
    append_one(connection, SYSTEM, NewEvent(UpkeepDone(job=job, ok=ok, detail=storable(detail))))


def latest_outcomes(connection: Connection) -> dict[str, Outcome]:
    rows = connection.execute(
        """
        SELECT DISTINCT ON (body::json ->> 'job') at, body FROM audit.chain
        WHERE id = %s AND type = %s AND body IS NOT NULL
        ORDER BY body::json ->> 'job', seq DESC
        """,
        [SYSTEM, UpkeepDone.TYPE],
    )
    outcomes = ((at, UpkeepDone.model_validate_json(body)) for at, body in rows)
    return {done.job: Outcome(at, done.ok, done.detail) for at, done in outcomes}
