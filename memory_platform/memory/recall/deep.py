"""Deep recall: a second hop from the best memories, and a cross-encoder's reading of the candidates."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from memory_platform.errors import ModelError
from memory_platform.memory.language import language_of
from memory_platform.memory.recall.query import RecallQuery
from memory_platform.memory.recall.ranking import Parts, best_places, total
from memory_platform.memory.recall.signals import Signals
from memory_platform.models.reranker import Reranker
from memory_platform.schemas.results import Memory

_CANDIDATES = 30
_RERANKER = 0.2


def deepen(
    query: RecallQuery,
    signals: Signals,
    parts: Parts,
    eligible: NDArray[np.bool_],
    allowed: NDArray[np.bool_],
    memories_at: Callable[[Iterable[int]], dict[int, Memory]],
    reranker: Reranker,
    notes: list[str],
) -> tuple[Parts, NDArray[np.bool_]]:
    candidates = memories_at(best_places(total(parts), eligible, max(_CANDIDATES, query.k)))
    texts = [f"{memory.speaker}: {memory.text[slice(*memory.span or (None,))]}" for memory in candidates.values()]
    try:
        logits = reranker.scores(query.text, texts, is_english=language_of(query.text) == "en")
    except ModelError as error:
        notes.append(f"Not re-ranked. {error}")
        return parts, eligible
    reading = np.zeros(len(eligible), np.float32)
    reading[list(candidates)] = _RERANKER * (logits - logits.min())
    return parts | {"reranker": reading}, eligible
