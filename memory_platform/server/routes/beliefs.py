"""Facts and axioms."""

from fastapi import APIRouter

from memory_platform.schemas.axioms import Axiom
from memory_platform.schemas.facts import Fact
from memory_platform.server.dependencies import (
    PERSONA,
    AddedTo,
    Administered,
    After,
    Calling,
    Form,
    IdempotencyKey,
    KnownAt,
    Limit,
    Page,
    Readable,
    When,
    Writable,
    page_after,
)

router = APIRouter(prefix=PERSONA, tags=["facts and axioms"])


class Correction(Form):
    text: str | None = None
    subject: str | None = None
    valid_from: str | None = None
    valid_to: str | None = None


class NewFact(Correction):
    text: str
    sources: list[int] = []  # noqa: RUF012  (pydantic copies it)
    supersedes: list[int] = []  # noqa: RUF012
    pinned: bool = False


class Pin(Form):
    pinned: bool = True


class Proposal(Form):
    text: str
    sources: list[int] = []  # noqa: RUF012
    replaces: int | None = None


@router.get("/facts")
def list_facts(
    caller: Calling,
    persona: Readable,
    subject: str | None = None,
    any_time: bool = False,
    as_of: When = None,
    known_at: KnownAt = None,
    after: After = 0,
    limit: Limit = 100,
) -> Page[Fact]:
    """What is true now, or was at `as_of`, or with `any_time`, ever. `known_at` needs an auditor."""
    caller.require(auditor=known_at is not None)
    facts = persona.facts.list(subject=subject, as_of=as_of, known_at=known_at, any_time=any_time)
    return page_after(facts, after, limit, lambda fact: fact.id)


@router.post("/facts")
def add_fact(opening: AddedTo, form: NewFact, key: IdempotencyKey = None) -> Fact:
    with opening as persona:
        return persona.facts.add(**form.model_dump(), idempotency_key=key)


@router.post("/facts/{id}/correct")
def correct_fact(persona: Administered, id: int, form: Correction) -> Fact:
    """Replace a fact that was wrong. Needs admin."""
    return persona.facts.correct(id, **form.model_dump())


@router.post("/facts/{id}/pin")
def pin_fact(persona: Writable, id: int, form: Pin) -> Fact:
    return persona.facts.pin(id, form.pinned)


@router.get("/axioms")
def list_axioms(persona: Readable, past: bool = False, after: After = 0, limit: Limit = 100) -> Page[Axiom]:
    """Those that hold and those that wait; with `past`, also the rejected, replaced and retired."""
    return page_after(persona.axioms.list(past=past), after, limit, lambda axiom: axiom.id)


@router.post("/axioms")
def propose_axiom(opening: AddedTo, form: Proposal, key: IdempotencyKey = None) -> Axiom:
    """It counts for nothing until an admin approves it."""
    with opening as persona:
        return persona.axioms.propose(**form.model_dump(), idempotency_key=key)


@router.post("/axioms/{id}/approve")
def approve_axiom(persona: Administered, id: int) -> Axiom:
    """Needs admin."""
    return persona.axioms.approve(id)


@router.post("/axioms/{id}/reject")
def reject_axiom(persona: Administered, id: int) -> Axiom:
    """Needs admin."""
    return persona.axioms.reject(id)
