from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.thought_simulation import busiest_minute, remarks, simulate, with_thresholds
from memory_platform.faculties.thoughts import driver
from memory_platform.faculties.thoughts.driver import StreamItem
from memory_platform.faculties.thoughts.registry import ROLES
from memory_platform.schemas.thought_settings import ThoughtSettings
from memory_platform.schemas.thoughts import Role

DEFAULTS = ThoughtSettings()
types = st.sampled_from("abc")
roles = st.lists(st.tuples(types, types, st.floats(0, 10)), min_size=1, max_size=4).map(
    lambda drawn: [Role(str(n), [taken], made, threshold, "") for n, (taken, made, threshold) in enumerate(drawn)]
)


def mix(roles, arrivals):
    return Counter(call.role for call in simulate(roles, arrivals, 600, lambda _: DEFAULTS))


def test_a_role_fires_only_above_its_threshold_plus_k():
    role, item = Role("r", ["a"], "b", 5, ""), StreamItem(1, "a", 7, 0)
    assert driver.choose([item], [role], 1.9, DEFAULTS, 0) == (item, role)
    assert driver.choose([item], [role], 2, DEFAULTS, 0) is None
    assert driver.choose([item._replace(type="b")], [role], 0, DEFAULTS, 0) is None
    assert driver.choose([item], [role], 0, DEFAULTS, 3_600) is None


def test_a_busy_role_quiets_the_others():
    heard = remarks(600, 30)
    noisy = {at_s: [*heard.get(at_s, ()), ("noise", 9)] for at_s in range(0, 600, 3)}
    alone, beside = mix(ROLES, heard), mix([*ROLES, Role("busy", ["noise"], "silence", 1, "")], noisy)
    assert beside.pop("busy") > 100
    assert beside.total() < alone.total() / 4


@settings(max_examples=25)
@given(roles, st.integers(1, 40), st.lists(st.tuples(types, st.floats(0, 10)), max_size=3))
def test_the_call_rate_stays_under_its_cap(roles, cap, each_second):
    capped = ThoughtSettings(thought_calls_per_minute=cap)
    assert busiest_minute(simulate(roles, dict.fromkeys(range(0, 130, 2), each_second), 130, lambda _: capped)) <= cap


def test_it_sleeps_while_k_is_high_and_wakes_when_it_is_lowered():
    asleep = ThoughtSettings(thought_k=10)
    calls = simulate(ROLES, remarks(600, 10), 600, lambda at_s: asleep if 200 <= at_s < 400 else DEFAULTS)
    assert {call.at_s // 200 for call in calls} == {0, 2}
    assert 400 in {call.at_s for call in calls}


def test_its_own_calls_put_it_to_sleep_for_a_minute():
    calls_s = [0.0] * 10
    assert not driver.awake(ROLES, driver.k_of(DEFAULTS, calls_s, 59))
    assert driver.awake(ROLES, driver.k_of(DEFAULTS, calls_s, 60)) == list(ROLES)


@given(st.floats(0, 10), st.integers(1, 20))
def test_two_roles_that_feed_each_other_stop(attention, depth):
    pair = [Role("ping", ["a"], "b", 0, ""), Role("pong", ["b"], "a", 0, "")]
    free = ThoughtSettings(thought_depth=depth, thought_calls_per_minute=1_000)
    calls = simulate(pair, {0: [("a", attention)]}, 90, lambda _: free)
    assert bool(calls) == (attention > 0)
    assert len(calls) <= min(depth, 2 * attention + 1)


def test_a_lower_threshold_makes_a_pessimist():
    usual, gloomy = (mix(roles, remarks(600, 30)) for roles in (ROLES, with_thresholds(worrier=3)))
    assert gloomy["worrier"] / gloomy.total() > usual["worrier"] / usual.total() + 0.2


def test_the_working_memory_holds_the_recent_high_items():
    old, dull, earlier, fresh = (
        StreamItem(1, "a", 10, 0),
        StreamItem(2, "a", 2, 4_000),
        StreamItem(3, "a", 9, 2_000),
        StreamItem(4, "a", 6, 4_000),
    )
    assert driver.working_memory([old, dull, earlier, fresh], DEFAULTS, 4_000) == [fresh, earlier]
