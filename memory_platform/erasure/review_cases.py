"""Choosing the lines that the model reads in the review of a matter. The likeliest come first, while there is room."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from uuid import UUID

from memory_platform.erasure.exchanges import Exchanges
from memory_platform.erasure.matters import MOST_IN_VIEW, StandingMatter, made_from
from memory_platform.erasure.pleas import as_plea
from memory_platform.erasure.reach import told_by
from memory_platform.erasure.review_prompt import LONGEST_LINE_CHARS, MOST_LINES, Case
from memory_platform.erasure.subjects import Searcher, Teller
from memory_platform.log import read, users
from memory_platform.log.event import Event
from memory_platform.log.links import linking_to
from memory_platform.log.retraction import retracted_among
from memory_platform.memory.items import memory_of
from memory_platform.schemas.events import MessagePerceived, PictureCaptioned, ReplyGenerated
from memory_platform.schemas.facts import FactAdded
from memory_platform.schemas.results import Memory
from memory_platform.services.database import Connection

# Of each kind of candidate.
_MOST_HIDDEN = 24
_MOST_HITS = 12
_THREADS = 3
_MESSAGES_AROUND = 6
# So many of the user's own lines after one that has gone may still be about it.
_FOLLOW_UPS = 2


class _Selection:
    """It takes no line that is retracted, or that only other matters hide."""

    def __init__(self, connection: Connection, persona: UUID, matter: int, room_bytes: int) -> None:
        self._connection = connection
        self._persona = persona
        self._room_bytes = room_bytes
        query = "SELECT seq FROM log.left_alone(%s) GROUP BY seq HAVING bool_and(matter <> %s)"
        self._withheld = {seq for (seq,) in connection.execute(query, [persona, matter])}
        self.lines: dict[int, Memory] = {}

    def add(self, seqs: Iterable[int], *, only_reply: int | None = None) -> bool:
        """All of them, or none if they don't fit."""
        wanted = set(seqs) - self.lines.keys() - self._withheld
        wanted.difference_update(retracted_among(self._connection, self._persona, wanted))
        events = read.by_seq(self._connection, self._persona, wanted).values()
        # The parent may since have hidden what a user's persona holds a copy of.
        memories = filter(None, (memory_of(event) for event in events if event.actor != users.COPY))
        lines = [each for each in memories if each.kind in ("message", "fact")]
        if only_reply:
            lines = [each for each in lines if each.role != "assistant" or each.seq == only_reply]
        size = sum(len(each.text[:LONGEST_LINE_CHARS].encode()) for each in lines)
        if size > self._room_bytes:
            return False
        self._room_bytes -= size
        self.lines |= {each.seq: each for each in lines}
        return True

    def notes_on(self, seqs: Collection[int]) -> list[int]:
        """The facts and the pictures' captions that were made from these."""
        uids = [event.uid for event in read.by_seq(self._connection, self._persona, seqs).values()]
        links = linking_to(self._connection, self._persona, uids)
        return [
            link.seq for link in links if link.is_made_from and link.type in (FactAdded.TYPE, PictureCaptioned.TYPE)
        ]


def case_of_a_matter(searcher: Searcher, matter: StandingMatter, room_bytes: int) -> Case | None:
    """Only of the asker's own lines, the replies to those, and their facts. None if there is nothing to go by."""
    persona, asked_in = searcher.persona, matter.first.asked_in
    with searcher.database.connection() as connection:
        events = read.by_seq(connection, persona, [*filter(None, [asked_in]), *matter.told_in[:_MOST_HIDDEN]])
    request = events[asked_in].body(MessagePerceived) if asked_in else None
    told = [event for seq, event in sorted(events.items()) if seq != asked_in and event.json]
    if not (said := request or next(filter(None, (event.body(MessagePerceived) for event in told)), None)):
        return None
    searcher = replace(searcher, teller=Teller.of(said), known_at=matter.id)
    subjects = [as_plea(request.text).all_topics if request else "", " ".join(map(told_by, told[:_THREADS]))]
    hits = [each for subject in subjects if subject for each in searcher.hits(subject)[:_MOST_HITS]]

    with searcher.database.connection() as connection:
        selection = _Selection(connection, persona, matter.id, room_bytes)

        def add_exchanges(seqs: Collection[int]) -> None:
            exchanges = Exchanges(persona, read.LAST_SEQ, searcher.is_own)
            exchanges.add(connection, seqs)
            add_with_notes(exchanges.seqs())

        def add_with_notes(groups: Iterable[Sequence[int]]) -> None:
            for seqs in groups:
                if len(selection.lines) + len(seqs) <= MOST_LINES:
                    selection.add([*seqs, *selection.notes_on(seqs)])

        add_with_notes([event.seq] for event in events.values())
        if request and asked_in:
            latest = Exchanges(persona, asked_in - 1, searcher.is_own)
            latest.add_latest(connection, request.conversation)
            add_with_notes(reversed(latest.seqs()))
        add_exchanges(sorted(matter.seqs - {asked_in})[:_MOST_HIDDEN])
        add_with_notes([each.seq] for each in hits if each.kind == "fact")
        add_exchanges([each.seq for each in hits])
        around = Exchanges(persona, matter.id, searcher.is_own)
        around.add_around(connection, [event.seq for event in told[:_THREADS]], _MESSAGES_AROUND)
        add_with_notes(around.seqs())
        add_exchanges(_replies_that_saw(connection, persona, told, matter.id)[:MOST_IN_VIEW])
        add_exchanges(sorted(matter.raised)[:_MOST_HIDDEN])
    lines = selection.lines
    if request and asked_in in lines:
        return Case(list(lines.values()), lines.keys(), asked_in)
    shown = lines.keys() & matter.told_in
    return Case(list(lines.values()), lines.keys() - shown, told_in=shown) if shown else None


def case_of_what_is_gone(connection: Connection, persona: UUID, matter: StandingMatter, room_bytes: int) -> Case | None:
    """A reply is judged only beside all else that its writer had in view.

    Of the lines in doubt, only replies are shown, since the user's own may tell the secret.
    """
    selection = _Selection(connection, persona, matter.id, room_bytes)
    doubted = read.by_seq(connection, persona, matter.seqs).values()
    unshown = {event.seq for event in doubted if not (line := memory_of(event)) or line.role != "assistant"}
    unshown |= made_from(connection, persona, unshown)
    # A secret is passed on by the lines that stay, too.
    in_view = read.require(connection, persona, matter.first.in_view)
    seqs = {*matter.first.in_view, *_replies_that_saw(connection, persona, [*doubted, *in_view], matter.id)}
    judged: set[int] = set()
    for place, event in enumerate(read.require(connection, persona, sorted(seqs - unshown)[:MOST_IN_VIEW])):
        known = read.seqs_of(connection, persona, [*event.sources, *event.saw])
        # An imported line names nothing that it saw.
        exchanges = Exchanges(persona, event.seq, lambda _: True)
        exchanges.add_around(connection, [event.seq], _MESSAGES_AROUND)
        before = [line for line, *_ in exchanges.seqs()]
        asked = {line for line, *answers in exchanges.seqs() if event.seq in answers} - unshown
        own = {event.seq, *selection.notes_on(asked), *(asked if place < _FOLLOW_UPS else ())}
        needed = {*own, *known.values(), *before} - unshown
        if len(judged | own) <= MOST_LINES and selection.add(needed, only_reply=event.seq):
            judged |= own
    judged &= selection.lines.keys()
    return Case(list(selection.lines.values()), judged) if judged else None


def _replies_that_saw(connection: Connection, persona: UUID, events: Sequence[Event], before: int) -> list[int]:
    links = linking_to(connection, persona, [event.uid for event in events])
    return [link.seq for link in links if link.type == ReplyGenerated.TYPE and link.seq < before]
