"""Importing and exporting packs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO
from uuid import UUID

from memory_platform.archive import pack, unpacking
from memory_platform.erasure.forgetting import finish_erasures
from memory_platform.errors import InvalidInputError
from memory_platform.faculties.emotion.faculty import appraiser_of
from memory_platform.faculties.thoughts.faculty import attending_of
from memory_platform.importers.api import OnProgress, catch_up
from memory_platform.installation import Installation
from memory_platform.log.users import personas_of
from memory_platform.operations.clearing import clear_if_due
from memory_platform.schemas.audit import Exported
from memory_platform.schemas.results import Imported
from memory_platform.services.files import replacing


def export_pack(installation: Installation, persona: UUID, target: Path) -> Exported:
    if not target.parent.is_dir() or target.is_dir():
        raise InvalidInputError(f"Cannot write {target}. Give a file's name, in a folder that exists.")
    with replacing(target) as file:
        return Exported(str(target), *write_pack(installation, persona, file))


def write_pack(installation: Installation, persona: UUID, file: IO[bytes]) -> tuple[str, int]:
    """Returns the persona's name, and the number of events."""
    runtime, store, signer = installation.runtime, installation.audit_store, installation.signer
    finish_erasures(runtime, store, signer)
    with installation.database.connection() as connection:
        users = personas_of(connection, persona)
    for each in (persona, *users):
        runtime.advance(each, runtime.projectors)
        installation.sign_heads(each)
    return pack.write_pack(installation.database, store, signer, persona, file)


def import_pack(
    installation: Installation, paths: Sequence[Path], name: str | None, dry_run: bool, on_progress: OnProgress | None
) -> Imported:
    if len(paths) > 1:
        raise InvalidInputError("A pack is a whole persona. Import it by itself, and other files afterwards.")
    persona, imported = unpacking.import_pack(
        installation.runtime, installation.audit_store, installation.signer, paths[0], name, dry_run
    )
    clear_if_due(installation)
    if dry_run:
        return imported
    installation.copy_ledger_to_backups()
    # Appraising or scoring here would part this copy from its origin, whose next pack would then be refused.
    later = [appraiser_of(installation), attending_of(installation).deriver]
    notes = catch_up(installation, persona, imported.persona, on_progress, without=later)
    return replace(imported, notes=[*imported.notes, *notes])
