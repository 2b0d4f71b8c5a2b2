"""What a backup holds, and how one is found and opened. docs/backups.md describes the format.

The ledger has copies beside backups and inside them. With these, a restore on any host undoes no erasure.
"""

import json
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from uuid import UUID

from pydantic import ValidationError

from memory_platform.access.grants import Login
from memory_platform.access.tokens import StoredToken
from memory_platform.archive.lines import DamagedError
from memory_platform.archive.sealing import Encryption, Parts, StoredPart, WrongPassphraseError
from memory_platform.audit.ledger import FOLDER, Acknowledgement, ledger_files
from memory_platform.errors import InvalidInputError, NotFoundError, ServiceError
from memory_platform.log.records import Stream
from memory_platform.schemas.events import Part
from memory_platform.services.storage import Store, open_store

VERSION = 1
HEADER = "backup.json"
# How a folder's name ends: for a backup made on the schedule, and for one of what a restore replaced.
SCHEDULED, REPLACED = "-scheduled", "-replaced"
FOLDER_NAME = re.compile(rf"\d{{8}}T\d{{6}}\.\d{{6}}Z({SCHEDULED}|{REPLACED})?")

MAX_HEADER_BYTES = 1_000_000


class BackupHeader(Part):
    """The one file that is never encrypted. It is written last, so a folder without it is no backup."""

    format: Literal["memory-platform-backup"] = "memory-platform-backup"
    version: int = VERSION
    created_at: datetime
    encryption: Encryption | None
    manifest: tuple[StoredPart, ...]


class Chunk(Part):
    # Sums up what went into it. A later backup that finds the same takes the parts over.
    fingerprint: str
    parts: tuple[StoredPart, ...]

    @property
    def after(self) -> int:
        """The position before its first event."""
        return int(self.fingerprint.split(" ")[0])

    @property
    def last_hash(self) -> str:
        return self.fingerprint.split(" ")[1]


class SavedCache(Part):
    version: int
    variant: str
    seq: int
    chunks: tuple[Chunk, ...]


class SavedStream(Part):
    id: UUID
    name: str | None
    head: int
    hash: str
    epoch: int
    secret: str | None
    template_name: str | None = None
    template: UUID | None = None
    template_user: str | None = None
    chunks: tuple[Chunk, ...]
    caches: dict[str, SavedCache]
    # What was wrong with the log when it was saved. This lets it be restored, but only the ledger lets it verify.
    damage: Acknowledgement | None = None

    @property
    def stream(self) -> Stream:
        link = self.template_name, self.template, self.template_user
        return Stream(self.id, self.name, self.head, bytes.fromhex(self.hash), self.epoch, *link)


class Manifest(Part):
    created_at: datetime
    streams: tuple[SavedStream, ...]
    logins: tuple[Login, ...]
    tokens: tuple[StoredToken, ...]
    # The signed heads, the public keys and the ledger: a JSON line of name and content for each file.
    audit_files: tuple[StoredPart, ...]

    def chunks(self) -> Iterator[Chunk]:
        for stream in self.streams:
            yield from stream.chunks
            for cache in stream.caches.values():
                yield from cache.chunks


@dataclass(frozen=True)
class Backup:
    address: str
    header: BackupHeader
    manifest: Manifest
    parts: Parts


def backup_folders(store: Store) -> list[str]:
    """The finished ones, oldest first."""
    folders = filter(FOLDER_NAME.fullmatch, store.children())
    return [folder for folder in folders if store.read(f"{folder}/{HEADER}", 1) is not None]


def find_backup(location: str) -> tuple[Store, str]:
    """`location` is a backup's own folder, or a store of backups, whose latest is meant.

    The backup of what a restore replaced is never that, or a second restore would undo the first.
    """
    store = open_store(location.removesuffix(HEADER) or ".")
    if store.read(HEADER, 1) is not None:
        return store, ""
    folders = backup_folders(store)
    if ordinary := [folder for folder in folders if not folder.endswith(REPLACED)]:
        return store, ordinary[-1]
    if folders:
        raise NotFoundError(
            f"{store.address()} holds only what restores have replaced. Name the one that you mean, "
            f"such as {store.address(folders[-1])}"
        )
    raise NotFoundError(f"{store.address()} holds no finished backup. List them with: memory-platform backup --list")


def read_header(store: Store, folder: str) -> BackupHeader:
    content = store.read(f"{folder}/{HEADER}".removeprefix("/"), MAX_HEADER_BYTES) or b""
    try:
        fields = json.loads(content)
        if isinstance(fields, dict) and isinstance(fields.get("version"), int) and fields["version"] > VERSION:
            raise InvalidInputError(f"{store.address(folder)} is from a later version. Upgrade memory-platform.")
        header = BackupHeader.model_validate(fields)
    except InvalidInputError:
        raise
    except (ValueError, RecursionError):
        raise DamagedError(f"its {HEADER} cannot be read") from None
    if header.model_dump_json().encode() != content or header.version < 1:
        raise DamagedError(f"its {HEADER} was changed")
    return header


def open_backup(store: Store, folder: str, passphrase: str | None) -> Backup:
    header = read_header(store, folder)
    if header.encryption and not passphrase:
        raise WrongPassphraseError(f"{store.address(folder)} is encrypted. Set MEMORY_PLATFORM_BACKUP_PASSPHRASE.")
    parts = Parts(store, folder, header.encryption.cipher_for(passphrase or "") if header.encryption else None)
    try:
        manifest = Manifest.model_validate_json(b"".join(parts.read(header.manifest)))
    except ValidationError:
        raise DamagedError("its manifest cannot be read") from None
    if manifest.created_at != header.created_at or any(len(parts.check(each)) != each.size for each in header.manifest):
        raise DamagedError(f"its {HEADER} was changed")
    return Backup(store.address(folder), header, manifest, parts)


@contextmanager
def refusing_damage(address: str) -> Iterator[None]:
    try:
        yield
    except DamagedError as error:
        raise InvalidInputError(
            f"The backup {address} is cut short or altered: {error}. Nothing was changed. Use another backup."
        ) from None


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
