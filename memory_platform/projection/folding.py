"""Running a projector. The caller has a transaction open, and holds the checkpoint."""

import logging
from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.projection import checkpoints
from memory_platform.projection.failures import describe, is_transient
from memory_platform.projection.kinds import Projector
from memory_platform.projection.rows import delete_rows
from memory_platform.schemas.events import ProjectionSkipped
from memory_platform.services.database import Connection

logger = logging.getLogger(__name__)


class Failure(NamedTuple):
    seq: int
    error: str


def advance(connection: Connection, persona: UUID, projector: Projector, after: int) -> None:
    """Fold one batch."""
    through = min(read.head(connection, persona), after + read.BATCH_EVENTS)
    failure = fold_between(connection, persona, projector, after, through)
    if failure is None or failure.seq - 1 > after:
        checkpoints.move(connection, persona, projector, failure.seq - 1 if failure else through)
    _note(connection, persona, projector, failure)


def rebuild(connection: Connection, persona: UUID, projector: Projector) -> Failure | None:
    """Throw the persona's rows away and fold its whole log. Readers see the old rows until the commit."""
    for table in projector.tables:
        delete_rows(connection, table, persona)
    head = read.head(connection, persona)
    failure = fold_between(connection, persona, projector, 0, head)
    checkpoints.move(connection, persona, projector, failure.seq - 1 if failure else head, afresh=True)
    _note(connection, persona, projector, failure)
    return failure


def fold_between(
    connection: Connection, persona: UUID, projector: Projector, after: int, through: int, schema: str = "projection"
) -> Failure | None:
    """Fold into the tables in `schema`, stopping before the first event that fails."""
    skipped = {
        skip.seq
        for event in read.of_types(connection, persona, [ProjectionSkipped.TYPE])
        if (skip := event.body(ProjectionSkipped)) and skip.projection == projector.name
    }
    [(usual_path,)] = connection.execute("SHOW search_path")
    connection.execute("SELECT set_config('search_path', %s, true)", [schema])
    failure = None
    while after < through and failure is None:
        events, after = read.read_batch(connection, persona, after, through, projector.types)
        failure = _fold(connection, persona, projector, [event for event in events if event.seq not in skipped])
    connection.execute("SELECT set_config('search_path', %s, true)", [usual_path])
    return failure


def _fold(connection: Connection, persona: UUID, projector: Projector, events: Sequence[Event]) -> Failure | None:
    """A batch that fails is halved until the event at fault stands alone."""
    if not events:
        return None
    try:
        with connection.transaction():
            projector.fold(connection, persona, events)
    except Exception as error:
        if is_transient(error):
            raise
        if len(events) == 1:
            return Failure(events[0].seq, describe(error))
        middle = len(events) // 2
        return _fold(connection, persona, projector, events[:middle]) or _fold(
            connection, persona, projector, events[middle:]
        )
    return None


def _note(connection: Connection, persona: UUID, projector: Projector, failure: Failure | None) -> None:
    if failure:
        logger.debug("Projection %s of %s failed at event %d: %s", projector.name, persona, *failure)
        checkpoints.note_failure(connection, persona, projector, *failure)
