import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_platform import InvalidInputError
from memory_platform.faculties.emotion import salience
from memory_platform.faculties.emotion.card import bounded, computed_card
from memory_platform.faculties.emotion.dynamics import (
    PRESETS,
    Openness,
    State,
    Temperament,
    felt,
    hops_for,
    layers,
    pushed,
    rested,
    temperament_of,
)
from memory_platform.schemas.emotion import Affect, Card
from memory_platform.schemas.emotion_settings import EmotionSettings
from memory_platform.schemas.settings import checked_setting

affects = st.builds(Affect, st.floats(-1, 1), st.floats(0, 1))


def temperaments(weakest_opponent=0):
    return st.builds(
        EmotionSettings,
        temperament=st.sampled_from(list(PRESETS)),
        instant_turns=st.floats(0.5, 1),
        fast_turns=st.floats(2, 5),
        mood_turns=st.floats(20, 50),
        temperament_turns=st.floats(200, 1e9),
        opponent_strength=st.floats(weakest_opponent, 1, exclude_max=True),
    ).map(temperament_of)


def after(stimuli, temperament, state=State()):  # noqa: B008
    for stimulus in stimuli:
        state = pushed(state, stimulus, temperament)
    return state


def distance(one, other):
    return abs(one.valence - other.valence) + abs(one.arousal - other.arousal)


@given(temperaments(), st.lists(st.tuples(affects, st.integers(1, 40), st.integers(0, 20)), max_size=8))
def test_the_state_stays_in_range_and_comes_to_rest_whatever_happens(temperament, spells):
    state = State()
    for stimulus, turns, quiet in spells:
        state = rested(after([stimulus] * turns, temperament, state), temperament, quiet)
        for each in (felt(state, temperament), *layers(state, temperament).values()):
            assert -1 <= each.valence <= 1
            assert 0 <= each.arousal <= 1
        # What is shown is clamped, so this is the check that could fail.
        assert max(abs(value) for axis in state for value in axis) < 2.5
    state = rested(state, temperament, 2_000)
    assert distance(felt(state, temperament), layers(state, temperament)["temperament"]) < 1e-4


@settings(max_examples=40)
@given(temperaments(), affects)
def test_the_state_settles_under_a_steady_stimulus(temperament, stimulus):
    state = after([stimulus] * 1_000, temperament)
    assert (
        max(abs(a - b) for a, b in zip(state.valence, after([stimulus], temperament, state).valence, strict=True))
        < 1e-4
    )
    assert distance(felt(state, temperament), stimulus) <= distance(temperament, stimulus) + 1e-9


@given(temperaments(weakest_opponent=0.05), st.sampled_from([-1, 1]))
def test_a_shock_overshoots_the_mood_and_the_fast_layers_come_to_rest_there(temperament, sign):
    state = after([Affect(sign, 1)], temperament)
    swings = []
    for _ in range(100):
        swings.append(sign * (felt(state, temperament).valence - layers(state, temperament)["mood"].valence))
        state = rested(state, temperament, 1)
    assert swings[0] > 0.15
    assert min(swings) < 0
    assert abs(swings[-1]) < 1e-4


@given(temperaments())
def test_the_resting_point_is_the_mood_and_not_zero(temperament):
    state = after([Affect(1, 0)] * 60, temperament)
    at = layers(rested(state, temperament, 40), temperament)
    assert distance(at["instant"], at["mood"]) + distance(at["fast"], at["mood"]) < 2e-3
    assert at["mood"].valence != pytest.approx(0, abs=1e-9)


def test_the_default_rebound_passes_where_it_started_and_needs_the_opponent():
    def highest(temperament):
        state = after([Affect(-1, 0.9)], temperament)
        return max(felt(rested(state, temperament, turns), temperament).valence for turns in range(30))

    assert highest(PRESETS["even"]) > 0.002
    assert highest(Temperament(0, 0.35, opponent_strength=0)) < 0


def test_an_opponent_over_one_would_drive_the_mood_away_and_is_refused():
    runaway = after([Affect(0.1, 0.35)] * 3_000, Temperament(0, 0.35, opponent_strength=2.5))
    assert runaway.valence.mood < -100
    for key, value in {"opponent_strength": 1, "fast_turns": 1, "mood_turns": 51, "instant_turns": "nan"}.items():
        with pytest.raises(InvalidInputError, match=f"Cannot set {key}"):
            checked_setting(key, value)


@given(st.floats(0, 1), st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_raising_valence_never_lowers_the_fragments_kept_or_the_hops(arousal, saliences):
    def knobs(valence, saliences):
        openness = Openness.of(Affect(valence, arousal))
        assert 0.25 <= openness.value <= 0.8
        heard = salience.hear([(0, 1)] * len(saliences), saliences, openness.threshold)
        return sum(each.kept for each in heard), hops_for(computed_card(Affect(valence, arousal), "").card.breadth)

    kept, hops = zip(*(knobs(step / 10, saliences) for step in range(-10, 11)), strict=True)
    assert (list(kept), list(hops)) == (sorted(kept), sorted(hops))
    assert (kept[0] >= 1, hops[0], hops[-1]) == (True, 1, 3)
    assert knobs(-1, [0.45, 0.9])[0] < knobs(1, [0.45, 0.9])[0]


def test_openness_bounds_a_cards_breadth_and_mode():
    wide = Card(0, 0, "", "", 1, "analogy")
    shut, open_ = Openness.of(Affect(-0.9, 0.9)), Openness.of(Affect(0.9, 0.1))
    assert (bounded(wide, shut).breadth, bounded(wide, shut).mode) == (0, "falsify")
    assert bounded(wide, open_) == wide
