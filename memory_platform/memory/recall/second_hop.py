"""The second hop follows rare words from the best memories to others: "my sister Lena", then "Lena moved to Oslo"."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from memory_platform.memory.recall.index import Scores, Timeline
from memory_platform.memory.recall.ranking import Ranking
from memory_platform.memory.recall.signals import Signals, rarity
from memory_platform.memory.text.terms import term_id, terms

FIRST_HOPS = 3
_SECOND_HOP = 2.5
# A link this strong makes a memory relevant, though the question itself doesn't reach it.
_RELEVANT_GAIN = 0.1
_BRIDGE_TERMS = 12
_STRONGEST_LINK = 1.5
# Any linked memory gains a little. One that also holds words of the question which the first hop lacks gains more.
_LINKED = 0.2
_COMPLETES = 0.5
_COMPLETING_SHARE = 0.33
# A first hop that trails the best by this many points counts for 1/e as much.
_TRAILING_POINTS = 2


def with_second_hop(signals: Signals, ranking: Ranking, first_hops: Mapping[int, str], *, widens: bool) -> Ranking:
    """`first_hops` has the text of the best few places. Unless it `widens`, only what is relevant anyway moves up."""
    gains = _gains(signals, ranking.scores, first_hops)
    return ranking.adding("second_hop", _SECOND_HOP * gains, now_relevant=widens & (gains >= _RELEVANT_GAIN))


def _gains(signals: Signals, scores: Scores, first_hops: Mapping[int, str]) -> Scores:
    timeline = signals.timeline
    gains = np.zeros(len(timeline), np.float32)
    holders = {term: timeline.places_with(term) for term in signals.words.weights}
    best = scores[list(first_hops)].max(initial=-np.inf)
    for place, text in first_hops.items():
        own_terms = set(map(term_id, terms(text)))
        link = _link(timeline, own_terms - signals.question.terms.keys())
        link[place] = 0
        completes = np.minimum(_share_of_the_rest(signals, holders, own_terms) / _COMPLETING_SHARE, 1)
        trust = math.exp((scores[place] - best) / _TRAILING_POINTS)
        np.maximum(gains, trust * link * (_LINKED + _COMPLETES * completes), out=gains)
    # What was found through them must not push them out.
    gains[list(first_hops)] = gains.max()
    return gains


def _link(timeline: Timeline, candidates: set[int]) -> Scores:
    term_ids = sorted(candidates)
    numbers, places = timeline.occurrences(term_ids)
    numbers, places = np.divmod(_distinct(numbers * len(timeline) + places), len(timeline))
    holders = np.bincount(numbers, minlength=len(term_ids)).tolist()
    shared = (number for number, count in enumerate(holders) if count > 1)
    bridges = sorted(shared, key=holders.__getitem__)[:_BRIDGE_TERMS]
    rarities = [rarity(holders[number], len(timeline)) for number in bridges]
    weights = np.zeros(len(term_ids), np.float32)
    weights[bridges] = [each / math.hypot(*rarities) for each in rarities]
    return np.minimum(timeline.tally(places, weights[numbers]), _STRONGEST_LINK)


def _distinct(values: NDArray[np.int64]) -> NDArray[np.int64]:
    """`np.unique` hashes, which takes several times as long."""
    values.sort()
    is_first = np.ones(len(values), np.bool_)
    is_first[1:] = values[1:] != values[:-1]
    return values[is_first]


def _share_of_the_rest(signals: Signals, holders: Mapping[int, NDArray[np.int64]], already_held: set[int]) -> Scores:
    """How much of the question each place holds, in terms other than these."""
    weights = signals.words.weights
    share = np.zeros(len(signals.timeline), np.float32)
    for term in weights.keys() - already_held:
        share[holders[term]] += weights[term] / math.hypot(*weights.values())
    return share
