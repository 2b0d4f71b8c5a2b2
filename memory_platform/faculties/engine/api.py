"""One persona's state engine."""

from uuid import UUID

from memory_platform import arguments
from memory_platform.arguments import Position
from memory_platform.errors import ConflictError
from memory_platform.faculties.engine import journal, queries
from memory_platform.faculties.engine.faculty import advancer_of
from memory_platform.faculties.engine.queries import state_of
from memory_platform.faculties.engine.run import FieldRun
from memory_platform.installation import Installation
from memory_platform.log import read
from memory_platform.log.settings import read_settings
from memory_platform.schemas.engine import EngineAudit, EngineState, Episode
from memory_platform.schemas.limits import MAX_LISTED_STATES, MAX_TICKS

_OFF = "The engine is switched off for this persona. Switch it on with: memory-platform persona set engine on"


class Engine:
    """Get it as `persona.engine`."""

    def __init__(self, installation: Installation, persona: UUID) -> None:
        self._installation = installation
        self._database = installation.database
        self._persona = persona

    def state(self) -> EngineState:
        """The field as it is now. It logs nothing."""
        return self._state(advancer_of(self._installation).look(self._persona))

    def tick(self, count: int = 1) -> EngineState:
        """Tick so many times at once, besides the ticks of the clock, and log the state."""
        arguments.whole_number(count, "number of ticks", 1, MAX_TICKS)
        return self._state(advancer_of(self._installation).tick(self._persona, count))

    def episodes(self, last: int = 20) -> list[Episode]:
        """Oldest first."""
        arguments.whole_number(last, "number of episodes", 1, MAX_LISTED_STATES)
        with self._database.snapshot() as connection:
            return queries.latest_episodes(connection, self._persona, last)

    def audit(self, last: int = 10, *, known_at: Position | None = None) -> EngineAudit:
        """Compute the last so many stretches between logged states again; with `known_at`, the last up to there."""
        arguments.whole_number(last, "number of stretches", 1, MAX_LISTED_STATES)
        with self._database.snapshot() as connection:
            through = arguments.position(connection, self._persona, known_at, read_settings(connection, self._persona))
            return journal.audit(connection, self._persona, last, read.LAST_SEQ if through is None else through)

    def _state(self, run: FieldRun | None) -> EngineState:
        if run is None:
            raise ConflictError(_OFF)
        with self._database.connection() as connection:
            return state_of(connection, self._persona, run)
