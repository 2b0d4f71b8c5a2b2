"""Keeping every backup in reach free of erased text.

For each backup, the audit store notes which entries of the ledger it has been cleared of, so that none is read twice.
"""

import hashlib
import logging
import time
from collections.abc import Collection
from contextlib import suppress

from pydantic import ValidationError

from memory_platform.archive import manifest as formats
from memory_platform.archive import redacting
from memory_platform.archive.lines import DamagedError
from memory_platform.archive.redacting import Redactor
from memory_platform.archive.sealing import WrongPassphraseError
from memory_platform.audit import ledger
from memory_platform.audit.ledger import LedgerEntry
from memory_platform.erasure.forgetting import for_this_database, mark_of
from memory_platform.erasure.scrubbing import Clearing
from memory_platform.errors import InvalidInputError, MemoryPlatformError
from memory_platform.projection.runtime import Runtime
from memory_platform.schemas.events import Part
from memory_platform.services.storage import Store

logger = logging.getLogger(__name__)

_FOLDER = "cleared"
_RETRIED = "The workers try again hourly, or: memory-platform forget --scrub."


class _Note(Part):
    # So that an older copy which is put back isn't taken for the one that was cleared.
    header_sha256: str
    entries: frozenset[str]


def note_cleared(audit_store: Store, store: Store, folder: str, entries: Collection[str]) -> None:
    note = _Note(header_sha256=_header_digest(store, folder), entries=frozenset(entries))
    audit_store.write(f"{_notes_of(store)}/{folder}", note.model_dump_json().encode())


def entries_to_clear(audit_store: Store, store: Store, folder: str, names: Collection[str]) -> set[str]:
    with suppress(ValidationError):
        content = audit_store.read(f"{_notes_of(store)}/{folder}", ledger.MAX_FILE_BYTES)
        note = _Note.model_validate_json(content or b"")
        if note.header_sha256 == _header_digest(store, folder):
            return set(names) - note.entries
    return set(names)


def folders_in(store: Store) -> list[str]:
    """Finished backups, also those that someone has renamed."""
    return [folder for folder in store.children() if store.read(f"{folder}/{formats.HEADER}", 1) is not None]


def clear_store(
    runtime: Runtime, audit_store: Store, store: Store, passphrase: str | None, clearing: Clearing, deadline: float
) -> int:
    """Returns how many backups are clear. The caller has the turn at "files", so none is being written or read."""
    folders, clear = folders_in(store), 0
    with runtime.database.connection() as connection:
        clearer = _Clearer(Redactor(connection, runtime.caches, store), audit_store, passphrase)
        for folder in reversed(folders):
            if why_not := clearer.try_to_clear(folder, deadline):
                clearing.pending.append(f"The backup {folder} may still hold the text. {why_not}")
            else:
                clear += 1
    for unfinished in set(filter(formats.FOLDER_NAME.fullmatch, store.children())).difference(folders):
        store.remove_folder(unfinished)
    purge_versions(store, folders)
    audit_store.remove_files(_notes_of(store), lambda name: name not in folders)
    return clear


def purge_versions(store: Store, folders: Collection[str] = ()) -> None:
    """Of every backup, also those that were retired earlier. Whatever else lies in the store is left alone."""
    store.purge_versions(lambda folder: folder in folders or bool(formats.FOLDER_NAME.fullmatch(folder)))


class _Clearer:
    def __init__(self, redactor: Redactor, audit_store: Store, passphrase: str | None) -> None:
        self._redactor = redactor
        self._connection, self._store = redactor.connection, redactor.store
        self._audit_store = audit_store
        self._passphrase = passphrase
        self._names = ledger.entry_names(audit_store)
        self._contents: dict[str, bytes] = {}

    def try_to_clear(self, folder: str, deadline: float) -> str | None:
        """Returns why it couldn't, with the remedy."""
        names = entries_to_clear(self._audit_store, self._store, folder, self._names)
        parsed = {name: ledger.parse_entry(self._content(name), name) for name in names}
        entries = {name: entry for name, entry in parsed.items() if entry.uids or entry.deleted_personas}
        if not entries:
            return None
        if time.monotonic() > deadline:
            return f"There was no time to rewrite it. {_RETRIED}"
        try:
            self._clear(folder, entries)
        except WrongPassphraseError:
            return "Delete it, or set its MEMORY_PLATFORM_BACKUP_PASSPHRASE and run: memory-platform forget --scrub."
        except DamagedError:
            return "It is damaged, and can't be rewritten. Delete it."
        except InvalidInputError:
            return "It is from a later version. Upgrade memory-platform."
        except (MemoryPlatformError, OSError) as error:
            logger.warning("The backup %s is not rewritten yet: %s", self._store.address(folder), error)
            return f"It could not be written to. {_RETRIED}"
        return None

    def _clear(self, folder: str, entries: dict[str, LedgerEntry]) -> None:
        connection = self._connection
        backup = formats.open_backup(self._store, folder, self._passphrase)
        # Another installation may share the store, and go on using a persona that has been deleted here.
        is_ours = folder.endswith(formats.REPLACED) or redacting.mark_of(backup) == mark_of(connection)
        redaction = redacting.plan(
            connection, backup, for_this_database(connection, [*entries.values()]), is_ours=is_ours
        )
        added = [
            ledger.write_entry(self._audit_store, LedgerEntry(uids=tuple(uids), only_in=(persona,)))
            for persona, uids in redaction.unlisted.items()
        ]
        # First, since they are what accounts for the missing bodies when the backup is carried away alone.
        present = self._store.children(f"{folder}/{ledger.FOLDER}")
        for name in [*entries, *added] if redaction.blanked else ():
            if name not in present:
                self._store.write(f"{folder}/{ledger.FOLDER}/{name}", self._content(name))
        # Until the old parts are gone, no note may speak of the new header.
        note_cleared(self._audit_store, self._store, folder, set(self._names) - entries.keys())
        self._redactor.redact(folder, backup, redaction)
        note_cleared(self._audit_store, self._store, folder, [*self._names, *added])

    def _content(self, name: str) -> bytes:
        if name not in self._contents:
            self._contents[name] = self._audit_store.read(f"{ledger.FOLDER}/{name}", ledger.MAX_FILE_BYTES) or b""
        return self._contents[name]


def _notes_of(store: Store) -> str:
    return f"{_FOLDER}/{hashlib.sha256(store.address().encode()).hexdigest()[:16]}"


def _header_digest(store: Store, folder: str) -> str:
    return hashlib.sha256(store.read(f"{folder}/{formats.HEADER}", formats.MAX_HEADER_BYTES) or b"").hexdigest()
