"""Runs of the field made from random directions, and the figures that one fixed run gave.

They need no database and no embedder.
"""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from memory_platform.faculties.engine import field
from memory_platform.faculties.engine.field import noise, unit
from memory_platform.faculties.engine.forces import ALL_FORCES, DYNAMICS_VERSION, Strengths
from memory_platform.faculties.engine.journal import TOLERANCE
from memory_platform.faculties.engine.phi import PHI_VERSION
from memory_platform.faculties.engine.run import FieldRun
from memory_platform.faculties.engine.states import started, state_of
from memory_platform.faculties.engine.ticks import ticked, tuning_of
from memory_platform.schemas.engine import Clock, FieldFed, Intake, Point, PointKind
from memory_platform.schemas.settings import Settings

CLOCK = Clock(heard_at=datetime(2026, 1, 1, tzinfo=UTC), tick_then=0)


def point(kind: PointKind, seq: int, life: int = 0, dimensions: int = 64) -> Point:
    """The points of one life have something in common, as the topics of one person do."""
    size = (min(dimensions, 384),)
    direction = unit(noise(f"point {life} {seq}", size)) + 0.6 * unit(noise(f"life {life}", size))
    return Point(kind=kind, seq=seq, source_seq=seq, direction=field.direction_as_text(direction))


def feed(
    run: FieldRun,
    perceptions: tuple[Point, ...] = (),
    wells: tuple[Point, ...] | None = None,
    valence: int = 0,
    arousal: int = 400,
) -> FieldRun:
    intake = Intake(
        through_seq=0, newest_at=None, language="en", valence_thousandths=valence, arousal_thousandths=arousal
    )
    return run.fed(FieldFed(tick=run.tick, clock=run.clock, intake=intake, perceptions=perceptions, wells=wells))


def lived(
    life: int = 0,
    *,
    seed: int = 0,
    dimensions: int = 64,
    strengths: Strengths = ALL_FORCES,
    perceived: Iterable[int] = range(100, 106),
    wells: Iterable[int] = range(1, 9),
    **mood: int,
) -> FieldRun:
    tuning = tuning_of(Settings(engine_seed=seed, engine_dimensions=dimensions))
    run = replace(started(tuning, CLOCK, "start"), strengths=strengths)
    perceptions = tuple(point("perception", seq, life, dimensions) for seq in perceived)
    return feed(run, perceptions, tuple(point("scene", seq, life, dimensions) for seq in wells), **mood)


# After a change that was meant, raise the version along with the figures.
_VERSIONS = 1, 1
_TICKS = 500
_PARTICLES = -0.166, -0.0999, 0.1982, -0.1443, 0.0342, 0.0328, -0.0389, -0.1, 0.1717
_NET_PHI_THOUSANDTHS = {
    "phi": 292,
    "richness": -319,
    "diversity": -296,
    "integration": 363,
    "clustering": -30,
    "coherence": 466,
    "grounding": 716,
}
_CHAIN = 6, 100, 102, 105, 8, 3


def drifted() -> list[str]:
    """What no longer comes out as it did."""
    run = ticked(lived(), _TICKS)
    net = state_of(run).net_phi_thousandths
    is_as_it_was = {
        "the versions": _VERSIONS == (DYNAMICS_VERSION, PHI_VERSION),
        "the particles": np.allclose(run.field.particles[0, ::7, ::31].ravel(), _PARTICLES, rtol=0, atol=TOLERANCE),
        "net Φ": all(abs(net[name] - value) <= 2 for name, value in _NET_PHI_THOUSANDTHS.items()),
        "the chain": run.chain == _CHAIN,
    }
    return [name for name, is_same in is_as_it_was.items() if not is_same]
