"""Leaving a matter alone: finding the lines that a request means, and logging that they are hidden.

Nothing is erased, and it can be undone. `log.left_alone` says what is hidden.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, NamedTuple
from uuid import UUID

from memory_platform.erasure.echoes import Secret
from memory_platform.erasure.pleas import plea_in
from memory_platform.erasure.reach import Request, reach_of, told_by
from memory_platform.erasure.subjects import Searcher, Teller, searcher_of_parent
from memory_platform.log import read, users
from memory_platform.log.append import NewEvent, append_one, lock_stream
from memory_platform.log.event import Event
from memory_platform.log.links import descendants
from memory_platform.log.retraction import retract
from memory_platform.memory.items import VISIBILITY
from memory_platform.projection import checkpoints, deriving
from memory_platform.projection.kinds import Deriver, Projector, Subject
from memory_platform.projection.rows import delete_at, insert_rows
from memory_platform.projection.runtime import READ_WAIT_S, Positions, Runtime
from memory_platform.projection.view import LastingRead, View, view_at_head
from memory_platform.schemas.bodies import types_where
from memory_platform.schemas.events import MessagePerceived
from memory_platform.schemas.leaving_alone import MatterLeftAlone, MatterRaised, MatterReopened, Origin
from memory_platform.schemas.leaving_alone_tables import PleaRow
from memory_platform.schemas.rings import SceneSummarised
from memory_platform.services.database import Connection, reusing_plans

if TYPE_CHECKING:
    from memory_platform.memory.recall.search import Recall

_ACTOR = "worker:pleas"
_MATTER_TYPES = (MatterLeftAlone.TYPE, MatterRaised.TYPE, MatterReopened.TYPE)
_MATTERS = LastingRead("matters", [], _MATTER_TYPES)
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


def _fold(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    rows = [
        {"subject": event.seq, "generation": 0, "live": said.live}
        for event in events
        if (said := _said_by_a_user(event)) and plea_in(said.text, live=said.live)
    ]
    insert_rows(connection, PleaRow, persona, rows)
    matters = filter(None, (event.body(MatterLeftAlone) for event in events))
    delete_at(connection, persona, [matter.asked_in for matter in matters if matter.asked_in], PleaRow)


def _forget(connection: Connection, persona: UUID, erased: Sequence[Event], through: int) -> bool:
    delete_at(connection, persona, [event.seq for event in erased], PleaRow)
    return all(event.type == MessagePerceived.TYPE for event in erased)


PLEAS = Projector(
    name="pleas",
    version=2,
    types=frozenset({MessagePerceived.TYPE, MatterLeftAlone.TYPE}),
    tables=(PleaRow,),
    fold=_fold,
    forget=_forget,
)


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
    asked_in: int | None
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
        matters = []
        if view.stream.latest(_MATTER_TYPES):
            matters = view.reuse(_MATTERS, partial(_open_matters, persona=persona))
        with database.connection() as connection:
            hidden, pleas, lines = _read_standing(connection, persona, matters)
        has_changed = bool(pleas)
        self._derive(persona, [Subject(seq, 0) for seq in sorted(pleas)])
        said = message and _said_by_a_user(message)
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
                    supposed = {*matter.seqs, *_made_from(connection, persona, matter.seqs).values()}
        unhidden = {seq: text for seq, text in lines.items() if seq not in hidden.seqs}
        for each in matters:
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
        """With the lines' echoes. A doubtful one is hidden too, since that loses nothing for good."""
        with self._open_runtime().database.connection() as connection:
            told = read.require(connection, persona, _with_their_tellings(connection, persona, told_in))
            reach = reach_of(connection, persona, Request({event.uid for event in told}, is_thorough=True))
        echoes = [each.seq for each in (*reach.echoes.values(), *reach.doubtful.values())]
        seqs = {*(event.seq for event in told), *echoes, *filter(None, [asked_in])}
        told_seqs = tuple(event.seq for event in told)
        return MatterLeftAlone(origin=origin, asked_in=asked_in, told_in=told_seqs, seqs=tuple(sorted(seqs)))

    def log(self, connection: Connection, persona: UUID, matter: MatterLeftAlone) -> int:
        """In the caller's transaction. Returns its id."""
        seq = append_one(connection, persona, NewEvent(matter)).seq
        _summarise_again(connection, persona, matter.seqs)
        return seq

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
        runtime, said = self._open_runtime(), _said_by_a_user(message)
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
        return Hiding(matter, (searcher.persona, self.matter_of(searcher.persona, origin, there)) if there else None)

    def _answer(self, persona: UUID, hiding: Hiding) -> None:
        assert hiding.matter.asked_in is not None
        with self._open_runtime().database.connection(persona) as connection, connection.transaction() as attempt:
            answer = Subject(hiding.matter.asked_in, 0), [NewEvent(self._log_in_parent(connection, hiding))]
            if deriving.append_answers(connection, persona, self.deriver, [answer]):
                _summarise_again(connection, persona, hiding.matter.seqs)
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
                _summarise_again(connection, persona, found)
        return bool(found)


def hide_doubtful(connection: Connection, persona: UUID, seqs: Collection[int]) -> None:
    """Replies that an erasure or a retraction was unsure of. They are kept, but out of every prompt."""
    if seqs:
        with connection.transaction():
            append_one(connection, persona, NewEvent(MatterLeftAlone(origin="doubt", told_in=(), seqs=tuple(seqs))))
            _summarise_again(connection, persona, seqs)


def reopen(connection: Connection, persona: UUID, matter: int) -> None:
    with connection.transaction():
        body = read.require(connection, persona, [matter])[0].body(MatterLeftAlone)
        if body and body.in_parent and (parent := users.parent_of(connection, persona)):
            reopen(connection, parent.id, body.in_parent)
        lock_stream(connection, persona)
        rows = connection.execute(
            """
            SELECT DISTINCT s.summary_seq FROM log.left_alone(%(persona)s) hidden
            JOIN projection.scene_message m ON (m.persona, m.seq) = (%(persona)s, hidden.seq)
            JOIN projection.scene s ON (s.persona, s.number) = (m.persona, m.scene)
            WHERE hidden.matter = %(matter)s AND s.summary_seq IS NOT NULL
            """,
            {"persona": persona, "matter": matter},
        )
        summaries = [seq for (seq,) in rows]
        append_one(connection, persona, NewEvent(MatterReopened(matter=matter)))
        if summaries:
            retract(connection, persona, summaries, [SceneSummarised.TYPE], "It leaves out what is now back.")


def standing_matters(connection: Connection, persona: UUID) -> dict[int, Event]:
    events = read.of_types(connection, persona, [MatterLeftAlone.TYPE, MatterReopened.TYPE])
    reopened = {body.matter for event in events if (body := event.body(MatterReopened))}
    hiding = (event for event in events if (its := event.body(MatterLeftAlone)) and (its.seqs or its.in_parent))
    return {event.seq: event for event in hiding if event.seq not in reopened}


def _open_matters(connection: Connection, persona: UUID) -> list[_OpenMatter]:
    bodies = {
        seq: body
        for seq, event in standing_matters(connection, persona).items()
        if (body := event.body(MatterLeftAlone))
    }
    told = read.by_seq(connection, persona, {seq for body in bodies.values() for seq in body.told_in})
    through = {seq: body.asked_in or seq for seq, body in bodies.items()}
    for event in read.of_types(connection, persona, [MatterRaised.TYPE]):
        if (raised := event.body(MatterRaised)) and raised.matter in through:
            through[raised.matter] = max(through[raised.matter], raised.through)
    return [
        _OpenMatter(seq, body.asked_in, Secret([told_by(told[each]) for each in body.told_in]), through[seq])
        for seq, body in bodies.items()
    ]


def _read_standing(connection: Connection, persona: UUID, matters: Sequence[_OpenMatter]) -> _Standing:
    """In one statement, since every turn asks."""
    after = min((matter.compared_through for matter in matters), default=read.LAST_SEQ)
    found: dict[str, dict[int, str]] = {"hidden": {}, "raised": {}, "plea": {}, "line": {}}
    for kind, seq, text in connection.execute(_STANDING, {"persona": persona, "after": after}):
        found[kind][seq] = text
    hidden = Hidden({*found["hidden"], *found["raised"]}, found["raised"].keys() - found["hidden"].keys())
    return _Standing(hidden, list(found["plea"]), found["line"])


def _said_by_a_user(event: Event) -> MessagePerceived | None:
    """Hearsay has sources, and asks for nothing."""
    said = None if event.sources else event.body(MessagePerceived)
    return said if said and said.role == "user" else None


def _with_their_tellings(connection: Connection, persona: UUID, seqs: Collection[int]) -> set[int]:
    """A fact comes with the lines that gave or repeated it, and a line that only repeats a fact comes with that."""
    rows = connection.execute(
        """
        WITH wanted AS (
            SELECT unnest(%(seqs)s::bigint[]) AS fact
            UNION
            SELECT fact FROM projection.fact_confirmation
            WHERE persona = %(persona)s AND source_seqs && %(seqs)s::bigint[]
        )
        SELECT unnest(seq || source_seqs) FROM projection.fact WHERE persona = %(persona)s AND seq IN (TABLE wanted)
        UNION
        SELECT unnest(source_seqs) FROM projection.fact_confirmation
        WHERE persona = %(persona)s AND fact IN (TABLE wanted)
        """,
        {"persona": persona, "seqs": list(seqs)},
    )
    return {*seqs, *(seq for (seq,) in rows)}


def _made_from(connection: Connection, persona: UUID, seqs: Iterable[int]) -> dict[UUID, int]:
    uids = [event.uid for event in read.by_seq(connection, persona, list(seqs)).values()]
    return descendants(connection, persona, uids, except_types=types_where(lambda body: not body.FALLS_WITH_SOURCE))


def _summarise_again(connection: Connection, persona: UUID, seqs: Collection[int]) -> None:
    """A summary tells of other things too. Once it is retracted, it is made again from the lines that are left."""
    made = read.by_seq(connection, persona, _made_from(connection, persona, seqs).values()) if seqs else {}
    if summaries := [seq for seq, event in made.items() if event.type == SceneSummarised.TYPE]:
        retract(connection, persona, summaries, [SceneSummarised.TYPE], "It tells of what is left alone.", actor=_ACTOR)
