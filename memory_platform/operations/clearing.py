"""Clearing erased text out of every file in reach: backups, logs, scratch files and Postgres' own."""

import logging
import math
import time

from memory_platform.archive import clearing as backups
from memory_platform.audit import ledger
from memory_platform.erasure import scrubbing
from memory_platform.erasure.scrubbing import Clearing
from memory_platform.erasure.stray_files import clear_stray_files
from memory_platform.errors import MemoryPlatformError
from memory_platform.installation import Installation
from memory_platform.log.mutex import turn_within
from memory_platform.services.storage import open_store

logger = logging.getLogger(__name__)

_LONGEST_WAIT_S = 600
_NOT_NOW = "The backups and Postgres' files still hold the text. The workers clear them within a day, or: {}."
_COMMAND = "memory-platform forget --scrub"


def clear_in_time(installation: Installation) -> Clearing:
    """For a command that has just erased. What would keep it waiting too long is left to the workers."""
    return clear_files(installation, within_s=installation.config.clearing_wait_s)


def clear_if_due(installation: Installation) -> None:
    """For work that may have brought erased text in, and erased it again."""
    with installation.database.connection() as connection:
        is_due = scrubbing.is_due(connection)
    if is_due:
        clear_in_time(installation)


def clear_files(installation: Installation, *, within_s: float = math.inf, may_lock: bool = False) -> Clearing:
    """What led here has succeeded, so whatever goes wrong is reported as pending, and not raised."""
    clearing, config, deadline = Clearing(), installation.config, time.monotonic() + within_s
    if not within_s:
        return Clearing(pending=[_NOT_NOW.format(_COMMAND)])
    try:
        with turn_within(installation.database, "files", min(within_s, _LONGEST_WAIT_S)):
            # Before the scrub, whose note in the database is what has a worker finish this after a crash.
            clear_backups(installation, clearing, deadline)
            clear_stray_files(config)
            clearing.cleared.append("The logs and scratch files hold no user text. The queue never does.")
            left_s = max(deadline - time.monotonic(), 0)
            is_embedded = not config.database_url
            scrubbing.scrub(installation.runtime, clearing, is_embedded=is_embedded, within_s=left_s, may_lock=may_lock)
    except (MemoryPlatformError, OSError) as error:
        logger.warning("Erased text is not cleared out of the files yet: %s", error)
        clearing.pending.append(_NOT_NOW.format(_COMMAND))
    return clearing


def clear_backups(installation: Installation, clearing: Clearing, deadline: float = math.inf) -> None:
    """In every store that has been backed up to. The caller has the turn at "files"."""
    audit_store, passphrase, clear = installation.audit_store, installation.config.backup_passphrase, 0
    used = ledger.backup_stores(audit_store)
    for address in sorted({installation.backup_store.address(), *used}):
        try:
            store = open_store(address)
            if address in used and not store.children():
                clearing.beyond_reach.append(
                    "The backups of a store that is now empty or not mounted. They are rewritten if it comes back."
                )
            clear += backups.clear_store(installation.runtime, audit_store, store, passphrase, clearing, deadline)
        except (MemoryPlatformError, OSError) as error:
            logger.warning("The backups in %s are not cleared yet: %s", address, error)
            clearing.pending.append(f"A store of backups could not be cleared. The workers try hourly, or: {_COMMAND}.")
    if clear:
        clearing.cleared.append(f"{clear:,} backup(s) hold no erased text.")


def still_to_clear(installation: Installation) -> list[str]:
    """A note on each kind of file that some erasure has yet to be cleared from. It changes nothing."""
    audit_store, notes = installation.audit_store, []
    with installation.database.connection() as connection:
        if scrubbing.is_due(connection):
            notes.append(f"Postgres' files still hold erased text. Start the workers, or run: {_COMMAND}")
    files = ledger.ledger_files(audit_store)
    entries = {name.rpartition("/")[2]: ledger.parse_entry(content, name) for name, content in files.items()}
    names = [name for name, entry in entries.items() if entry.uids or entry.deleted_personas]
    for address in sorted({installation.backup_store.address(), *ledger.backup_stores(audit_store)}) if names else ():
        try:
            store = open_store(address)
            waiting = [
                each for each in backups.folders_in(store) if backups.entries_to_clear(audit_store, store, each, names)
            ]
        except (MemoryPlatformError, OSError):
            notes.append("A store of backups is out of reach, and may still hold erased text.")
            continue
        notes += [f"The backup {folder} may still hold erased text. Run: {_COMMAND}" for folder in waiting]
    return notes
