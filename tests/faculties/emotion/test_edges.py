import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_platform.faculties.emotion import mood
from memory_platform.faculties.emotion.derivers import appraisal_of, drafts_of
from memory_platform.faculties.emotion.edges import APART_S, MADE, TAKEN, Activated, End, OpenEnds, spread, strengthened
from memory_platform.faculties.emotion.rumination import Rumination
from memory_platform.log import read
from memory_platform.log.append import NewEvent, append
from memory_platform.projection import checkpoints
from memory_platform.schemas.emotion import RecalledTogether
from memory_platform.schemas.events import MessagePerceived
from tests.support.lives import said

points = st.tuples(st.integers(0, 5 * APART_S), st.integers(-1_000, 1_000), st.integers(0, 1_000))


def joined(points):
    pool, ends = OpenEnds(), [End(seq, *point) for seq, point in enumerate(points)]
    return ends, [edge for end in ends for edge in pool.add(end)], pool


@settings(max_examples=50)
@given(st.lists(points, max_size=30), st.integers(1, 12))
def test_edges_keep_to_the_rule_and_to_their_bound(points, copies):
    ends, edges, pool = joined(points * copies)
    for later, earlier, strength in edges:
        one, other = ends[later], ends[earlier]
        assert abs(one.valence - other.valence) + abs(one.arousal - other.arousal) < 400
        assert abs(one.at_s - other.at_s) >= APART_S
        assert 0 < strength < 1_000
    assert max(Counter(seq for edge in edges for seq in edge[:2]).values(), default=0) <= MADE + TAKEN
    assert max(map(len, pool.cells.values()), default=0) <= 32


@given(st.integers(600, 1_000), st.integers(0, 1_000), st.integers(-399, 0), st.integers(-399, 399))
def test_two_felt_memories_are_joined_exactly_when_they_are_within_reach(valence, arousal, across, up):
    up = min(1_000, max(0, arousal + up)) - arousal
    _, edges, _ = joined([(0, valence, arousal), (APART_S, valence + across, arousal + up)])
    assert len(edges) == (abs(across) + abs(up) < 400)


def test_a_flood_of_flat_memories_leaves_a_felt_one_its_room():
    flood = [(day * APART_S, -100, 400) for day in range(1, 500)]
    _, edges, _ = joined([(0, -350, 450), *flood, (600 * APART_S, -300, 450)])
    assert [edge.later for edge in edges if edge.earlier == 0] == [500]
    assert max((edge for edge in edges if edge.later == 500), key=lambda edge: edge.strength).earlier == 0


def test_one_long_day_does_not_push_out_the_days_before():
    _, edges, _ = joined(
        [(0, 700, 700), *[(9 * APART_S, 100 + n % 900, 700) for n in range(3_000)], (9 * APART_S, 0, 0)]
    )
    assert sum(edge.earlier == 0 for edge in edges) == TAKEN


def test_an_edge_strengthens_towards_one_however_the_recalls_are_batched():
    assert 500 < strengthened(500, 1) < strengthened(500, 2) < strengthened(500, 1_000) == 1_000
    assert strengthened(strengthened(123, 2), 3) == strengthened(123, 5)


def test_activation_goes_only_so_many_hops_and_fades():
    def chain(seqs):
        return [(seq, other, 0.8) for seq in seqs for other in (seq - 1, seq + 1) if other >= 0]

    reached = spread({0: Activated(1, 0, 0)}, 3, chain)
    assert [(seq, each.hops, each.via) for seq, each in reached.items()] == [(0, 0, 0), (1, 1, 0), (2, 2, 1), (3, 3, 2)]
    assert reached[1].activation > reached[2].activation > reached[3].activation


def test_only_a_memory_that_keeps_coming_back_is_rumination():
    assert Rumination.of([[1, 2], [1], [1], [1]]).damped(1, 0.8) == 1
    circling = Rumination.of([[1, 2], [1], [1], [1], [1]])
    assert circling.circled == [1]
    assert circling.damped(1, 0.8) < circling.damped(2, 0.8) < circling.damped(3, 0.8) == circling.damped(1, 0) == 1


def test_forgetting_mends_the_edges_and_the_mood_of_a_long_life(platform, persona, monkeypatch):
    chance = random.Random(0)

    def feeling():
        return {"valence": round(chance.uniform(0.1, 0.7), 2), "arousal": round(chance.uniform(0.3, 0.6), 2)}

    runtime = platform._installation.runtime
    persona.perceive_many(said("A day.", n // 12, n, **feeling()) for n in range(300))
    with runtime.database.connection() as connection:
        messages = read.require(connection, persona.id, range(2, 302))
        drafts = [draft for each in messages for draft in drafts_of(each, appraisal_in(each), live=True)]
        append(connection, persona.id, drafts)
        for start in range(2, 280, 9):
            seqs = tuple(range(start, start + 20))
            append(connection, persona.id, [NewEvent(RecalledTogether(seqs=seqs, appraised=seqs))])
    persona.retract(*chance.sample(range(2, 302), 20))
    runtime.advance(persona.id, runtime.projectors)
    monkeypatch.setattr(mood, "_MENDED_AT_ONCE", 70)
    monkeypatch.setattr(checkpoints, "outdate", lambda _, __, projector: pytest.fail(projector.name))
    for seqs in ([2, 301], [905, 910], *(chance.sample(range(2, 302), 6) for _ in range(2))):
        persona.forget(*seqs)
        assert platform.replay(persona.name, projections=["emotion"], check=True).differences == []


def appraisal_in(event):
    return appraisal_of(event.seq, event.body(MessagePerceived), None)
