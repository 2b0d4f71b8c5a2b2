"""An installation: its personas, its services and its database."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from memory_platform.api import operations
from memory_platform.api.importing import OnProgress, create_from_card, import_files
from memory_platform.api.installation import Installation
from memory_platform.api.persona import Persona
from memory_platform.config import Config, load_config
from memory_platform.errors import InvalidInputError
from memory_platform.log import personas
from memory_platform.schemas.results import Check, Imported, PersonaSummary, Status

FilePath = str | PathLike[str]


def connect(home: FilePath | None = None, **settings: Any) -> "Platform":
    """Open an installation, and start its embedded database if need be.

    `settings` are those of config.toml, such as `database_url` and `llm_url`. They override the environment.
    """
    platform = Platform(load_config(home=home, **settings))
    with platform._database.connection():
        return platform


class Platform:
    """Get one from `connect`. Closing it closes its connections, and leaves the embedded services running."""

    def __init__(self, config: Config) -> None:
        self._installation = Installation(config)
        self._database = self._installation.database

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def close(self) -> None:
        self._installation.close()

    def create_persona(self, name: str, *, card: FilePath | None = None) -> Persona:
        """With `card`, it starts with the anchors, knowledge and identity of that character card."""
        name = personas.checked_name(name)
        # From here on, `status` and SQL can tell which projections it lags in.
        self._installation.runtime.register()
        if card is not None:
            return Persona(self._installation, create_from_card(self._installation, name, Path(card)), name)
        with self._database.connection() as connection:
            return Persona(self._installation, personas.create(connection, name), name)

    def persona(self, name: str | None = None) -> Persona:
        """With no name, the one that the configuration names."""
        name = self._name(name)
        with self._database.connection() as connection:
            return Persona(self._installation, personas.require(connection, name), name)

    def personas(self) -> list[PersonaSummary]:
        with self._database.connection() as connection:
            return personas.summaries(connection)

    def import_files(
        self,
        paths: FilePath | Iterable[FilePath],
        persona: str | None = None,
        *,
        format: str | None = None,
        persona_speakers: str | Iterable[str] = (),
        timezone: str | None = None,
        date_order: str | None = None,
        columns: Mapping[str, str] | None = None,
        conversation: str | None = None,
        encoding: str | None = None,
        dry_run: bool = False,
        on_progress: OnProgress | None = None,
    ) -> Imported:
        """Check the files, log their messages as history, and catch up. The persona is created if need be.

        Each file's format is recognised unless `format` names it. `persona_speakers` are those who are the persona.
        `timezone` is for times with no offset, in place of the persona's own, and `date_order` is dmy, mdy or ymd.
        `columns` gives a table's column for a field, as in {"text": "Body"}. `conversation` is for files that name
        none. A `dry_run` reports the same counts, and writes nothing.
        """
        from memory_platform.importers.reading import Choices

        speakers = [persona_speakers] if isinstance(persona_speakers, str) else list(persona_speakers)
        choices = Choices(format, encoding, date_order, columns or {}, conversation, speakers)
        files = [Path(path) for path in ([paths] if isinstance(paths, str | PathLike) else paths)]
        return import_files(self._installation, files, self._name(persona), choices, timezone, dry_run, on_progress)

    def sql(self, query: str) -> list[dict[str, Any]]:
        """Run one read-only statement, as an auditor of every persona."""
        from memory_platform.access.query import run_query

        operations.freshen_views(self._installation)
        return run_query(self._database, query)

    def status(self) -> Status:
        return operations.status(self._installation)

    def doctor(self) -> list[Check]:
        """Try each service in turn."""
        from memory_platform.api.doctor import examine

        return examine(self._installation)

    def up(self, workers: int = 1) -> bool:
        """Start the database and the workers in the background. Returns False if they were already up."""
        return operations.up(self._installation, workers)

    def down(self) -> list[str]:
        """Stop what runs from this home, and return the names of what was stopped."""
        self.close()
        return operations.down(self._installation.config)

    def resume_projections(self, persona: str | None = None) -> None:
        """Try a persona's halted projections and failed derivations again."""
        operations.resume(self._installation, self.persona(persona).id)

    def skip_event(self, persona: str | None, projection: str, *, reason: str | None = None) -> int:
        """Log the decision that a halted projection goes on without the event that halts it. Returns that event."""
        return operations.skip(self._installation, self.persona(persona).id, projection, reason)

    def _name(self, name: str | None) -> str:
        name = self._installation.config.persona if name is None else name
        if name is None:
            raise InvalidInputError("No persona is named. Give its name, or set MEMORY_PLATFORM_PERSONA.")
        return personas.checked_name(name)
