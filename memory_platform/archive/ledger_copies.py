"""The ledger's copies beside backups and inside them. With these, a restore on any host undoes no erasure."""

import logging

from memory_platform.archive.manifest import backup_folders
from memory_platform.audit.ledger import FOLDER, ledger_files
from memory_platform.errors import ServiceError
from memory_platform.services.storage import Store, open_store

logger = logging.getLogger(__name__)


def copy_ledger(audit_store: Store, store: Store, *, just_made: str | None = None) -> None:
    """New entries go into each backup too, which may be carried away alone. The one `just_made` has them already."""
    new_files = ledger_files(audit_store, apart_from=set(store.children(FOLDER)))
    if not new_files:
        return
    backups = [folder for folder in backup_folders(store) if store.address(folder) != just_made]
    for name, content in new_files.items():
        for folder in backups:
            # A finished backup may have been made read-only. The copy beside it still serves a restore from here.
            try:
                store.write(f"{folder}/{name}", content)
            except ServiceError as error:
                logger.warning("If you move this backup, take the folder %s along. %s", store.address(FOLDER), error)
        # Last, since this marks the entry as copied.
        store.write(name, content)


def later_entries(backup_address: str) -> dict[str, bytes]:
    """The files of the erasures that were made after a backup."""
    around = open_store(backup_address.rpartition("/")[0] or "/")
    return ledger_files(around) | ledger_files(open_store(backup_address))
