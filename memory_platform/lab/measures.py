"""What is measured of each turn of a conversation, with no language model."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from memory_platform.faculties.engine.field import unit
from memory_platform.lab.dialogue import Exchange
from memory_platform.memory.built_in_vectors import embed_passages
from memory_platform.memory.text.terms import terms


def measures_of(exchanges: Sequence[Exchange]) -> dict[str, NDArray[np.float64]]:
    """A value for each turn of a sitting, or NaN where there is nothing to measure."""
    recalled = [[memory.text for memory in each.turn.memories] if each.turn else [] for each in exchanges]
    replies = [each.reply for each in exchanges]
    texts = list({*replies, *(each.message for each in exchanges), *(text for each in recalled for text in each)})
    vectors = dict(zip(texts, (unit(each.mean(axis=0)) for each in embed_passages(texts)), strict=True))

    def cosines(text: str, others: Sequence[str]) -> list[float]:
        return [float(vectors[text] @ vectors[other]) for other in others if text] or [math.nan]

    turns = list(zip(exchanges, recalled, strict=True))
    measures = {
        "relevance": [cosines(each.reply, [each.message])[0] for each in exchanges],
        "fresh words": fresh_shares([set(terms(reply)) for reply in replies]),
        "use of memories": [max(cosines(each.reply, memories)) for each, memories in turns],
        "reach of recall": [1 - min(cosines(each.message, memories)) for each, memories in turns],
        "persona score": [each.score for each in exchanges],
    }
    return {name: np.array(values, np.float64) for name, values in measures.items()}


def fresh_shares(turns: Sequence[set[str]]) -> list[float]:
    """The share of each turn's words that no earlier turn had."""
    return [
        len(words.difference(*turns[:place])) / len(words) if words else math.nan for place, words in enumerate(turns)
    ]
