"""Running a projector. The caller has a transaction open."""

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
    """Fold one batch, under the checkpoint's lock."""
    through = min(read.head(connection, persona), after + read.BATCH_EVENTS)
    failure = fold_between(connection, persona, [projector], after, through).get(projector.name)
    if failure is None or failure.seq - 1 > after:
        checkpoints.move(connection, persona, projector, failure.seq - 1 if failure else through)
    _note(connection, persona, projector, failure)


def rebuild(connection: Connection, persona: UUID, *projectors: Projector) -> dict[str, Failure]:
    """Throw the persona's rows away and fold its whole log. Readers see the old rows until the commit."""
    for projector in projectors:
        checkpoints.lock(connection, persona, projector)
        for table in projector.tables:
            delete_rows(connection, table, persona)
    head = read.head(connection, persona)
    failures = fold_between(connection, persona, projectors, 0, head)
    for projector in projectors:
        failure = failures.get(projector.name)
        checkpoints.move(connection, persona, projector, failure.seq - 1 if failure else head, afresh=True)
        _note(connection, persona, projector, failure)
    return failures


def fold_between(
    connection: Connection,
    persona: UUID,
    projectors: Sequence[Projector],
    after: int,
    through: int,
    schema: str = "projection",
) -> dict[str, Failure]:
    """Fold into the tables in `schema`, reading the log once. Each stops before the first event that it fails on."""
    skipped = {
        (skip.projection, skip.seq)
        for event in read.of_types(connection, persona, [ProjectionSkipped.TYPE])
        if (skip := event.body(ProjectionSkipped))
    }
    [(usual_path,)] = connection.execute("SHOW search_path")
    connection.execute("SELECT set_config('search_path', %s, true)", [schema])
    failures: dict[str, Failure] = {}
    while after < through and (going := [each for each in projectors if each.name not in failures]):
        events, after = read.read_batch(connection, persona, after, through, {t for each in going for t in each.types})
        for projector in going:
            own = [
                event
                for event in events
                if event.type in projector.types and (projector.name, event.seq) not in skipped
            ]
            if failure := _fold(connection, persona, projector, own):
                failures[projector.name] = failure
    connection.execute("SELECT set_config('search_path', %s, true)", [usual_path])
    return failures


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
