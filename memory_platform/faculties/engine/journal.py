"""A run's events: reading them back into a run, logging new ones so that the first to come wins, and auditing them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple
from uuid import UUID

import numpy as np

from memory_platform.faculties.engine import phi
from memory_platform.faculties.engine.field import values_from_text
from memory_platform.faculties.engine.forces import DYNAMICS_VERSION
from memory_platform.faculties.engine.run import FieldRun, Link
from memory_platform.faculties.engine.states import restored
from memory_platform.faculties.engine.ticks import ticked
from memory_platform.log import read
from memory_platform.log.append import Appended, NewEvent, append, lock_stream
from memory_platform.log.event import Event
from memory_platform.log.stream_state import StreamState, read_state
from memory_platform.schemas.engine import EngineAudit, EpisodeNoted, FieldFed, StateSaved, Stretch
from memory_platform.schemas.events import LogErased
from memory_platform.services.database import Connection, one_row

LINK_TYPES = (StateSaved.TYPE, FieldFed.TYPE, EpisodeNoted.TYPE)


class Mark(NamedTuple):
    """Where a run's events end. A run in memory is good for as long as this is unchanged."""

    epoch: int = 0
    erasure_seq: int = 0
    link_seq: int = 0


@dataclass(frozen=True)
class RunJournal:
    # None before the first state, and after an erasure has reached the run.
    run: FieldRun | None = None
    mark: Mark = Mark()  # noqa: RUF009
    # The latest state and the inputs since.
    source_uids: tuple[UUID, ...] = ()

    @property
    def nbytes(self) -> int:
        return self.run.nbytes if self.run else 0


def mark_of(stream: StreamState) -> Mark:
    return Mark(stream.epoch, stream.latest([LogErased.TYPE]), stream.latest(LINK_TYPES))


def load(
    connection: Connection, persona: UUID, stream: StreamState, journal: RunJournal, after: int, through: int
) -> RunJournal:
    """`journal` is that at `after`, and `through` is the stream's last link. It computes from the latest state on."""
    saved_seq = stream.latest([StateSaved.TYPE])
    events = read.of_types(connection, persona, LINK_TYPES, through, after=max(after, saved_seq - 1))
    uids = () if saved_seq > after else journal.source_uids
    sources = (event.uid for event in events if event.type != EpisodeNoted.TYPE)
    return RunJournal(replayed(journal.run, events), source_uids=(*uids, *sources))


def replayed(run: FieldRun | None, events: Iterable[Event]) -> FieldRun | None:
    for event in events:
        link = link_of(event)
        if isinstance(link, StateSaved):
            run = restored(link)
        elif link is None or run is None:
            run = None
        else:
            run = ticked(run, link.tick)
            run = run.fed(link) if isinstance(link, FieldFed) else run
    return run and replace(run, unlogged=())


def link_of(event: Event) -> Link | None:
    return event.body(StateSaved) or event.body(FieldFed) or event.body(EpisodeNoted)


def last_known_tick(connection: Connection, persona: UUID) -> int:
    """Of the events that an erasure has left, so that a new field goes on counting from there."""
    [tick] = one_row(
        connection,
        """
        SELECT coalesce(max((b.body::json ->> 'tick')::bigint), 0)
        FROM log.event e JOIN log.body b USING (persona, seq)
        WHERE e.persona = %s AND e.type <> 'message.perceived' AND e.type = ANY(%s)
        """,
        [persona, list(LINK_TYPES)],
    )
    return int(tick)


def log_run(connection: Connection, persona: UUID, journal: RunJournal) -> RunJournal | None:
    """Call it in a transaction. None if another process went on from the same point first, and nothing is logged."""
    run, mark, uids = journal.run, journal.mark, journal.source_uids
    assert run is not None
    lock_stream(connection, persona)
    if mark_of(read_state(connection, persona)) != mark:
        return None
    for link in run.unlogged:
        if isinstance(link, StateSaved):
            appended = _append(connection, persona, link, () if link.reset else uids)
            uids = (appended.uid,)
        elif isinstance(link, FieldFed):
            inputs = read.by_seq(
                connection, persona, {each.source_seq for each in (*link.perceptions, *(link.wells or ()))}
            )
            appended = _append(connection, persona, link, [event.uid for event in inputs.values()])
            uids = (*uids, appended.uid)
        else:
            appended = _append(connection, persona, link, ())
        mark = mark._replace(link_seq=appended.seq)
    return RunJournal(replace(run, unlogged=()), mark, uids)


def _append(connection: Connection, persona: UUID, link: Link, sources: Sequence[UUID]) -> Appended:
    return append(connection, persona, [NewEvent(link, sources=sources)], actor="engine")[0]


# Processors round differently. This is 16 steps of a logged coordinate.
TOLERANCE = 0.001
_PHI_TOLERANCE = 0.005


def audit(connection: Connection, persona: UUID, last: int, through: int) -> EngineAudit:
    """The last so many stretches that end by position `through`."""
    rows = connection.execute(
        "SELECT seq FROM log.event WHERE persona = %s AND type = %s AND seq <= %s ORDER BY seq DESC LIMIT %s",
        [persona, StateSaved.TYPE, through, last + 1],
    )
    seqs = [seq for (seq,) in rows][::-1]
    stretches = [
        stretch
        for first, end in pairwise(seqs)
        if (stretch := _recomputed(read.of_types(connection, persona, LINK_TYPES, end, after=first - 1)))
    ]
    return EngineAudit(all(stretch.passed is not False for stretch in stretches), stretches)


def _recomputed(events: Sequence[Event]) -> Stretch | None:
    """The events run from one state to the next. A state that starts afresh ends no stretch."""
    first, end = events[0].body(StateSaved), events[-1].body(StateSaved)
    if end is None or end.reset:
        return None

    def verdict(passed: bool | None, detail: str) -> Stretch:
        return Stretch(events[-1].seq, first.tick if first else 0, end.tick, passed, detail)

    if first is None or (run := replayed(None, events[:-1])) is None:
        return verdict(None, "Some of its events have been erased.")
    if {first.dynamics_version, end.dynamics_version} != {DYNAMICS_VERSION}:
        return verdict(None, "Another version of the forces computed it.")
    if run.tick > end.tick:
        return verdict(False, f"The ticks before it reach {run.tick:,}, so some were counted twice.")
    field = ticked(run, end.tick).field
    logged = values_from_text(end.particles)
    particles = field.particles[0]
    off = float(np.abs(logged - particles.ravel()).max()) if logged.size == particles.size else np.inf
    if off > TOLERANCE:
        return verdict(False, f"A coordinate is {off:.4f} from the logged one; {TOLERANCE} is allowed.")
    net_phi = phi.net_components(particles, field.points[0])["phi"]
    if end.phi_version == phi.PHI_VERSION and abs(net_phi - end.net_phi_thousandths["phi"] / 1_000) > _PHI_TOLERANCE:
        return verdict(False, f"Net Φ comes to {net_phi:.3f}, and not to what was logged.")
    return verdict(True, f"No coordinate is more than {off:.5f} from the logged one.")
