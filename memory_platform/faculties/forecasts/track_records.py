"""Importing a track record of forecasts."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from memory_platform.errors import ConflictError
from memory_platform.faculties.forecasts.api import write_back
from memory_platform.faculties.forecasts.changes import ForecastChanges
from memory_platform.importers.reading import Choices
from memory_platform.importers.track_record import read_track_record
from memory_platform.installation import Installation
from memory_platform.log import personas
from memory_platform.log.settings import read_settings
from memory_platform.schemas.forecasts import ForecastsImported
from memory_platform.schemas.settings import Settings


def import_track_record(installation: Installation, path: Path, name: str, choices: Choices) -> ForecastsImported:
    """A file that is refused leaves no persona behind."""
    with installation.database.connection() as connection:
        found = personas.find(connection, name)
        settings = read_settings(connection, found) if found else Settings()
    rows, notes = read_track_record(path, installation.config.folder("scratch"), choices, settings)
    with installation.database.connection() as connection:
        with suppress(ConflictError):
            personas.create(connection, name)
        persona = personas.require(connection, name)
    imported = ForecastChanges(installation.runtime, persona).take_track_record(rows)
    write_back(installation, persona)
    return replace(imported, notes=[*notes, *imported.notes])
