from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_platform.faculties.engine.field import noise
from memory_platform.faculties.engine.journal import TOLERANCE
from memory_platform.faculties.engine.states import MOST_QUIET_TICKS
from memory_platform.faculties.engine.ticks import pace_of, tick_due, ticked, ticked_together
from memory_platform.lab import golden
from memory_platform.lab.golden import CLOCK, feed, lived, point
from memory_platform.schemas.engine import EpisodeNoted, StateSaved


def links(run, kind):
    return [link for link in run.unlogged if isinstance(link, kind)]


def test_the_golden_run():
    assert golden.drifted() == []


@pytest.mark.parametrize("life", range(3))
def test_rounding_as_on_another_processor_stays_far_within_the_tolerance(life):
    run = lived(life)
    nudged = run.field._replace(particles=run.field.particles + 1e-12 * noise("rounding", run.field.particles.shape))
    one, other = ticked(run, 499), ticked(replace(run, field=nudged), 499)
    assert np.abs(one.field.particles - other.field.particles).max() < TOLERANCE / 1_000


@settings(max_examples=8)
@given(
    st.lists(st.tuples(st.integers(0, 250), st.integers(0, 250), st.sampled_from([64, 512])), min_size=2, max_size=4)
)
def test_a_run_is_the_same_alone_or_in_company_and_in_one_go_or_two(plans):
    runs = [lived(life, dimensions=dimensions) for life, (_, _, dimensions) in enumerate(plans)]
    halfway = ticked_together(runs, [first for first, _, _ in plans])
    targets = [first + second for first, second, _ in plans]
    for run, target, together in zip(runs, targets, ticked_together(halfway, targets), strict=True):
        alone = ticked(run, target)
        assert together.field.particles == pytest.approx(alone.field.particles, abs=1e-7)
        assert (together.tick, together.chain) == (target, alone.chain)
        assert links(together, EpisodeNoted) == links(alone, EpisodeNoted)


def test_another_seed_gives_another_run():
    assert np.abs(lived(seed=1).field.particles - lived(seed=2).field.particles).max() > 0.1


def test_a_field_left_alone_comes_to_rest_and_logs_nothing_more_until_it_is_fed():
    run = ticked(lived(), 1_000_000)
    assert (run.tick, run.at_rest) == (1_000_000, True)
    ticks = [state.tick for state in links(run, StateSaved)]
    assert ticks == list(range(0, ticks[-1] + 1, 500))
    assert ticks[-1] <= MOST_QUIET_TICKS

    woken = ticked(feed(replace(run, unlogged=()), (point("perception", 200),)), 1_000_500)
    assert [state.tick for state in links(woken, StateSaved)] == [1_000_500]


def test_every_episode_falls_on_its_tick_and_names_something_new():
    run = lived()
    for seq in range(200, 210):
        run = ticked(feed(run, (point("perception", seq),)), run.tick + 100)
    episodes = links(ticked(run, 3_000), EpisodeNoted)
    assert 3 <= len(episodes) < 20
    named = set()
    for episode in episodes:
        assert episode.tick % 100 == 0
        assert not named.issuperset(episode.seqs)
        named.update(episode.seqs)


@pytest.mark.parametrize(
    ("silence", "tick", "pace"),
    [
        (timedelta(seconds=-5), 0, "conversation"),
        (timedelta(seconds=59.5), 59, "conversation"),
        (timedelta(minutes=10), 600, "quiet"),
        (timedelta(minutes=70), 660, "quiet"),
        (timedelta(days=30), 600 + 30 * 1_440 - 10, "dormant"),
        (timedelta(days=300), 600 + 30 * 1_440 - 10, "dormant"),
    ],
)
def test_ticks_come_each_second_then_each_minute_then_not_at_all(silence, tick, pace):
    tuning, now = lived().tuning, CLOCK.heard_at + silence
    assert (tick_due(CLOCK, tuning, now), pace_of(CLOCK, tuning, now)) == (tick, pace)
