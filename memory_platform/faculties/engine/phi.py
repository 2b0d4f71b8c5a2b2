"""Φ: a measure of the field's structure, less what the same numbers score once shuffled."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from memory_platform.faculties.engine.field import PARTICLES, Floats, noise, unit

# Raise it with any change to a component. Values of different versions must not be compared.
PHI_VERSION = 1

_SURROGATES = 8
_OTHERS = ~np.eye(PARTICLES, dtype=np.bool_)


def net_components(particles: Floats, points: Floats) -> dict[str, float]:
    """For one persona: `phi` and its six components, each less its mean over the surrogates."""
    shuffled = particles[np.arange(PARTICLES)[:, None], _shuffles(particles.shape[1])]
    raw = raw_components(np.concatenate([particles[None], shuffled]), points)
    return {name: float(values[0] - values[1:].mean()) for name, values in raw.items()}


def raw_components(fields: Floats, points: Floats) -> dict[str, Floats]:
    """Each from 0 to 1. `phi` is their geometric mean, so a field that lacks any one of them scores 0."""
    directions = unit(fields)
    cosines = directions @ directions.mT
    components = {
        "richness": _richness(cosines),
        "diversity": np.sqrt(np.clip(1 - cosines[:, _OTHERS].mean(axis=1), 0, 1)),
        "integration": _integration(cosines),
        "clustering": _clustering(cosines),
        "coherence": np.sqrt(np.clip(cosines.mean(axis=(1, 2)), 0, 1)),
        "grounding": (directions @ points.T).max(axis=2, initial=0).mean(axis=1),
    }
    return {"phi": np.prod(list(components.values()), axis=0) ** (1 / len(components)), **components}


def variance(particles: Floats) -> float:
    """The mean squared distance from the centre: 0 for a field in one place, and 15/16 for a random one."""
    return float(particles.var(axis=0).sum())


def _richness(cosines: Floats) -> Floats:
    """The entropy of the spectrum: how many independent directions the field uses."""
    shares = np.maximum(np.linalg.eigvalsh(cosines) / PARTICLES, 1e-12)
    entropy: Floats = -(shares * np.log(shares)).sum(axis=1) / np.log(PARTICLES)
    return np.clip(entropy, 0, 1)


def _integration(cosines: Floats) -> Floats:
    """The algebraic connectivity of the graph of likeness: how much holds across the weakest cut."""
    likeness = np.maximum(cosines, 0) * _OTHERS
    laplacian = np.eye(PARTICLES) * likeness.sum(axis=2, keepdims=True) - likeness
    connectivity: Floats = np.linalg.eigvalsh(laplacian)[:, 1] / PARTICLES
    return np.clip(connectivity, 0, 1)


def _clustering(cosines: Floats) -> Floats:
    """How much nearer a particle is to its nearest neighbour than to the average one."""
    others = cosines[:, _OTHERS].reshape(len(cosines), PARTICLES, PARTICLES - 1)
    excess: Floats = (others.max(axis=2) - others.mean(axis=2)).mean(axis=1)
    return np.clip(excess, 0, 1)


@cache
def _shuffles(dimensions: int) -> NDArray[np.intp]:
    """Each particle's coordinates in an order of its own, which keeps their values and breaks every relation."""
    return noise("surrogates", (_SURROGATES, PARTICLES, dimensions)).argsort(axis=2, kind="stable")
