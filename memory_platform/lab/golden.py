"""One fixed run of the field, and the figures that it gave."""

import numpy as np

from memory_platform.faculties.engine.forces import DYNAMICS_VERSION
from memory_platform.faculties.engine.journal import TOLERANCE
from memory_platform.faculties.engine.phi import PHI_VERSION
from memory_platform.faculties.engine.states import state_of
from memory_platform.faculties.engine.ticks import ticked
from memory_platform.lab.generated_fields import lived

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
