"""The ledger of what was erased, revoked or acknowledged.

It lives outside the database, so that no restore can undo an entry, and the database's owner can't make one. An
acknowledgement is an admin's signed word that what is wrong with a log may stay so.
"""

import hashlib
import secrets
from collections.abc import Collection, Iterable, Set
from datetime import UTC, datetime
from typing import Literal, NamedTuple
from uuid import UUID

from pydantic import ValidationError

from memory_platform.audit.keys import Signer, TrustedKeys
from memory_platform.errors import ServiceError
from memory_platform.log.records import Stream
from memory_platform.schemas.events import Part
from memory_platform.services.storage import Store


class LogFault(NamedTuple):
    seq: int
    problem: str
    # Tells this very damage from any other, so that acknowledging it excuses nothing else. A departure from the
    # signed head or the stream's row has none: a new epoch settles the one, and mending the other.
    fingerprint: str | None = None


class Acknowledgement(Part):
    """It holds only for a log that has this hash at this seq, so it lapses when an earlier backup is restored."""

    persona: UUID
    seq: int
    hash: str
    signed_at: str
    fingerprints: tuple[str, ...]
    key_id: str = ""
    signature: str = ""

    def statement(self) -> bytes:
        lines = ["memory-platform damage 1", str(self.persona), self.signed_at, f"{self.seq} {self.hash}"]
        return "".join(f"{line}\n" for line in [*lines, *self.fingerprints]).encode()

    def is_genuine(self, keys: TrustedKeys) -> bool:
        return keys.vouch_for(self.statement(), self.key_id, self.signature)


def sign_acknowledgement(signer: Signer, stream: Stream, faults: Iterable[LogFault]) -> Acknowledgement:
    unsigned = Acknowledgement(
        persona=stream.id,
        seq=stream.head,
        hash=stream.hash.hex(),
        signed_at=datetime.now(UTC).isoformat(),
        fingerprints=tuple(sorted({fault.fingerprint for fault in faults if fault.fingerprint})),
    )
    key_id, signature = signer.sign(unsigned.statement())
    return unsigned.model_copy(update={"key_id": key_id, "signature": signature})


def fingerprint_of(kind: str, *parts: bytes) -> str:
    digest = hashlib.sha256(kind.encode())
    for part in parts:
        digest.update(len(part).to_bytes(4, "big") + part)
    return digest.hexdigest()[:32]


FOLDER = "ledger"
MAX_FILE_BYTES = 500_000_000

_BACKUP_STORES = "backup-stores"


class DamagedEntryError(ServiceError):
    pass


class LedgerEntry(Part):
    """It holds random ids and HMACs, and no user text."""

    format: Literal[1] = 1
    uids: tuple[UUID, ...] = ()
    # Those among them that the admin named, and the generated text that was found not to repeat these.
    chosen: tuple[UUID, ...] = ()
    spared: tuple[UUID, ...] = ()
    # The personas in which the uids stay erased. None stands for every persona, even one imported later.
    only_in: tuple[UUID, ...] | None = None
    # The idempotency keys of the erased events, by persona.
    keys: dict[UUID, tuple[str, ...]] = {}  # noqa: RUF012  (pydantic copies it)
    deleted_personas: tuple[UUID, ...] = ()
    # Whether their forks lost what they had copied. Some may be left only in backups.
    with_forks: bool = False
    # Where they were deleted: a mark of the database that its backups and dumps share.
    database: str | None = None
    # The SHA-256 of each revoked login's verifier.
    revoked_logins: tuple[str, ...] = ()
    # By their ids.
    revoked_tokens: tuple[str, ...] = ()
    acknowledged: Acknowledgement | None = None

    def erases_in(self, persona: UUID) -> bool:
        return self.only_in is None or persona in self.only_in


class Ledger:
    """Entries, indexed for checking many logs."""

    def __init__(self, entries: Iterable[LedgerEntry]) -> None:
        self.deleted_personas: set[UUID] = set()
        self._listed: set[bytes] = set()
        self._everywhere: set[bytes] = set()
        self._only_in: dict[UUID, list[set[bytes]]] = {}
        self._acknowledgements: list[Acknowledgement] = []
        for entry in entries:
            uids = {uid.bytes for uid in entry.uids}
            self._listed |= uids
            if entry.only_in is None:
                self._everywhere |= uids
            for persona in entry.only_in or ():
                self._only_in.setdefault(persona, []).append(uids)
            self.deleted_personas.update(entry.deleted_personas)
            if entry.acknowledged:
                self._acknowledgements.append(entry.acknowledged)

    def erased_in(self, persona: UUID) -> Set[bytes]:
        own = self._only_in.get(persona)
        return self._everywhere.union(*own) if own else self._everywhere

    def lists(self, uid: bytes) -> bool:
        """For any persona."""
        return uid in self._listed

    def acknowledgements(self, keys: TrustedKeys) -> list[Acknowledgement]:
        return [each for each in self._acknowledgements if each.is_genuine(keys)]


def database_mark(system_secret: bytes | None) -> str:
    return hashlib.sha256(system_secret or b"").hexdigest()[:16]


def write_entry(store: Store, entry: LedgerEntry) -> str:
    """Returns its name."""
    name = new_name() + ".json"
    store.write(f"{FOLDER}/{name}", entry.model_dump_json().encode())
    return name


def new_name() -> str:
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S}Z-{secrets.token_hex(4)}"


def entry_names(store: Store) -> list[str]:
    return [name for name in store.children(FOLDER) if name.endswith(".json")]


def read_ledger(store: Store) -> list[LedgerEntry]:
    return [parse_entry(content, store.address(name)) for name, content in ledger_files(store).items()]


def read_latest_entries(store: Store, most: int) -> list[LedgerEntry]:
    older = set(store.children(FOLDER)[:-most])
    return [parse_entry(content, store.address(name)) for name, content in ledger_files(store, older).items()]


def ledger_files(store: Store, apart_from: Collection[str] = ()) -> dict[str, bytes]:
    names = (name for name in entry_names(store) if name not in apart_from)
    return {f"{FOLDER}/{name}": store.read(f"{FOLDER}/{name}", MAX_FILE_BYTES) or b"" for name in names}


def note_backup_store(store: Store, backups: Store) -> None:
    address = backups.address().encode()
    store.write(f"{_BACKUP_STORES}/{hashlib.sha256(address).hexdigest()[:16]}", address)


def backup_stores(store: Store) -> list[str]:
    """Every place that has been backed up to."""
    return [(store.read(f"{_BACKUP_STORES}/{name}", 10_000) or b"").decode() for name in store.children(_BACKUP_STORES)]


def parse_entry(content: bytes, address: str) -> LedgerEntry:
    try:
        return LedgerEntry.model_validate_json(content)
    except ValidationError:
        raise DamagedEntryError(
            f"The ledger entry {address} is damaged, so what it erased could come back. Put a good copy in its place."
        ) from None
