"""What the pages read beyond the public API. These routes change with the console."""

from typing import Annotated

from fastapi import APIRouter, Query

from memory_platform.operations.overview import overview
from memory_platform.schemas.overview import Concern, Overview
from memory_platform.schemas.surveys import CheckRecord, Conversation, Course, Growth, PlacedMemory, Plane, SceneSpan
from memory_platform.schemas.thoughts import DriverState
from memory_platform.server.console import session
from memory_platform.server.console.browsing import Browsing
from memory_platform.server.routes.parameters import PERSONA, Auditable, Calling, Limit, Readable, When

router = APIRouter(prefix="/console", tags=session.router.tags)


@router.get("/overview")
def show_overview(
    caller: Calling, search: str = "", only: Concern | None = None, after: str = "", limit: Limit = 50
) -> Overview:
    """The personas that the token covers, by name."""
    return overview(caller.installation.database, caller.rights, search, only, after, limit)


@router.get(f"{PERSONA}/growth")
def show_growth(persona: Readable) -> list[Growth]:
    return Browsing(persona).growth()


@router.get(f"{PERSONA}/scenes")
def list_scenes(persona: Readable, ring: int) -> list[SceneSpan]:
    return Browsing(persona).scenes(ring)


@router.get(f"{PERSONA}/conversations")
def list_conversations(persona: Readable, last: Limit = 30) -> list[Conversation]:
    return Browsing(persona).conversations(last)


@router.get(f"{PERSONA}/messages")
def list_messages(
    persona: Readable, conversation: str, last: Limit = 40, before: int | None = None
) -> list[PlacedMemory]:
    return Browsing(persona).messages(conversation, last, before=before)


@router.get(f"{PERSONA}/memories")
def list_memories(persona: Readable, seq: Annotated[list[int] | None, Query()] = None) -> list[PlacedMemory]:
    return Browsing(persona).memories(seq or ())


@router.get(f"{PERSONA}/plane")
def show_plane(persona: Readable, most: Limit = 400, as_of: When = None) -> Plane:
    return Browsing(persona).plane(most, as_of=as_of)


@router.get(f"{PERSONA}/course")
def show_course(persona: Readable, most: Limit = 160, as_of: When = None) -> Course:
    return Browsing(persona).course(most, as_of=as_of)


@router.get(f"{PERSONA}/checks")
def show_checks(caller: Calling, persona: Readable, last: Limit = 20, before: int | None = None) -> CheckRecord:
    """Only an auditor gets rejected drafts and retracted replies."""
    return Browsing(persona).checks(last, before=before, drafts=caller.rights.is_auditor)


@router.get(f"{PERSONA}/driver")
def show_driver(persona: Auditable) -> DriverState:
    """Needs an auditor, since it names roles and a setting."""
    return persona.thoughts.state()
