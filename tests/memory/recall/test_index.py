"""The structures in memory, with no database."""

import math
import time
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from uuid import uuid4

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory_platform.memory.recall.cache import SizedCache
from memory_platform.memory.recall.index import PACKED_ENTRY, PACKED_INTEGER, EntryGroup, Index, Timeline, entry_of
from memory_platform.memory.recall.question import read_question
from memory_platform.memory.recall.ranking import score_parts
from memory_platform.memory.recall.signals import match_words, measure
from memory_platform.memory.recall.vectors import PlacedVectors, Vectors, pack
from memory_platform.memory.text.terms import term_id, terms
from memory_platform.schemas.results import Memory

START = datetime(2024, 6, 1, tzinfo=UTC)
TEXTS = st.lists(st.sampled_from(["cat", "kayak", "I", "you?", "yesterday", "猫", "Ana"]), max_size=5).map(" ".join)
MESSAGES = st.lists(st.tuples(TEXTS, st.sampled_from(["a", "b", None]), st.integers(0, 99)), min_size=1, max_size=20)


def packed(entry):
    fields = (entry.seq, entry.at.timestamp(), entry.day, entry.self_reference, entry.asks)
    fields += (entry.only_asks, entry.is_chinese, entry.leans)
    arrays = (entry.terms, entry.periods)
    return EntryGroup(
        *(entry.kind, entry.conversation, entry.speaker, entry.role),
        np.array([(*fields, *map(len, arrays))], PACKED_ENTRY).tobytes(),
        *(np.array([(4, value) for value in values], PACKED_INTEGER).tobytes() for values in arrays),
    )


def entries(messages):
    return [
        packed(entry_of(Memory(seq, None, "message", conversation, "Ana", "user", START + timedelta(hours=hour), text)))
        for seq, (text, conversation, hour) in enumerate(messages, 1)
    ]


def scores(index, visible, query):
    timeline = Timeline(index, visible)
    question = read_question(query, START.date(), index.speakers)
    parts = score_parts(measure(question, timeline, np.full(len(timeline), np.nan, np.float32)))
    return dict(zip(timeline["seq"].tolist(), sum(parts.values()).tolist(), strict=True))


@given(MESSAGES, st.sets(st.integers(0, 20)), TEXTS)
def test_scores_are_finite_and_the_same_however_the_catalog_was_loaded(messages, cuts, query):
    all_entries, piecemeal = entries(messages), Index()
    for start, end in pairwise(sorted({0, *cuts, 20})):
        piecemeal = piecemeal.extended(all_entries[start:end])
    visible = np.ones(len(messages), bool)
    expected = scores(Index().extended(all_entries), visible, query)
    assert scores(piecemeal, visible, query) == pytest.approx(expected, abs=1e-3)
    assert np.isfinite(list(expected.values())).all()


@given(MESSAGES, st.sets(st.integers(2, 20)), TEXTS)
def test_a_hidden_memory_changes_no_score(messages, hidden, query):
    messages = [(text, conversation and "a", hour) for text, conversation, hour in messages]
    index = Index().extended(entries(messages))
    without = Index().extended([entry for seq, entry in enumerate(entries(messages), 1) if seq not in hidden])
    expected = scores(without, np.ones(len(without), bool), query)
    actual = scores(index, ~np.isin(index["seq"], list(hidden)), query)
    np.testing.assert_allclose([actual[seq] for seq in expected], list(expected.values()), atol=1e-3)


def test_an_endless_conversation_is_cut_at_its_pauses():
    index = Index().extended(entries([("cat", "a", 24 * (number // 50)) for number in range(150)]))
    assert np.flatnonzero(Timeline(index, np.ones(150, bool)).opens).tolist() == [0, 50, 100]


def test_packed_vectors_give_nearly_the_exact_cosines_across_blocks():
    exact = np.random.default_rng(0).normal(size=(1_500, 384)).astype(np.float32)
    exact /= np.linalg.norm(exact, axis=1, keepdims=True)
    vectors = Vectors(384)
    for seq, start in enumerate(range(0, 1_500, 300), 1):
        vectors = vectors.extended([seq], [pack(exact[start : start + 300])])
    cosines = vectors.cosines(exact[700])
    np.testing.assert_allclose(cosines, exact @ exact[700], atol=0.003)
    np.testing.assert_allclose(vectors.rough_cosines(exact[700])[0], exact @ exact[700], atol=0.005)
    np.testing.assert_allclose(vectors.total_of(4), exact[900:1_200].sum(axis=0), atol=0.04)
    index = Index().extended(entries([("cat", "a", hour) for hour in range(9)]))
    placed = PlacedVectors(vectors, Timeline(index, np.isin(index["seq"], [1, 3, 9])))
    best = placed.best(cosines)
    assert best[1] > 0.99 > 0.3 > best[0]
    assert np.isnan(best[2])
    for chosen, rows in (([True, False, True], slice(0, 300)), ([False, True, False], slice(600, 900))):
        np.testing.assert_allclose(placed.mean(np.array(chosen), unseen=0), exact[rows].mean(axis=0), atol=0.001)


@given(MESSAGES, st.sets(st.integers(0, 20)))
def test_the_spoken_order_is_the_same_however_the_index_grew(messages, cuts):
    all_entries, index = entries(messages), Index()
    for start, end in pairwise(sorted({0, *cuts, 20})):
        index = index.extended(all_entries[start:end][::-1])
        expected = np.lexsort((index["seq"], index["at_s"], index["conversation"]))
        assert index.spoken_order.tolist() == expected.tolist()


@given(MESSAGES, TEXTS)
def test_each_term_counts_once_at_its_best_place_among_a_messages_neighbours(messages, query):
    timeline = Timeline(Index().extended(entries(messages)), np.ones(len(messages), bool))
    weights = dict.fromkeys(map(term_id, terms(query)), 1.0)
    together = match_words(timeline, weights, ())
    length = math.hypot(*together.weights.values())
    threads, shares = timeline.begins.cumsum(), {0: 1, -1: 0.9, 1: 0.7, -2: 0.7, 2: 0.6, -3: 0.5, 3: 0.35}
    expected = np.zeros(len(timeline))
    for term, weight in together.weights.items():
        own = match_words(timeline, {term: 1.0}, ()).own * weight / length
        for place, thread in enumerate(threads):
            near = np.flatnonzero(threads == thread)
            expected[place] += max(shares.get(other - place, 0) * own[other] for other in near)
    np.testing.assert_allclose(together.with_neighbours, expected, atol=1e-5)


def test_the_cache_loads_only_what_is_new_and_drops_the_longest_unused():
    cache, loads = SizedCache(budget_bytes=250_000), []
    first, second, third = uuid4(), uuid4(), uuid4()

    def get(persona, through):
        def load(copy, after, through):
            loads.append((persona, after, through))
            return np.zeros(100_000, np.int8)

        cache.get(persona, "generation", through, np.zeros(0), load)

    for persona, through in [(first, 5), (second, 5), (first, 7), (third, 5), (first, 7), (second, 5)]:
        get(persona, through)
    assert loads == [(first, 0, 5), (second, 0, 5), (first, 5, 7), (third, 0, 5), (second, 0, 5)]
    assert cache.nbytes <= 250_000


def test_the_cache_lets_go_of_idle_personas_but_later_of_a_large_one_and_never_of_the_last_asked():
    cache, (large, *small) = SizedCache(budget_bytes=10_000_000), [uuid4() for _ in range(21)]
    cache.put(large, "generation", 1, np.zeros(5_000_000, np.int8))
    for persona in small:
        cache.put(persona, "generation", 1, np.zeros(1_000, np.int8))
    sizes = []
    for idle_s in (60, 600, 86_400):
        cache.release_idle(time.monotonic() + idle_s)
        sizes.append(cache.nbytes)
    assert sizes == [5_008_000 + 20 * 9_000, 5_008_000 + 8 * 9_000, 8 * 9_000]
    assert len(cache.get(small[-1], "generation", 1, np.zeros(0), None)) == 1_000
    assert len(cache.get(large, "generation", 1, np.zeros(0), lambda *_: np.zeros(7))) == 7
