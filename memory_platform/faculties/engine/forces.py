"""The four forces, and the tick that applies them.

Each force on a particle is a sum of particles and points. So a tick needs only their dot products and one more
matrix product, whatever the dimensions.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memory_platform.faculties.engine.field import NO_FOCUS, PARTICLES, PERCEPTIONS, WELLS, Field, Floats

# Raise it with any change to what a tick or an input does. An audit recomputes only its own version's ticks.
DYNAMICS_VERSION = 1

_MORSE_NARROWNESS = 2.5
_MORSE_DISTANCE = 0.35
_REPULSION_RANGE = 0.5
_SOFTENING = 0.01
_TWIST = 1.5
_FIT_TEMPERATURE = 0.1
_BROAD_FIT = 0.01
_SPREAD = 2.0
_HOLD_RANGE = 0.5
_TIRING = 0.04
_FATIGUE_POWER = 3
_STIR_LEFT = 0.995
# Another point must hold the field this much more to take the focus, so that a tie doesn't flicker.
_FOCUS_MARGIN = 1.15

_EYE = np.eye(PARTICLES)
# Turns each perception towards the one that came after it.
_SUCCESSION = np.eye(PERCEPTIONS, k=-1) - np.eye(PERCEPTIONS, k=1)


class Strengths(NamedTuple):
    """An experiment sets one to 0 to see what that force does."""

    wells: float = 0.04
    repulsion: float = 0.018
    normalisation: float = 0.3
    variation: float = 0.3


ALL_FORCES = Strengths()


def run_ticks(field: Field, count: int, strengths: Strengths = ALL_FORCES) -> tuple[Field, NDArray[np.int64]]:
    """The field after so many ticks, and each persona's focus at each of them."""
    foci = np.empty((len(field.focus), count), np.int64)
    for number in range(count):
        field = tick(field, strengths)
        foci[:, number] = field.focus
    return field, foci


def tick(field: Field, strengths: Strengths = ALL_FORCES) -> Field:
    particles, points = field.particles, field.points
    among = particles @ particles.mT
    to_points = particles @ points.mT
    lengths = among.diagonal(axis1=1, axis2=2)[..., None]
    gaps = np.maximum(lengths + 1 - 2 * to_points, 1e-4)
    pulls = (field.weights * (1 - field.fatigue) ** _FATIGUE_POWER)[:, None]

    by_wells = strengths.wells * pulls[..., :WELLS] * _morse(gaps[..., :WELLS])
    by_fit = strengths.variation * (0.75 + 0.5 * field.arousal)[:, None, None] * pulls[..., WELLS:]
    towards = np.concatenate([by_wells, by_fit * _fit(gaps[..., WELLS:])], axis=2)
    apart = lengths + lengths.mT - 2 * among
    nearness = np.exp(apart * (-1 / _REPULSION_RANGE))
    # It stays firm at close range, or particles in one well would merge for good.
    repulsion = _apart_by(strengths.repulsion * nearness / np.sqrt(apart + _SOFTENING))
    spread = _apart_by(strengths.variation * _spread(nearness, field.valence))
    own = repulsion + spread + _EYE * (1 - towards.sum(axis=2, keepdims=True))
    towards[..., WELLS:] += _twist(repulsion @ to_points[..., WELLS:], field)
    moved = _normalised(own @ particles + towards @ points, strengths.normalisation)

    held = np.exp(gaps * (-1 / _HOLD_RANGE)).sum(axis=1) * (field.weights > 0)
    tired = field.stir[:, None] * held / (1 + held)
    fatigue = field.fatigue + _TIRING * (tired - field.fatigue)
    focus = _focus(held * (1 - fatigue), field.focus)
    return field._replace(particles=moved, fatigue=fatigue, stir=field.stir * _STIR_LEFT, focus=focus)


def _morse(squared_distances: Floats) -> Floats:
    """The slope of (1 - e^(-a(r - r0)))², over r: the share of the way to a well that a particle is drawn."""
    distances = np.sqrt(squared_distances)
    decay = np.exp(_MORSE_NARROWNESS * (_MORSE_DISTANCE - distances))
    shares: Floats = 2 * _MORSE_NARROWNESS * decay * (1 - decay) / np.maximum(distances, _MORSE_DISTANCE)
    return shares


def _apart_by(weights: Floats) -> Floats:
    """The matrix that pushes each particle away from each other one, by these weights."""
    pushes: Floats = _EYE * weights.sum(axis=2, keepdims=True) - weights
    return pushes


def _twist(pushes_along_perceptions: Floats, field: Field) -> Floats:
    """The repulsion, turned in the plane of each two perceptions. Swapping the two reverses the turn."""
    weights = np.sqrt(field.weights[:, None, WELLS:])
    turned: Floats = (pushes_along_perceptions * weights) @ _SUCCESSION * weights
    return _TWIST * field.stir[:, None, None] * turned


def _fit(squared_distances: Floats) -> Floats:
    """Each perception draws the particles that best account for it, and all others a little, so that none strays."""
    odds = np.exp((squared_distances.min(axis=1, keepdims=True) - squared_distances) * (1 / _FIT_TEMPERATURE))
    shares: Floats = odds / odds.sum(axis=1, keepdims=True) + _BROAD_FIT
    return shares


def _spread(nearness: Floats, valence: Floats) -> Floats:
    """The weights in the gradient of the field's Rényi entropy. A pleased mood widens the field."""
    weights: Floats = nearness * (_SPREAD * (1 + 0.5 * valence) / nearness.sum(axis=(1, 2)))[:, None, None]
    return weights


def _normalised(particles: Floats, share: float) -> Floats:
    """A step along the straight homotopy from each particle to its place on the unit sphere."""
    lengths = np.sqrt(np.vecdot(particles, particles))[..., None]
    eased: Floats = particles * (1 - share + share / np.maximum(lengths, 1e-3))
    return eased


def _focus(holds: Floats, before: NDArray[np.int64]) -> NDArray[np.int64]:
    favoured = holds * np.where(np.arange(holds.shape[1]) == before[:, None], _FOCUS_MARGIN, 1)
    return np.where(favoured.any(axis=1), favoured.argmax(axis=1), NO_FOCUS)
