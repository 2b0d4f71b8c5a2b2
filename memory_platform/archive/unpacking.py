"""Importing a pack: as the same persona where that can be, and otherwise as a fork of it."""

import secrets
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from uuid import UUID

import psycopg
from pydantic import ValidationError

from memory_platform.archive.forks import copy_as_fork
from memory_platform.archive.lines import DamagedError
from memory_platform.archive.pack import Pack, open_pack
from memory_platform.audit.chain_check import ChainCheck, ErasureCheck, lost_body
from memory_platform.audit.keys import Signer
from memory_platform.audit.ledger import (
    Ledger,
    LedgerEntry,
    LogFault,
    read_ledger,
    sign_acknowledgement,
    write_entry,
)
from memory_platform.erasure.forgetting import apply_ledger, for_this_database
from memory_platform.errors import ConflictError
from memory_platform.log import erasure, personas, read, users
from memory_platform.log.append import lock_stream
from memory_platform.log.chain import split_uids
from memory_platform.log.mutex import take_turn
from memory_platform.log.records import Stream, hash_at, read_streams, write_records
from memory_platform.log.settings import read_settings
from memory_platform.projection.replay import rebuild_without
from memory_platform.projection.runtime import Runtime
from memory_platform.schemas.results import Imported
from memory_platform.services.database import Connection
from memory_platform.services.storage import Store

# Leaves room for a suffix.
_NAME_CHARS = 90


def import_pack(
    runtime: Runtime, store: Store, signer: Signer, path: Path, name: str | None, dry_run: bool
) -> tuple[UUID, Imported]:
    """All of it or none. Importing a later pack of the same persona adds only what is new."""
    with (
        open_pack(path) as pack,
        runtime.database.connection("erasing") as connection,
        connection.transaction(force_rollback=dry_run),
    ):
        checks = {each: _checked(each) for each in (pack, *pack.users)}
        take_turn(connection, "erasing")
        ledger = read_ledger(store)
        unpacking = _Unpacking(connection, runtime, signer, ledger)
        name = personas.checked_name(name or pack.description.name)
        persona = unpacking.add(pack, checks[pack], name, None)
        deleted = Ledger(ledger).deleted_personas
        for each in pack.users:
            if each.description.persona in deleted:
                unpacking.notes.append("A user's persona in the pack has been deleted here, and is left out.")
            else:
                unpacking.add(each, checks[each], _name_for_user(connection, each, persona), persona)
        unpacking.erase_again(None if dry_run else store)
        head, notes = read.head(connection, persona), list(dict.fromkeys(unpacking.notes))
    if dry_run and unpacking.erased_again:
        # The rollback took the note with it, but left the rows in Postgres' files.
        with runtime.database.connection() as connection:
            erasure.note_unscrubbed(connection)
    return persona, Imported(name, unpacking.added, unpacking.known, 0, head, notes, dry_run=dry_run)


def _checked(pack: Pack) -> ChainCheck:
    check = pack.new_check(pack.head, pack.keys).run(pack.records())
    for fault in check.verdict(pack.keys).faults:
        raise DamagedError(f"at event {fault.seq}, {fault.problem[0].lower()}{fault.problem[1:-1]}")
    return check


@dataclass
class _Unpacking:
    """The logs of one pack, in one transaction. The ledger is written only when all of them are in place."""

    connection: Connection
    runtime: Runtime
    signer: Signer
    ledger: list[LedgerEntry]
    added: int = 0
    known: int = 0
    erased_again: int = 0
    notes: list[str] = field(default_factory=list)
    _erasures: list[LedgerEntry] = field(default_factory=list)
    _damage: dict[UUID, list[LogFault]] = field(default_factory=dict)

    def add(self, pack: Pack, check: ChainCheck, name: str, parent: UUID | None) -> UUID:
        connection, head, damage = self.connection, pack.description.head, check.verdict(pack.keys).acknowledged
        try:
            persona, known = _place(connection, pack, name, parent, self.ledger)
        except (psycopg.errors.UniqueViolation, psycopg.DataError):
            raise DamagedError("its events clash with each other") from None
        self.added += head - known
        self.known += known
        brought = _erased_after(known, check.erasure_check)
        if known < head:
            erasure.delete_bodies(connection, persona, brought.values())
            _require_readable(connection, self.runtime, persona, brought.values())
        if (entry := _entry_for(connection, persona, brought, damage, self.ledger)).uids:
            self._erasures.append(entry)
        if damage:
            first = damage[0]
            self.notes.append(f"Its log has damage that an admin acknowledged. Event {first.seq}: {first.problem}")
        if damage and known < head:
            self._damage[persona] = damage
        return persona

    def erase_again(self, store: Store | None) -> None:
        """What was forgotten here, and what the pack has forgotten. A dry run gives no store."""
        connection, runtime, signer = self.connection, self.runtime, self.signer
        if erased := apply_ledger(connection, runtime, store, signer, for_this_database(connection, self.ledger)):
            self.erased_again = erased
            self.notes.insert(0, f"{erased:,} event(s) in the pack have been forgotten here, and were erased again.")
        if store is None:
            return
        for entry in self._erasures:
            apply_ledger(connection, runtime, store, signer, [entry])
            write_entry(store, entry)
        for persona, damage in self._damage.items():
            signer.publish()
            [stream] = read_streams(connection, persona)
            write_entry(store, LedgerEntry(acknowledged=sign_acknowledgement(signer, stream, damage)))


def _name_for_user(connection: Connection, pack: Pack, parent: UUID) -> str:
    described = pack.description
    if described.user is None:
        raise DamagedError("one of its users' personas names no user")
    if found := users.persona_of(connection, parent, described.user):
        return found[1]
    if described.template == parent and not personas.find(connection, described.name):
        return personas.checked_name(described.name)
    return personas.checked_name(f"{described.name[:_NAME_CHARS]}-{secrets.token_hex(3)}")


def _erased_after(known: int, packed: ErasureCheck) -> dict[bytes, int]:
    """The seqs of what the pack's new events erase, by uid. An erasure that was here before may be forged."""
    named = (uid for each in packed.erasures if each.seq > known for uid in split_uids(each.saw))
    return {uid: packed.bodiless[uid] for uid in named if uid in packed.bodiless}


def _entry_for(
    connection: Connection,
    persona: UUID,
    brought: Iterable[bytes],
    damage: list[LogFault],
    ledger: list[LedgerEntry],
) -> LedgerEntry:
    """A pack's erasures hold for the persona and its forks: it has no say over anyone else. Damage is no erasure."""
    listed, acknowledged = Ledger(ledger).erased_in(persona), {fault.fingerprint for fault in damage}
    uids = tuple(UUID(bytes=uid) for uid in brought if uid not in listed and lost_body(uid) not in acknowledged)
    return LedgerEntry(uids=uids, only_in=(persona, *personas.forks_of(connection, persona)))


def _place(
    connection: Connection, pack: Pack, name: str, parent: UUID | None, ledger: list[LedgerEntry]
) -> tuple[UUID, int]:
    """The persona that has the pack's events now, and how many of them it had before."""
    packed, secret = pack.description.stream, bytes.fromhex(pack.description.secret)
    # The file is read a second time, so it is checked a second time.
    check = pack.new_check(pack.head, pack.keys)
    records = check.passing(pack.records())
    here = next(iter(read_streams(connection, packed.id)), None)
    namesake = personas.find(connection, name)
    if here and namesake == here.id:
        known = _shared_events(connection, pack, here)
        if known == packed.head:
            return here.id, known
        persona = here.id
    elif namesake:
        if _is_copied_into(connection, pack, namesake):
            return namesake, packed.head
        raise ConflictError(f'Another persona is named "{name}". Import the pack under a new name, with -p NAME.')
    elif here or name != packed.name or any(packed.id in entry.deleted_personas for entry in ledger):
        user = packed.template_user if parent else None
        persona, known = copy_as_fork(connection, packed.id, secret, records, name, parent, user), 0
    else:
        persona, known = packed.id, 0
        personas.open_stream(connection, persona, name, packed.template, packed.template_user)
    if persona == packed.id:
        write_records(connection, persona, (record for record in records if record.seq > known))
        connection.execute(
            "UPDATE log.stream SET secret = %s, epoch = %s WHERE persona = %s", [secret, packed.epoch, persona]
        )
    if check.first_fault():
        raise DamagedError("it changed while it was read")
    return persona, known


def _shared_events(connection: Connection, pack: Pack, here: Stream) -> int:
    shared = min(lock_stream(connection, here.id), pack.description.head)
    packed_hash = next(record.hash for record in pack.records() if record.seq == shared)
    if hash_at(connection, here.id, shared) != packed_hash:
        raise ConflictError(
            f'"{here.name}" and this pack of it have each gone their own way. Import it under a new name, with -p NAME.'
        )
    return shared


def _is_copied_into(connection: Connection, pack: Pack, persona: UUID) -> bool:
    [last] = (record for record in pack.records() if record.seq == pack.description.head)
    return bool(read.seqs_of(connection, persona, [UUID(bytes=last.uid)]))


def _require_readable(connection: Connection, runtime: Runtime, persona: UUID, erased: Collection[int]) -> None:
    """A chain can be whole and still hold bodies that make no sense."""
    failures = rebuild_without(connection, runtime, persona, erased)
    for projection, failure in failures.items():
        raise DamagedError(f'the projection "{projection}" cannot read event {failure.seq}')
    try:
        read_settings(connection, persona).now()
    except (ValidationError, KeyError, ValueError):
        raise DamagedError("its settings cannot be read") from None
