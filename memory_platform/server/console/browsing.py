"""What the console's pages read of one persona, at present or as of the end of one of its days."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date, datetime, time

from memory_platform import arguments
from memory_platform.api.persona import Persona
from memory_platform.errors import InvalidInputError
from memory_platform.faculties.emotion.projector import EMOTION
from memory_platform.faculties.emotion.survey import read_course, read_plane
from memory_platform.faculties.forecasts.queries import calibration_of
from memory_platform.faculties.identity.drift import read_check_record
from memory_platform.faculties.identity.projector import ANCHORS
from memory_platform.faculties.thoughts.queries import items_until
from memory_platform.log import read
from memory_platform.log.settings import read_settings
from memory_platform.memory import browsing
from memory_platform.memory.facts.history import read_history, read_in_time
from memory_platform.memory.facts.people import read_noted_people
from memory_platform.memory.facts.projector import FACTS
from memory_platform.memory.facts.queries import FactFilter
from memory_platform.memory.items import VISIBILITY, memory_of
from memory_platform.memory.messages import MESSAGES
from memory_platform.memory.rings.projector import RINGS
from memory_platform.memory.text.terms import fold
from memory_platform.projection.kinds import Projector
from memory_platform.projection.runtime import READ_WAIT_S
from memory_platform.schemas.axioms import Axiom
from memory_platform.schemas.emotion import Association
from memory_platform.schemas.forecasts import Calibration, Forecast
from memory_platform.schemas.identity import Anchor
from memory_platform.schemas.limits import MAX_PAGE_ITEMS
from memory_platform.schemas.people import PersonDetails
from memory_platform.schemas.surveys import (
    Calendar,
    ChatLine,
    CheckRecord,
    Conversation,
    Course,
    FactInTime,
    FactVersion,
    Growth,
    Lookup,
    PlacedMemory,
    Plane,
    SceneView,
    Topic,
    UserView,
)
from memory_platform.schemas.thoughts import Cause, Role, Thought
from memory_platform.schemas.values import checked_label, parse_time, storable
from memory_platform.services.database import Connection, one_row

_LAST_NUMBER = 2**31 - 1
_ASSOCIATIONS = 6
_ASSOCIATIONS_READ = 100
_MOST_SPEAKERS = 200
_SPEAKERS = """
    SELECT speaker FROM projection.message
    WHERE persona = %s AND role = 'user' AND NOT hearsay AND speaker IS NOT NULL AND retracted_seq IS NULL
        AND at <= coalesce(%s::timestamptz, 'infinity')
    GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT %s
"""
_HELD_AXIOMS = """
    SELECT seq FROM projection.axiom
    WHERE persona = %s AND retracted_seq IS NULL AND text IS NOT NULL
        AND approved_seq <= %s AND coalesce(ended_seq > %s, true)
"""


@dataclass(frozen=True)
class Beliefs:
    axioms: list[Axiom]
    # These two are empty unless the caller is an auditor.
    roles: list[Role]
    # By the actor, for the proposals of tokens that have a name and are not revoked.
    token_names: dict[str, str]


class Browsing:
    """It runs no language model. With `as_of`, nothing later than that day is given or counted."""

    def __init__(self, persona: Persona, as_of: str | None = None) -> None:
        self.persona = persona
        self._runtime = persona._installation.runtime
        self._id = persona.id
        with self._runtime.database.connection() as connection:
            self._settings = read_settings(connection, persona.id)
        self._today = self._settings.now().date()
        day = _checked_day(as_of) if as_of else self._today
        self._as_of = day if day < self._today else None
        self._until = arguments.moment(self._as_of, self._settings, day_end=True)

    def calendar(self) -> Calendar:
        with self._reading(MESSAGES) as connection:
            span = browsing.read_span(connection, self._id)
        first, last = (each and each.astimezone(self._settings.zone).date() for each in span)
        return Calendar(self._id, self.persona.name, self._settings.timezone, self._today, first, last, self._as_of)

    def growth(self) -> list[Growth]:
        """The scenes and messages in each ring that has any, oldest first."""
        with self._reading(MESSAGES, RINGS) as connection:
            return browsing.read_growth(connection, self._id, self._until)

    def topics(self, ring: int) -> list[Topic]:
        with self._reading(MESSAGES, RINGS) as connection:
            return browsing.read_topics(connection, self._id, _number(ring), self._until)

    def scene(self, number: int) -> SceneView:
        self._cut_scenes()
        with self._reading() as connection:
            return browsing.read_scene_view(connection, self._id, _number(number), self._until)

    def conversations(self, search: str = "") -> list[Conversation]:
        with self._reading(MESSAGES) as connection:
            return browsing.read_conversations(connection, self._id, self._until, storable(search).strip())

    def with_openings(self, conversations: list[Conversation]) -> list[Conversation]:
        with self._reading() as connection:
            return browsing.with_openings(connection, self._id, self._until, conversations)

    def messages(self, conversation: str, last: int = 40, *, before: int | None = None) -> list[ChatLine]:
        name = checked_label(conversation, "conversation") or ""
        with self._reading(*VISIBILITY, ANCHORS) as connection:
            return browsing.read_chat(connection, self._id, name, self._until, _bounded(last), _seq(before))

    def memories(self, seqs: Iterable[int]) -> list[PlacedMemory]:
        """Those of these events that are memories, less what is erased or retracted."""
        wanted = arguments.seqs(seqs)
        _bounded(len(wanted), least=0)
        with self._reading(*VISIBILITY) as connection:
            return [each for each in browsing.read_memories(connection, self._id, wanted) if self._is_past(each.at)]

    def look_up(self, seq: int) -> Lookup:
        # A message that was just said has no scene yet.
        self._cut_scenes()
        with self._reading() as connection:
            read.require(connection, self._id, arguments.seqs([seq]))
            is_later = seq in self._later_among(connection, [seq])
        return Lookup(next(iter(self.memories([seq])), None), is_later)

    def associations(self, seq: int) -> list[Association]:
        reached = self.persona.emotion.associate(seq, _ASSOCIATIONS_READ if self._until else _ASSOCIATIONS)
        return [each for each in reached if self._is_past(each.at)][:_ASSOCIATIONS]

    def causes(self, seq: int) -> list[Cause]:
        """What was logged earlier may have happened later."""
        _, *causes = self.persona.thoughts.why(seq).causes
        with self._reading() as connection:
            later = self._later_among(connection, [each.seq for each in causes])
        return [each for each in causes if each.seq not in later]

    def facts(self, search: str = "", *, subject: str | None = None, ended: bool = False) -> list[FactInTime]:
        """Those that hold or are yet to, the newest first. `search` is any part of the subject or the text."""
        subject = checked_label(subject, "subject")
        with self._reading(FACTS) as connection:
            found = read_in_time(connection, self._id, FactFilter(subjects=[subject] if subject else None), self._until)
        words = fold(search).split()
        return [
            each
            for each in reversed(found)
            if (ended or each.state != "ended")
            and all(word in fold(f"{each.fact.subject} {each.fact.text}") for word in words)
        ]

    def history(self, id: int, *, with_wrong: bool) -> list[FactVersion]:
        with self._reading(*VISIBILITY) as connection:
            return read_history(connection, self._id, arguments.seqs([id])[0], self._until, with_wrong=with_wrong)

    def user(self, speaker: str | None = None) -> UserView:
        """Of that speaker, or else of the one who talks most."""
        with self._reading(MESSAGES, FACTS) as connection:
            speakers = [name for (name,) in connection.execute(_SPEAKERS, [self._id, self._until, _MOST_SPEAKERS])]
            facts = read_in_time(connection, self._id, FactFilter(), self._until)
            people = [each.person for each in read_noted_people(connection, self._id, until=self._until)]
            query = "SELECT count(*) FROM log.stream WHERE template = %s AND name IS NOT NULL"
            (users,) = one_row(connection, query, [self._id])
        # A user who gave no name is known only as the subject of facts.
        subjects = [*(each.fact.subject for each in facts if each.fact.model), *(each.subject for each in people)]
        named = {name.lower() for name in speakers}
        choices = speakers + sorted({name for name in subjects if name.lower() not in named})
        chosen = checked_label(speaker, "speaker") or next(iter(choices), None)
        if not speakers and len(choices) == 1 and not speaker:
            chosen = None

        def is_theirs(subject: str) -> bool:
            return chosen is None or subject.lower() == chosen.lower()

        standing = [each for each in facts if each.state != "ended"]
        own = [
            PersonDetails(**vars(person), facts=[each.fact for each in standing if person.id in each.fact.people])
            for person in people
            if is_theirs(person.subject)
        ]
        coming = [each.fact for each in standing if is_theirs(each.fact.subject) and self._is_ahead(each)]
        coming.sort(key=lambda fact: fact.happens_at or fact.valid_from)
        pinned = [each.fact for each in standing if each.fact.pinned and each.state != "coming" and not self._until]
        return UserView(choices, chosen, own, coming, pinned, users)

    def beliefs(self, *, is_auditor: bool) -> Beliefs:
        """In the past, they are those that had been approved by then."""
        axioms, roles = self.persona.axioms.list(past=bool(self._until)), self.persona.roles.list()
        with self._reading() as connection:
            if self._until:
                then = self._position(connection)
                held = {seq for (seq,) in connection.execute(_HELD_AXIOMS, [self._id, then, then])}
                axioms = [replace(each, status="approved") for each in axioms if each.id in held]
                roles = [each for each in roles if each.status != "proposed" and (each.seq or 0) <= then]
            query = "SELECT 'token:' || id, name FROM access.token WHERE 'token:' || id = ANY(%s) AND name IS NOT NULL"
            names = dict(connection.execute(query, [[each.proposed_by for each in axioms]]).fetchall())
        return Beliefs(axioms, roles, names) if is_auditor else Beliefs(axioms, [], {})

    def forecasts(self) -> list[Forecast]:
        """In the past, one whose verdict came later is pending."""
        forecasts = []
        for each in self.persona.forecasts.list():
            if each.verdict and not self._is_past(each.verdict.at):
                each = replace(each, status="pending", verdict=None, fact_id=None)
            if self._until and each.due_at:
                each = replace(each, overdue=each.status == "pending" and each.due_at < self._until)
            if self._is_past(each.created_at):
                forecasts.append(each)
        return forecasts

    def calibration(self) -> Calibration:
        return calibration_of(self.forecasts(), self._settings)

    def anchors(self) -> list[Anchor]:
        """In the past, those of today's that it had by then, without what replies have made of them."""
        anchors = self.persona.identity.anchors()
        if not self._until:
            return anchors
        with self._reading() as connection:
            then = self._position(connection)
        return [Anchor(each.seq, each.type, each.content, origin=each.origin) for each in anchors if each.seq <= then]

    def checks(self, last: int = 20, *, before: int | None = None, drafts: bool = True) -> CheckRecord:
        """The latest scores, and the replies that failed; with `drafts`, the rejected and retracted ones too."""
        with self._reading(ANCHORS) as connection:
            return read_check_record(connection, self._id, _bounded(last), _seq(before), self._until, drafts=drafts)

    def thoughts(self, last: int = 30) -> list[Thought]:
        if not self._until:
            return self.persona.thoughts.list(last=last)
        with self._reading() as connection:
            return items_until(connection, self._id, self._until, _bounded(last))

    def plane(self, most: int = 400) -> Plane:
        """Memories by valence and arousal, with the edges among them. Past `most`, a sample from the whole life."""
        with self._reading(MESSAGES, EMOTION) as connection:
            return read_plane(connection, self._id, self._until, _bounded(most, least=2))

    def course(self, most: int = 160) -> Course:
        """The mood over the whole life, and the tone of what was perceived, each as up to `most` means."""
        with self._reading(MESSAGES, EMOTION) as connection:
            return read_course(connection, self._id, self._until, _bounded(most))

    @contextmanager
    def _reading(self, *projectors: Projector) -> Iterator[Connection]:
        if projectors:
            self._runtime.advance(self._id, projectors, within_s=READ_WAIT_S)
        with self._runtime.database.snapshot() as connection:
            yield connection

    def _cut_scenes(self) -> None:
        self._runtime.settle(self._id, (MESSAGES, RINGS), within_s=READ_WAIT_S, early=True)

    def _position(self, connection: Connection) -> int:
        return read.position_at(connection, self._id, self._until) if self._until else read.LAST_SEQ

    def _is_past(self, moment: datetime) -> bool:
        return self._until is None or moment <= self._until

    def _is_ahead(self, each: FactInTime) -> bool:
        fact, day = each.fact, self._as_of or self._today
        if each.state == "outdated" or fact.happens_at is None or fact.happens_at <= fact.valid_from:
            return each.state == "coming"
        return fact.happens_at >= datetime.combine(day, time(), self._settings.zone)

    def _later_among(self, connection: Connection, seqs: list[int]) -> set[int]:
        events = read.by_seq(connection, self._id, seqs).values()
        return {event.seq for event in events if not self._is_past((memory_of(event) or event).at)}


def _checked_day(text: str) -> date:
    day = parse_time(text).date()
    if text != day.isoformat():
        raise InvalidInputError(f"{text[:40]!r} is no day. Write one as 2026-03-01.")
    return day


def _bounded(count: int, least: int = 1) -> int:
    return arguments.whole_number(count, "number of items", least, MAX_PAGE_ITEMS)


def _number(number: int) -> int:
    return arguments.whole_number(number, "number", 1, _LAST_NUMBER)


def _seq(seq: int | None) -> int | None:
    return None if seq is None else arguments.seqs([seq])[0]
