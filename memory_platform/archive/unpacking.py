"""Importing a pack: as the same persona where that can be, and otherwise as a fork of it."""

from pathlib import Path
from uuid import UUID

import psycopg
from pydantic import ValidationError

from memory_platform.archive.forks import copy_as_fork
from memory_platform.archive.lines import DamagedError
from memory_platform.archive.pack import Pack, open_pack
from memory_platform.audit.chain_check import ChainCheck
from memory_platform.audit.forgetting import apply_ledger
from memory_platform.audit.ledger import LedgerEntry, read_ledger, write_entry
from memory_platform.errors import ConflictError
from memory_platform.log import erasure, personas, read
from memory_platform.log.append import lock_stream
from memory_platform.log.mutex import take_turn
from memory_platform.log.records import Stream, hash_at, read_streams, write_records
from memory_platform.log.settings import read_settings
from memory_platform.projection.replay import rebuild_without
from memory_platform.projection.runtime import Runtime
from memory_platform.schemas.events import LogErased
from memory_platform.schemas.results import Imported
from memory_platform.services.database import Connection
from memory_platform.services.storage import Store


def import_pack(runtime: Runtime, store: Store, path: Path, name: str | None, dry_run: bool) -> tuple[UUID, Imported]:
    """All of it or none. Importing a later pack of the same persona adds only what is new."""
    with (
        open_pack(path) as pack,
        runtime.database.connection() as connection,
        connection.transaction(force_rollback=dry_run),
    ):
        packed = pack.description.stream
        check = ChainCheck(packed, pack.head).run(pack.records())
        if fault := check.first_fault(pack.keys):
            raise DamagedError(f"at event {fault[0]}, {fault[1][0].lower()}{fault[1][1:-1]}")
        name = personas.checked_name(name or packed.name)
        take_turn(connection, "erasing")
        ledger = read_ledger(store)
        try:
            persona, known = _place(connection, pack, name, ledger)
        except (psycopg.errors.UniqueViolation, psycopg.DataError):
            raise DamagedError("its events clash with each other") from None
        if known < packed.head:
            _require_readable(connection, runtime, persona)
        erased = apply_ledger(connection, runtime, ledger)
        if (entry := _erasures_new_to(ledger, connection, persona)).uids and not dry_run:
            apply_ledger(connection, runtime, [entry])
            write_entry(store, entry)
        notes = [f"{erased:,} event(s) in the pack have been forgotten here, and were erased again."] if erased else []
        head = read.head(connection, persona)
        return persona, Imported(name, packed.head - known, known, 0, head, notes, dry_run=dry_run)


def _erasures_new_to(ledger: list[LedgerEntry], connection: Connection, persona: UUID) -> LedgerEntry:
    """Those that the pack brought. They hold for the persona and its forks: a pack has no say over anyone else."""
    logged = {uid for event in read.of_types(connection, persona, [LogErased.TYPE]) for uid in event.saw}
    known = {uid for entry in ledger if entry.erases_in(persona) for uid in entry.uids}
    return LedgerEntry(uids=tuple(logged - known), only_in=(persona, *personas.forks_of(connection, persona)))


def _place(connection: Connection, pack: Pack, name: str, ledger: list[LedgerEntry]) -> tuple[UUID, int]:
    """The persona that has the pack's events now, and how many of them it had before."""
    packed, secret = pack.description.stream, bytes.fromhex(pack.description.secret)
    # The file is read a second time, so it is checked a second time.
    check = ChainCheck(packed, pack.head)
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


def _require_readable(connection: Connection, runtime: Runtime, persona: UUID) -> None:
    """A chain can be whole and still hold bodies that make no sense."""
    failures = rebuild_without(connection, runtime, persona, erasure.delete_erased_bodies(connection, persona))
    for projection, failure in failures.items():
        raise DamagedError(f'the projection "{projection}" cannot read event {failure.seq}')
    try:
        read_settings(connection, persona).now()
    except (ValidationError, KeyError, ValueError):
        raise DamagedError("its settings cannot be read") from None
