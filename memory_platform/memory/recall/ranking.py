"""Each memory's score, whether it bears on the question at all, and which of its passages answers best.

A score is a sum of named parts, and a point is about a factor of e in the odds of being the answer. Scores are
relative, so relevance goes by absolute measures instead.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from memory_platform.memory.recall.index import Scores, Timeline
from memory_platform.memory.recall.question import Question
from memory_platform.memory.recall.signals import Signals, names_a_time
from memory_platform.memory.text.passages import passages
from memory_platform.memory.text.terms import term_id, terms

Parts = dict[str, Scores]

_WORDS = 2.27
_NEIGHBOURS = 2.04
_MEANING = 0.58
_MEANING_BEFORE = 0.07
_MEANING_OF_ITS_QUESTION = 0.16
_CONVERSATION = 0.5
_SPEAKER = 2.8
_TIME = 2.45
_NAMES_A_TIME = 0.35
# An assistant says much that is on the topic and little about the user.
_ASSISTANT_WHEN_ABOUT = {"user": -4.0, "unclear": -2.1, "assistant": 2.2}
# Whatever the question, an answer is likelier in a message that has some content, that opens a conversation, that
# is about its speaker, and that doesn't itself ask.
_CONTENT = 0.8
_CONTENT_TERMS = 10
_OPENS = 1.25
_SELF_REFERENCE = 0.5
_ASKS = -0.9
# A long message matches more by chance, and so does the second of one speaker's messages in a row.
_LENGTH_PER_E_FOLD = -0.3
_LONGEST_TERMS = 60
_RUNS_ON = -0.2
# For each better memory from the same conversation, after the first few.
_CROWDING = -0.3
_UNCROWDED = 3
_MOST_CROWDED = 6
_SPREAD_CANDIDATES = 300

# How many standard deviations of meaning tend to come with one point of BM25.
MEANING_PER_WORDS = 1.5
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
    # By place, of the memories that deep recall has read.
    certainties: Mapping[int, float] = field(default_factory=dict)

    @cached_property
    def scores(self) -> Scores:
        return sum(self.parts.values(), np.zeros(len(self.allowed), np.float32))

    def best(self, count: int) -> list[int]:
        """Of two that tie, the later in the log comes first, so that a repeated remark is recalled at its latest."""
        places = self.leading(count)
        return list(places[np.lexsort((self.seqs[places], self.scores[places]))[::-1]].tolist())

    def leading(self, count: int) -> NDArray[np.int64]:
        """The same places, in no order."""
        places = np.flatnonzero(self.allowed & self.relevant)
        if len(places) <= count:
            return places
        scores = self.scores.take(places)
        last = np.partition(scores, -count)[-count]
        ahead, tied = places[np.flatnonzero(scores > last)], places[np.flatnonzero(scores == last)]
        return np.concatenate([ahead, tied[np.argsort(-self.seqs[tied])[: count - len(ahead)]]])

    def why(self, place: int) -> dict[str, float]:
        return {name: part for name, values in self.parts.items() if (part := round(values.item(place), 3))}

    def adding(self, name: str, gains: Scores, now_relevant: NDArray[np.bool_] | bool = False) -> Self:
        added = replace(self, parts=self.parts | {name: gains}, relevant=self.relevant | now_relevant)
        if name not in self.parts:
            vars(added)["scores"] = self.scores + gains
        return added

    def only(self, allowed: NDArray[np.bool_] | bool = True, relevant: NDArray[np.bool_] | bool = True) -> Self:
        """Narrowed to these places, without adding the scores up again."""
        narrowed = replace(self, allowed=self.allowed & allowed, relevant=self.relevant & relevant)
        vars(narrowed)["scores"] = self.scores
        return narrowed


def score_parts(signals: Signals, usual: NDArray[np.bool_] | None = None) -> Parts:
    """If only chosen memories have vectors, `usual` marks those of them that stand for all the rest."""
    question, timeline, words = signals.question, signals.timeline, signals.words
    meaning = _meaning(signals) if usual is None else _meaning_against(signals.cosines, signals.cosines[usual])
    match = standardised(MEANING_PER_WORDS * words.own + meaning, usual_spread=2)
    time = _TIME * signals.time
    if question.wants_a_time:
        time += np.float32(_NAMES_A_TIME) * names_a_time(timeline)
    is_assistant = timeline.labelled("role", ["assistant"]) & (signals.speaker == 0)
    lent = meaning * (_MEANING_BEFORE + _MEANING_OF_ITS_QUESTION * timeline.floats("asks"))
    has_no_vector = np.isnan(signals.cosines)
    return {
        "words": _WORDS * words.own + _MEANING * meaning * has_no_vector,
        "meaning": _MEANING * meaning * ~has_no_vector,
        "neighbours": _NEIGHBOURS * (words.with_neighbours - words.own) + timeline.before(lent),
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
    meaning = MEANING_PER_WORDS * signals.words.own
    if (embedded := ~np.isnan(signals.cosines)).any():
        cosines = signals.cosines[embedded]
        meaning[embedded] = standardised(cosines, usual_spread=_COSINE_SPREAD * max(1 - float(cosines.mean()), 0.01))
    return meaning


def _meaning_against(cosines: Scores, usual: Scores) -> Scores:
    """A memory with no vector counts as a usual one."""
    if not len(usual):
        return np.zeros_like(cosines)
    mean = float(usual.mean())
    return np.nan_to_num((cosines - mean) / _spread_of(usual, _COSINE_SPREAD * max(1 - mean, 0.01)))


def _substance(signals: Signals) -> Scores:
    timeline = signals.timeline
    lengths = timeline.floats("length")
    content = np.minimum(lengths, _CONTENT_TERMS) / _CONTENT_TERMS
    voice = _SELF_REFERENCE / 100 * timeline.floats("self_reference") + _ASKS * timeline.floats("asks")
    size = _CONTENT * (content - 1) + _LENGTH_PER_E_FOLD * np.log1p(np.minimum(lengths, _LONGEST_TERMS))
    speakers, roles = timeline["speaker"], timeline["role"]
    runs_on = (speakers == np.roll(speakers, 1)) & (roles == np.roll(roles, 1)) & ~timeline.opens
    return np.asarray(size + _OPENS * content * timeline.opens + np.float32(_RUNS_ON) * runs_on + voice, np.float32)


def standardised(values: Scores, usual_spread: float) -> Scores:
    scores: Scores = (values - values.mean()) / _spread_of(values, usual_spread)
    return scores


def _spread_of(values: Scores, usual_spread: float) -> float:
    """Among a few values the usual spread counts for more than their own, or any two would lie far apart."""
    variance = (len(values) * float(values.var()) + _USUAL_VALUES * usual_spread**2) / (len(values) + _USUAL_VALUES)
    return math.sqrt(variance)


# Evidence is a cosine, plus these for holding the question's whole topic and for fitting its speaker and its time.
_COVERAGE = 0.7
_COVERAGE_WITHOUT_A_VECTOR = 1.3
_SPEAKER_OR_TIME = 0.18
# A question whose names have become "I" lies this much nearer to all that people say of themselves.
_AS_THE_SPEAKER = 0.05
# What the best memory must reach. The more there are, the higher the best of them gets by chance.
_BEST_NEEDS = 0.27
_BEST_NEEDS_PER_E_FOLD = 0.036
# A true paraphrase may get no more than this, and missing it is the worse mistake.
_BEST_NEEDS_AT_MOST = 0.5
# What each of the others must reach.
_EACH_NEEDS = 0.18
_IN_THE_PERIOD = 0.6


class RelevanceEvidence(NamedTuple):
    """Each array has a value for each memory."""

    seqs: NDArray[np.int64]
    words: Scores
    meaning: Scores
    both: Scores


def relevant(signals: Signals, allowed: NDArray[np.bool_], chance_cosine: float) -> NDArray[np.bool_]:
    """Those of the allowed places. `chance_cosine` is what the embedder gives for two unrelated sentences."""
    question, timeline = signals.question, signals.timeline
    if not question.topic and question.periods:
        return allowed & (signals.time > _IN_THE_PERIOD)
    if not question.topic and question.speakers:
        return allowed & ((signals.speaker > 0) | (signals.words.own > 0))
    evidence = with_replies(evidence_in(signals, chance_cosine), timeline)
    if evidence.max(where=allowed, initial=0) < best_needs(int(allowed.sum())):
        return np.zeros_like(allowed)
    return allowed & (evidence >= _EACH_NEEDS)


def best_needs(memories: int) -> float:
    return min(_BEST_NEEDS + _BEST_NEEDS_PER_E_FOLD * math.log(max(1, memories)), _BEST_NEEDS_AT_MOST)


def with_replies(evidence: Scores, timeline: Timeline) -> Scores:
    """An answer such as "Tuesday, I think" bears on whatever the message before it asked."""
    speakers = timeline["speaker"]
    replies = timeline["asks"] | (speakers != np.roll(speakers, -1))
    return np.maximum(evidence, timeline.before(evidence * replies))


def evidence_in(signals: Signals, chance_cosine: float) -> Scores:
    if signals.question.speakers:
        chance_cosine += _AS_THE_SPEAKER
    evidence = evidence_from(signals.cosines, signals.words.coverage, chance_cosine)
    return np.asarray(evidence + _SPEAKER_OR_TIME * (signals.speaker + signals.time), np.float32)


def evidence_from(cosines: Scores, coverage: Scores, chance_cosine: float) -> Scores:
    similarity = (cosines - chance_cosine) / max(1 - chance_cosine, 1e-3)
    with_vector = np.maximum(similarity, 0) + _COVERAGE * coverage
    return np.asarray(np.where(np.isnan(similarity), _COVERAGE_WITHOUT_A_VECTOR * coverage, with_vector), np.float32)


_WORDS_AGAINST_COSINE = 0.5


def best_span(text: str, question: Question, cosines: Scores) -> tuple[int, int]:
    """`cosines` has one for each passage, or none if the text isn't embedded yet."""
    spans = [] if len(cosines) == 1 else passages(text)
    if len(spans) <= 1:
        return 0, len(text)
    held = [question.terms.keys() & map(term_id, terms(text[start:end])) for start, end in spans]
    # A term that runs through the whole text doesn't tell its passages apart.
    shares = {term: question.terms[term] / sum(term in each for each in held) for term in set().union(*held)}
    words = [sum(shares[term] for term in each) for each in held]
    meanings = cosines.tolist() if len(cosines) == len(spans) else [0.0] * len(spans)
    weight = _WORDS_AGAINST_COSINE / max(*words, 1)
    return spans[max(range(len(spans)), key=lambda number: weight * words[number] + meanings[number])]
