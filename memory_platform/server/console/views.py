"""What the console's pages read of a persona's life beyond the public API. These routes change with the console."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query

from memory_platform import arguments
from memory_platform.api.persona import Persona
from memory_platform.arguments import Time
from memory_platform.faculties.emotion.projector import EMOTION
from memory_platform.faculties.emotion.survey import read_course, read_plane
from memory_platform.faculties.identity.drift import read_check_record
from memory_platform.faculties.identity.projector import ANCHORS
from memory_platform.log.settings import read_settings
from memory_platform.memory import browsing
from memory_platform.memory.items import VISIBILITY
from memory_platform.memory.messages import MESSAGES
from memory_platform.memory.rings.projector import RINGS
from memory_platform.operations.overview import overview
from memory_platform.projection.kinds import Projector
from memory_platform.projection.runtime import READ_WAIT_S
from memory_platform.schemas.limits import MAX_PAGE_ITEMS
from memory_platform.schemas.overview import Concern, Overview
from memory_platform.schemas.surveys import CheckRecord, Conversation, Course, Growth, PlacedMemory, Plane, SceneSpan
from memory_platform.schemas.thoughts import DriverState
from memory_platform.schemas.values import checked_label
from memory_platform.server.console import session
from memory_platform.server.dependencies import PERSONA, Auditable, Calling, Limit, Readable, When
from memory_platform.services.database import Connection


class Browsing:
    """It runs no model: what isn't yet appraised or summarised is left out."""

    def __init__(self, persona: Persona) -> None:
        self._runtime = persona._installation.runtime
        self._persona = persona.id

    def growth(self) -> list[Growth]:
        """The scenes and messages in each ring, oldest first."""
        with self._reading(RINGS) as connection:
            return browsing.read_growth(connection, self._persona)

    def scenes(self, ring: int) -> list[SceneSpan]:
        """Oldest first."""
        with self._reading(RINGS) as connection:
            return browsing.read_scene_spans(connection, self._persona, arguments.seqs([ring])[0])

    def conversations(self, last: int = 30) -> list[Conversation]:
        """The latest first."""
        with self._reading(MESSAGES) as connection:
            return browsing.read_conversations(connection, self._persona, _bounded(last))

    def messages(self, conversation: str, last: int = 40, *, before: int | None = None) -> list[PlacedMemory]:
        """The end of a conversation, or what came before one of its messages. Oldest first."""
        name, before = checked_label(conversation, "conversation") or "", _seq(before)
        with self._reading(*VISIBILITY) as connection:
            seqs = browsing.latest_seqs(connection, self._persona, name, _bounded(last), before)
            return browsing.read_memories(connection, self._persona, seqs)

    def memories(self, seqs: Iterable[int]) -> list[PlacedMemory]:
        """Those of these events that are memories, less what is erased, retracted or no longer true."""
        wanted = arguments.seqs(seqs)
        _bounded(len(wanted), least=0)
        with self._reading(*VISIBILITY) as connection:
            return browsing.read_memories(connection, self._persona, wanted)

    def plane(self, most: int = 400, *, as_of: Time | None = None) -> Plane:
        """Memories by valence and arousal, with the edges among them. Past `most`, a sample from the whole life."""
        with self._reading(MESSAGES, EMOTION) as connection:
            return read_plane(connection, self._persona, self._moment(connection, as_of), _bounded(most, least=2))

    def course(self, most: int = 160, *, as_of: Time | None = None) -> Course:
        """The mood over the whole life, and the tone of what was perceived, each as up to `most` means."""
        with self._reading(MESSAGES, EMOTION) as connection:
            return read_course(connection, self._persona, self._moment(connection, as_of), _bounded(most))

    def checks(self, last: int = 20, *, before: int | None = None, drafts: bool = True) -> CheckRecord:
        """The latest scores, and the replies that failed; with `drafts`, the rejected and retracted ones too."""
        with self._reading(ANCHORS) as connection:
            return read_check_record(connection, self._persona, _bounded(last), _seq(before), drafts=drafts)

    @contextmanager
    def _reading(self, *projectors: Projector) -> Iterator[Connection]:
        self._runtime.advance(self._persona, projectors, within_s=READ_WAIT_S)
        with self._runtime.database.snapshot() as connection:
            yield connection

    def _moment(self, connection: Connection, as_of: Time | None) -> datetime | None:
        return arguments.moment(as_of, read_settings(connection, self._persona), day_end=True)


def _bounded(count: int, least: int = 1) -> int:
    return arguments.whole_number(count, "number of items", least, MAX_PAGE_ITEMS)


def _seq(seq: int | None) -> int | None:
    return None if seq is None else arguments.seqs([seq])[0]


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
