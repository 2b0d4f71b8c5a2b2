"""Leaving a matter alone: finding the lines that a request means, and logging that they are hidden.

Nothing is erased, and it can be undone. `log.left_alone` says what is hidden.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, NamedTuple
from uuid import UUID

from memory_platform.erasure import matters
from memory_platform.erasure.echoes import Secret
from memory_platform.erasure.pleas import plea_in
from memory_platform.erasure.projector import PLEAS, said_by_a_user
from memory_platform.erasure.reach import told_by
from memory_platform.erasure.subjects import Searcher, Teller, searcher_of_parent
from memory_platform.log import read, users
from memory_platform.log.append import NewEvent, append_one
from memory_platform.log.event import Event
from memory_platform.memory.items import VISIBILITY
from memory_platform.projection import checkpoints, deriving
from memory_platform.projection.kinds import Deriver, Subject
from memory_platform.projection.runtime import READ_WAIT_S, Positions, Runtime
from memory_platform.projection.view import LastingRead, View, view_at_head
from memory_platform.schemas.leaving_alone import MATTER_TYPES, MatterLeftAlone, MatterRaised, Origin
from memory_platform.schemas.leaving_alone_tables import PleaRow
from memory_platform.services.database import Connection, reusing_plans

if TYPE_CHECKING:
    from memory_platform.memory.recall.search import Recall

_MATTERS = LastingRead("matters", [], MATTER_TYPES)
# A read answers so many waiting requests, the newest first. Workers answer the rest.
_PLEAS_AT_ONCE = 10
# A read compares so many of the latest lines with the matters, and logs how far it has come once so many have gathered.
_LINES_COMPARED = 100
_LINES_BETWEEN_MARKS = 20

_STANDING = f"""
    SELECT CASE WHEN is_raised THEN 'raised' ELSE 'hidden' END, seq, NULL FROM log.left_alone(%(persona)s)
    UNION ALL
    (SELECT 'plea', subject, NULL FROM projection.plea WHERE persona = %(persona)s
        ORDER BY subject DESC LIMIT {_PLEAS_AT_ONCE})
    UNION ALL
    (SELECT 'line', seq, left(text, 2000) FROM projection.message WHERE persona = %(persona)s AND seq > %(after)s
        ORDER BY seq DESC LIMIT {_LINES_COMPARED})
"""


@dataclass
class Hidden:
    seqs: set[int] = field(default_factory=set)
    # Those of them that are hidden only because they came back to a matter. Their own talk still needs them.
    raised: set[int] = field(default_factory=set)
    # The message in hand asks for something to be left alone, and that is done.
    is_asked_now: bool = False


class Hiding(NamedTuple):
    matter: MatterLeftAlone
    # The parent, and the matter for its log.
    in_parent: tuple[UUID, MatterLeftAlone] | None = None


class _OpenMatter(NamedTuple):
    id: int
    secret: Secret
    compared_through: int


class _Standing(NamedTuple):
    hidden: Hidden
    pleas: list[int]
    # The latest lines that some matter has not been compared with, by seq.
    lines: dict[int, str]


class LeavingAlone:
    def __init__(self, open_runtime: Callable[[], Runtime], open_recall: Callable[[], "Recall"]) -> None:
        self._open_runtime = open_runtime
        self._open_recall = open_recall
        self.deriver = Deriver("pleas", PleaRow, self._derive, uses_llm=False, batch_size=5, goes_first=True)

    def settle(self, persona: UUID) -> View:
        """Before a read: answers the requests that wait, and hides the lines that have come back to a matter.

        Returns the persona as it then is. Nothing can be waiting if nothing has moved since the last time.
        """
        runtime = self._open_runtime()

        def read_view() -> View:
            with runtime.database.connection() as connection:
                return view_at_head(runtime, connection, persona)

        def settle_now() -> View:
            self.hidden_in(read_view(), None, logs=False)
            return read_view()

        with runtime.database.connection() as connection:
            mark = checkpoints.read_mark(connection, persona)
        view = runtime.answers.get((persona, "settled"), mark, settle_now)
        if Positions(view.position, dict(view.checkpoints)).lag([PLEAS]):
            # Whoever kept the requests from being folded may have given up since.
            runtime.answers.drop((persona, "settled"))
        return view

    def hidden_in(self, view: View, message: Event | None, *, logs: bool) -> Hidden:
        """The same for a turn, whose message no table holds yet. Unless it `logs`, that message leaves no trace."""
        persona, database = view.persona, view.runtime.database
        view.catch_up(PLEAS)
        open_matters = []
        if view.stream.latest(MATTER_TYPES):
            open_matters = view.reuse(_MATTERS, partial(_open_matters, persona=persona))
        with database.connection() as connection:
            hidden, pleas, lines = _read_standing(connection, persona, open_matters)
        has_changed = bool(pleas)
        self._derive(persona, [Subject(seq, 0) for seq in sorted(pleas)])
        said = message and said_by_a_user(message)
        is_asked_now, supposed = False, set()
        if message and said and logs:
            lines[message.seq] = said.text
        if message and said and plea_in(said.text, live=said.live):
            hiding = self._meant_by(persona, message)
            matter = hiding.matter
            is_asked_now = bool(matter.seqs)
            if logs:
                self._answer(persona, hiding)
                has_changed = True
            else:
                with database.connection() as connection:
                    supposed = {*matter.seqs, *matters.made_from(connection, persona, matter.seqs)}
        unhidden = {seq: text for seq, text in lines.items() if seq not in hidden.seqs}
        for each in open_matters:
            has_changed |= self._note_returns(persona, each, unhidden)
        if has_changed:
            with database.connection() as connection:
                hidden = _read_standing(connection, persona, []).hidden
        return Hidden(hidden.seqs | supposed, hidden.raised - supposed, is_asked_now)

    def leave_subject(self, persona: UUID, subject: str, among: Collection[int] | None) -> int | None:
        """Returns the matter's id, or None if nothing tells of the subject."""
        database = self._open_runtime().database

        def find(searcher: Searcher) -> list[int]:
            found = searcher.about(subject)
            return [each.seq for each in (*found.sure, *found.going_with)]

        told_in = find(Searcher(database, self._open_recall(), persona, among=among))
        hiding = self._with_parent(persona, "caller", told_in, None, find)
        if not (told_in or hiding.in_parent):
            return None
        with database.transaction(persona) as connection:
            return self.log(connection, persona, self._log_in_parent(connection, hiding))

    def matter_of(
        self, persona: UUID, origin: Origin, told_in: Collection[int], asked_in: int | None = None
    ) -> MatterLeftAlone:
        with self._open_runtime().database.connection() as connection:
            return matters.matter_of(connection, persona, origin, told_in, asked_in)

    def log(self, connection: Connection, persona: UUID, matter: MatterLeftAlone) -> int:
        return matters.log_matter(connection, persona, matter)

    def _derive(self, persona: UUID, subjects: Sequence[Subject]) -> None:
        runtime = self._open_runtime()
        for subject in subjects:
            with runtime.database.connection() as connection:
                [message] = read.require(connection, persona, [subject.seq])
            self._answer(persona, self._meant_by(persona, message))
        if subjects:
            runtime.advance(persona, [PLEAS], within_s=READ_WAIT_S)

    @reusing_plans(False)
    def _meant_by(self, persona: UUID, message: Event) -> Hiding:
        """A request for which nothing is found stays in view, so that the model can at least heed its words."""
        runtime, said = self._open_runtime(), said_by_a_user(message)
        if said and (plea := plea_in(said.text, live=said.live)):
            runtime.advance(persona, VISIBILITY, through=message.seq - 1, within_s=READ_WAIT_S)
            searcher = Searcher(runtime.database, self._open_recall(), persona, Teller.of(said), message.seq - 1)
            told_in = searcher.meant_by(plea, said.conversation)
            hiding = self._with_parent(persona, "words", told_in, message.seq, lambda its: its.meant_by(plea, None))
            # With no topic, what it points to may be in the message itself.
            if told_in or hiding.in_parent or not plea.topic:
                return hiding
        return Hiding(MatterLeftAlone(origin="words", asked_in=message.seq, told_in=(), seqs=()))

    def _with_parent(
        self,
        persona: UUID,
        origin: Origin,
        told_in: Collection[int],
        asked_in: int | None,
        find: Callable[[Searcher], Iterable[int]],
    ) -> Hiding:
        """What a user said while the parent's memory was shared is still recalled for them, so it is searched too."""
        runtime = self._open_runtime()
        if (searcher := searcher_of_parent(runtime, self._open_recall(), persona)) is None:
            return Hiding(self.matter_of(persona, origin, told_in, asked_in))
        with runtime.database.connection() as connection:
            texts = list(map(told_by, read.require(connection, persona, told_in)))
        there = {*find(searcher), *(each.seq for each in searcher.telling_again(texts))}
        with runtime.database.connection() as connection:
            copies = users.copies_of(
                connection, [each.uid for each in read.require(connection, searcher.persona, there)]
            )
            here = read.seqs_of(connection, persona, [each.uid for each in copies if each.persona == persona])
        matter = self.matter_of(persona, origin, {*told_in, *here.values()}, asked_in)
        if not there:
            return Hiding(matter)
        in_parent = self.matter_of(searcher.persona, origin, there).model_copy(update={"is_for_a_user": True})
        return Hiding(matter, (searcher.persona, in_parent))

    def _answer(self, persona: UUID, hiding: Hiding) -> None:
        assert hiding.matter.asked_in is not None
        with self._open_runtime().database.connection(persona) as connection, connection.transaction() as attempt:
            answer = Subject(hiding.matter.asked_in, 0), [NewEvent(self._log_in_parent(connection, hiding))]
            if deriving.append_answers(connection, persona, self.deriver, [answer]):
                matters.summarise_without(connection, persona, hiding.matter.seqs)
            else:
                attempt.force_rollback = True

    def _log_in_parent(self, connection: Connection, hiding: Hiding) -> MatterLeftAlone:
        """First, since a parent's stream is locked before its user's. Returns the user's own matter, to be logged."""
        if hiding.in_parent is None:
            return hiding.matter
        return hiding.matter.model_copy(update={"in_parent": self.log(connection, *hiding.in_parent)})

    def _note_returns(self, persona: UUID, matter: _OpenMatter, lines: dict[int, str]) -> bool:
        """Returns whether any of the lines comes back to the matter."""
        new = {seq: text for seq, text in lines.items() if seq > matter.compared_through}
        found = tuple(sorted(seq for seq, text in new.items() if matter.secret.is_told_again(text)))
        if found or len(new) >= _LINES_BETWEEN_MARKS:
            with self._open_runtime().database.transaction(persona) as connection:
                raised = MatterRaised(matter=matter.id, seqs=found, through=max(new))
                append_one(connection, persona, NewEvent(raised))
                matters.summarise_without(connection, persona, found)
        return bool(found)


def _open_matters(connection: Connection, persona: UUID) -> list[_OpenMatter]:
    standing = [each for each in matters.standing_matters(connection, persona).values() if each.told_in]
    told = read.by_seq(connection, persona, {seq for each in standing for seq in each.told_in})
    return [
        _OpenMatter(each.id, Secret([told_by(told[seq]) for seq in each.told_in]), each.compared_through)
        for each in standing
    ]


def _read_standing(connection: Connection, persona: UUID, open_matters: Sequence[_OpenMatter]) -> _Standing:
    """In one statement, since every turn asks."""
    after = min((matter.compared_through for matter in open_matters), default=read.LAST_SEQ)
    found: dict[str, dict[int, str]] = {"hidden": {}, "raised": {}, "plea": {}, "line": {}}
    for kind, seq, text in connection.execute(_STANDING, {"persona": persona, "after": after}):
        found[kind][seq] = text
    hidden = Hidden({*found["hidden"], *found["raised"]}, found["raised"].keys() - found["hidden"].keys())
    return _Standing(hidden, list(found["plea"]), found["line"])
