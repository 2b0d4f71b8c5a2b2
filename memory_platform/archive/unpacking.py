"""Importing a pack: as the same persona where that can be, and otherwise as a fork of it."""

from collections.abc import Collection, Iterable
from pathlib import Path
from uuid import UUID

import psycopg
from pydantic import ValidationError

from memory_platform.archive.forks import copy_as_fork
from memory_platform.archive.lines import DamagedError
from memory_platform.archive.pack import Pack, open_pack
from memory_platform.audit.damage import Fault, sign_acknowledgement
from memory_platform.audit.forgetting import apply_ledger
from memory_platform.audit.keys import Signer
from memory_platform.audit.ledger import Ledger, LedgerEntry, read_ledger, write_entry
from memory_platform.audit.vouching import ErasureCheck, lost_body
from memory_platform.errors import ConflictError
from memory_platform.log import erasure, personas, read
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


def import_pack(
    runtime: Runtime, store: Store, signer: Signer, path: Path, name: str | None, dry_run: bool
) -> tuple[UUID, Imported]:
    """All of it or none. Importing a later pack of the same persona adds only what is new."""
    with (
        open_pack(path) as pack,
        runtime.database.connection() as connection,
        connection.transaction(force_rollback=dry_run),
    ):
        packed = pack.description.stream
        check = pack.new_check(pack.head, pack.keys).run(pack.records())
        faults, damage = check.verdict(pack.keys)
        for fault in faults:
            raise DamagedError(f"at event {fault.seq}, {fault.problem[0].lower()}{fault.problem[1:-1]}")
        name = personas.checked_name(name or packed.name)
        take_turn(connection, "erasing")
        ledger = read_ledger(store)
        try:
            persona, known = _place(connection, pack, name, ledger)
        except (psycopg.errors.UniqueViolation, psycopg.DataError):
            raise DamagedError("its events clash with each other") from None
        brought = _erased_after(known, check.erasure_check)
        if known < packed.head:
            erasure.delete_bodies(connection, persona, brought.values())
            _require_readable(connection, runtime, persona, brought.values())
        erased = apply_ledger(connection, runtime, None if dry_run else store, signer, ledger)
        notes = [f"{erased:,} event(s) in the pack have been forgotten here, and were erased again."] if erased else []
        if (entry := _entry_for(connection, persona, brought, damage, ledger)).uids and not dry_run:
            apply_ledger(connection, runtime, store, signer, [entry])
            write_entry(store, entry)
        if damage:
            notes.append(f"Its log has damage that an admin acknowledged. Event {damage[0].seq}: {damage[0].problem}")
        if damage and known < packed.head and not dry_run:
            signer.publish()
            [stream] = read_streams(connection, persona)
            write_entry(store, LedgerEntry(acknowledged=sign_acknowledgement(signer, stream, damage)))
        head = read.head(connection, persona)
        return persona, Imported(name, packed.head - known, known, 0, head, notes, dry_run=dry_run)


def _erased_after(known: int, packed: ErasureCheck) -> dict[bytes, int]:
    """The seqs of what the pack's new events erase, by uid. An erasure that was here before may be forged."""
    named = (uid for each in packed.erasures if each.seq > known for uid in split_uids(each.saw))
    return {uid: packed.bodiless[uid] for uid in named if uid in packed.bodiless}


def _entry_for(
    connection: Connection, persona: UUID, brought: Iterable[bytes], damage: list[Fault], ledger: list[LedgerEntry]
) -> LedgerEntry:
    """A pack's erasures hold for the persona and its forks: it has no say over anyone else. Damage is no erasure."""
    listed, acknowledged = Ledger(ledger).erased_in(persona), {fault.fingerprint for fault in damage}
    uids = tuple(UUID(bytes=uid) for uid in brought if uid not in listed and lost_body(uid) not in acknowledged)
    return LedgerEntry(uids=uids, only_in=(persona, *personas.forks_of(connection, persona)))


def _place(connection: Connection, pack: Pack, name: str, ledger: list[LedgerEntry]) -> tuple[UUID, int]:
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
        persona, known = copy_as_fork(connection, packed.id, secret, records, name), 0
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
