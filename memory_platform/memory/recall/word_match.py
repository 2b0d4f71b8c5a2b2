"""BM25, in which a message also gets credit for the words of those around it."""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from memory_platform.memory.recall.timeline import Scores, Timeline

_SATURATION = 0.6
_LENGTH_PENALTY = 0.4
# An answer seldom repeats the words of the question before it. Each term counts once, at its best place, so a
# neighbour helps by supplying what the message lacks, and not by repeating it.
_NEIGHBOUR_SHARES = {-1: 0.9, 1: 0.7, -2: 0.7, 2: 0.6, -3: 0.5, 3: 0.35}
_MAX_TERMS = 96
# Without this, one stray word would make a perfect match whenever the others occur nowhere.
_MISSED_SHARE = 0.3
# A long question has several topics, and no one message holds them all. This many rare terms count as a whole one.
_WHOLE_TOPIC_TERMS = 5
# Rarity means little among a few messages, so it is counted as if there were this many more.
_UNSEEN_MESSAGES = 20


class WordMatch(NamedTuple):
    own: Scores
    with_neighbours: Scores
    # The share of the topic, weighted by rarity, that the message itself holds.
    coverage: Scores
    # Of each term that was looked up and found, with its rarity counted in.
    weights: dict[int, float]


def match_words(timeline: Timeline, weights: Mapping[int, float], topic: Collection[int]) -> WordMatch:
    """Scores are divided by the length of the query's vector, which puts short and long queries on one scale."""
    lengths = timeline["length"].astype(np.float32)
    damping = _SATURATION * (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * lengths / max(float(lengths.mean()), 1))
    occurrences = {term: places for term in weights if len(places := timeline.places_with(term))}
    own, with_neighbours, covered = np.zeros((3, len(timeline)), np.float32)
    found: dict[int, float] = {}
    for term in sorted(occurrences, key=lambda term: len(occurrences[term]))[:_MAX_TERMS]:
        counts = timeline.tally(occurrences[term])
        holds = counts > 0
        found[term] = weights[term] * rarity(int(np.count_nonzero(holds)), len(timeline))
        scores = counts * (found[term] * (_SATURATION + 1)) / (counts + damping)
        own += scores
        with_neighbours += _spread(timeline, scores)
        if term in topic:
            covered += np.float32(found[term]) * holds
    rarest = rarity(0, len(timeline))
    missed = [weights[term] * rarest for term in topic if term not in occurrences]
    length = math.hypot(*found.values(), _MISSED_SHARE * math.hypot(*missed)) or 1
    whole_topic = min(sum(missed) + sum(found.get(term, 0) for term in topic), _WHOLE_TOPIC_TERMS * rarest) or 1
    return WordMatch(own / length, with_neighbours / length, np.minimum(covered / whole_topic, 1), found)


def rarity(holders: int, among: int) -> float:
    return math.log((among + _UNSEEN_MESSAGES + 1) / (holders + 0.5))


def _spread(timeline: Timeline, scores: Scores) -> Scores:
    best = scores.copy()
    for offset, share in _NEIGHBOUR_SHARES.items():
        np.maximum(best, share * timeline.neighbour(scores, offset), out=best)
    return best
