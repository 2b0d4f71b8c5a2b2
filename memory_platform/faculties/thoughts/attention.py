"""Attention: what a text has at stake, raised by the settled memory that it bears on most.

Three things keep scores from creeping up. Only one memory counts. It counts by how far it stands out from the others,
so more memories make no chance match likelier. And what settles only for having been raised pulls half as hard.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from memory_platform.faculties.thoughts.stakes import READ_CHARS, Floats, stakes_of, subjects_of
from memory_platform.memory.summaries.lexicon import FUNCTION_CHARACTERS
from memory_platform.memory.summaries.statements import content_words
from memory_platform.memory.text.terms import UNSPACED, simplified

MOST = 10.0

_LEAST_OWN, _MOST_OWN = 1.0, 7.0
# Between these stakes, a memory goes from not settling to pulling with full force.
_SETTLING = 0.3, 0.5
_LEAST_PULL = 0.3
_INHERITED_PULL = 0.5
# Of the way from its own score to 10.
_MOST_RISE = 0.85
# Evidence is a cosine, plus this for sharing a word that no other memory has.
_SHARED_WORD = 0.22
_CHARACTER_SHARE = 0.25
_MOST_HOLDERS = 25
_CHANCE = 0.17
# As a share of chance.
_CERTAIN_ABOVE_CHANCE = 0.55
# Chance is also what the memory in this place reaches, with a margin.
_CROWD, _CROWD_MARGIN = 6, 0.08
# A long memory blurs its key word, so one word may stand for it, at this discount.
_LOOKED_AT, _ONE_WORD_DISCOUNT = 4, 0.12
_REPEAT_COSINE = 0.93
_OWN_VOICE_SHARE = 0.5
_CHARACTER = re.compile(f"[{UNSPACED}]")


class Text(NamedTuple):
    seq: int
    text: str
    # Unit rows in the built-in embedder's space.
    passages: Floats
    # What the persona itself said neither counts in full nor settles.
    is_own: bool = False
    # Gives a memory's words as rows of subjects, for a closer look at the nearest few. An import can't afford that.
    word_subjects: Callable[[str], Floats] | None = None


class Settled(NamedTuple):
    seq: int
    text: str
    subject: Floats
    # From 0 to 1.
    pull: float


class Score(NamedTuple):
    attention: float
    pull: float
    raised_by: int | None


def attend(texts: Sequence[Text], settled: Sequence[Settled]) -> list[Score]:
    """In order. Each text that settles is a memory for those after it, and no memory raises what came before it."""
    if not texts:
        return []
    memory = _Memory(settled, room=len(texts), dimensions=texts[0].passages.shape[1])
    scores = []
    for each in texts:
        stakes = stakes_of(each.text, each.passages)
        rise, raised_by, is_repeat = memory.bearing_on(each)
        own = _LEAST_OWN + (_MOST_OWN - _LEAST_OWN) * stakes.level
        attention = (own + _MOST_RISE * rise * (MOST - own)) * (_OWN_VOICE_SHARE if each.is_own else 1)
        low, high = _SETTLING
        pull = min(1, max((stakes.level - low) / (high - low), _INHERITED_PULL * rise))
        if pull < _LEAST_PULL or is_repeat or each.is_own:
            pull = 0
        else:
            memory.add(Settled(each.seq, each.text, stakes.subject, pull))
        scores.append(Score(attention, pull, raised_by))
    return scores


class _Memory:
    def __init__(self, settled: Sequence[Settled], room: int, dimensions: int) -> None:
        size = len(settled) + room
        self._count = 0
        self._seqs = np.empty(size, np.int64)
        self._pulls = np.empty(size, np.float32)
        self._subjects = np.empty((size, dimensions), np.float32)
        self._texts: list[str] = []
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        for each in settled:
            self.add(each)

    def add(self, memory: Settled) -> None:
        place = self._count
        self._seqs[place], self._pulls[place], self._subjects[place] = memory.seq, memory.pull, memory.subject
        for word in _words_of(memory.text[:READ_CHARS]):
            self._holders[word].append(place)
        self._texts.append(memory.text)
        self._count += 1

    def bearing_on(self, text: Text) -> tuple[float, int | None, bool]:
        """How much it raises the text, from 0 to 1; the memory that does so; and whether the text repeats one."""
        count = self._count
        if not count:
            return 0, None, False
        subjects = subjects_of(text.passages)
        cosines = (subjects @ self._subjects[:count].T).max(axis=0)
        cosines[self._seqs[:count] >= text.seq] = -1
        shared = np.zeros(count, np.float32)
        for word in _words_of(text.text[:READ_CHARS]):
            if 0 < len(holders := self._holders.get(word, ())) <= _MOST_HOLDERS:
                shared[list(holders)] += (_CHARACTER_SHARE if len(word) == 1 else 1) * len(holders) ** -0.5
        evidence = cosines + _SHARED_WORD * np.minimum(shared, 1.5)
        chance = _CHANCE
        if count >= _CROWD:
            chance = max(chance, float(np.partition(evidence, -_CROWD)[-_CROWD]) + _CROWD_MARGIN)
        if text.word_subjects:
            nearest = np.argsort(evidence)[-_LOOKED_AT:]
            for place in nearest[self._seqs[nearest] < text.seq]:
                if len(words := text.word_subjects(self._texts[place])):
                    evidence[place] = max(evidence[place], (subjects @ words.T).max() - _ONE_WORD_DISCOUNT)
        repeats = cosines > _REPEAT_COSINE
        rises = ((evidence / chance - 1) / _CERTAIN_ABOVE_CHANCE).clip(0, 1) * self._pulls[:count] * ~repeats
        best = int(rises.argmax())
        return float(rises[best]), int(self._seqs[best]) if rises[best] else None, bool(repeats.any())


@lru_cache(maxsize=4_096)
def _words_of(text: str) -> tuple[str, ...]:
    """A single Chinese character often carries the subject too, as 雪 does in 大雪 and 暴风雪."""
    characters = set(_CHARACTER.findall(simplified(text))) - FUNCTION_CHARACTERS
    return tuple(sorted({*content_words(text), *characters}))
