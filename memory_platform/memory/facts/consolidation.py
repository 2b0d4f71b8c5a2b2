"""Consolidation: the model reads a stretch of talk, and what passes the checks is logged as facts and people."""

from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Protocol
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.append import NewEvent, append
from memory_platform.log.left_alone import left_alone
from memory_platform.log.retraction import retract
from memory_platform.log.settings import read_settings
from memory_platform.memory.facts.checks import Checked, NewFact, NewPerson, check_decisions, is_planned
from memory_platform.memory.facts.projector import FACTS
from memory_platform.memory.facts.prompt import PROMPT_VERSION, consolidation_request, form_for
from memory_platform.memory.facts.queries import with_predecessors
from memory_platform.memory.facts.stretches import Stretch, closed_stretches, closing_in_s, read_stretches
from memory_platform.memory.facts.talk import Talk, read_talk
from memory_platform.memory.messages import MESSAGES
from memory_platform.models.chat import PromptTooLongError
from memory_platform.models.json_reply import CutOffError
from memory_platform.projection import deriving
from memory_platform.projection.kinds import Deriver, Subject
from memory_platform.projection.runtime import Runtime
from memory_platform.schemas.fact_tables import UnexaminedRow
from memory_platform.schemas.facts import Fact, FactAdded, FactConfirmed, FactPinned, FactRefused, TalkExamined
from memory_platform.schemas.leaving_alone import MatterLeftAlone, MatterReviewed, Origin
from memory_platform.schemas.people import PeopleMerged, PersonNoted
from memory_platform.schemas.values import storable
from memory_platform.services.database import Connection, Database, one_row

if TYPE_CHECKING:
    from memory_platform.models.language_model import LanguageModel

_NAME = "facts"
_ACTOR = f"worker:{_NAME}"
_LEAST_ROOM = 0.1


class Hiding(Protocol):
    """Leaving matters alone, which lies in a layer above."""

    def settle(self, persona: UUID) -> object: ...

    def matter_of(self, persona: UUID, origin: Origin, told_in: Collection[int], asked_in: int) -> MatterLeftAlone: ...

    def log(self, connection: Connection, persona: UUID, matter: MatterLeftAlone) -> int: ...


class Consolidation:
    def __init__(
        self,
        database: Database,
        open_runtime: Callable[[], Runtime],
        open_model: Callable[[], "LanguageModel"],
        vector_model: str,
        hiding: Hiding,
    ) -> None:
        self._database = database
        self._open_runtime = open_runtime
        self._open_model = open_model
        self._vector_model = vector_model
        self._hiding = hiding
        self.deriver = Deriver(
            _NAME,
            UnexaminedRow,
            self._derive,
            uses_llm=True,
            is_on=lambda settings: settings.extract_facts,
            choose=self._newest,
            chooses_in_s=closing_in_s,
        )

    def examine_waiting(self, persona: UUID, subjects: Sequence[Subject]) -> int:
        """Those of a stretch's messages that still wait. Returns the number of calls."""
        with self._database.connection() as connection:
            stretches = read_stretches(connection, persona, read_settings(connection, persona), among=subjects)
        return sum(self._examine(persona, stretch, room=1) for stretch in stretches)

    def _examine(self, persona: UUID, stretch: Stretch, room: float) -> int:
        """It takes one call, unless the stretch or its answer outgrows the model's window."""
        runtime = self._open_runtime()
        runtime.advance(persona, [MESSAGES, FACTS])
        self._hiding.settle(persona)
        with self._database.snapshot() as connection:
            settings, position = read_settings(connection, persona), read.head(connection, persona)
            talk = read_talk(connection, persona, settings, stretch, self._vector_model, room)
        if not talk.lines:
            self._pass_over(persona, stretch)
            return 0
        model = self._open_model()
        request = consolidation_request(talk, persona.hex, settings.model or None, model.context_tokens())
        try:
            decisions, completion = model.complete_json(request, form_for(talk))
        except (PromptTooLongError, CutOffError) as error:
            if len(stretch) == 1 and (room < _LEAST_ROOM or isinstance(error, CutOffError)):
                raise
            halves = filter(None, (stretch[: len(stretch) // 2], stretch[len(stretch) // 2 :]))
            return 1 + sum(self._examine(persona, half, room / 2) for half in halves)
        checked = check_decisions(talk, decisions, storable(completion.model))
        examined = TalkExamined(
            seqs=tuple(line.seq for line in stretch),
            part=stretch[0].part,
            model=storable(completion.model),
            prompt_version=PROMPT_VERSION,
            proposed=len(decisions.facts),
            kept=len(checked.facts),
        )
        matters = [self._hiding.matter_of(persona, "model", meant, seq) for seq, meant in checked.pleas.items()]
        with runtime.holding_still(persona, FACTS) as connection:
            if _is_unchanged(connection, persona, stretch, talk, position):
                _log(connection, persona, talk, examined, checked)
                for matter in matters:
                    self._hiding.log(connection, persona, matter)
        return 1

    def _pass_over(self, persona: UUID, stretch: Stretch) -> None:
        """Lines that are left alone would otherwise wait for ever."""
        with self._open_runtime().holding_still(persona, FACTS) as connection:
            if seqs := tuple(sorted(left_alone(connection, persona).intersection(line.seq for line in stretch))):
                examined = TalkExamined(
                    seqs=seqs, part=stretch[0].part, model="", prompt_version=PROMPT_VERSION, proposed=0, kept=0
                )
                append(connection, persona, [NewEvent(examined)], actor=_ACTOR)

    def _newest(self, connection: Connection, persona: UUID, with_history: bool) -> list[Subject]:
        """One stretch at a time for each persona, since each call should know what the one before it found."""
        claimed, failed = deriving.held_back(connection, persona, self.deriver)
        if claimed:
            return []
        settings = read_settings(connection, persona)
        for live in (True, False) if with_history else (True,):
            for stretch in closed_stretches(read_stretches(connection, persona, settings, live=live), settings)[::-1]:
                if failed.isdisjoint(line.subject for line in stretch):
                    return [line.subject for line in stretch]
        return []

    def _derive(self, persona: UUID, subjects: Sequence[Subject]) -> None:
        self.examine_waiting(persona, subjects)


def _is_unchanged(connection: Connection, persona: UUID, stretch: Stretch, talk: Talk, position: int) -> bool:
    """Otherwise the answer may repeat what has been erased since, or undo an admin's change, and is dropped."""
    waiting, is_standing = one_row(
        connection,
        """
        SELECT (
            SELECT count(*) FROM projection.unexamined
            WHERE persona = %(persona)s AND subject = ANY(%(seqs)s) AND generation = %(part)s
        ), (SELECT bool_and(log.stands(%(persona)s, uid)) FROM unnest(%(uids)s::uuid[]) uid)
        """,
        {"persona": persona, "seqs": [line.seq for line in stretch], "part": stretch[0].part, "uids": talk.all_uids},
    )
    types = [FactPinned.TYPE, PeopleMerged.TYPE, MatterLeftAlone.TYPE, MatterReviewed.TYPE]
    changes = read.of_types(connection, persona, types, after=position, last=1)
    return waiting == len(stretch) and is_standing and not changes


def _log(connection: Connection, persona: UUID, talk: Talk, examined: TalkExamined, checked: Checked) -> None:
    def log(event: NewEvent) -> int:
        return append(connection, persona, [event], actor=_ACTOR)[0].seq

    log(NewEvent(examined, saw=talk.all_uids))
    for refusal in checked.refusals:
        log(NewEvent(FactRefused(**vars(refusal)), sources=[line.uid for line in talk.lines], saw=talk.all_uids))
    ids: dict[NewFact | NewPerson, int] = {}
    for person in checked.people:
        ids[person] = log(NewEvent(person.note, person.note.at, sources=[line.uid for line in person.lines]))
    bodies: dict[NewFact, FactAdded] = {}
    for fact in checked.facts:
        body = bodies[fact] = _linked(connection, persona, fact, ids, bodies)
        ids[fact] = log(NewEvent(body, body.valid_from, sources=[line.uid for line in fact.lines], saw=fact.saw))
    for known, lines in checked.repeats:
        again = FactConfirmed(seq=known.id, source_seqs=tuple(line.seq for line in lines), said_at=lines[-1].at)
        log(NewEvent(again, sources=[talk.uids[known.id], *(line.uid for line in lines)]))
    wrong = {seq for body in bodies.values() for seq in body.corrects}
    wrong.update(seq for person in checked.people for seq in person.corrects)
    if wrong:
        retract(connection, persona, wrong, [FactAdded.TYPE, PersonNoted.TYPE], "Corrected.", actor=_ACTOR)


def _linked(
    connection: Connection,
    persona: UUID,
    fact: NewFact,
    ids: dict[NewFact | NewPerson, int],
    bodies: dict[NewFact, FactAdded],
) -> FactAdded:
    """Its body, with the ids of its people and of the facts that it replaces."""

    def id_of(each: NewFact | Fact) -> int:
        return each.id if isinstance(each, Fact) else ids[each]

    def body_of(each: NewFact | Fact) -> FactAdded | Fact:
        return each if isinstance(each, Fact) else bodies[each]

    # A plan that is dropped has ended nothing yet, so what it would have ended goes on.
    replaced = [each for each in (*fact.ends, *fact.corrects) if not is_planned(body_of(each), fact.lines[-1].at)]
    corrects = set(map(id_of, fact.corrects))
    earlier = {*with_predecessors(connection, persona, [id_of(each) for each in replaced])}
    earlier.update(seq for each in replaced if isinstance(each, NewFact) for seq in bodies[each].supersedes)
    begun = [body_of(each).valid_from for each in fact.ends]
    return fact.body.model_copy(
        update={
            "valid_from": max([fact.body.valid_from, *begun]),
            "supersedes": tuple(sorted(earlier - corrects)),
            "superseded_by": tuple(each.id for each in fact.ended_by),
            "corrects": tuple(sorted(corrects)),
            "people": tuple(sorted({ids[each] if isinstance(each, NewPerson) else each for each in fact.people})),
        }
    )
