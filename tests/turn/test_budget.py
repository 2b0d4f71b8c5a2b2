import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory_platform.turn.budget import Allocation, Claim, Priority, Size, left_by_supplement

sizes = st.builds(
    lambda excerpt, rest: Size(excerpt + rest, excerpt), st.integers(1, 400), st.sampled_from([0, 0, 700])
)
claims = st.lists(
    st.builds(
        Claim,
        st.sampled_from([Priority.P0, Priority.P1, Priority.P2]),
        st.lists(sizes, max_size=8),
        st.integers(0, 30),
        st.integers(0, 3),
        st.sampled_from([None, 0, 1]),
    ),
    max_size=5,
)


@given(claims, st.integers(0, 6_000))
def test_the_budget_holds_and_no_dropped_item_would_have_fitted(claims, budget):
    allocation = Allocation(claims, budget)
    assert sum(allocation.kept_chars(place) for place in range(len(claims))) == allocation.used <= budget
    for claim, kept in zip(claims, allocation.kept, strict=True):
        for item in set(range(len(claim.sizes))) - kept.keys():
            mark = (claim.gap or 0) * (item > 0 and item - 1 not in kept)
            assert allocation.used + claim.sizes[item].excerpt + mark + (0 if kept else claim.heading) > budget


@given(claims, st.integers(2_000, 6_000))
def test_p0_keeps_its_floor_whatever_else_wants_room(claims, budget):
    allocation = Allocation(claims, budget)
    places = [place for place, claim in enumerate(claims) if claim.priority == Priority.P0]
    assert sum(map(allocation.kept_chars, places)) >= min(1_200, sum(claims[place].chars for place in places))


def test_a_conversation_gets_a_gap_only_to_use_room_that_nothing_else_wants():
    turns = Claim(Priority.P0, [Size(100, 100), Size(900, 900), Size(50, 50)], gap=3)
    other = Claim(Priority.P2, [Size(60, 60)])
    assert Allocation([turns, other], 170).kept == [{0: True}, {0: True}]
    assert Allocation([turns, other], 213).kept == [{0: True, 2: True}, {0: True}]


def test_the_newest_turns_and_the_episodes_come_before_older_turns():
    turns, episodes = Claim(Priority.P0, [Size(300, 300)] * 9, urgent=2), Claim(Priority.P0, [Size(100, 100)], urgent=1)
    memories = Claim(Priority.P1, [Size(100, 100)] * 30)
    assert [len(kept) for kept in Allocation([turns, episodes, memories], 2_000).kept] == [4, 1, 7]


@pytest.mark.parametrize(("supplement", "left"), [(0, 4_000), (500, 3_500), (2_000, 2_000), (90_000, 2_000)])
def test_a_supplement_takes_from_the_budget_down_to_half(supplement, left):
    assert left_by_supplement(4_000, supplement) == left


@given(claims)
def test_under_budget_nothing_is_changed(claims):
    total = sum(size.whole for claim in claims for size in claim.sizes) + sum(c.heading for c in claims if c.sizes)
    assert Allocation(claims, total).kept == [dict.fromkeys(range(len(claim.sizes)), True) for claim in claims]


def test_history_keeps_its_floor_then_memories_come_and_identity_goes_first():
    items = [Size(200, 200)] * 10
    claims = [
        Claim(Priority.FIXED, items[:1]),
        Claim(Priority.P2, items),
        Claim(Priority.P0, items),
        Claim(Priority.P1, items),
    ]
    assert [len(kept) for kept in Allocation(claims, 3_000).kept] == [1, 0, 6, 8]
    assert [len(kept) for kept in Allocation(claims, 4_600).kept] == [1, 2, 10, 10]
    assert [len(kept) for kept in Allocation(claims, 0).kept] == [1, 0, 0, 0]


def test_the_lesser_memories_take_room_from_old_summaries_but_not_from_the_character():
    lines = [Size(100, 100)] * 40
    summaries, character = Claim(Priority.P0, lines, is_summary=True), Claim(Priority.P2, lines[:5])
    allocation = Allocation([summaries, Claim(Priority.P1, lines, urgent=10, fills=True), character], 4_000)
    assert [len(kept) for kept in allocation.kept] == [12, 23, 5]
