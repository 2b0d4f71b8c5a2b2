"""Runs made from random directions, which need no database and no embedder."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime

from memory_platform.faculties.engine import field
from memory_platform.faculties.engine.field import noise, unit
from memory_platform.faculties.engine.forces import ALL_FORCES, Strengths
from memory_platform.faculties.engine.run import FieldRun
from memory_platform.faculties.engine.states import started
from memory_platform.faculties.engine.ticks import tuning_of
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
