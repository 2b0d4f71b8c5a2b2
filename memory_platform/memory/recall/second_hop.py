"""The second hop follows rare words from the best memories to others: "my sister Lena", then "Lena moved to Oslo"."""

import math
from collections.abc import Mapping

import numpy as np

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
    for place, text in first_hops.items():
        own_terms = set(map(term_id, terms(text)))
        link = _link(timeline, own_terms - signals.question.terms.keys())
        link[place] = 0
        completes = np.minimum(_share_of_the_rest(signals, own_terms) / _COMPLETING_SHARE, 1)
        trust = math.exp((scores[place] - scores[list(first_hops)].max()) / _TRAILING_POINTS)
        np.maximum(gains, trust * link * (_LINKED + _COMPLETES * completes), out=gains)
    # What was found through them must not push them out.
    gains[list(first_hops)] = gains.max()
    return gains


def _link(timeline: Timeline, candidates: set[int]) -> Scores:
    holders = (np.unique(timeline.places_with(term)) for term in sorted(candidates))
    bridges = sorted((places for places in holders if len(places) > 1), key=len)[:_BRIDGE_TERMS]
    weights = [rarity(len(places), len(timeline)) for places in bridges]
    link = np.zeros(len(timeline), np.float32)
    for places, weight in zip(bridges, weights, strict=True):
        link[places] += weight / math.hypot(*weights)
    return np.minimum(link, _STRONGEST_LINK)


def _share_of_the_rest(signals: Signals, already_held: set[int]) -> Scores:
    """How much of the question each place holds, in terms other than these."""
    timeline, weights = signals.timeline, signals.words.weights
    share = np.zeros(len(timeline), np.float32)
    for term in weights.keys() - already_held:
        share[timeline.places_with(term)] += weights[term] / math.hypot(*weights.values())
    return share
