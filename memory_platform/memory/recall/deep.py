"""Deep recall: two closer readings of the candidates.

Related words are matched by meaning, so that "furniture" finds "table", since a passage's one vector drowns such a word
out. Then a cross-encoder reads each candidate with the question.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from memory_platform.errors import ModelError
from memory_platform.memory.language import language_of
from memory_platform.memory.recall.index import Scores, Timeline
from memory_platform.memory.recall.ranking import Ranking
from memory_platform.memory.recall.signals import Signals, rarity
from memory_platform.memory.text.terms import UNSPACED, fold, simplified, term_id, terms
from memory_platform.models.embedder import Embedder
from memory_platform.models.reranker import Reranker
from memory_platform.schemas.results import Memory
from memory_platform.services.caches import RecentlyUsed

_WORD = re.compile(rf"[^\W\d_{UNSPACED}]{{2,30}}")
_MAX_QUESTION_WORDS = 32
_MAX_WORDS_KEPT = 30_000
# Centred cosines from the first to the second count from nothing to a full match.
_UNRELATED, _SAME = 0.25, 0.75


class RelatedWords:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._vectors = RecentlyUsed[str, NDArray[np.float16]](_MAX_WORDS_KEPT)

    def match(self, question: str, passages: Sequence[str], timeline: Timeline) -> Scores:
        """For each passage, the sum over the question's words of their nearest match in it, weighted by rarity."""
        asked = _words(question)[:_MAX_QUESTION_WORDS]
        held = [_words(passage) for passage in passages]
        columns = {word: column for column, word in enumerate(dict.fromkeys(word for each in held for word in each))}
        if not asked or not columns:
            return np.zeros(len(passages), np.float32)
        vectors = self._embed([*asked, *columns])
        vectors -= vectors.mean(axis=0)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6
        closeness = ((vectors[: len(asked)] @ vectors[len(asked) :].T - _UNRELATED) / (_SAME - _UNRELATED)).clip(0, 1)
        holders = (len(np.unique(timeline.places_with(term_id(terms(word)[0])))) for word in asked)
        weights = np.array([rarity(max(count, 1), len(timeline)) for count in holders])
        nearest = [closeness[:, [columns[word] for word in each]].max(axis=1, initial=0) for each in held]
        return np.asarray(np.array(nearest) @ weights / np.linalg.norm(weights), np.float32)

    def _embed(self, words: list[str]) -> NDArray[np.float32]:
        kept = self._vectors.among(words)
        new = [word for word in dict.fromkeys(words) if word not in kept]
        for word, vector in zip(new, self._embedder.embed(new), strict=True):
            kept[word] = vector.astype(np.float16)
            self._vectors.put(word, kept[word])
        if len({len(kept[word]) for word in words}) > 1:
            self._vectors = RecentlyUsed(_MAX_WORDS_KEPT)
            return self._embedder.embed(words)
        return np.array([kept[word] for word in words], np.float32)


def _words(text: str) -> list[str]:
    return [word for word in dict.fromkeys(_WORD.findall(fold(text))) if terms(word)]


MemoriesAt = Callable[[Iterable[int]], dict[int, Memory]]

_RELATED_WORDS_CANDIDATES = 60
_RELATED_WORDS = 0.7
_RERANKER_CANDIDATES = 36
_RERANKER = 0.15
# Certainty is a cosine, plus these. Shared words mislead more than they help here, as a near miss has them too.
_CERTAINTY_OF_WORDS = 0.25
_CERTAINTY_OF_RERANKER = 0.05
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
        passages = [excerpt(memory) for memory in candidates.values()]
        match = self._related_words.match(signals.question.text, passages, signals.timeline)
        return ranking.adding("related_words", _gains(ranking, list(candidates), _RELATED_WORDS * match))

    def _reranked(self, asked: str, signals: Signals, ranking: Ranking, memories_at: MemoriesAt) -> Ranking:
        candidates = memories_at(ranking.best(_RERANKER_CANDIDATES))
        earlier = memories_at(place - 1 for place in candidates if not signals.timeline.opens[place])
        # Only where people go by their names does "Ana:" tell the model anything.
        is_named = bool(signals.question.speakers)
        passages = [_in_context(memory, earlier.get(place - 1), is_named) for place, memory in candidates.items()]
        logits = self._reranker.scores(simplified(asked), passages, is_english=language_of(asked) == "en")
        places = list(candidates)
        certainties = signals.cosines[places] + _CERTAINTY_OF_WORDS * signals.words.coverage[places]
        certainties += _CERTAINTY_OF_RERANKER * logits
        known = {
            place: round(float(each), 3) for place, each in zip(places, certainties, strict=True) if not np.isnan(each)
        }
        return replace(ranking.adding("reranker", _gains(ranking, places, _RERANKER * logits)), certainties=known)


def _gains(ranking: Ranking, places: list[int], points: Scores) -> Scores:
    """Counted from the least, so that no candidate falls behind a memory that wasn't read."""
    gains = np.zeros_like(ranking.scores)
    gains[places] = points - points.min(initial=np.inf)
    return gains


def excerpt(memory: Memory) -> str:
    is_short = len(memory.text.encode()) <= _WHOLE_TEXT_BYTES
    return simplified(memory.text if is_short or memory.span is None else memory.text[slice(*memory.span)])


def _in_context(memory: Memory, earlier: Memory | None, is_named: bool) -> str:
    """The message, after the end of the one that it replies to. A long one ends on another topic, as a rule."""
    said = [(memory.speaker, excerpt(memory))]
    if earlier and earlier.speaker != memory.speaker and len(earlier.text.encode()) <= _WHOLE_TEXT_BYTES:
        said.insert(0, (earlier.speaker, simplified(earlier.text[-_LEAD_IN_CHARS:])))
    return " ".join(f"{speaker}: {text}" if is_named and speaker else text for speaker, text in said)
