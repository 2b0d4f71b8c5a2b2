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
    timeline: Timeline, weights: Mapping[int, float], topic: Collection[int], among: NDArray[np.bool_] | None = None
) -> WordMatch:
    """Scores are divided by the length of the query's vector, which puts short and long queries on one scale."""
    lengths = timeline["length"].astype(np.float32)
    damping = _SATURATION * (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * lengths / max(float(lengths.mean()), 1))
    occurrences = {term: places for term in weights if len(places := timeline.places_with(term))}
    if among is not None:
        occurrences = {term: kept for term, places in occurrences.items() if len(kept := places[among[places]])}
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
