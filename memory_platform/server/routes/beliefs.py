"""Facts and axioms."""

from fastapi import APIRouter

from memory_platform.schemas.axioms import Axiom
from memory_platform.schemas.facts import Ending, Extracted, Fact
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


class FactFields(Form):
    text: str | None = None
    subject: str | None = None
    valid_from: str | None = None
    valid_to: str | None = None
    importance: str | None = None


class Correction(FactFields):
    no_end: bool = False


class NewFact(FactFields):
    text: str
    sources: list[int] = []  # noqa: RUF012  (pydantic copies it)
    supersedes: list[int] = []  # noqa: RUF012
    pinned: bool = False


class Extraction(Form):
    history: bool = False
    again: bool = False
    calls: int = 100
    preview: bool = False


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


@router.get("/facts/review")
def review_facts(persona: Administered, only_rules: bool = False, after: After = 0, limit: Limit = 100) -> Page[Ending]:
    """The facts that a model ended or corrected. Needs admin."""
    return page_after(persona.facts.review(only_rules=only_rules), after, limit, lambda ending: ending.fact.id)


@router.post("/facts/{id}/restore")
def restore_fact(persona: Administered, id: int) -> Fact:
    """Have a fact that was ended or corrected by mistake hold again. Needs admin."""
    return persona.facts.restore(id)


@router.post("/facts/extract")
def extract_facts(persona: Administered, form: Extraction) -> Extracted:
    """Have the model read the talk that waits. With `calls` 0, that is left to the workers. Needs admin."""
    return persona.facts.extract(**form.model_dump())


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
