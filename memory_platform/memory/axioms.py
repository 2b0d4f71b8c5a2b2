"""Axioms: the table, and the path from a proposal to a locked belief."""

from collections.abc import Sequence
from uuid import UUID

from memory_platform.errors import ConflictError, NotFoundError
from memory_platform.log import read
from memory_platform.log.append import NewEvent, append_one
from memory_platform.log.event import Event
from memory_platform.log.idempotency import written_before
from memory_platform.projection.kinds import Projector
from memory_platform.projection.rows import insert_rows
from memory_platform.projection.runtime import Runtime
from memory_platform.schemas.axioms import Axiom, AxiomApproved, AxiomProposed, AxiomRejected
from memory_platform.schemas.events import EventRetracted
from memory_platform.schemas.limits import MAX_AXIOM_CHARS, MAX_OPEN_PROPOSALS
from memory_platform.schemas.tables import AxiomRow
from memory_platform.services.database import Connection


def _fold(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    def mark(column: str, seq: int, by: Event) -> None:
        query = f"UPDATE axiom SET {column} = %s WHERE persona = %s AND seq = %s"
        connection.execute(query, [by.seq, persona, seq])

    for event in events:
        if proposal := event.body(AxiomProposed):
            origin = {"seq": event.seq, "proposed_at": event.at, "proposed_by": event.actor}
            row = vars(proposal) | origin | {"source_seqs": list(proposal.source_seqs)}
            insert_rows(connection, AxiomRow, persona, [row])
        elif event.type == AxiomApproved.TYPE:
            if approval := event.body(AxiomApproved):
                mark("approved_seq", approval.seq, event)
            for ended in read.seqs_of(connection, persona, event.saw).values():
                mark("ended_seq", ended, event)
        elif rejection := event.body(AxiomRejected):
            mark("rejected_seq", rejection.seq, event)
        elif retraction := event.body(EventRetracted):
            mark("retracted_seq", retraction.seq, event)


def _forget(connection: Connection, persona: UUID, erased: Sequence[Event], through: int) -> bool:
    """A retraction goes only with what it hid, so without an axiom among them they have left no mark here."""
    return all(event.type == EventRetracted.TYPE for event in erased)


AXIOMS = Projector(
    name="axioms",
    version=1,
    types=frozenset(body.TYPE for body in (AxiomProposed, AxiomApproved, AxiomRejected, EventRetracted)),
    tables=(AxiomRow,),
    fold=_fold,
    forget=_forget,
)


def read_axioms(connection: Connection, persona: UUID, status: str | None = None) -> list[Axiom]:
    rows = connection.execute(
        """
        SELECT seq, text, status, replaces, source_seqs, proposed_at, proposed_by FROM projection.axiom_status
        WHERE persona = %(persona)s AND (%(status)s::text IS NULL OR status = %(status)s) ORDER BY seq
        """,
        {"persona": persona, "status": status},
    )
    return [Axiom(*row) for row in rows]


def approved_seqs(connection: Connection, persona: UUID, known_at: int = read.LAST_SEQ) -> list[int]:
    rows = connection.execute(
        "SELECT seq FROM projection.axiom_status WHERE persona = %s AND status = 'approved' AND approved_seq <= %s",
        [persona, known_at],
    )
    return sorted(seq for (seq,) in rows)


class AxiomChanges:
    def __init__(self, runtime: Runtime, persona: UUID) -> None:
        self._runtime = runtime
        self._persona = persona

    def propose(self, proposal: AxiomProposed, key: str | None = None) -> int:
        with self._runtime.holding_still(self._persona, AXIOMS) as connection:
            if seq := written_before(connection, self._persona, key, proposal):
                return self._require(connection, seq).id
            if proposal.replaces is not None:
                self._require(connection, proposal.replaces, "approved")
            if len(read_axioms(connection, self._persona, "proposed")) >= MAX_OPEN_PROPOSALS:
                raise ConflictError(
                    f"{MAX_OPEN_PROPOSALS} proposals wait already. Approve or reject some: memory-platform axiom list"
                )
            sources = self._uids(connection, *proposal.source_seqs)
            return append_one(connection, self._persona, NewEvent(proposal, key=key, sources=sources)).seq

    def approve(self, id: int) -> None:
        with self._runtime.holding_still(self._persona, AXIOMS) as connection:
            proposal = self._require(connection, id, "proposed")
            ended = [] if proposal.replaces is None else [self._require(connection, proposal.replaces, "approved").id]
            staying = [each for each in read_axioms(connection, self._persona, "approved") if each.id not in ended]
            if (chars := sum(len(each.text or "") for each in (*staying, proposal))) > MAX_AXIOM_CHARS:
                raise ConflictError(
                    f"Axioms would take {chars:,} characters, and the limit is {MAX_AXIOM_CHARS:,}. "
                    "Retire one first: memory-platform axiom propose --retire ID"
                )
            draft = NewEvent(
                AxiomApproved(seq=id), sources=self._uids(connection, id), saw=self._uids(connection, *ended)
            )
            append_one(connection, self._persona, draft)

    def reject(self, id: int) -> None:
        with self._runtime.holding_still(self._persona, AXIOMS) as connection:
            self._require(connection, id, "proposed")
            append_one(connection, self._persona, NewEvent(AxiomRejected(seq=id), sources=self._uids(connection, id)))

    def _require(self, connection: Connection, id: int, status: str | None = None) -> Axiom:
        axiom = next((each for each in read_axioms(connection, self._persona) if each.id == id), None)
        if axiom is None:
            raise NotFoundError(f"There is no axiom {id}. List them with: memory-platform axiom list")
        if status and axiom.status != status:
            raise ConflictError(f"Axiom {id} is {axiom.status}, not {status}. See: memory-platform axiom list")
        return axiom

    def _uids(self, connection: Connection, *seqs: int) -> list[UUID]:
        return [event.uid for event in read.require(connection, self._persona, seqs)]
