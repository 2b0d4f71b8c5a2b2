"""Backups, restores, drills and audits, each with its outcome logged."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from typing import TypeVar

from memory_platform.access.grants import revoke_again
from memory_platform.archive import backups, manifest, restoring
from memory_platform.archive.clearing import note_cleared, purge_versions
from memory_platform.archive.manifest import copy_ledger
from memory_platform.archive.restoring import drill as run_drill
from memory_platform.arguments import FilePath
from memory_platform.audit.keys import TrustedKeys
from memory_platform.audit.ledger import Ledger, entry_names, note_backup_store, read_ledger
from memory_platform.erasure.forgetting import apply_ledger, for_this_database
from memory_platform.erasure.scrubbing import Clearing
from memory_platform.errors import BusyError, MemoryPlatformError, ServiceError
from memory_platform.installation import Installation
from memory_platform.log.mutex import turn_within
from memory_platform.log.upkeep import record_outcome
from memory_platform.operations import auditing
from memory_platform.operations.clearing import clear_backups, clear_in_time
from memory_platform.operations.replaying import replay
from memory_platform.projection.failures import describe
from memory_platform.schemas.audit import BackedUp, BackupSummary, Restored
from memory_platform.services.storage import Store, open_store

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

_LONGEST_WAIT_S = 3_600


def back_up(installation: Installation, location: FilePath | None, *, scheduled: bool = False) -> BackedUp:
    def work() -> BackedUp:
        store, config = _backup_store(installation, location), installation.config
        runtime, audit_store, signer = installation.runtime, installation.audit_store, installation.signer
        applied = entry_names(audit_store)
        are_finished = auditing.try_to_finish_erasures(installation)
        installation.sign_heads()
        destination = backups.Destination(store, config.backup_passphrase)
        result = backups.write_backup(runtime, audit_store, signer, destination, scheduled=scheduled)
        if applied and are_finished:
            note_cleared(audit_store, store, result.path.rpartition("/")[2], applied)
        note_backup_store(audit_store, store)
        copy_ledger(audit_store, store, just_made=result.path)
        if scheduled:
            acknowledgements = Ledger(read_ledger(audit_store)).acknowledgements(TrustedKeys.published_in(audit_store))
            backups.retire_backups(store, config.backups_kept, acknowledgements)
            _purge_versions(store)
        if entry_names(audit_store) != applied:
            # An erasure that came meanwhile couldn't reach it.
            clear_backups(installation, Clearing())
        return result

    return _logged(installation, "backup", _in_turn(installation, work), lambda result: result.path)


def _purge_versions(store: Store) -> None:
    try:
        purge_versions(store)
    except ServiceError as error:
        logger.warning("The bucket may keep versions of the backups that were retired. %s", error)


def list_backups(installation: Installation, location: FilePath | None) -> list[BackupSummary]:
    return backups.list_backups(_backup_store(installation, location))


def restore(installation: Installation, location: FilePath) -> Restored:
    """A refused restore isn't logged, since it must leave its target as it was."""
    store, folder = manifest.find_backup(str(location))
    with _turn(installation), manifest.refusing_damage(store.address(folder)):
        backup = manifest.open_backup(store, folder, installation.config.backup_passphrase)
        installation.runtime.register()
        # Or the backup of what is replaced would hold text that has been forgotten.
        auditing.try_to_finish_erasures(installation)
        for_replaced = backups.Destination(installation.backup_store, installation.config.backup_passphrase)
        result = restoring.restore(
            installation.runtime, installation.audit_store, installation.signer, backup, for_replaced
        )
    return _restored(installation, result)


def accept_rollback(installation: Installation) -> Restored:
    result = restoring.accept_rollback(installation.runtime, installation.audit_store, installation.signer)
    return _restored(installation, result)


def drill(installation: Installation, location: FilePath | None) -> Restored:
    def work() -> Restored:
        store, folder = manifest.find_backup(_backup_store(installation, location).address())
        with manifest.refusing_damage(store.address(folder)):
            backup = manifest.open_backup(store, folder, installation.config.backup_passphrase)
            return run_drill(installation.config, installation.runtime, backup)

    return _logged(installation, "drill", _in_turn(installation, work), lambda result: result.path)


def audit(installation: Installation) -> None:
    def work() -> int:
        verification = auditing.verify(installation, None, None, None)
        if not verification.ok:
            raise ServiceError(f"{len(verification.problems)} log(s) fail. Run: memory-platform verify")
        if not replay(installation, None, (), check=True, jobs=1).ok:
            raise ServiceError("The projections differ from the log. Run: memory-platform replay --check")
        return verification.events

    _logged(installation, "audit", work, lambda events: f"{events:,} events verified and replayed")


def enforce_ledger(installation: Installation) -> int:
    """Workers do this unasked, in case the database was put back by other means. Returns how many bodies went."""
    ledger = read_ledger(installation.audit_store)
    if not ledger:
        return 0
    installation.copy_ledger_to_backups()
    with installation.database.transaction("erasing") as connection:
        revoke_again(connection, ledger)
        ledger = for_this_database(connection, ledger)
        return apply_ledger(connection, installation.runtime, installation.audit_store, installation.signer, ledger)


def catch_up_backups(installation: Installation) -> None:
    """Rewrite those that an erasure couldn't, such as on a disk that wasn't mounted then."""
    if entry_names(installation.audit_store):
        with suppress(BusyError), turn_within(installation.database, "files", 0):
            clear_backups(installation, Clearing())


def _turn(installation: Installation) -> AbstractContextManager[None]:
    return turn_within(installation.database, "files", _LONGEST_WAIT_S)


def _in_turn(installation: Installation, work: Callable[[], Result]) -> Callable[[], Result]:
    def run() -> Result:
        with _turn(installation):
            return work()

    return run


def _restored(installation: Installation, result: Restored) -> Restored:
    with installation.database.connection() as connection:
        record_outcome(connection, "restore", ok=True, detail=result.path)
    # This signs the heads, and lifts the alarms of what was damaged before.
    verification = auditing.verify(installation, None, None, None)
    installation.copy_ledger_to_backups()
    # What was replaced may hold what the backup's own ledger erases, and the backup what ours does.
    if entry_names(installation.audit_store):
        clear_in_time(installation)
    notes = [
        f"The log of {each.persona} is damaged at event {each.seq}. {each.problem} See: memory-platform verify"
        for each in verification.problems
    ]
    return replace(result, notes=[*result.notes, *notes])


def _backup_store(installation: Installation, location: FilePath | None) -> Store:
    return open_store(location) if location else installation.backup_store


def _logged(
    installation: Installation, job: str, work: Callable[[], Result], detail: Callable[[Result], str]
) -> Result:
    """No error that reaches here names a persona: the system stream must hold nothing that would need erasing."""
    try:
        result = work()
    except Exception as error:
        cause = str(error) if isinstance(error, MemoryPlatformError | OSError) else describe(error)
        with suppress(MemoryPlatformError), installation.database.connection() as connection:
            record_outcome(connection, job, ok=False, detail=cause)
        raise
    with installation.database.connection() as connection:
        record_outcome(connection, job, ok=True, detail=detail(result))
    return result
