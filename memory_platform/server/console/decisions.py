"""An admin's decisions in the console. Each comes with what its page showed, and is a conflict if that has changed."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal
from uuid import UUID
from weakref import WeakValueDictionary

from fastapi import APIRouter
from pydantic_core import to_jsonable_python

from memory_platform.api.persona import Persona
from memory_platform.errors import BusyError, NotFoundError
from memory_platform.schemas.audit import Erasure
from memory_platform.schemas.facts import Fact
from memory_platform.schemas.forecasts import Forecast, Review
from memory_platform.schemas.people import PersonDetails
from memory_platform.server.console import session
from memory_platform.server.console.browsing import Browsing
from memory_platform.server.dependencies import PERSONA, Administered, Calling, Form
from memory_platform.server.failures import RefusedError
from memory_platform.server.routes import memories
from memory_platform.server.routes.beliefs import Correction
from memory_platform.server.routes.people import Split

router = APIRouter(prefix=f"/console{PERSONA}", tags=session.router.tags)

_NOTES = ("happened", "deviation", "lesson")
_locks: WeakValueDictionary[UUID, threading.Lock] = WeakValueDictionary()
_choosing_lock = threading.Lock()
# Each holds a connection while it works on others.
_AT_ONCE = threading.Semaphore(8)
_POLL_S, _LONGEST_WAIT_S = 0.05, 60
# It is made from the stream's secret, so that no app's login can take it first.
_LOCK_KEY = "SELECT hashtextextended(encode(sha256(secret), 'hex'), 0) FROM log.stream WHERE persona = %s"


class Decision(Form):
    # What is decided on, as the page was given it.
    seen: Any = None


class ShownVerdict(Decision):
    """The whole form, so a note that is left out is emptied."""

    status: str
    happened: str = ""
    came_true: str = ""
    deviation: str = ""
    lesson: str = ""
    evidence: list[int] = []  # noqa: RUF012  (pydantic copies it)


class ShownCorrection(Decision, Correction):
    pass


class ShownMerge(Decision):
    into: int


class ShownSplit(Decision, Split):
    pass


class ShownForgetting(Decision, memories.Forgetting):
    pass


@contextmanager
def _deciding(persona: Persona) -> Iterator[None]:
    """Over all server processes. A row's lock, or a statement that waits, would hold up the clearing of erased text."""
    with _choosing_lock:
        lock = _locks.setdefault(persona.id, threading.Lock())
    # Not in the transaction, which would then keep an erasure from rewriting that table.
    with persona._database.connection() as connection:
        [key] = connection.execute(_LOCK_KEY, [persona.id]).fetchone() or [None]
    deadline = time.monotonic() + _LONGEST_WAIT_S
    with lock, _AT_ONCE, persona._database.transaction() as connection:
        while connection.execute("SELECT pg_try_advisory_xact_lock(%s::bigint)", [key]).fetchone() == (False,):
            if time.monotonic() > deadline:
                raise BusyError("Another decision on this persona is under way. Try again shortly.")
            time.sleep(_POLL_S)
        # A statement with parameters keeps its snapshot until the next.
        connection.execute("SELECT", prepare=False)
        yield


@contextmanager
def _unchanged(persona: Persona, form: Decision, present: Callable[[], object]) -> Iterator[None]:
    """One persona's decisions take turns, so that of two on the same thing, the second sees the first."""
    with _deciding(persona):
        try:
            found = present()
        except NotFoundError:
            found = None
        if found is None or to_jsonable_python(found) != form.seen:
            raise RefusedError(409, "stale", "This has changed since the page was loaded. Look at it again.")
        yield


@router.post("/forecasts/{id}/resolve")
def decide_on_forecast(persona: Administered, id: str, form: ShownVerdict) -> Forecast:
    with _unchanged(persona, form, lambda: persona.forecasts.get(id)):
        verdict, notes = persona.forecasts.get(id).verdict, form.model_dump(include={*_NOTES})
        if verdict is None or verdict.status != form.status:
            return persona.forecasts.resolve(id, form.status, came_true=form.came_true, evidence=form.evidence, **notes)
        if form.came_true == (verdict.came_true or ""):
            emptied = [name for name in _NOTES if not notes[name].strip()]
            return persona.forecasts.resolve(id, form.status, clear=emptied, **notes)
        # It leaves another fact, which takes a new verdict. That keeps the old one's day and evidence.
        return persona.forecasts.resolve(
            id, form.status, came_true=form.came_true, evidence=verdict.evidence_seqs, at=verdict.at, **notes
        )


@router.post("/reviews/{id}/{action}")
def decide_on_review(persona: Administered, id: str, action: Literal["approve", "dismiss"], form: Decision) -> Forecast:
    def review() -> Review | None:
        return next((each for each in persona.forecasts.review() if each.forecast.id == id), None)

    with _unchanged(persona, form, review):
        return persona.forecasts.approve(id) if action == "approve" else persona.forecasts.dismiss(id)


@router.post("/axioms/{id}/{action}", status_code=204)
def decide_on_axiom(persona: Administered, id: int, action: Literal["approve", "reject"], form: Decision) -> None:
    with _unchanged(persona, form, lambda: next((each for each in persona.axioms.list() if each.id == id), None)):
        decide = persona.axioms.approve if action == "approve" else persona.axioms.reject
        decide(id)


@router.post("/roles/{seq}/{action}", status_code=204)
def decide_on_role(persona: Administered, seq: int, action: Literal["approve", "reject"], form: Decision) -> None:
    with _unchanged(persona, form, lambda: next((each for each in persona.roles.list() if each.seq == seq), None)):
        decide = persona.roles.approve if action == "approve" else persona.roles.reject
        decide(form.seen["name"])


@router.post("/facts/{id}/correct")
def decide_on_fact(persona: Administered, id: int, form: ShownCorrection) -> Fact:
    with _unchanged(persona, form, lambda: _fact(persona, id)):
        return persona.facts.correct(id, **form.model_dump(exclude={"seen"}))


@router.post("/facts/{id}/restore")
def decide_to_restore(persona: Administered, id: int, form: Decision) -> Fact:
    def restorable() -> Fact | None:
        versions = Browsing(persona).history(id, with_wrong=True)
        return next((each.fact for each in versions if each.fact.id == id and each.can_be_restored), None)

    with _unchanged(persona, form, restorable):
        return persona.facts.restore(id)


@router.post("/people/{id}/merge")
def decide_to_merge(persona: Administered, id: int, form: ShownMerge) -> PersonDetails:
    with _unchanged(persona, form, lambda: [_person(persona, id), _person(persona, form.into)]):
        return persona.people.merge(id, form.into)


@router.post("/people/{id}/split")
def decide_to_split(persona: Administered, id: int, form: ShownSplit) -> PersonDetails:
    with _unchanged(persona, form, lambda: _person(persona, id)):
        return persona.people.split(id, **form.model_dump(exclude={"seen"}))


@router.post("/forget")
def decide_to_forget(caller: Calling, persona: Administered, form: ShownForgetting) -> Erasure:
    """What was seen is the preview's lines, as pairs of a persona and a seq. Workers keep changing the rest."""

    def forget(*, preview: bool) -> Erasure:
        asked = memories.Forgetting.model_validate(form.model_dump(exclude={"seen"}) | {"preview": preview})
        return memories.forget(caller, persona, asked)

    def lines() -> list[tuple[str, int]]:
        return [(each.persona, each.seq) for each in forget(preview=True).events if each.is_line]

    with _unchanged(persona, form, lines):
        return forget(preview=form.preview)


def _fact(persona: Persona, id: int) -> Fact | None:
    return next((each.fact for each in Browsing(persona).history(id, with_wrong=False) if each.fact.id == id), None)


def _person(persona: Persona, id: int) -> PersonDetails | None:
    people = Browsing(persona).user(persona.people.get(id).subject).people
    return next((each for each in people if each.id == id), None)
