"""A memory's score, as a sum of named parts. A point is about a factor of e in the odds of being the answer."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from memory_platform.memory.recall.signals import Signals, names_a_time
from memory_platform.memory.recall.timeline import Scores, Timeline

Parts = dict[str, Scores]

_WORDS = 2.2
_MEANING = 0.5
_MEANING_BEFORE = 0.12
_CONVERSATION = 0.6
_SPEAKER = 2.4
_TIME = 3.0
_NAMES_A_TIME = 1.2
# An assistant says much that is on the topic and little about the user.
_ASSISTANT_WHEN_ABOUT = {"user": -2.9, "unclear": -1.5, "assistant": 1.6}
# Whatever the question, an answer is likelier in a message that has some content, that opens a conversation, that
# is about its speaker, and that doesn't itself ask.
_CONTENT = 1.8
_CONTENT_TERMS = 10
_OPENS = 1.3
_SELF_REFERENCE = 0.5
_ASKS = -0.7
# For each better memory from the same conversation, after the first few.
_CROWDING = -0.3
_UNCROWDED = 3
_MOST_CROWDED = 6
_SPREAD_CANDIDATES = 300

# How many standard deviations of meaning tend to come with one point of BM25.
_MEANING_PER_WORDS = 1.5
_COSINE_SPREAD = 0.2
_USUAL_VALUES = 5


@dataclass(frozen=True)
class Ranking:
    """Each array has a value for each place of the timeline."""

    seqs: NDArray[np.int64]
    parts: Parts
    # By the query's filters.
    allowed: NDArray[np.bool_]
    relevant: NDArray[np.bool_]

    @cached_property
    def scores(self) -> Scores:
        return sum(self.parts.values(), np.zeros(len(self.allowed), np.float32))

    def best(self, count: int) -> list[int]:
        """Of two that tie, the later in the log comes first, so that a repeated remark is recalled at its latest."""
        places = np.flatnonzero(self.allowed & self.relevant)
        if len(places) > count:
            places = places[self.scores[places] >= np.partition(self.scores[places], -count)[-count]]
        return list(places[np.lexsort((self.seqs[places], self.scores[places]))[::-1][:count]].tolist())

    def why(self, place: int) -> dict[str, float]:
        return {name: part for name, values in self.parts.items() if (part := round(float(values[place]), 3))}

    def adding(self, name: str, gains: Scores, now_relevant: NDArray[np.bool_] | bool = False) -> Self:
        return type(self)(self.seqs, self.parts | {name: gains}, self.allowed, self.relevant | now_relevant)


def score_parts(signals: Signals) -> Parts:
    question, timeline, words = signals.question, signals.timeline, signals.words
    meaning = _meaning(signals)
    match = _standardised(_MEANING_PER_WORDS * words.own + meaning, usual_spread=2)
    time = _TIME * signals.time
    if question.wants_a_time:
        time += np.float32(_NAMES_A_TIME) * names_a_time(timeline)
    is_assistant = timeline.labelled("role", ["assistant"]) & (signals.speaker == 0)
    has_no_vector = np.isnan(signals.cosines)
    return {
        "words": _WORDS * words.own + _MEANING * meaning * has_no_vector,
        "meaning": _MEANING * meaning * ~has_no_vector,
        "neighbours": _WORDS * (words.with_neighbours - words.own) + _MEANING_BEFORE * timeline.neighbour(meaning, -1),
        "conversation": _CONVERSATION * timeline.best_in_stretch(match),
        "speaker": _SPEAKER * signals.speaker + np.float32(_ASSISTANT_WHEN_ABOUT[question.about]) * is_assistant,
        "time": time,
        "substance": _substance(signals),
    }


def spread_out(ranking: Ranking, timeline: Timeline) -> Ranking:
    """One conversation on the topic would fill every slot, when the rest of the answer was said on other days."""
    penalties = np.zeros_like(ranking.scores)
    places = np.array(ranking.best(_SPREAD_CANDIDATES), np.int64)
    stretches = timeline.stretches_of(places)
    # Stable, so that the places of each stretch stay best first.
    order = np.argsort(stretches, kind="stable")
    grouped = stretches[order]
    rank_in_stretch = 1 + np.arange(len(grouped)) - grouped.searchsorted(grouped)
    penalties[places[order]] = _CROWDING * (rank_in_stretch - _UNCROWDED).clip(0, _MOST_CROWDED)
    return ranking.adding("crowding", penalties)


def _meaning(signals: Signals) -> Scores:
    """Standardised, so that any embedder's cosines will do. Words stand in where there is no vector yet."""
    meaning = _MEANING_PER_WORDS * signals.words.own
    if (embedded := ~np.isnan(signals.cosines)).any():
        cosines = signals.cosines[embedded]
        meaning[embedded] = _standardised(cosines, usual_spread=_COSINE_SPREAD * max(1 - float(cosines.mean()), 0.01))
    return meaning


def _substance(signals: Signals) -> Scores:
    timeline = signals.timeline
    content = np.minimum(timeline["length"], _CONTENT_TERMS).astype(np.float32) / _CONTENT_TERMS
    voice = _SELF_REFERENCE / 100 * timeline["self_reference"] + _ASKS * timeline["asks"]
    substance: Scores = (_CONTENT * (content - 1) + _OPENS * content * timeline.opens + voice).astype(np.float32)
    return substance


def _standardised(values: Scores, usual_spread: float) -> Scores:
    """Among a few values the usual spread counts for more than their own, or any two would lie far apart."""
    variance = (len(values) * float(values.var()) + _USUAL_VALUES * usual_spread**2) / (len(values) + _USUAL_VALUES)
    standardised: Scores = (values - values.mean()) / variance**0.5
    return standardised
