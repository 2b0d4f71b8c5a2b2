"""Computes stretches of ticks again from the log, and compares each with the state that was logged."""

from collections.abc import Sequence
from itertools import pairwise
from uuid import UUID

import numpy as np

from memory_platform.faculties.engine import phi, space
from memory_platform.faculties.engine.forces import DYNAMICS_VERSION
from memory_platform.faculties.engine.journal import LINK_TYPES, replayed
from memory_platform.faculties.engine.ticking import ticked
from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.schemas.engine import EngineAudit, StateSaved, Stretch
from memory_platform.services.database import Connection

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
    logged = space.values_from_text(end.particles)
    particles = field.particles[0]
    off = float(np.abs(logged - particles.ravel()).max()) if logged.size == particles.size else np.inf
    if off > TOLERANCE:
        return verdict(False, f"A coordinate is {off:.4f} from the logged one; {TOLERANCE} is allowed.")
    net_phi = phi.net_components(particles, field.points[0])["phi"]
    if end.phi_version == phi.PHI_VERSION and abs(net_phi - end.net_phi_thousandths["phi"] / 1_000) > _PHI_TOLERANCE:
        return verdict(False, f"Net Φ comes to {net_phi:.3f}, and not to what was logged.")
    return verdict(True, f"No coordinate is more than {off:.5f} from the logged one.")
