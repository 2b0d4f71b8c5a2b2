"""Runs made from random directions, for tests that need no database and no embedder."""

from dataclasses import replace
from datetime import UTC, datetime

from memory_platform.engine import space
from memory_platform.engine.clock import tuning_of
from memory_platform.engine.field import noise, unit
from memory_platform.engine.forces import ALL_FORCES
from memory_platform.engine.states import started
from memory_platform.schemas.engine import Clock, FieldFed, Intake, Point
from memory_platform.schemas.settings import Settings

CLOCK = Clock(heard_at=datetime(2026, 1, 1, tzinfo=UTC), tick_then=0)


def point(kind, seq, life=0, dimensions=64):
    """The points of one life have something in common, as the topics of one person do."""
    size = (min(dimensions, 384),)
    direction = unit(noise(f"point {life} {seq}", size)) + 0.6 * unit(noise(f"life {life}", size))
    return Point(kind=kind, seq=seq, source_seq=seq, direction=space.direction_as_text(direction))


def feed(run, perceptions=(), wells=None, valence=0, arousal=400):
    intake = Intake(
        through_seq=0, newest_at=None, language="en", valence_thousandths=valence, arousal_thousandths=arousal
    )
    return run.fed(FieldFed(tick=run.tick, clock=run.clock, intake=intake, perceptions=perceptions, wells=wells))


def lived(life=0, *, seed=0, dimensions=64, strengths=ALL_FORCES, perceived=range(100, 106), wells=range(1, 9), **mood):
    tuning = tuning_of(Settings(engine_seed=seed, engine_dimensions=dimensions))
    run = replace(started(tuning, CLOCK, "start"), strengths=strengths)
    perceptions = tuple(point("perception", seq, life, dimensions) for seq in perceived)
    return feed(run, perceptions, tuple(point("scene", seq, life, dimensions) for seq in wells), **mood)
