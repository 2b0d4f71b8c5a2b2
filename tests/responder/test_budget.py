from hypothesis import given
from hypothesis import strategies as st

from memory_platform.responder.budget import Allocation, Claim, Priority, Size

sizes = st.builds(
    lambda excerpt, rest: Size(excerpt + rest, excerpt), st.integers(1, 400), st.sampled_from([0, 0, 700])
)
claims = st.lists(
    st.builds(
        Claim,
        st.sampled_from([Priority.P0, Priority.P1, Priority.P2]),
        st.lists(sizes, max_size=8),
        st.integers(0, 30),
        st.booleans(),
    ),
    max_size=5,
)


@given(claims, st.integers(0, 6_000))
def test_the_budget_holds_and_no_dropped_item_would_have_fitted(claims, budget):
    allocation = Allocation(claims, budget)
    assert sum(allocation.kept_chars(place) for place in range(len(claims))) == allocation.used <= budget
    for claim, kept in zip(claims, allocation.kept, strict=True):
        dropped = [item for item in range(len(claim.sizes)) if item not in kept]
        if claim.unbroken:
            assert sorted(kept) == list(range(len(kept)))
            dropped = dropped[:1]
        for item in dropped:
            assert allocation.used + claim.sizes[item].excerpt + (0 if kept else claim.heading) > budget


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
