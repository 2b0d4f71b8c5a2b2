import numpy as np
import pytest

from memory_platform.faculties.engine.field import PARTICLES, Field, noise, unit
from memory_platform.faculties.engine.phi import net_components, raw_components
from memory_platform.faculties.engine.ticks import ticked
from memory_platform.lab.golden import lived

AXES = np.eye(64)
APART = AXES[:PARTICLES]
ONE_PLACE = AXES[[0] * PARTICLES]
TWO_CAMPS = AXES[[0, 1] * 8]
EIGHT_PAIRS = AXES[list(range(8)) * 2]
AROUND_ONE_THEME = unit(AXES[:PARTICLES] + AXES[63])


def score(name, particles, points=AXES[:1]):
    return raw_components(particles[None], points)[name][0]


def test_richness_counts_the_directions_in_use():
    scores = [score("richness", each) for each in (ONE_PLACE, TWO_CAMPS, EIGHT_PAIRS, APART)]
    assert scores == pytest.approx([0, 1 / 4, 3 / 4, 1], abs=1e-6)


def test_diversity_is_the_distance_between_particles():
    scores = [score("diversity", each) for each in (ONE_PLACE, AROUND_ONE_THEME, APART)]
    assert scores == pytest.approx([0, 0.5**0.5, 1], abs=1e-6)


def test_integration_is_nil_for_camps_that_share_nothing_however_close_each_is():
    scores = [score("integration", each) for each in (TWO_CAMPS, AROUND_ONE_THEME, ONE_PLACE)]
    assert scores == pytest.approx([0, 0.5, 1], abs=1e-6)


def test_clustering_needs_some_particles_to_be_nearer_than_the_rest():
    scores = [score("clustering", each) for each in (ONE_PLACE, AROUND_ONE_THEME, EIGHT_PAIRS)]
    assert scores == pytest.approx([0, 0, 14 / 15], abs=1e-6)


def test_coherence_is_the_length_of_the_mean_direction():
    opposed = np.concatenate([AXES[:8], -AXES[:8]])
    assert [score("coherence", each) for each in (opposed, APART, ONE_PLACE)] == pytest.approx([0, 1 / 4, 1], abs=1e-6)


def test_grounding_is_the_nearness_of_particles_to_what_was_lived():
    scores = [score("grounding", TWO_CAMPS, points) for points in (AXES[5:7], AXES[:1], AXES[:2])]
    assert scores == pytest.approx([0, 0.5, 1])


@pytest.mark.parametrize("particles", [ONE_PLACE, APART, TWO_CAMPS])
def test_a_collapsed_scattered_or_split_field_has_no_phi(particles):
    assert score("phi", particles) == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("dimensions", [64, 512, 2_048])
def test_net_phi_is_about_nil_for_random_fields_and_well_above_for_lived_ones(dimensions):
    runs = [ticked(lived(life, dimensions=dimensions), 100) for life in range(4)]
    points = runs[0].field.points[0]
    random = [net_components(Field.seeded(seed, dimensions).particles[0], points)["phi"] for seed in range(20)]
    assert abs(np.mean(random)) < 0.01
    assert min(net_components(run.field.particles[0], run.field.points[0])["phi"] for run in runs) > max(random) + 0.1


def test_the_scale_of_a_field_does_not_change_its_phi():
    particles, points = noise("some field", (PARTICLES, 64)), AXES[:8]
    assert net_components(5 * particles, points) == pytest.approx(net_components(particles, points))
