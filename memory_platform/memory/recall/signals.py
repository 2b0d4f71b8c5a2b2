"""How each memory matches a question: by its words, its meaning, its speaker and its time.

Words are matched by BM25, in which a message also gets credit for the words of those around it.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memory_platform.memory.recall.index import Scores, Timeline
from memory_platform.memory.recall.question import Question

_SATURATION = 0.6
_LENGTH_PENALTY = 0.4
# An answer seldom repeats the words of the question before it. Each term counts once, at its best place, so a
# neighbour helps by supplying what the message lacks, and not by repeating it.
_NEIGHBOUR_SHARES = {-1: 0.9, 1: 0.7, -2: 0.7, 2: 0.6, -3: 0.5, 3: 0.35}
_REACH = max(_NEIGHBOUR_SHARES)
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


def match_words(
    timeline: Timeline,
    weights: Mapping[int, float],
    topic: Collection[int],
    among: NDArray[np.bool_] | None = None,
    most_occurrences: float = math.inf,
) -> WordMatch:
    """Scores are divided by the length of the query's vector, which puts short and long queries on one scale.

    The rarest terms are looked up, until those have occurred so often. The work grows with that, not with the timeline.
    """
    terms = _rarest(timeline, list(weights), most_occurrences)
    numbers, places = timeline.occurrences(terms)
    if among is not None:
        numbers, places = numbers[among[places]], places[among[places]]
    totals = np.bincount(numbers, minlength=len(terms))
    absent = {terms[number] for number in np.flatnonzero(totals == 0)}
    if len(terms) - len(absent) > _MAX_TERMS:
        is_used = np.argsort(np.argsort(totals, kind="stable"))[numbers] < len(absent) + _MAX_TERMS
        numbers, places = numbers[is_used], places[is_used]
    # A key is a term's number above a place, with room for the neighbours in between.
    span = len(timeline) + 2 * _REACH
    keys, counts = np.unique(numbers * span + places, return_counts=True)
    holders = np.diff(keys.searchsorted(np.arange(len(terms) + 1) * span))
    places = keys - (np.arange(len(terms)) * span).repeat(holders)
    held = {term: count for term, count in zip(terms, holders.tolist(), strict=True) if count}
    found = {term: weights[term] * rarity(count, len(timeline)) for term, count in held.items()}
    holders = holders[holders > 0]

    rarest = rarity(0, len(timeline))
    missed = [weights[term] * rarest for term in topic if term in absent]
    length = math.hypot(*found.values(), _MISSED_SHARE * math.hypot(*missed)) or 1
    whole_topic = min(sum(missed) + sum(found.get(term, 0) for term in topic), _WHOLE_TOPIC_TERMS * rarest) or 1
    worths = np.array([worth * (_SATURATION + 1) / length for worth in found.values()]).repeat(holders)
    shares = np.array([worth / whole_topic * (term in topic) for term, worth in found.items()]).repeat(holders)
    lengths = timeline["length"][places] / max(timeline.mean_length, 1)
    scores = counts * worths / (counts + _SATURATION * (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * lengths))
    own, with_neighbours = timeline.tally(places, scores), _spread(timeline, keys, places, scores)
    return WordMatch(own, with_neighbours, np.minimum(timeline.tally(places, shares), 1), found)


def _rarest(timeline: Timeline, terms: list[int], most_occurrences: float) -> list[int]:
    if most_occurrences == math.inf:
        return terms
    counts = timeline.index.postings.counts(terms)
    order = np.argsort(counts, kind="stable")
    return [terms[number] for number in sorted(order[counts[order].cumsum() <= most_occurrences])]


def rarity(holders: int, among: int) -> float:
    return math.log((among + _UNSEEN_MESSAGES + 1) / (holders + 0.5))


def _spread(
    timeline: Timeline, keys: NDArray[np.int64], places: NDArray[np.int64], scores: NDArray[np.float64]
) -> Scores:
    """For each place, the sum over the terms of the best that it has or gets from a neighbour.

    It works on a line of slots that holds only the places within reach of each term's holders, one term after another.
    """
    if not len(keys):
        return np.zeros(len(timeline), np.float32)
    widths = np.minimum(np.diff(keys, append=keys[-1] + 2 * _REACH + 1), 2 * _REACH + 1)
    starts = widths.cumsum() - widths
    slots = np.arange(starts[-1] + widths[-1]) + (places - starts - _REACH).repeat(widths)
    is_inside = (slots >= 0) & (slots < len(timeline))
    # Whether each slot goes on from the one before, in one conversation.
    goes_on = (~timeline.begins.take(slots, mode="clip") & is_inside)[1:]
    own = np.zeros(len(slots), np.float32)
    own[starts + _REACH] = scores
    best, linked = own.copy(), goes_on
    for distance in range(1, _REACH + 1):
        earlier, later = best[:-distance], best[distance:]
        np.maximum(later, own[:-distance] * linked * _NEIGHBOUR_SHARES[-distance], out=later)
        np.maximum(earlier, own[distance:] * linked * _NEIGHBOUR_SHARES[distance], out=earlier)
        linked = linked[:-1] & goes_on[distance:]
    return timeline.tally(slots * is_inside, best * is_inside)


# People tell of a thing in the days after it, more than in the days before.
_FADE_BEFORE_DAYS = 2
_FADE_AFTER_DAYS = 5
_NEAR_SHARE = 0.7
# "Last year" in a message says little about a question on one day of it.
_MOST_EXTRA_DAYS = 31
_LATER_SPEAKER_SHARE = 0.7


@dataclass(frozen=True)
class Signals:
    """Each array has a value for each place of the timeline."""

    question: Question
    timeline: Timeline
    words: WordMatch
    # Of the nearest passage; NaN where there is no vector.
    cosines: Scores
    # These two run from 0 to 1.
    speaker: Scores
    time: Scores


def measure(question: Question, timeline: Timeline, cosines: Scores) -> Signals:
    words = match_words(timeline, question.terms, question.topic)
    return Signals(question, timeline, words, cosines, _speaker(question, timeline), _time(question, timeline))


def names_a_time(timeline: Timeline) -> NDArray[np.bool_]:
    return timeline.tally(timeline.places_of(timeline.index.periods[:, 0])) > 0


def _speaker(question: Question, timeline: Timeline) -> Scores:
    """In "What did Ana tell Ben?", the first name is the likelier speaker."""
    match = np.zeros(len(timeline), np.float32)
    if question.speakers:
        match[timeline.labelled("speaker", question.speakers)] = _LATER_SPEAKER_SHARE
        match[timeline.labelled("speaker", question.speakers[:1])] = 1
    return match


def _time(question: Question, timeline: Timeline) -> Scores:
    """A memory matches if it was said in or near a period that the question names, or names that period itself."""
    match = np.zeros(len(timeline), np.float32)
    rows, named_first, named_last = timeline.index.periods.T
    for period in question.periods:
        first, last, days = period.first.toordinal(), period.last.toordinal(), timeline["day"]
        distance = np.maximum((first - days) / _FADE_BEFORE_DAYS, (days - last) / _FADE_AFTER_DAYS)
        nearness = np.where(distance <= 0, 1, _NEAR_SHARE * np.exp(-distance.clip(0, 20)))
        np.maximum(match, nearness.astype(np.float32), out=match)
        overlaps = (named_first <= last) & (named_last >= first)
        is_specific = named_last - named_first <= last - first + _MOST_EXTRA_DAYS
        match[timeline.places_of(rows[overlaps & is_specific])] = 1
    return match
