"""How far an erasure reaches in one persona's log, including generated text that repeats what is being forgotten.

Retracting and leaving alone reach as far, and find their echoes here.
"""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple
from uuid import UUID

from memory_platform.erasure.echoes import (
    Phrase,
    Reply,
    Secret,
    Verdict,
    as_told,
    distinctive_phrases,
    phrases_in,
    repeats,
)
from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.log.links import Link, linking_to
from memory_platform.memory.items import memory_of
from memory_platform.schemas.bodies import body_class
from memory_platform.schemas.events import LogErased, MessagePerceived, ReplyGenerated, SettingChanged
from memory_platform.schemas.facts import FactAdded
from memory_platform.services.database import Connection

_GIST_CHARS = 120
_LONGEST_LINE_CHARS = 2_000
# Whether a word is common is judged from so many positions on each side of what is erased, and at the log's end.
_SAMPLE_EVENTS = 1_500
# An imported assistant's line names nothing that it saw. It counts as having seen this many positions of its talk.
_POSITIONS_IN_VIEW = 200
# So many texts are read for their meaning: first those that share a word, then the soonest and the nearest.
_MOST_READ = 24
_SOONEST_READ = 8
# Of many chosen events, the meaning of the last so many is looked for.
_MOST_TOLD = 16

_ECHO = "repeats an erased event"
DOUBTFUL = "may give it away"
_SOURCE = "it was made from this"

# Of what may be thousands of replies, those whose stored vectors are nearest, by whichever model recall uses.
_NEAREST = """
    WITH told AS MATERIALIZED (
        SELECT model, dimensions, whole FROM projection.embedding WHERE persona = %(persona)s AND seq = ANY(%(told)s)
    )
    SELECT wanted FROM unnest(%(seqs)s::bigint[]) wanted,
        LATERAL (SELECT * FROM projection.embedding WHERE (persona, seq) = (%(persona)s, wanted) OFFSET 0) e
        JOIN told USING (model, dimensions)
    GROUP BY wanted ORDER BY min(e.whole <=> told.whole), wanted LIMIT %(most)s
"""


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
    # Echoes are also looked for by meaning, and among imported lines. Without it the answer follows from the log
    # alone and needs no model, as it must when the ledger is applied again.
    is_thorough: bool = False


class Touched(NamedTuple):
    seq: int
    type: str
    why: str
    # The whole of a line or a fact, and the start of anything else.
    gist: str | None
    # It is what was chosen, or something said or believed, and not a summary or a by-product.
    is_line: bool = False
    speaker: str | None = None
    at: datetime | None = None


@dataclass
class Reach:
    persona: UUID
    erased: dict[UUID, Touched] = field(default_factory=dict)
    kept: dict[UUID, Touched] = field(default_factory=dict)
    # Of the kept, those that come near to being echoes.
    doubtful: dict[UUID, Touched] = field(default_factory=dict)
    # The lines that a chosen fact or summary was made from. They stay, and still hold what it said.
    sources: dict[UUID, Touched] = field(default_factory=dict)

    @property
    def echoes(self) -> dict[UUID, Touched]:
        return {uid: each for uid, each in self.erased.items() if each.why == _ECHO}


def reach_of(connection: Connection, persona: UUID, request: Request) -> Reach:
    """It follows sources. It follows `saw` only to generated text that repeats what was chosen.

    Each round looks up the events that name what the round before added, so the length of the log doesn't matter.
    """
    reach = Reach(persona)
    named = read.seqs_of(connection, persona, {*request.chosen, *request.erased_before})
    if not named:
        return reach
    chosen = list(_events(connection, persona, named.values()))
    test = _EchoTest(connection, persona, request, chosen)
    added = [(event, _why_chosen(event)) for event in chosen]
    added += _echoes_of_earlier_erasures(connection, persona, {*named, *request.spared_before}, test)
    unlinked = test.imported_answers() if request.is_thorough else []
    gone: set[UUID] = set()
    while added:
        viewers: dict[int, Link] = {}
        # All that is made from them goes first, so that nothing is judged which would go anyway.
        while added:
            for event, why in added:
                gone.add(event.uid)
                reach.kept.pop(event.uid, None)
                if event.json is not None or event.uid in request.lost:
                    reach.erased[event.uid] = _touched(event, why)
            test.learn_from(event for event, why in added if why != _ECHO)
            links = linking_to(connection, persona, [event.uid for event, _ in added])
            viewers |= {link.seq: link for link in links if not link.is_made_from}
            made = (link.seq for link in links if link.is_made_from and link.uid not in gone)
            added = [(event, "made from an erased event") for event in _events(connection, persona, made)]
        judged = {*gone, *request.spared_before, *reach.kept}
        candidates = list(
            _with_text(connection, persona, (link for link in viewers.values() if link.uid not in judged))
        )
        candidates += [event for event in unlinked if event.uid not in judged and event.seq not in viewers]
        for event, verdict in test.verdicts(sorted(candidates)):
            if verdict == "echo":
                added.append((event, _ECHO))
                continue
            reach.kept[event.uid] = _touched(event, "had an erased event in view")
            if verdict == "doubtful" and reach.kept[event.uid].is_line:
                reach.doubtful[event.uid] = _touched(event, DOUBTFUL)
    doubtful = {uid: each for uid, each in reach.doubtful.items() if uid not in gone}
    sources = _lines_behind(connection, persona, chosen, gone) if request.is_thorough else {}
    return Reach(persona, *map(_in_order, (reach.erased, reach.kept, doubtful, sources)))


class _EchoTest:
    """Whether a text repeats what was chosen."""

    def __init__(self, connection: Connection, persona: UUID, request: Request, named: Sequence[Event]) -> None:
        self._connection = connection
        self._persona = persona
        self._request = request
        self._named = named
        self._chosen = [event for event in named if event.uid in request.chosen]
        self._phrases = {phrase for event in self._chosen for phrase in phrases_in(told_by(event))}
        self._names = distinctive_phrases(request.names, ())
        self._facts: list[str] = []
        self._answers: list[str] = []
        # What each imported line answers, and the lines that come next after a chosen one or after its answer.
        self._questions: dict[int, str] = {}
        self._next: set[int] = set()
        self._reads_left = _MOST_READ if request.is_thorough else 0

    def learn_from(self, made: Iterable[Event]) -> None:
        """A fact or a reply says the same in other words, which brings more paraphrases within reach."""
        for event in made:
            if event.type == FactAdded.TYPE and event.uid not in self._request.chosen:
                self._facts.append(told_by(event))
            elif reply := event.body(ReplyGenerated):
                self._answers.append(reply.text)

    def imported_answers(self) -> list[Event]:
        """The assistant's lines that follow a chosen one in its conversation, and that no turn of ours wrote.

        On the way it notes which replies come next, ours included.
        """
        said = {each.seq: told.conversation for each in self._chosen if (told := each.body(MessagePerceived))}
        seqs: set[int] = set()
        for seq, following in pairwise([*said, read.LAST_SEQ]):
            seqs.update(range(seq, min(following, seq + _POSITIONS_IN_VIEW)))
        # For each conversation, the latest user's line, and how many there have been since the chosen one.
        latest: dict[str, tuple[str, int]] = {}
        answers = []
        # Where several lines are chosen, the end of the matter is known, and the reply after it is like any other.
        next_within = 1 if len(said) == 1 else 0
        for event in _events(self._connection, self._persona, seqs):
            line = event.body(MessagePerceived) or event.body(ReplyGenerated)
            if line is None or not (event.seq in said or line.conversation in latest):
                continue
            question, since = (line.text, 0) if event.seq in said else latest[line.conversation]
            if event.seq in said or _role_of(event) == "user":
                latest[line.conversation] = line.text, 0 if event.seq in said else since + 1
                continue
            if since <= next_within:
                self._next.add(event.seq)
            if isinstance(line, MessagePerceived):
                answers.append(event)
                self._questions[event.seq] = question
                if since == 0:
                    self._answers.append(line.text)
        return answers

    def has_its_words(self, event: Event) -> bool:
        text = text_of(event)
        return repeats(text, self._names) or bool(self._shared(text))

    def verdicts(self, events: Sequence[Event]) -> Iterator[tuple[Event, Verdict]]:
        shared = {event.seq: self._shared(text_of(event)) for event in events}
        worth_reading = self._worth_reading(shared)
        self._read_questions([event for event in events if event.seq in worth_reading])
        replies = {
            seq: Reply(text_of(event), self._questions.get(seq), shared[seq], seq in self._next, seq in worth_reading)
            for seq, event in zip(shared, events, strict=True)
            if self._request.is_thorough and (seq in worth_reading or shared[seq])
        }
        judged = dict(zip(replies, self._secret.judge(list(replies.values())), strict=True)) if replies else {}
        for event in events:
            if repeats(text_of(event), self._names):
                yield event, "echo"
            else:
                yield event, judged.get(event.seq, "echo" if shared[event.seq] else "unrelated")

    def _read_questions(self, events: Sequence[Event]) -> None:
        asked = {event.seq: reply.message_seq for event in events if (reply := event.body(ReplyGenerated))}
        messages = read.by_seq(self._connection, self._persona, asked.values()) if asked else {}
        self._questions |= {seq: text for seq, message in asked.items() if (text := text_of(messages[message]))}

    def _worth_reading(self, shared: dict[int, set[Phrase]]) -> set[int]:
        seqs = list(shared)
        if len(seqs) > self._reads_left > 0:
            told = [event.seq for event in self._chosen[-_MOST_TOLD:]]
            values = {"persona": self._persona, "told": told, "seqs": seqs, "most": _MOST_READ}
            nearest = [seq for (seq,) in self._connection.execute(_NEAREST, values, prepare=False)]
            with_words = [seq for seq in seqs if shared[seq]][:_SOONEST_READ]
            seqs = list(dict.fromkeys([*with_words, *seqs[:_SOONEST_READ], *nearest]))
        chosen = set(seqs[: self._reads_left])
        # Each round may read a few, since the echo of an echo shows only then.
        self._reads_left = self._reads_left and max(_SOONEST_READ // 2, self._reads_left - len(chosen))
        return chosen

    def _shared(self, text: str) -> set[Phrase]:
        # The sample is read only once some text shares a word with what was chosen.
        shared = phrases_in(text) & self._phrases
        return shared & self._distinctive if shared else shared

    @cached_property
    def _secret(self) -> Secret:
        return Secret([*self._facts, *map(told_by, self._chosen[-_MOST_TOLD:])], self._answers)

    @cached_property
    def _distinctive(self) -> set[Phrase]:
        return distinctive_phrases(map(text_of, self._chosen), map(text_of, self._remaining()))

    def _remaining(self) -> Iterator[Event]:
        connection, persona, first = self._connection, self._persona, self._named[0].seq
        head = read.head(connection, persona)
        erased_earlier = read.seqs_of(connection, persona, _erased_earlier(connection, persona))
        # What was generated later may itself be an echo, and so doesn't show that a word is common.
        before_all = min([first, *erased_earlier.values()])
        around = range(max(1, first - _SAMPLE_EVENTS), first + _SAMPLE_EVENTS)
        for event in _events(connection, persona, {*around, *range(max(1, head - _SAMPLE_EVENTS), head + 1)}):
            if event.seq < before_all or (_role_of(event) == "user" and event.uid not in self._request.chosen):
                yield event


def _role_of(event: Event) -> str | None:
    """Of a perceived message."""
    is_message = event.type == MessagePerceived.TYPE and event.json
    return json.loads(event.json or "").get("role", "user") if is_message else None


def _lines_behind(
    connection: Connection, persona: UUID, chosen: Sequence[Event], gone: Set[UUID]
) -> dict[UUID, Touched]:
    """A reply is made from its message too, but whoever chooses a reply means only that."""
    lines, seen = {}, set(gone)
    made = [event for event in chosen if event.json and event.type not in (MessagePerceived.TYPE, ReplyGenerated.TYPE)]
    while uids := {uid for event in made for uid in event.sources} - seen:
        seen |= uids
        made = []
        for event in _events(connection, persona, read.seqs_of(connection, persona, uids).values()):
            touched = _touched(event, _SOURCE)
            if touched.is_line:
                lines[event.uid] = touched
            elif event.json:
                made.append(event)
    return lines


def _echoes_of_earlier_erasures(
    connection: Connection, persona: UUID, settled: Set[UUID], test: _EchoTest
) -> list[tuple[Event, str]]:
    """A secret that was told twice is distinctive only when its last copy goes, and its echoes may be of the first."""
    links = linking_to(connection, persona, _erased_earlier(connection, persona))
    viewers = _with_text(connection, persona, (link for link in links if link.uid not in settled))
    return [(event, _ECHO) for event in viewers if test.has_its_words(event)]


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


def told_by(event: Event) -> str:
    return as_told(memory) if event.type == FactAdded.TYPE and (memory := memory_of(event)) else text_of(event)


def _touched(event: Event, why: str) -> Touched:
    text, memory = text_of(event), memory_of(event)
    is_line = bool(text) and (why.startswith("chosen") or (memory is not None and memory.kind in ("message", "fact")))
    gist = line_of(text) if is_line else text[:_GIST_CHARS]
    speaker, at = (memory.speaker, memory.at) if memory else (None, None)
    return Touched(event.seq, event.type, why, gist or None, is_line, speaker, at)


def line_of(text: str) -> str:
    return text if len(text) <= _LONGEST_LINE_CHARS else text[:_LONGEST_LINE_CHARS] + "…"
