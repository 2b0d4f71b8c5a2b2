"""Importing files, and catching up afterwards."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import UUID

from memory_platform.errors import ConflictError, InvalidInputError, ServiceError
from memory_platform.installation import Installation
from memory_platform.log import personas, read
from memory_platform.log.settings import read_settings
from memory_platform.schemas.results import Imported
from memory_platform.schemas.settings import Settings
from memory_platform.schemas.values import zone_named

# The importers load only when a file is read, so that other commands start quickly.
if TYPE_CHECKING:
    from memory_platform.importers.reading import Choices
    from memory_platform.importers.staging import Staging
    from memory_platform.projection.kinds import Deriver

logger = logging.getLogger(__name__)

# Gets the name of a stage, how much of it is done, and how much there is.
OnProgress = Callable[[str, int, int], None]


def import_files(
    installation: Installation,
    paths: Sequence[Path],
    name: str,
    choices: Choices,
    timezone: str | None,
    dry_run: bool,
    on_progress: OnProgress | None,
    *,
    catches_up: bool = True,
) -> Imported:
    from memory_platform.importers.committing import commit, rehearse
    from memory_platform.importers.history import Recorder
    from memory_platform.importers.reading import stage_files
    from memory_platform.importers.staging import Staging

    override = {"timezone": zone_named(timezone).key} if timezone else {}
    with closing(Staging(installation.config.folder("scratch"))) as staging:
        stage_files(staging, paths, choices, on_progress)
        with installation.database.connection() as connection:
            if dry_run:
                found = personas.find(connection, name)
                settings = read_settings(connection, found) if found else Settings()
                return rehearse(connection, found, name, staging, settings.model_copy(update=override))
            with suppress(ConflictError):
                personas.create(connection, name)
            persona = personas.require(connection, name)
            settings = read_settings(connection, persona).model_copy(update=override)
            recorder = Recorder(connection, persona, staging.count)
            imported = commit(connection, persona, name, staging, settings, recorder=recorder, on_progress=on_progress)
    notes = catch_up(installation, persona, name, on_progress) if catches_up else []
    with installation.database.connection() as connection:
        return replace(imported, head=read.head(connection, persona), notes=[*imported.notes, *notes])


def create_from_card(installation: Installation, name: str, card: Path) -> UUID:
    """A card that is refused leaves no persona behind."""
    from memory_platform.importers.committing import commit

    with staged_card(installation, card) as staging, installation.database.transaction() as connection:
        persona = personas.create(connection, name)
        for note in commit(connection, persona, name, staging, Settings()).notes:
            logger.info("%s", note)
    return persona


@contextmanager
def staged_card(installation: Installation, card: Path) -> Iterator[Staging]:
    from memory_platform.importers.reading import Choices, stage_files
    from memory_platform.importers.staging import Staging

    with closing(Staging(installation.config.folder("scratch"))) as staging:
        stage_files(staging, [card], Choices(), None)
        if [file.format for file in staging.files] != ["card"]:
            raise InvalidInputError(
                f"{card} is not one character card. To bring in what it holds, run: memory-platform import FILE -p NAME"
            )
        yield staging


def catch_up(
    installation: Installation,
    persona: UUID,
    name: str,
    on_progress: OnProgress | None,
    *,
    without: Sequence[Deriver] = (),
) -> list[str]:
    standing = installation.runtime.catch_up(persona, on_progress, without=without)
    for projection, checkpoint in standing.checkpoints.items():
        if checkpoint.halted:
            raise ServiceError(
                f'The projection "{projection}" of "{name}" is halted at event {checkpoint.failed_seq} '
                f"({checkpoint.error}). The log is safe. See: memory-platform projection --help"
            )
    return [
        f"The {cache} are not complete, so recall goes by words for now. {error}"
        for cache, error in standing.model_errors.items()
    ]
