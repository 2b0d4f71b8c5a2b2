from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_platform.faculties.engine import phi
from memory_platform.faculties.engine.field import WELLS, noise, unit
from memory_platform.faculties.engine.forces import Strengths, run_ticks
from memory_platform.faculties.engine.ticks import ticked
from memory_platform.lab.golden import feed, lived, point

NONE = Strengths(wells=0, repulsion=0, normalisation=0, variation=0)


def only(**strengths):
    return NONE._replace(**strengths)


def particles(run):
    return run.field.particles[0]


def distance(one, other):
    """Between two fields, whichever particle plays which part."""
    gaps = np.linalg.norm(particles(one)[:, None] - particles(other), axis=2)
    return max(gaps.min(axis=0).max(), gaps.min(axis=1).max())


def test_a_well_draws_particles_to_its_rim_and_not_into_its_centre():
    field = lived(wells=[1], perceived=[], strengths=NONE).field._replace(stir=np.zeros(1))
    settled, _ = run_ticks(field, 600, only(wells=0.05))
    assert np.linalg.norm(settled.particles[0] - field.points[0, 0], axis=1) == pytest.approx(0.35, abs=0.01)


def test_repulsion_parts_particles_that_lie_together():
    field = lived(wells=[], perceived=[], strengths=NONE).field
    huddled = field._replace(particles=unit(1 + 0.2 * noise("huddle", field.particles.shape)))
    assert (
        phi.variance(run_ticks(huddled, 20, only(repulsion=0.03))[0].particles[0])
        > 0.3
        > 10 * phi.variance(huddled.particles[0])
    )


def test_normalisation_eases_each_particle_to_length_one_without_turning_it():
    field = lived(wells=[], perceived=[], strengths=NONE).field
    stretched = field._replace(particles=3 * field.particles)
    once, often = (run_ticks(stretched, count, only(normalisation=0.3))[0].particles for count in (1, 60))
    assert np.linalg.norm(once, axis=2) == pytest.approx(2.4, abs=1e-3)
    assert often == pytest.approx(unit(field.particles), abs=1e-6)


def test_the_variational_step_fits_a_perception_and_leaves_the_field_spread():
    run = ticked(lived(wells=[], perceived=[100], strengths=only(variation=0.3, normalisation=0.3)), 100)
    assert (unit(particles(run)) @ run.field.points[0, WELLS]).max() > 0.95
    assert phi.variance(particles(run)) > 0.8


def test_the_repulsion_alone_tells_one_order_from_the_other():
    def pushed(order, **changes):
        field = lived(wells=[], perceived=order, strengths=NONE).field
        alike = field._replace(
            weights=np.sign(field.weights), particles=unit(field.particles + field.points.sum(axis=1))
        )
        return run_ticks(alike._replace(**changes), 10, only(repulsion=0.03))[0].particles

    assert np.abs(pushed([100, 101]) - pushed([101, 100])).max() > 0.005
    unstirred = {"stir": np.zeros(1)}
    assert pushed([100, 101], **unstirred) == pytest.approx(pushed([101, 100], **unstirred))


@pytest.mark.parametrize("life", range(4))
def test_two_orders_of_the_same_experiences_still_differ_at_rest(life):
    one, other = (ticked(lived(life, perceived=order), 3_000) for order in (range(100, 106), range(105, 99, -1)))
    assert one.at_rest
    assert distance(one, other) > 0.1


def test_a_pleased_mood_widens_the_field_and_arousal_draws_it_to_perceptions():
    low, high = (ticked(lived(valence=valence), 200) for valence in (-800, 800))
    assert phi.variance(particles(high)) > phi.variance(particles(low)) + 0.02
    calm, aroused = (lived(arousal=arousal) for arousal in (0, 1_000))
    fits = [(unit(particles(run)) @ run.field.points[0, WELLS]).max() for run in (calm, aroused)]
    assert fits[1] > fits[0] + 0.01


@settings(max_examples=10)
@given(
    dimensions=st.sampled_from([64, 512, 2_048]),
    # Few distinct points, so that wells and perceptions often coincide.
    feeds=st.lists(
        st.tuples(
            st.lists(st.integers(0, 2), max_size=10),
            st.lists(st.integers(0, 2), max_size=WELLS),
            st.integers(-1_000, 1_000),
            st.integers(0, 1_000),
        ),
        min_size=1,
        max_size=3,
    ),
)
def test_the_field_stays_finite_and_bounded_whatever_it_is_fed(dimensions, feeds):
    run = lived(dimensions=dimensions)
    for perceived, wells, valence, arousal in feeds:
        perceptions = tuple(point("perception", seq, 0, dimensions) for seq in perceived)
        run = feed(run, perceptions, tuple(point("scene", seq, 0, dimensions) for seq in wells), valence, arousal)
        run = ticked(run, run.tick + 40)
        lengths = np.linalg.norm(particles(run), axis=1)
        assert 0.3 < lengths.min() <= lengths.max() < 1.5


def test_a_field_that_was_flung_far_away_comes_back():
    run = lived()
    run = ticked(replace(run, field=run.field._replace(particles=1e6 * run.field.particles)), 200)
    assert np.linalg.norm(particles(run), axis=1).max() < 1.5
