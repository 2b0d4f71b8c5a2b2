"""Importing a pack."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from memory_platform.api.importing import OnProgress, catch_up
from memory_platform.api.installation import Installation
from memory_platform.archive import unpacking
from memory_platform.errors import InvalidInputError
from memory_platform.schemas.results import Imported


def import_pack(
    installation: Installation, paths: Sequence[Path], name: str | None, dry_run: bool, on_progress: OnProgress | None
) -> Imported:
    if len(paths) > 1:
        raise InvalidInputError("A pack is a whole persona. Import it by itself, and other files afterwards.")
    persona, imported = unpacking.import_pack(installation.runtime, installation.audit_store, paths[0], name, dry_run)
    if dry_run:
        return imported
    installation.copy_ledger_to_backups()
    # Appraising or scoring here would part this copy from its origin, whose next pack would then be refused.
    later = [installation.appraising, installation.attending.deriver]
    notes = catch_up(installation, persona, imported.persona, on_progress, without=later)
    return replace(imported, notes=[*imported.notes, *notes])
