"""Deep recall: a second hop from the best memories, then two closer readings of the candidates.

The second hop follows rare words to other memories: "my sister Lena", and then "Lena moved to Oslo". Related words are
matched by meaning, so that "furniture" finds "table", since a passage's one vector drowns such a word out.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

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

_WORD = re.compile(rf"[^\W\d_{UNSPACED}]{{2,30}}")
_MAX_QUESTION_WORDS = 32
_MAX_WORDS_KEPT = 30_000
# Centred cosines from the first to the second count from nothing to a full match.
_UNRELATED, _SAME = 0.25, 0.75


class RelatedWords:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._vectors: dict[str, NDArray[np.float16]] = {}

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
        # Replaced and never cleared, since another thread may be reading it.
        kept = self._vectors = self._vectors if len(self._vectors) < _MAX_WORDS_KEPT else {}
        new = [word for word in dict.fromkeys(words) if word not in kept]
        kept.update(zip(new, self._embedder.embed(new).astype(np.float16), strict=True))
        if len({len(kept[word]) for word in words}) > 1:
            self._vectors = {}
            return self._embedder.embed(words)
        return np.array([kept[word] for word in words], np.float32)


def _words(text: str) -> list[str]:
    return [word for word in dict.fromkeys(_WORD.findall(fold(text))) if terms(word)]


_BRIDGE_TERMS = 12
_STRONGEST_LINK = 1.5
# Any linked memory gains a little. One that also holds words of the question which the first hop lacks gains more.
_LINKED = 0.2
_COMPLETES = 0.5
_COMPLETING_SHARE = 0.33
# A first hop that trails the best by this many points counts for 1/e as much.
_TRAILING_POINTS = 2


def second_hop(signals: Signals, scores: Scores, first_hops: Mapping[int, str]) -> Scores:
    """What each place gains. `first_hops` has the text of the best few places."""
    timeline = signals.timeline
    gains = np.zeros(len(timeline), np.float32)
    for place, text in first_hops.items():
        own_terms = set(map(term_id, terms(text)))
        link = _link(timeline, own_terms - signals.question.terms.keys())
        link[place] = 0
        completes = np.minimum(_share_of_the_rest(signals, own_terms) / _COMPLETING_SHARE, 1)
        trust = math.exp((scores[place] - scores[list(first_hops)].max()) / _TRAILING_POINTS)
        np.maximum(gains, trust * link * (_LINKED + _COMPLETES * completes), out=gains)
    # What was found through them must not push them out.
    gains[list(first_hops)] = gains.max()
    return gains


def _link(timeline: Timeline, candidates: set[int]) -> Scores:
    holders = (np.unique(timeline.places_with(term)) for term in sorted(candidates))
    bridges = sorted((places for places in holders if len(places) > 1), key=len)[:_BRIDGE_TERMS]
    weights = [rarity(len(places), len(timeline)) for places in bridges]
    link = np.zeros(len(timeline), np.float32)
    for places, weight in zip(bridges, weights, strict=True):
        link[places] += weight / math.hypot(*weights)
    return np.minimum(link, _STRONGEST_LINK)


def _share_of_the_rest(signals: Signals, already_held: set[int]) -> Scores:
    """How much of the question each place holds, in terms other than these."""
    timeline, weights = signals.timeline, signals.words.weights
    share = np.zeros(len(timeline), np.float32)
    for term in weights.keys() - already_held:
        share[timeline.places_with(term)] += weights[term] / math.hypot(*weights.values())
    return share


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
