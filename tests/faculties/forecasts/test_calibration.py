from datetime import UTC, datetime
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.forecasters import simulated_record
from memory_platform.faculties.forecasts.calibration import (
    ScoredForecast,
    TrackSums,
    calibrate,
    corrected,
    corrected_in_turn,
    wilson_interval,
)

DAY = datetime(2025, 1, 1, tzinfo=UTC)


def scored(*pairs, **fields):
    return [ScoredForecast(probability, outcome, DAY, DAY, **fields) for probability, outcome in pairs]


def gains(sharpness):
    reports = (calibrate(simulated_record(400, seed, sharpness=sharpness)) for seed in range(12))
    return [report.brier - report.corrected_brier for report in reports]


def test_a_partial_outcome_counts_as_half():
    assert calibrate(scored((0.8, 1), (0.8, 0.5), (0.3, 0))).brier == pytest.approx((0.04 + 0.09 + 0.09) / 3)


def test_with_three_outcomes_it_is_too_early_and_says_how_many_more_are_needed():
    report = calibrate(scored((0.9, 0), (0.9, 0), (0.9, 0)))
    assert (report.needed, report.brier_interval, report.corrected_brier) == (27, None, report.brier)
    assert "too early" in report.summary
    assert "27 more" in report.summary
    assert "还需要 27 个" in calibrate(scored(*[(0.9, 0)] * 3), language="zh").summary


def test_overdue_forecasts_are_kept_out_of_the_score_and_shown_as_if_they_failed():
    report = calibrate(scored((0.8, 1)), overdue=[0.9, 0.7, 0.5], pending=4)
    assert (report.brier, report.overdue_share) == pytest.approx((0.04, 0.75))
    assert report.brier_if_overdue_failed == pytest.approx((0.04 + 0.81 + 0.49 + 0.25) / 4)
    assert calibrate([]).brier is None


def test_reliability_is_given_by_band_type_and_tag_and_plotted():
    report = calibrate([*scored((0.9, 1), (0.9, 0), tags=["work", "home"]), *scored((0.2, 0), type="causal")])
    assert [(each.name, each.observed) for each in report.by_band] == [("high", 0.5), ("low", 0)]
    assert [(each.name, each.resolved) for each in report.by_type] == [("causal", 1), ("stated", 2)]
    assert [(each.name, each.needed) for each in report.by_tag] == [("home", 28), ("work", 28)]
    cells = report.plot.splitlines()[2].partition("[")[2]
    assert (cells.index("o"), cells.index("|")) == (25, 45)


def test_the_interval_is_wilsons():
    assert wilson_interval(0.5, 100) == pytest.approx((0.4038, 0.5962), abs=1e-4)


def test_correction_lowers_the_later_score_of_an_overconfident_forecaster():
    assert min(each := gains(2.5)) > 0
    assert fmean(each) > 0.01


def test_correction_does_a_calibrated_forecaster_no_harm():
    assert fmean(gains(1)) > -0.0005


def test_no_forecast_is_corrected_by_an_outcome_that_came_after_it():
    late = [each._replace(resolved_at=DAY.replace(year=2100)) for each in simulated_record(300, 0, sharpness=4)]
    assert all(each.probability == probability for each, probability in corrected_in_turn(late))


@given(st.lists(st.tuples(st.floats(0, 1), st.sampled_from([0, 0.5, 1]), st.integers(1, 500))), st.floats(0, 1))
def test_a_corrected_probability_is_one_and_is_never_made_certain(outcomes, probability):
    record = TrackSums()
    for outcome in outcomes:
        record = record.plus(*outcome)
    assert min(probability, 0.01) <= corrected(probability, record) <= max(probability, 0.99)
