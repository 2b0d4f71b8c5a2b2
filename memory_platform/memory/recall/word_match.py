"""BM25, in which a message also gets credit for the words of those around it."""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from memory_platform.memory.recall.timeline import Scores, Timeline

_SATURATION = 0.9
_LENGTH_PENALTY = 0.4
# An answer seldom repeats the words of the question before it. Each term counts once, at its best place, so a
# neighbour helps by supplying what the message lacks, and not by repeating it.
_NEIGHBOUR_SHARES = {-1: 0.9, 1: 0.7, -2: 0.7, 2: 0.6}
_MAX_TERMS = 96
# Rarity means little among a few messages, so coverage counts them as if there were this many more.
_UNSEEN_MESSAGES = 20


class WordMatch(NamedTuple):
    own: Scores
    with_neighbours: Scores
    # The share of the topic, weighted by rarity, that the message itself holds.
    coverage: Scores


def match_words(timeline: Timeline, weights: Mapping[int, float], topic: Collection[int] = ()) -> WordMatch:
    """Scores are divided by the length of the query's vector, which puts short and long queries on one scale."""
    lengths = timeline["length"].astype(np.float32)
    damping = _SATURATION * (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * lengths / max(float(lengths.mean()), 1))
    own, with_neighbours, covered = np.zeros((3, len(timeline)), np.float32)
    squares = whole_topic = 1e-9
    occurrences = {term: timeline.places_with(term) for term in weights}
    whole_topic += sum(weights[term] for term in topic if not len(occurrences[term])) * _topic_rarity(0, timeline)
    present = sorted((term for term in weights if len(occurrences[term])), key=lambda term: len(occurrences[term]))
    for term in present[:_MAX_TERMS]:
        counts = timeline.tally(occurrences[term])
        holders = int(np.count_nonzero(counts))
        weight = weights[term] * rarity(holders, len(timeline))
        scores = counts * (weight * (_SATURATION + 1)) / (counts + damping)
        own += scores
        with_neighbours += _spread(timeline, scores)
        squares += weight**2
        if term in topic:
            part = weights[term] * _topic_rarity(holders, timeline)
            covered += np.float32(part) * (counts > 0)
            whole_topic += part
    return WordMatch(own / squares**0.5, with_neighbours / squares**0.5, covered / whole_topic)


def rarity(holders: int, among: int) -> float:
    return math.log1p((among - holders + 0.5) / (holders + 0.5))


def _topic_rarity(holders: int, timeline: Timeline) -> float:
    return rarity(holders, len(timeline) + _UNSEEN_MESSAGES)


def _spread(timeline: Timeline, scores: Scores) -> Scores:
    best = scores.copy()
    for offset, share in _NEIGHBOUR_SHARES.items():
        np.maximum(best, share * timeline.neighbour(scores, offset), out=best)
    return best
