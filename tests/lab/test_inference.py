import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory_platform.lab.distributions import share_interval, t_bound, t_tails
from memory_platform.lab.divergence import divergence, symmetric_kl
from memory_platform.lab.inference import (
    Hypothesis,
    all_of,
    grouped_share_of,
    mean_of,
    mean_over_runs,
    rank_correlation,
    some_of,
)

samples = st.lists(st.integers(-1000, 1000).map(lambda each: each / 100), min_size=5, max_size=30)
chances = st.dictionaries(st.sampled_from("abcdef"), st.floats(-20, 0), min_size=1)


@pytest.mark.parametrize(
    ("tails", "freedom", "tabled"), [(0.05, 1, 12.706), (0.05, 4, 2.776), (0.01, 9, 3.25), (0.05, 120, 1.98)]
)
def test_the_t_distribution_agrees_with_the_tables(tails, freedom, tabled):
    assert t_bound(tails, freedom) == pytest.approx(tabled, abs=0.001)
    assert t_tails(-tabled, freedom) == pytest.approx(tails, abs=0.0002)


def test_a_share_of_over_a_thousand_trials_has_an_interval():
    assert share_interval(550, 1_100, 0.05) == pytest.approx((0.4700, 0.5300), abs=0.0001)


def test_a_share_has_an_interval_even_when_nothing_was_seen():
    assert share_interval(0, 20, 0.05) == pytest.approx((0, 1 - 0.025 ** (1 / 20)))
    assert share_interval(5, 10, 0.05) == pytest.approx((0.1871, 0.8129), abs=0.0001)
    none = grouped_share_of("", np.zeros(20), np.array(list("abcdefghij" * 2)), Hypothesis("below", 0.1))
    assert (none.high, none.finding) == (0.1684, "open")


@given(samples)
def test_a_larger_family_widens_the_interval_around_the_same_mean(values):
    alone, among = (mean_of("", values, Hypothesis("other than"), family=family) for family in (1, 8))
    assert among.low <= alone.low <= alone.effect == among.effect <= alone.high <= among.high
    assert among.p >= alone.p


@given(samples)
def test_a_claim_is_shown_just_when_its_corrected_p_is_small(values):
    estimate = mean_of("", values, Hypothesis("other than"), family=3)
    assert estimate.p <= 0.051 if estimate.finding == "shown" else estimate.p >= 0.049


def test_noise_seldom_shows_any_of_five_claims():
    families = np.random.default_rng(1).normal(size=(300, 5, 12))
    findings = [some_of(mean_of("", x, Hypothesis("other than"), family=5).finding for x in each) for each in families]
    assert findings.count("shown") < 0.08 * len(families)


def test_turns_that_resemble_the_last_count_for_less():
    values = np.repeat(np.random.default_rng(2).normal(size=10), 10)
    apart, serial = mean_of("", values), mean_of("", values, serial=True)
    assert serial.high - serial.low > 2 * (apart.high - apart.low)


def test_the_luck_of_five_seeds_is_seldom_taken_for_an_effect():
    chance = np.random.default_rng(3)
    trials = chance.normal(size=(300, 5, 1)) + chance.normal(size=(300, 5, 8))
    findings = [mean_over_runs("", runs, Hypothesis("other than")).finding for runs in trials]
    assert findings.count("shown") < 0.08 * len(trials)


def test_too_few_observations_settle_nothing_however_alike_they_are():
    assert mean_of("", [1, 1, 1, 1, math.nan], Hypothesis("above")).finding == "open"
    assert mean_of("", [0.4, -0.4] * 3, Hypothesis("other than", 0, 0.3)).finding == "open"
    assert mean_of("", [0.4, -0.4] * 30, Hypothesis("other than", 0, 0.3)).finding == "ruled out"


def test_an_open_claim_keeps_a_verdict_open_only_while_it_could_turn_it():
    assert [all_of(["shown", other]) for other in ("shown", "open", "ruled out")] == ["shown", "open", "ruled out"]
    assert some_of(["shown", "open", "ruled out"], 2) == "open"
    assert some_of(["ruled out", "open", "ruled out"], 2) == "ruled out"


@given(samples)
def test_rank_correlation_depends_on_order_alone(values):
    varies = int(len(set(values)) > 1)
    assert rank_correlation(values, np.exp(values)) == pytest.approx(varies)
    assert rank_correlation(values, np.negative(values)) == pytest.approx(-varies)


@given(chances, chances)
def test_divergence_is_symmetric_and_never_negative(one, other):
    assert symmetric_kl(one, other) == pytest.approx(symmetric_kl(other, one))
    assert symmetric_kl(one, other) >= symmetric_kl(one, one) == 0


def test_divergence_stops_where_two_replies_part():
    def place(chosen, chance):
        return {"chosen": chosen, "alternatives": {"a": math.log(chance), "b": math.log(1 - chance)}}

    one, other = [place("a", 0.9), place("a", 0.8), place("a", 0.99)], [place("a", 0.9), *[place("b", 0.2)] * 2]
    assert divergence(one, other) == pytest.approx(0.6 * math.log(4) / 2)
