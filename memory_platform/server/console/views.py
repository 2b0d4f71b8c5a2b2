"""The routes from which the console's pages read what the public API doesn't give. They change with the console."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Generic, TypeVar

from fastapi import APIRouter, Depends, Query

from memory_platform.operations.overview import overview
from memory_platform.operations.processes import find_damage
from memory_platform.operations.spending import read_spending
from memory_platform.schemas.audit import Problem
from memory_platform.schemas.emotion import Association
from memory_platform.schemas.forecasts import Calibration, Forecast, Status
from memory_platform.schemas.identity import Anchor
from memory_platform.schemas.overview import Concern, Overview, Spending
from memory_platform.schemas.surveys import (
    Calendar,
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
from memory_platform.schemas.thoughts import Cause, DriverState, Thought
from memory_platform.server.console import session
from memory_platform.server.console.browsing import Beliefs, Browsing
from memory_platform.server.dependencies import PERSONA, After, Auditable, Calling, Limit, Readable

router = APIRouter(prefix="/console", tags=session.router.tags)

T = TypeVar("T")


@dataclass(frozen=True)
class Listing(Generic[T]):
    items: list[T]
    total: int
    # Pass it as `after` for the next page. None on the last.
    next: int | None


def _listing(items: Sequence[T], after: int, limit: int) -> Listing[T]:
    end = after + limit
    return Listing(list(items[after:end]), len(items), end if end < len(items) else None)


def _browsing(
    persona: Readable, as_of: Annotated[str | None, Query(description="A day of the persona's.")] = None
) -> Browsing:
    return Browsing(persona, as_of)


Browsed = Annotated[Browsing, Depends(_browsing)]


@router.get("/overview")
def show_overview(
    caller: Calling, search: str = "", only: Concern | None = None, after: str = "", limit: Limit = 50
) -> Overview:
    """The personas that the token covers, by name."""
    return overview(caller.installation.database, caller.rights, search, only, after, limit)


@router.get("/spending")
def show_spending(caller: Calling) -> Spending:
    return read_spending(caller.installation, caller.rights)


@router.get("/damage")
def show_damage(caller: Calling) -> list[Problem]:
    """The damaged logs among those that the token covers."""
    problems = find_damage(caller.installation)
    if not problems or caller.rights.personas is None:
        return problems
    names = {each.name for each in caller.personas()}
    return [each for each in problems if each.persona in names]


@router.get(f"{PERSONA}/calendar")
def show_calendar(browsing: Browsed) -> Calendar:
    return browsing.calendar()


@router.get(f"{PERSONA}/growth")
def show_growth(browsing: Browsed) -> list[Growth]:
    return browsing.growth()


@router.get(f"{PERSONA}/topics/{{ring}}")
def list_topics(browsing: Browsed, ring: int) -> list[Topic]:
    return browsing.topics(ring)


@router.get(f"{PERSONA}/scenes/{{number}}")
def view_scene(browsing: Browsed, number: int) -> SceneView:
    return browsing.scene(number)


@router.get(f"{PERSONA}/conversations")
def list_conversations(
    browsing: Browsed, search: str = "", after: After = 0, limit: Limit = 30
) -> Listing[Conversation]:
    page = _listing(browsing.conversations(search), after, limit)
    return replace(page, items=browsing.with_openings(page.items))


@router.get(f"{PERSONA}/memories")
def list_memories(browsing: Browsed, seq: Annotated[list[int] | None, Query()] = None) -> list[PlacedMemory]:
    return browsing.memories(seq or ())


@router.get(f"{PERSONA}/memories/{{seq}}")
def look_up_memory(browsing: Browsed, seq: int) -> Lookup:
    return browsing.look_up(seq)


@router.get(f"{PERSONA}/associations/{{seq}}")
def view_associations(browsing: Browsed, seq: int) -> list[Association]:
    return browsing.associations(seq)


@router.get(f"{PERSONA}/why/{{seq}}")
def view_causes(caller: Calling, browsing: Browsed, seq: int) -> list[Cause]:
    """Needs an auditor."""
    caller.require(auditor=True)
    return browsing.causes(seq)


@router.get(f"{PERSONA}/facts")
def view_facts(
    browsing: Browsed,
    search: str = "",
    subject: str | None = None,
    ended: bool = False,
    after: After = 0,
    limit: Limit = 30,
) -> Listing[FactInTime]:
    return _listing(browsing.facts(search, subject=subject, ended=ended), after, limit)


@router.get(f"{PERSONA}/facts/{{id}}")
def view_history(caller: Calling, browsing: Browsed, id: int) -> list[FactVersion]:
    """Only an auditor gets the versions that were corrected."""
    return browsing.history(id, with_wrong=caller.rights.is_auditor)


@router.get(f"{PERSONA}/user")
def view_user(browsing: Browsed, speaker: str | None = None) -> UserView:
    return browsing.user(speaker)


@router.get(f"{PERSONA}/beliefs")
def view_beliefs(caller: Calling, browsing: Browsed) -> Beliefs:
    return browsing.beliefs(is_auditor=caller.rights.is_auditor)


@router.get(f"{PERSONA}/forecasts")
def view_forecasts(
    browsing: Browsed, status: Status | None = None, overdue: bool = False, after: After = 0, limit: Limit = 30
) -> Listing[Forecast]:
    found = [each for each in browsing.forecasts() if status in (None, each.status) and (each.overdue or not overdue)]
    return _listing(found, after, limit)


@router.get(f"{PERSONA}/calibration")
def view_calibration(browsing: Browsed) -> Calibration:
    return browsing.calibration()


@router.get(f"{PERSONA}/anchors")
def view_anchors(browsing: Browsed) -> list[Anchor]:
    return browsing.anchors()


@router.get(f"{PERSONA}/checks")
def show_checks(caller: Calling, browsing: Browsed, last: Limit = 20, before: int | None = None) -> CheckRecord:
    """Only an auditor gets rejected drafts and retracted replies."""
    return browsing.checks(last, before=before, drafts=caller.rights.is_auditor)


@router.get(f"{PERSONA}/thoughts")
def view_thoughts(browsing: Browsed, last: Limit = 30) -> list[Thought]:
    return browsing.thoughts(last)


@router.get(f"{PERSONA}/plane")
def show_plane(browsing: Browsed, most: Limit = 400) -> Plane:
    return browsing.plane(most)


@router.get(f"{PERSONA}/course")
def show_course(browsing: Browsed, most: Limit = 160) -> Course:
    return browsing.course(most)


@router.get(f"{PERSONA}/driver")
def show_driver(persona: Auditable) -> DriverState:
    """Needs an auditor, since it names roles and a setting."""
    return persona.thoughts.state()
