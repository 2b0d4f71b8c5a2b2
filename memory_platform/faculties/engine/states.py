"""A run as a logged state, and back."""

from dataclasses import replace
from typing import Literal

import numpy as np

from memory_platform.faculties.engine import phi
from memory_platform.faculties.engine.field import PARTICLES, Field, values_as_text, values_from_text
from memory_platform.faculties.engine.forces import DYNAMICS_VERSION, tick
from memory_platform.faculties.engine.phrases import feeling_of
from memory_platform.faculties.engine.run import FieldRun
from memory_platform.schemas.engine import Clock, StateSaved, Tuning

# A field is at rest once no particle moves this far in a tick. This long after an input it is put to rest
# regardless, which bounds the work of catching up.
_RESTING_SPEED = 2e-4
MOST_QUIET_TICKS = 1_000

Reset = Literal["start", "erasure", "settings"]


def started(tuning: Tuning, clock: Clock, reset: Reset) -> FieldRun:
    return saved(FieldRun(tuning, clock, Field.seeded(tuning.seed, tuning.dimensions), clock.tick_then), reset)


def saved(run: FieldRun, reset: Reset | None = None) -> FieldRun:
    """The run goes on from the rounded values, so that it and anyone who reads the state agree from here on."""
    state = state_of(run, reset)
    return replace(restored(state), unlogged=(*run.unlogged, state), strengths=run.strengths)


def state_of(run: FieldRun, reset: Reset | None = None) -> StateSaved:
    field = run.field
    particles = field.particles[0]
    speed = np.linalg.norm(tick(field, run.strengths).particles - particles, axis=-1).max()
    net = phi.net_components(particles, field.points[0])
    at_rest = run.at_rest or not run.places or run.quiet_ticks >= MOST_QUIET_TICKS or bool(speed < _RESTING_SPEED)
    return StateSaved(
        tick=run.tick,
        reset=reset,
        dynamics_version=DYNAMICS_VERSION,
        tuning=run.tuning,
        clock=run.clock,
        intake=run.intake,
        wells=run.wells,
        perceptions=run.perceptions,
        particles=values_as_text(particles),
        fatigue=values_as_text(field.fatigue),
        stir=values_as_text(field.stir),
        focus=int(field.focus[0]),
        chain=run.chain,
        dwelt=dict(run.dwelt),
        noted=tuple(sorted(run.noted)),
        quiet_ticks=run.quiet_ticks,
        at_rest=at_rest,
        phi_version=phi.PHI_VERSION,
        net_phi_thousandths={name: round(1_000 * value) for name, value in net.items()},
        variance_thousandths=round(1_000 * phi.variance(particles)),
        feeling=feeling_of(run, run.intake.language if run.intake else "en").alone,
    )


def restored(state: StateSaved) -> FieldRun:
    empty = FieldRun(state.tuning, state.clock, Field.seeded(state.tuning.seed, state.tuning.dimensions))
    run, intake = empty.placed(state.wells, state.perceptions), state.intake
    field = run.field._replace(
        particles=values_from_text(state.particles).reshape(1, PARTICLES, -1),
        fatigue=values_from_text(state.fatigue)[None],
        stir=values_from_text(state.stir),
        valence=np.array([intake.valence_thousandths / 1_000 if intake else 0.0]),
        arousal=np.array([intake.arousal_thousandths / 1_000 if intake else 0.0]),
        focus=np.array([state.focus]),
    )
    return replace(
        run,
        field=field,
        tick=state.tick,
        intake=intake,
        chain=state.chain,
        dwelt=state.dwelt,
        noted=frozenset(state.noted),
        quiet_ticks=state.quiet_ticks,
        at_rest=state.at_rest,
    )
