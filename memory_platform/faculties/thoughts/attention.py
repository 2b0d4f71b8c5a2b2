"""Attention: what a text has at stake by itself, raised by the settled memory that it bears on most.

The stakes and the type of an item are found with no language model.

benchmarks/fit_stakes.py makes stakes_weights.npz from model-labelled sentences. The word lists are model-written.

Three things keep scores from creeping up. Only one memory counts. It counts by how far it stands out from the others,
so more memories make no chance match likelier. And what settles only for having been raised pulls half as hard.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from importlib import resources
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memory_platform.memory.summaries import lexicon
from memory_platform.memory.summaries.lexicon import FUNCTION_CHARACTERS
from memory_platform.memory.summaries.statements import content_words
from memory_platform.memory.text.terms import UNSPACED, fold, simplified
from memory_platform.services.caches import remembered

Floats = NDArray[np.float32]

READ_CHARS = 600

_HARM = re.compile(
    r"\b(?:kill\w*|die[ds]?|dying|dead|deadly|fatal|ruin\w*|destroy\w*|wreck\w*|wipe\w* out|lose|losing|lost"
    r"|allerg\w*|danger\w*|disaster\w*|emergency|urgent\w*|hospital|afraid|terrif\w*|scared|dread\w*|worr\w*|panic\w*"
    r"|fail\w*|flood\w*|leak\w*|collaps\w*|strand\w*|evict\w*|fired|sick|ill|pain\w*|attacks?|spoil\w*|poison\w*|unsafe"
    r"|bankrupt\w*|deadline|can(?:['’]?t|not)|couldn['’]?t|won['’]?t be able)\b"
    r"|死|毁|完了|完蛋|破产|过敏|危险|住院|急救|紧急|怕|担心|失去|失业|丢|赔|亏|淹|漏|发作|犯病|疼|痛|报废|泡汤|白费|白干"
    r"|没法|无法|不能|[不没]了|不起|受不|断了|坏|中毒|截止"
)
_HINGES = re.compile(
    r"\b(?:would|if|unless|whenever|every time|without|depends?|rel(?:y|ies)|counting on|must|needs?|have to|only"
    r"|all (?:of )?(?:my|our)|whole|entire|everything|never|savings)\b|['’]d\b"
    r"|如果|要是|万一|一旦|只要|每次|每逢|一.{1,12}就|全靠|指望|依赖|离不开|必须|唯一|只有|只能|所有|全|积蓄|绝对|千万"
)
_WISH = re.compile(
    r"\b(?:i|we)(?:['’]m|['’]re| am| are)? (?:really )?(?:want|hope|hoping|plan|planning|intend|wish|going|aim) to\b"
    r"|\b(?:i|we)(?:['’]d| would) (?:like|love) to\b|\bmy (?:goal|dream|plan) is\b"
    r"|我们?(?:很|真|好|一直)?(?:想要?(?![起到念你])|打算|计划|希望|准备)|我的(?:目标|梦想|计划)"
)
_FULL_WORDS = 3


class Stakes(NamedTuple):
    # From 0 to 1.
    level: float
    # The subject of the passage with most at stake.
    subject: Floats


def stakes_of(text: str, passages: Floats) -> Stakes:
    """Half is read from the meaning, and the rest from words of harm, of dependence and of the speaker's own life."""
    meanings = _stakes_by_meaning(passages)
    best, folded = int(meanings.argmax()), fold(text[:READ_CHARS])
    is_own = bool(lexicon.FIRST_PERSON.search(folded))
    cues = (
        (_HARM.search(folded), 0.2),
        (_HINGES.search(folded), 0.12),
        (is_own, 0.1),
        (is_own and lexicon.CHANGE.search(folded), 0.15),
    )
    level = 0.65 * min(max(float(meanings[best]), 0), 1) + sum(gain for found, gain in cues if found)
    substance = min(1, (len(content_words(text[:READ_CHARS])) + 1) / _FULL_WORDS)
    return Stakes(min(1, level) * substance * (0.6 if _asks(text) else 1), subjects_of(passages[best]))


def subject_at_stake(passages: Floats) -> Floats:
    """As `stakes_of` gives it, without reading the words."""
    return subjects_of(passages[_stakes_by_meaning(passages).argmax()])


def _stakes_by_meaning(passages: Floats) -> Floats:
    weights = _weights()["stakes"]
    meanings: Floats = passages @ weights[:-1] + weights[-1]
    return meanings


def subjects_of(vectors: Floats) -> Floats:
    """Unit vectors without what any two worries, or any two bits of news, have in common."""
    manners = _weights()["manners"]
    rest = vectors - vectors @ manners.T @ manners
    subjects: Floats = rest / np.linalg.norm(rest, axis=-1, keepdims=True)
    return subjects


def built_in_type(text: str) -> str:
    if _asks(text):
        return "question"
    return "wish" if _WISH.search(fold(text[:READ_CHARS])) else "observation"


def _asks(text: str) -> bool:
    return bool(lexicon.QUESTION.search(text.rstrip()[-20:]))


@cache
def _weights() -> dict[str, Floats]:
    with (resources.files(__package__) / "stakes_weights.npz").open("rb") as file:
        return dict(np.load(file))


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
    memory = _SettledMemory(settled, room=len(texts), dimensions=texts[0].passages.shape[1])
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


class _SettledMemory:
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


@remembered(4_096)
def _words_of(text: str) -> tuple[str, ...]:
    """A single Chinese character often carries the subject too, as 雪 does in 大雪 and 暴风雪."""
    characters = set(_CHARACTER.findall(simplified(text))) - FUNCTION_CHARACTERS
    return tuple(sorted({*content_words(text), *characters}))
