"""Importing files, and catching up afterwards."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from uuid import UUID

from memory_platform.api.installation import Installation
from memory_platform.errors import ConflictError, InvalidInputError, ServiceError
from memory_platform.importers.committing import commit
from memory_platform.importers.native import read_native
from memory_platform.importers.staging import Staging
from memory_platform.log import personas, read
from memory_platform.log.settings import read_settings
from memory_platform.schemas.results import Imported
from memory_platform.schemas.values import zone_named

# Gets the name of a stage, how much of it is done, and how much there is.
OnProgress = Callable[[str, int, int], None]


def import_files(
    installation: Installation, paths: Sequence[Path], name: str, timezone: str | None, on_progress: OnProgress | None
) -> Imported:
    override = {"timezone": zone_named(timezone).key} if timezone else {}
    with closing(Staging(installation.config.folder("scratch"))) as staging:
        for path in paths:
            staging.add_file(read_native(path))
        if not staging.count:
            raise InvalidInputError(
                f"Found no message in {', '.join(map(str, paths))}. Check that it is the right file."
            )
        with installation.database.connection() as connection:
            with suppress(ConflictError):
                personas.create(connection, name)
            persona = personas.require(connection, name)
            settings = read_settings(connection, persona).model_copy(update=override)
            imported = commit(connection, persona, name, staging, settings, on_progress=on_progress)
    notes = catch_up(installation, persona, name, on_progress)
    with installation.database.connection() as connection:
        return replace(imported, head=read.head(connection, persona), notes=[*imported.notes, *notes])


def catch_up(installation: Installation, persona: UUID, name: str, on_progress: OnProgress | None) -> list[str]:
    standing = installation.runtime.catch_up(persona, on_progress)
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
