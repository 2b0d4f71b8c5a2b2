"""Running a projector. The caller has a transaction open."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.log.stream_state import StreamState, read_state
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


@contextmanager
def tables_in(connection: Connection, schema: str) -> Iterator[None]:
    """Projectors name their tables without a schema. A failure leaves it to the rollback to put the path back."""
    [(usual_path, _)] = connection.execute(
        "SELECT current_setting('search_path'), set_config('search_path', %s, true)", [schema]
    )
    yield
    connection.execute("SELECT set_config('search_path', %s, true)", [usual_path])


def advance(connection: Connection, persona: UUID, positions: Mapping[Projector, int]) -> None:
    """Fold one batch into projectors that stand at these positions.

    The caller holds their checkpoints' locks, and has put their tables on the search path.
    """
    stream = read_state(connection, persona)
    through = min(stream.head, min(positions.values()) + read.BATCH_EVENTS)
    behind = {projector: after for projector, after in positions.items() if after < through}
    _move(connection, persona, behind, through, fold_between(connection, persona, stream, behind, through))


def rebuild(connection: Connection, persona: UUID, *projectors: Projector) -> dict[str, Failure]:
    """Throw the persona's rows away and fold its whole log. Readers see the old rows until the commit."""
    checkpoints.lock(connection, persona, *projectors)
    for projector in projectors:
        for table in projector.tables:
            delete_rows(connection, table, persona)
    stream, positions = read_state(connection, persona), dict.fromkeys(projectors, 0)
    with tables_in(connection, "projection"):
        failures = fold_between(connection, persona, stream, positions, stream.head)
    _move(connection, persona, positions, stream.head, failures, afresh=True)
    return failures


def fold_between(
    connection: Connection, persona: UUID, stream: StreamState, positions: Mapping[Projector, int], through: int
) -> dict[str, Failure]:
    """Fold into the tables on the search path, reading the log once. Each stops before an event that it fails on."""
    after = min(positions.values(), default=through)
    has_skips = stream.latest([ProjectionSkipped.TYPE]) > after
    skips = read.of_types(connection, persona, [ProjectionSkipped.TYPE], after=after) if has_skips else []
    skipped = {(skip.projection, skip.seq) for event in skips if (skip := event.body(ProjectionSkipped))}
    failures: dict[str, Failure] = {}
    while after < through and (going := [each for each in positions if each.name not in failures]):
        events, after = read.read_batch(connection, persona, after, through, {t for each in going for t in each.types})
        batches = {}
        for projector in going:
            types, position = projector.types, positions[projector]
            batches[projector] = [
                event
                for event in events
                if event.type in types and event.seq > position and (projector.name, event.seq) not in skipped
            ]
        failures |= _fold_together(connection, persona, {each: own for each, own in batches.items() if own})
    return failures


def _fold_together(
    connection: Connection, persona: UUID, batches: Mapping[Projector, Sequence[Event]]
) -> dict[str, Failure]:
    """Nearly always none fails, and one savepoint does for all."""
    if len(batches) > 1:
        try:
            with connection.transaction():
                for projector, events in batches.items():
                    projector.fold(connection, persona, events)
        except Exception as error:
            if is_transient(error):
                raise
        else:
            return {}
    failures = {each.name: _fold(connection, persona, each, events) for each, events in batches.items()}
    return {name: failure for name, failure in failures.items() if failure}


def _fold(connection: Connection, persona: UUID, projector: Projector, events: Sequence[Event]) -> Failure | None:
    """A batch that fails is halved until the event at fault stands alone."""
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


def _move(
    connection: Connection,
    persona: UUID,
    positions: Mapping[Projector, int],
    through: int,
    failures: Mapping[str, Failure],
    *,
    afresh: bool = False,
) -> None:
    if sound := [projector for projector in positions if projector.name not in failures]:
        checkpoints.move(connection, persona, through, *sound, afresh=afresh)
    for projector, after in positions.items():
        if failure := failures.get(projector.name):
            # A move clears the count of failures, so one that got no further stays as it is.
            if afresh or failure.seq - 1 > after:
                checkpoints.move(connection, persona, failure.seq - 1, projector, afresh=afresh)
            logger.debug("Projection %s of %s failed at event %d: %s", projector.name, persona, *failure)
            checkpoints.note_failure(connection, persona, projector, *failure)
