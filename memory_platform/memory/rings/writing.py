"""Having the language model write the layers: for the workers, within their budget, and at an admin's request."""

from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple
from uuid import UUID

from memory_platform.memory.rings.derivers import layer_derivers
from memory_platform.memory.rings.ring_writing import write_era, write_ring
from memory_platform.memory.rings.scene_writing import Answers, calls_with_history, waiting_calls, write_scenes
from memory_platform.projection import deriving
from memory_platform.projection.kinds import Deriver, Subject
from memory_platform.schemas.ring_tables import UnwrittenEraRow, UnwrittenRingRow, UnwrittenRow
from memory_platform.schemas.settings import Settings
from memory_platform.services.database import Connection, Database, one_row

if TYPE_CHECKING:
    from memory_platform.models.language_model import LanguageModel

# Newest first, each with those of its scenes that are due to be written.
_WAITING_RINGS = """
    SELECT u.subject, u.generation, u.live, u.due_at <= now(), ARRAY(
        SELECT s.number FROM projection.unwritten w
        JOIN projection.scene s ON (s.persona, s.number) = (w.persona, w.subject)
        WHERE w.persona = u.persona AND s.ring = u.subject AND w.due_at <= now()
    )
    FROM projection.unwritten_ring u JOIN projection.ring r ON (r.persona, r.number) = (u.persona, u.subject)
    WHERE u.persona = %s ORDER BY r.started_at DESC
"""


class Call(NamedTuple):
    deriver: Deriver
    subjects: list[Subject]


class Backlog(NamedTuple):
    scenes: int
    rings: int
    calls: int


class SummaryWriting:
    def __init__(self, database: Database, open_model: Callable[[], "LanguageModel"]) -> None:
        self._database = database
        self._open_model = open_model
        # These need no model. A ring is written only once they have placed its scenes.
        self.layers = tuple(layer_derivers(database))
        self.scenes = Deriver(
            "written summaries", UnwrittenRow, self._write_scenes, True, is_on=_is_on, choose=self._next_scenes
        )
        self.rings = Deriver(
            "written rings",
            UnwrittenRingRow,
            self._write_ring,
            True,
            is_on=_is_on,
            after=self.layers,
            choose=self._next_ring,
        )
        self.eras = Deriver("written eras", UnwrittenEraRow, self._write_era, True, is_on=_is_on, after=self.layers)
        self.derivers = (self.scenes, self.rings, self.eras)

    def next_call(self, connection: Connection, persona: UUID, tried: Collection[tuple[str, int]]) -> Call | None:
        """Due or not: scenes, then rings, then eras. `tried` holds derivers' names, each with a subject's number.

        The oldest scenes come first, so that changes of life open the rings that they would have opened when lived.
        """
        query = "SELECT subject, generation FROM projection.unwritten_era WHERE persona = %s ORDER BY subject"
        for deriver in self.derivers:
            under_way, _ = deriving.held_back(connection, persona, deriver)
            if deriver is self.scenes:
                calls = waiting_calls(connection, persona, but=under_way)
            else:
                rows = connection.execute(_WAITING_RINGS if deriver is self.rings else query, [persona])
                calls = [[Subject(*row[:2])] for row in rows if Subject(*row[:2]) not in under_way]
            for subjects in calls:
                if untried := [each for each in subjects if (deriver.name, each.seq) not in tried]:
                    return Call(deriver, untried)
        return None

    def backlog(self, connection: Connection, persona: UUID, *, with_history: bool = False) -> Backlog:
        """Each ring of a scene that waits will wait too, and so will each era of such a ring."""
        calls = calls_with_history(connection, persona) if with_history else waiting_calls(connection, persona)
        scenes = [subject.seq for call in calls for subject in call]
        rings, eras = one_row(
            connection,
            """
            SELECT count(*) FILTER (WHERE waits), count(DISTINCT era) FILTER (
                WHERE waits OR number IN (SELECT subject FROM projection.unwritten_era WHERE persona = %(persona)s)
            )
            FROM (
                SELECT number, era, number IN (
                    SELECT subject FROM projection.unwritten_ring WHERE persona = %(persona)s
                    UNION
                    SELECT ring FROM projection.scene WHERE persona = %(persona)s AND number = ANY(%(scenes)s::int[])
                ) AS waits
                FROM projection.ring WHERE persona = %(persona)s
            ) rings
            """,
            {"persona": persona, "scenes": scenes},
        )
        return Backlog(len(scenes), rings, len(calls) + rings + eras)

    def _next_scenes(self, connection: Connection, persona: UUID, with_history: bool) -> list[Subject]:
        """The newest, and live talk before history."""
        under_way, failed = deriving.held_back(connection, persona, self.scenes)
        for live_only in (True, False) if with_history else (True,):
            if calls := waiting_calls(connection, persona, due_only=True, live_only=live_only, but=under_way | failed):
                return calls[-1]
        return []

    def _next_ring(self, connection: Connection, persona: UUID, with_history: bool) -> list[Subject]:
        """A ring waits for its own scenes, unless the model keeps failing at them."""
        held = set[Subject]().union(*deriving.held_back(connection, persona, self.rings))
        failed = {subject.seq for subject in deriving.held_back(connection, persona, self.scenes)[1]}
        for number, generation, live, is_due, scenes in connection.execute(_WAITING_RINGS, [persona]).fetchall():
            subject = Subject(number, generation)
            if is_due and (live or with_history) and subject not in held and failed.issuperset(scenes):
                return [subject]
        return []

    def _write_scenes(self, persona: UUID, subjects: Sequence[Subject]) -> Answers:
        return write_scenes(self._database, self._open_model(), persona, subjects)

    def _write_ring(self, persona: UUID, subjects: Sequence[Subject]) -> Answers:
        return {subject: write_ring(self._database, self._open_model(), persona, subject) for subject in subjects}

    def _write_era(self, persona: UUID, subjects: Sequence[Subject]) -> Answers | None:
        [subject] = subjects
        events = write_era(self._database, self._open_model(), persona, subject)
        return {subject: events} if events else None


def _is_on(settings: Settings) -> bool:
    return settings.rings and settings.write_summaries
