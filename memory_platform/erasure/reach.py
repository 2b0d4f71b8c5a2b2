"""How far an erasure reaches in one persona's log, including generated text that repeats what is being forgotten."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.log.links import Link, linking_to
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
# Whether a word is common is judged from so many positions on each side of what is erased, and at the log's end.
_SAMPLE_EVENTS = 1_500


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
    """It follows sources. It follows `saw` only to generated text that repeats what was chosen.

    Each round looks up the events that name what the round before added, so the length of the log doesn't matter.
    """
    reach = Reach(persona)
    named = read.seqs_of(connection, persona, {*request.chosen, *request.erased_before})
    if not named:
        return reach
    chosen = list(_events(connection, persona, named.values()))
    echoes = _EchoTest(connection, persona, request, chosen)
    added = [(event, _why_chosen(event)) for event in chosen]
    added += _echoes_of_earlier_erasures(connection, persona, {*named, *request.spared_before}, echoes)
    gone: set[UUID] = set()
    while added:
        for event, why in added:
            gone.add(event.uid)
            reach.kept.pop(event.uid, None)
            if event.json is not None or event.uid in request.lost:
                reach.erased[event.uid] = _touched(event, why)
        links = linking_to(connection, persona, [event.uid for event, _ in added])
        links = [link for link in links if link.uid not in gone]
        made = (link.seq for link in links if link.is_made_from)
        added = [(event, "made from an erased event") for event in _events(connection, persona, made)]
        judged = {*request.spared_before, *reach.kept}
        for event in _with_text(connection, persona, (link for link in links if link.uid not in judged)):
            if echoes.is_echo(event):
                added.append((event, _ECHO))
            else:
                reach.kept[event.uid] = _touched(event, "had an erased event in view")
    return Reach(persona, _in_order(reach.erased), _in_order(reach.kept))


_ECHO = "repeats an erased event"


class _EchoTest:
    """Whether a text repeats what was chosen."""

    def __init__(self, connection: Connection, persona: UUID, request: Request, named: Sequence[Event]) -> None:
        self._connection = connection
        self._persona = persona
        self._request = request
        self._named = named
        self._phrases = {phrase for each in named if each.uid in request.chosen for phrase in _phrases(text_of(each))}
        self._names = distinctive_phrases(request.names, ())

    def is_echo(self, event: Event) -> bool:
        text = text_of(event)
        # The sample is read only once some text shares a word with what was chosen.
        return repeats(text, self._names) or (repeats(text, self._phrases) and repeats(text, self._distinctive))

    @cached_property
    def _distinctive(self) -> set[Phrase]:
        forgotten = (event for event in self._named if event.uid in self._request.chosen)
        return distinctive_phrases(map(text_of, forgotten), map(text_of, self._remaining()))

    def _remaining(self) -> Iterator[Event]:
        connection, persona, first = self._connection, self._persona, self._named[0].seq
        head = read.head(connection, persona)
        erased_earlier = read.seqs_of(connection, persona, _erased_earlier(connection, persona))
        # What was generated later may itself be an echo, and so doesn't show that a word is common.
        before_all = min([first, *erased_earlier.values()])
        around = range(max(1, first - _SAMPLE_EVENTS), first + _SAMPLE_EVENTS)
        for event in _events(connection, persona, {*around, *range(max(1, head - _SAMPLE_EVENTS), head + 1)}):
            if event.seq < before_all or (
                event.type == MessagePerceived.TYPE and event.uid not in self._request.chosen
            ):
                yield event


def _echoes_of_earlier_erasures(
    connection: Connection, persona: UUID, settled: Set[UUID], echoes: _EchoTest
) -> list[tuple[Event, str]]:
    """A secret that was told twice is distinctive only when its last copy goes, and its echoes may be of the first."""
    links = linking_to(connection, persona, _erased_earlier(connection, persona))
    viewers = _with_text(connection, persona, (link for link in links if link.uid not in settled))
    return [(event, _ECHO) for event in viewers if echoes.is_echo(event)]


def _erased_earlier(connection: Connection, persona: UUID) -> set[UUID]:
    return {uid for event in read.of_types(connection, persona, [LogErased.TYPE]) for uid in event.saw}


def _with_text(connection: Connection, persona: UUID, links: Iterable[Link]) -> Iterator[Event]:
    """Those that only saw what they name, and hold words."""
    seqs = (link.seq for link in links if not link.is_made_from and body_class(link.type).TEXT_FIELDS != ())
    return (event for event in _events(connection, persona, seqs) if text_of(event))


def _events(connection: Connection, persona: UUID, seqs: Iterable[int]) -> Iterator[Event]:
    ordered = sorted(seqs)
    for start in range(0, len(ordered), read.BATCH_EVENTS):
        yield from sorted(read.by_seq(connection, persona, ordered[start : start + read.BATCH_EVENTS]).values())


def _why_chosen(event: Event) -> str:
    return "chosen; its setting goes back to the value before" if event.type == SettingChanged.TYPE else "chosen"


def _in_order(events: dict[UUID, Touched]) -> dict[UUID, Touched]:
    return dict(sorted(events.items(), key=lambda item: item[1].seq))


def text_of(event: Event) -> str:
    body = json.loads(event.json) if event.json else {}
    fields = body_class(event.type).TEXT_FIELDS
    return "\n".join(body[name] for name in (body if fields is None else fields) if isinstance(body.get(name), str))


def _touched(event: Event, why: str) -> Touched:
    return Touched(event.seq, event.type, why, text_of(event)[:_GIST_CHARS] or None)
