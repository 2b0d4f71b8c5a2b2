"""The derivers of the three layers. Each waits for those before it, so an import is cut whole before it is placed."""

from collections.abc import Callable, Mapping, Sequence
from uuid import UUID

from memory_platform.log.append import NewEvent
from memory_platform.memory.rings.ring_derivers import describe_ring, place_scenes
from memory_platform.memory.rings.scene_derivers import cut_scenes, summarise_scenes
from memory_platform.projection.kinds import Deriver, Subject
from memory_platform.schemas.ring_tables import UncutRow, UndescribedRow, UnplacedRow, UnsummarisedRow
from memory_platform.schemas.settings import Settings
from memory_platform.schemas.tables import PendingRow
from memory_platform.services.database import Connection, Database

Answers = Mapping[Subject, Sequence[NewEvent]]
Step = Callable[[Connection, UUID, Sequence[Subject]], Answers]

_STEPS: tuple[tuple[str, type[PendingRow], int, Step], ...] = (
    ("scenes", UncutRow, 1, lambda connection, persona, subjects: {subjects[0]: cut_scenes(connection, persona)}),
    ("summaries", UnsummarisedRow, 100, summarise_scenes),
    ("rings", UnplacedRow, 1, lambda connection, persona, subjects: {subjects[0]: place_scenes(connection, persona)}),
    (
        "chapters",
        UndescribedRow,
        4,
        lambda connection, persona, subjects: {each: describe_ring(connection, persona, each) for each in subjects},
    ),
)


def layer_derivers(database: Database) -> list[Deriver]:
    derivers: list[Deriver] = []
    for name, pending, batch_size, step in _STEPS:
        derive = _in_one_snapshot(database, step)
        derivers.append(Deriver(name, pending, derive, False, batch_size, _is_on, after=tuple(derivers)))
    return derivers


def _is_on(settings: Settings) -> bool:
    return settings.rings


def _in_one_snapshot(database: Database, step: Step) -> Callable[[UUID, Sequence[Subject]], Answers]:
    def derive(persona: UUID, subjects: Sequence[Subject]) -> Answers:
        with database.snapshot() as connection:
            return step(connection, persona, subjects)

    return derive
