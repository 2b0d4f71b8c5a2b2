"""Deep recall: a second hop from the best memories, then two closer readings of the candidates."""

from collections.abc import Callable, Iterable

import numpy as np

from memory_platform.errors import ModelError
from memory_platform.memory.language import language_of
from memory_platform.memory.recall.ranking import Ranking
from memory_platform.memory.recall.related_words import RelatedWords
from memory_platform.memory.recall.second_hop import second_hop
from memory_platform.memory.recall.signals import Signals
from memory_platform.memory.recall.timeline import Scores
from memory_platform.memory.text.terms import simplified
from memory_platform.models.embedder import Embedder
from memory_platform.models.reranker import Reranker
from memory_platform.schemas.results import Memory

MemoriesAt = Callable[[Iterable[int]], dict[int, Memory]]

_FIRST_HOPS = 3
# A link this strong makes a memory relevant, though the question itself doesn't reach it.
_RELEVANT_GAIN = 0.1
_RELATED_WORDS_CANDIDATES = 60
_RELATED_WORDS = 0.7
_RERANKER_CANDIDATES = 36
_RERANKER = 0.15
_WHOLE_TEXT_BYTES = 600
_LEAD_IN_CHARS = 160


class DeepRecall:
    def __init__(self, embedder: Embedder, reranker: Reranker) -> None:
        self._related_words = RelatedWords(embedder)
        self._reranker = reranker

    def refine(
        self, asked: str, signals: Signals, ranking: Ranking, memories_at: MemoriesAt
    ) -> tuple[Ranking, list[str]]:
        """The better ranking, and a note on each step that had to be left out."""
        notes = []
        first_hops = {place: _excerpt(memory) for place, memory in memories_at(ranking.best(_FIRST_HOPS)).items()}
        gains = second_hop(signals, ranking.scores, first_hops)
        ranking = ranking.adding("second_hop", gains, now_relevant=gains >= _RELEVANT_GAIN)
        try:
            if not np.isnan(signals.cosines).all():
                ranking = self._with_related_words(signals, ranking, memories_at)
        except ModelError as error:
            notes.append(f"Related words were not matched. {error}")
        try:
            ranking = self._reranked(asked, signals, ranking, memories_at)
        except ModelError as error:
            notes.append(f"The memories were not re-ranked. {error}")
        return ranking, notes

    def _with_related_words(self, signals: Signals, ranking: Ranking, memories_at: MemoriesAt) -> Ranking:
        candidates = memories_at(ranking.best(_RELATED_WORDS_CANDIDATES))
        passages = [_excerpt(memory) for memory in candidates.values()]
        match = self._related_words.match(signals.question.text, passages, signals.timeline)
        return ranking.adding("related_words", _gains(ranking, list(candidates), _RELATED_WORDS * match))

    def _reranked(self, asked: str, signals: Signals, ranking: Ranking, memories_at: MemoriesAt) -> Ranking:
        candidates = memories_at(ranking.best(_RERANKER_CANDIDATES))
        earlier = memories_at(place - 1 for place in candidates if not signals.timeline.opens[place])
        # Only where people go by their names does "Ana:" tell the model anything.
        is_named = bool(signals.question.speakers)
        passages = [_in_context(memory, earlier.get(place - 1), is_named) for place, memory in candidates.items()]
        logits = self._reranker.scores(simplified(asked), passages, is_english=language_of(asked) == "en")
        return ranking.adding("reranker", _gains(ranking, list(candidates), _RERANKER * logits))


def _gains(ranking: Ranking, places: list[int], points: Scores) -> Scores:
    """Counted from the least, so that no candidate falls behind a memory that wasn't read."""
    gains = np.zeros_like(ranking.scores)
    gains[places] = points - points.min(initial=np.inf)
    return gains


def _excerpt(memory: Memory) -> str:
    is_short = len(memory.text.encode()) <= _WHOLE_TEXT_BYTES
    return simplified(memory.text if is_short or memory.span is None else memory.text[slice(*memory.span)])


def _in_context(memory: Memory, earlier: Memory | None, is_named: bool) -> str:
    """The message, after the end of the one that it replies to. A long one ends on another topic, as a rule."""
    said = [(memory.speaker, _excerpt(memory))]
    if earlier and earlier.speaker != memory.speaker and len(earlier.text.encode()) <= _WHOLE_TEXT_BYTES:
        said.insert(0, (earlier.speaker, simplified(earlier.text[-_LEAD_IN_CHARS:])))
    return " ".join(f"{speaker}: {text}" if is_named and speaker else text for speaker, text in said)
