"""How each memory matches a question: by its words, its meaning, its speaker and its time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memory_platform.memory.recall.question import Question
from memory_platform.memory.recall.timeline import Scores, Timeline
from memory_platform.memory.recall.word_match import WordMatch, match_words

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
    return timeline.tally(timeline.places_of(timeline.catalog.periods[:, 0])) > 0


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
    rows, named_first, named_last = timeline.catalog.periods.T
    for period in question.periods:
        first, last, days = period.first.toordinal(), period.last.toordinal(), timeline["day"]
        distance = np.maximum((first - days) / _FADE_BEFORE_DAYS, (days - last) / _FADE_AFTER_DAYS)
        nearness = np.where(distance <= 0, 1, _NEAR_SHARE * np.exp(-distance.clip(0, 20)))
        np.maximum(match, nearness.astype(np.float32), out=match)
        overlaps = (named_first <= last) & (named_last >= first)
        is_specific = named_last - named_first <= last - first + _MOST_EXTRA_DAYS
        match[timeline.places_of(rows[overlaps & is_specific])] = 1
    return match
