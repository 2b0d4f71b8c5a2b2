"""Which memories bear on a question at all. Scores are relative, so they can't say; this goes by absolute measures."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memory_platform.memory.recall.signals import Signals
from memory_platform.memory.recall.timeline import Scores

# Evidence is a cosine, plus these for holding the question's whole topic and for fitting its speaker and its time.
_COVERAGE = 0.7
_COVERAGE_WITHOUT_A_VECTOR = 1.3
_SPEAKER_OR_TIME = 0.18
# What the best memory must reach. The more there are, the higher the best of them gets by chance.
_BEST_NEEDS = 0.27
_BEST_NEEDS_PER_E_FOLD = 0.036
# A true paraphrase may get no more than this, and missing it is the worse mistake.
_BEST_NEEDS_AT_MOST = 0.5
# What each of the others must reach.
_EACH_NEEDS = 0.18
_IN_THE_PERIOD = 0.6


class Evidence(NamedTuple):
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
    evidence = evidence_in(signals, chance_cosine)
    # An answer such as "Tuesday, I think" bears on whatever the message before it asked.
    speakers = timeline["speaker"]
    replies = timeline["asks"] | (speakers != np.roll(speakers, -1))
    evidence = np.maximum(evidence, timeline.neighbour(evidence * replies, -1))
    needed = _BEST_NEEDS + _BEST_NEEDS_PER_E_FOLD * math.log(max(1, int(allowed.sum())))
    if evidence.max(where=allowed, initial=0) < min(needed, _BEST_NEEDS_AT_MOST):
        return np.zeros_like(allowed)
    return allowed & (evidence >= _EACH_NEEDS)


def evidence_in(signals: Signals, chance_cosine: float) -> Scores:
    coverage = signals.words.coverage
    similarity = (signals.cosines - chance_cosine) / max(1 - chance_cosine, 1e-3)
    with_vector = np.maximum(similarity, 0) + _COVERAGE * coverage
    evidence = np.where(np.isnan(similarity), _COVERAGE_WITHOUT_A_VECTOR * coverage, with_vector)
    return np.asarray(evidence + _SPEAKER_OR_TIME * (signals.speaker + signals.time), np.float32)
