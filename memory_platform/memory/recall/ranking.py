"""A memory's score, as a sum of named parts. A point is about a factor of e in the odds of being the answer."""

import numpy as np
from numpy.typing import NDArray

from memory_platform.memory.recall.signals import Signals, names_a_time
from memory_platform.memory.recall.timeline import Scores

Parts = dict[str, Scores]

_WORDS = 2.2
_MEANING = 0.5
_MEANING_BEFORE = 0.12
_CONVERSATION = 0.6
_SPEAKER = 2.4
_TIME = 2.5
_NAMES_A_TIME = 1.2
# An assistant says much that is on the topic and little about the user.
_ASSISTANT_WHEN_ABOUT = {"user": -2.9, "unclear": -1.5, "assistant": 0.7}
# Whatever the question, an answer is likelier in a message that has some content, that opens a conversation, that
# is about its speaker, and that doesn't itself ask.
_CONTENT = 1.8
_CONTENT_TERMS = 10
_OPENS = 1.3
_SELF_REFERENCE = 0.5
_ASKS = -0.7

# How many standard deviations of meaning tend to come with one point of BM25.
_MEANING_PER_WORDS = 1.5


def score_parts(signals: Signals) -> Parts:
    question, timeline, words = signals.question, signals.timeline, signals.words
    meaning = _meaning(signals)
    match = _standardised(_MEANING_PER_WORDS * words.own + meaning)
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


def total(parts: Parts) -> Scores:
    scores: Scores = np.sum(list(parts.values()), axis=0, dtype=np.float32)
    return scores


def _meaning(signals: Signals) -> Scores:
    """Standardised, so that any embedder's cosines will do. Words stand in where there is no vector yet."""
    meaning = _MEANING_PER_WORDS * signals.words.own
    if (embedded := ~np.isnan(signals.cosines)).any():
        meaning[embedded] = _standardised(signals.cosines[embedded])
    return meaning


def _substance(signals: Signals) -> Scores:
    timeline = signals.timeline
    content = np.minimum(timeline["length"], _CONTENT_TERMS).astype(np.float32) / _CONTENT_TERMS
    voice = _SELF_REFERENCE / 100 * timeline["self_reference"] + _ASKS * timeline["asks"]
    substance: Scores = (_CONTENT * (content - 1) + _OPENS * content * timeline.opens + voice).astype(np.float32)
    return substance


def _standardised(values: Scores) -> Scores:
    standardised: Scores = (values - values.mean()) / (values.std() + np.float32(1e-4))
    return standardised


def best_places(scores: Scores, eligible: NDArray[np.bool_], count: int) -> NDArray[np.int64]:
    """Best first. Of two that tie, the later place wins, so that a repeated remark is recalled at its latest."""
    places = np.flatnonzero(eligible)
    if len(places) > count:
        places = places[scores[places] >= np.partition(scores[places], -count)[-count]]
    return places[np.argsort(scores[places], kind="stable")[::-1][:count]]
