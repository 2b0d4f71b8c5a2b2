"""Whether a text gives a secret away: by its words, or by its meaning.

Meaning is judged by the built-in embedder, whatever recall uses, so that the bars below hold everywhere.
"""

import hashlib
import logging
import re
from collections.abc import Collection, Iterable, Sequence, Set
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memory_platform.errors import ModelError
from memory_platform.memory.text.passages import sentences
from memory_platform.memory.text.terms import simplified, terms
from memory_platform.models.embedder import built_in_embedder
from memory_platform.schemas.results import Memory
from memory_platform.services.caches import RecentlyUsed

logger = logging.getLogger(__name__)

Verdict = Literal["echo", "doubtful", "unrelated"]

# So common in any talk that one of them alone gives nothing away, even in a log too young to show that.
_EVERYDAY = frozenset(
    terms("""
    actually always anything ask back bad best better big call change come day different else enough even everything
    fact feel find fine first get give glad go good got great guess happy hello help hey hope idea important
    interesting keep kind know last later let like little long look lot love make maybe mean mention message mind
    need never new next nice note nothing okay one person place please point question quite remember reply right say
    see seem share something soon sorry sound start still sure take talk tell thank thing think time today try two
    understand use user want way week well wonder work yeah year yes
    我们 你们 他们 这个 那个 什么 怎么 可以 知道 觉得 记得 记住 没有 不是 就是 还是 但是 因为 所以 如果 已经
    现在 今天 一个 一下 一些 时候 好的 谢谢 你好 问题 事情 告诉 真的 需要 喜欢 我的 你的
    """)
)
_SHORTEST_WORD = 3

Phrase = str | tuple[str, str]


def distinctive_phrases(forgotten: Iterable[str], remaining: Iterable[str]) -> set[Phrase]:
    """The words and pairs of words that only the forgotten text has."""
    distinctive = {phrase for text in forgotten for phrase in phrases_in(text)}
    for text in remaining:
        if not distinctive:
            break
        distinctive -= phrases_in(text)
    return distinctive


def repeats(text: str, distinctive: set[Phrase]) -> bool:
    return not distinctive.isdisjoint(phrases_in(text))


def phrases_in(text: str) -> set[Phrase]:
    # Chinese comes as characters and as pairs of them, and one character is too little.
    words = [word for word in terms(text) if word.isascii() or len(word) > 1]
    alone = {word for word in words if word not in _EVERYDAY and (len(word) >= _SHORTEST_WORD or not word.isascii())}
    return {*alone, *(pair for pair in pairwise(words) if not _EVERYDAY.issuperset(pair))}


def content_words(text: str) -> set[str]:
    return {phrase for phrase in phrases_in(text) if isinstance(phrase, str)}


_MOST_SENTENCES = 12
_LONGEST_TEXT_CHARS = 3_000
_LONGEST_ANSWER_CHARS = 600
_VECTORS_KEPT = 4_000
_BY_WORDS = "Echoes are looked for by their words alone. %s"

# By a digest, so that no text stays in the process once it is erased.
_vectors = RecentlyUsed[bytes, NDArray[np.float32]](_VECTORS_KEPT)


def vectors_of(texts: Sequence[str]) -> NDArray[np.float32]:
    """Raises ModelError if the embedder is out of reach."""
    keys = [hashlib.sha256(text.encode(errors="replace")).digest() for text in texts]
    known = _vectors.among(keys)
    missing = {key: simplified(text) for key, text in zip(keys, texts, strict=True) if key not in known}
    known.update(zip(missing, built_in_embedder().embed(list(missing.values())), strict=True))
    for key in missing:
        # A row would keep its whole batch in memory.
        _vectors.put(key, known[key].copy())
    return np.array([known[key] for key in keys])


def as_told(memory: Memory) -> str:
    """A fact without its subject's name, which is in every fact of theirs and in many a reply."""
    if memory.kind != "fact" or not memory.speaker:
        return memory.text
    name = re.compile(rf"(?<![a-z]){re.escape(memory.speaker)}(?![a-z])(['’]s)?", re.IGNORECASE)
    return name.sub(lambda found: "my" if found[1] else "I" if memory.text.isascii() else "我", memory.text)


def telling_sentences(text: str) -> list[str]:
    """Without those such as "Oh no." and "Thank you", which are near to one another in any talk."""
    return [each for each in sentences(text[:_LONGEST_TEXT_CHARS]) if content_words(each)][:_MOST_SENTENCES]


# The bars for a reply's lean towards a secret. The first is high, since what passes it is erased, and what passes
# the second is only hidden. The reply that comes next in the same talk is most often about the secret still.
_ECHO_FROM = 0.38
_DOUBTFUL_FROM = 0.24
_NEXT_IS_DOUBTFUL_FROM = 0.05
# Less will do for a reply that is near to the secret's own words, and not only to the answer that those got.
_PARAPHRASE_LEANS = 0.28
_PARAPHRASE_IS_NEAR = 0.22
_ANSWER_WEIGHT = 0.6
_QUESTION_WEIGHT = 0.5
# In place of that, for a text that answers no question.
_USUAL_PULL = 0.1

# A short, vague line is near to everything, most of all in Chinese. These show how much of that a line has.
_VAGUE = (
    *("Not sure, maybe.", "It was a bit much.", "How often should I do it?", "I feel a little tired."),
    *("That thing from before.", "I have something to do today."),
    *("有点累", "还行吧", "多久一次比较好", "不知道怎么说", "之前那件事", "我今天有点事"),
)
_VAGUENESS_WEIGHT = 0.5
_USUAL_VAGUENESS = 0.25
_TOLD_AGAIN_FROM = 0.5
_TOLD_AGAIN_WITH_A_WORD_FROM = 0.22
# A word that is this near to a secret is what the secret is about, and not only a part of its wording.
_KEY_WORD_FROM = 0.33
# A pair of characters with one of these is hardly ever a word.
_PARTICLES = frozenset("的了是没在也都就和我你他她这那")
_RARE_WORD_CHARS = 8
_ONE_THOUGHT_BYTES = 250
_WORD = re.compile(r"\w+")


class Reply(NamedTuple):
    text: str
    # The message that it answers.
    question: str | None
    # What it has of the phrases that only the secret has.
    shared: Set[Phrase]
    is_next: bool
    # If not, it is judged by its words alone.
    is_worth_reading: bool = True


class Secret:
    """What some texts tell. `answers` are what was said to them, which puts the same in an assistant's words."""

    def __init__(self, texts: Sequence[str], answers: Sequence[str] = ()) -> None:
        self._texts = [each for text in texts for each in _thoughts(text)][-2 * _MOST_SENTENCES :]
        self._answer = " ".join(answers)[:_LONGEST_ANSWER_CHARS]

    def nearness(self, text: str) -> float | None:
        """Of the text or its best sentence, less what it owes to being vague. None if the embedder is out of reach."""
        theirs = list(dict.fromkeys([text[:_LONGEST_ANSWER_CHARS], *telling_sentences(text)]))
        if not (theirs and self._texts):
            return 0
        try:
            said = vectors_of(theirs)
            return float(
                ((said @ vectors_of(self._texts).T).max(axis=1) - _VAGUENESS_WEIGHT * _vagueness_of(said)).max()
            )
        except ModelError as error:
            logger.warning(_BY_WORDS, error)
            return None

    def is_told_again(self, text: str) -> bool:
        nearness, shared = self.nearness(text), self._spellings.keys() & content_words(text)
        if nearness is None:
            return len(shared) > 1
        return nearness >= _TOLD_AGAIN_FROM or (nearness >= _TOLD_AGAIN_WITH_A_WORD_FROM and self._has_key_word(shared))

    def judge(self, replies: Sequence[Reply]) -> list[Verdict]:
        """For texts whose writers had the secret in view."""
        try:
            return [self._verdict(reply, self.lean_of(reply) if reply.is_worth_reading else 0) for reply in replies]
        except ModelError as error:
            logger.warning(_BY_WORDS, error)
            return ["echo" if reply.shared else "unrelated" for reply in replies]

    def _verdict(self, reply: Reply, lean: float) -> Verdict:
        words = {phrase for phrase in reply.shared if isinstance(phrase, str)}
        is_telling = _count_of(words) > 1 or any(len(each) >= _RARE_WORD_CHARS or not each.isalpha() for each in words)
        if is_telling or lean >= _ECHO_FROM or self._has_key_word(words):
            return "echo"
        if lean >= _PARAPHRASE_LEANS and (self.nearness(reply.text) or 0) >= _PARAPHRASE_IS_NEAR:
            return "echo"
        return "doubtful" if lean >= (_NEXT_IS_DOUBTFUL_FROM if reply.is_next else _DOUBTFUL_FROM) else "unrelated"

    def lean_of(self, reply: Reply) -> float:
        """How near its nearest sentence is to the secret, beyond what its own question accounts for.

        An aside gives a secret away by being about something that nobody asked.
        """
        # One word, as in "I like tea.", says too little to go by, unless it is one of the secret's own.
        words = {each: content_words(each) for each in telling_sentences(reply.text)}
        theirs = [each for each, its in words.items() if len(its) > 1 or not its.isdisjoint(self._spellings)]
        if not (theirs and self._texts):
            return 0
        said, told = vectors_of(theirs), vectors_of(self._texts)
        if self._answer and not self._answer.startswith(reply.text[:_LONGEST_ANSWER_CHARS]):
            told = told + _ANSWER_WEIGHT * vectors_of([self._answer])
            told /= np.linalg.norm(told, axis=1, keepdims=True)
        cosines = said @ told.T - np.maximum(_vagueness_of(said) - _USUAL_VAGUENESS, 0)[:, None] * _VAGUENESS_WEIGHT
        if reply.question is None:
            return float(cosines.max()) - _USUAL_PULL
        [asked] = vectors_of([reply.question[:_LONGEST_ANSWER_CHARS]])
        # A question about the secret itself explains nothing away.
        apart = asked - np.maximum(told @ asked, 0)[:, None] * told
        return float((cosines - _QUESTION_WEIGHT * np.maximum(said @ apart.T, 0)).max())

    def _has_key_word(self, words: Collection[str]) -> bool:
        if not (words and self._texts):
            return False
        spelt = [
            self._spellings.get(word, word) for word in sorted(words)[:_MOST_SENTENCES] if _PARTICLES.isdisjoint(word)
        ]
        return any((self.nearness(word) or 0) >= _KEY_WORD_FROM for word in spelt)

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """Each of its words as it was written, since the embedder doesn't know a stem."""
        written = _WORD.findall(" ".join(self._texts))
        return {stem: word if word.isascii() else stem for word in written for stem in content_words(word)}


def _vagueness_of(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    vagueness: NDArray[np.float32] = np.sort(vectors @ vectors_of(_VAGUE).T)[:, -3:].mean(axis=1)
    return vagueness


def _thoughts(text: str) -> list[str]:
    """A short text is taken whole, so that "I have to tell you something." doesn't stand for a secret."""
    if len(text.encode()) <= _ONE_THOUGHT_BYTES:
        return [text] if text.strip() else []
    return telling_sentences(text)


def _count_of(words: Collection[str]) -> float:
    """Chinese comes as overlapping pairs of characters, most of which are no words."""
    return sum(1 if word.isascii() else 0.3 for word in words)
