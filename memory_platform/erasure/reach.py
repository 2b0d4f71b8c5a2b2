"""How far an erasure reaches in one persona's log, including generated text that repeats what is being forgotten."""

import json
from collections.abc import Collection, Iterable, Set
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.memory.text.terms import terms
from memory_platform.schemas.bodies import body_class
from memory_platform.schemas.events import LogErased, MessagePerceived, SettingChanged
from memory_platform.services.database import Connection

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


_GIST_CHARS = 120


@dataclass(frozen=True)
class Request:
    chosen: Set[UUID]
    # Speakers, whose names count as distinctive wherever else they occur.
    names: Collection[str] = ()
    # What an earlier run of this same erasure decided, when the ledger is applied again.
    erased_before: Set[UUID] = frozenset()
    spared_before: Set[UUID] = frozenset()
    # Chosen events whose bodies went without an erasure in the ledger. The tables and the backups still hold them.
    lost: Set[UUID] = frozenset()


class Touched(NamedTuple):
    seq: int
    type: str
    why: str
    gist: str | None


@dataclass
class Reach:
    persona: UUID
    erased: dict[UUID, Touched] = field(default_factory=dict)
    kept: dict[UUID, Touched] = field(default_factory=dict)


def reach_of(connection: Connection, persona: UUID, request: Request) -> Reach:
    """It follows sources. It follows `saw` only to generated text that repeats what was chosen."""
    reach = Reach(persona)
    gone, spared = {*request.chosen, *request.erased_before}, request.spared_before
    first = min(read.seqs_of(connection, persona, gone).values(), default=None)
    if first is None:
        return reach
    # A secret that was told twice is distinctive only when its last copy goes, and its echoes may be of the first.
    gone_before = {uid for event in read.of_types(connection, persona, [LogErased.TYPE]) for uid in event.saw}
    first = min([first, *read.seqs_of(connection, persona, gone_before).values()])
    distinctive: set[Phrase] | None = None
    for event in read.scan(connection, persona, first - 1):
        why = None
        saw_it = not gone.isdisjoint(event.saw)
        if event.uid in gone:
            why = "chosen; its setting goes back to the value before" if event.type == SettingChanged.TYPE else "chosen"
        elif not gone.isdisjoint(event.sources):
            why = "made from an erased event"
        elif (saw_it or not gone_before.isdisjoint(event.saw)) and event.uid not in spared and (text := text_of(event)):
            if distinctive is None:
                distinctive = _distinctive(connection, persona, request, first)
            if repeats(text, distinctive):
                why = "repeats an erased event"
            elif saw_it:
                reach.kept[event.uid] = _touched(event, "had an erased event in view")
        if why:
            gone.add(event.uid)
            if event.json is not None or event.uid in request.lost:
                reach.erased[event.uid] = _touched(event, why)
    return reach


def text_of(event: Event) -> str:
    body = json.loads(event.json) if event.json else {}
    fields = body_class(event.type).TEXT_FIELDS
    return "\n".join(body[name] for name in (body if fields is None else fields) if isinstance(body.get(name), str))


def _touched(event: Event, why: str) -> Touched:
    return Touched(event.seq, event.type, why, text_of(event)[:_GIST_CHARS] or None)


def _distinctive(connection: Connection, persona: UUID, request: Request, first: int) -> set[Phrase]:
    forgotten = (event for event in read.scan(connection, persona, first - 1) if event.uid in request.chosen)
    # What was generated later may itself be an echo, and so doesn't show that a word is common.
    remaining = (
        event
        for event in read.scan(connection, persona)
        if event.seq < first or (event.type == MessagePerceived.TYPE and event.uid not in request.chosen)
    )
    return distinctive_phrases(map(text_of, forgotten), map(text_of, remaining)) | distinctive_phrases(
        request.names, ()
    )
