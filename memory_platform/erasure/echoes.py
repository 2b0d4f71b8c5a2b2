"""Whether generated text repeats what is being forgotten."""

from collections.abc import Iterable
from itertools import pairwise

from memory_platform.memory.text.terms import terms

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
    distinctive = {phrase for text in forgotten for phrase in _phrases(text)}
    for text in remaining:
        if not distinctive:
            break
        distinctive -= _phrases(text)
    return distinctive


def repeats(text: str, distinctive: set[Phrase]) -> bool:
    return not distinctive.isdisjoint(_phrases(text))


def _phrases(text: str) -> set[Phrase]:
    # Chinese comes as characters and as pairs of them, and one character is too little.
    words = [word for word in terms(text) if word.isascii() or len(word) > 1]
    alone = {word for word in words if word not in _EVERYDAY and (len(word) >= _SHORTEST_WORD or not word.isascii())}
    return {*alone, *(pair for pair in pairwise(words) if not _EVERYDAY.issuperset(pair))}
