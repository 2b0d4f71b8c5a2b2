"""Verifies the logs in a database against their signed heads and the ledger."""

from collections.abc import Sequence
from uuid import UUID

from memory_platform.audit.chain_check import ChainCheck, Fault
from memory_platform.audit.heads import read_heads, signed_personas
from memory_platform.audit.keys import TrustedKeys
from memory_platform.audit.ledger import LedgerEntry, read_ledger
from memory_platform.errors import ServiceError
from memory_platform.log.records import Stream, moment_of, read_every_record, read_streams
from memory_platform.schemas.audit import Problem, Restore, Verification, label
from memory_platform.services.database import Database
from memory_platform.services.storage import Store


class Tally:
    """Adds up the checks of several logs."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self.notes: list[str] = []
        self._restores: list[Restore] = []
        self._personas = self._events = self._erased = self._unsigned = 0

    def add(self, stream: Stream, check: ChainCheck, fault: Fault | None) -> None:
        name = label(stream.name or stream.template_name, stream.id)
        if fault:
            self.problems.append(Problem(name, *fault))
        self._personas += stream.name is not None
        self._events += check.events
        self._erased += check.erased
        self._unsigned += check.unsigned()
        self._restores += [
            Restore(name, record.seq, moment_of(record.recorded_us), restore.epoch, restore.abandoned_seq)
            for record, restore in check.restores
        ]

    def result(self) -> Verification:
        counts = self._personas, self._events, self._erased, self._unsigned
        return Verification(not self.problems, *counts, self.problems, self._restores, self.notes)


def verify_database(database: Database, store: Store, keys: TrustedKeys, persona: UUID | None = None) -> Verification:
    """It reads only the views in schema audit, so an auditor's login is enough."""
    tally = Tally()
    # Read before the snapshot is taken, so that no head is ahead of it.
    heads, damaged = read_heads(store, [persona] if persona else signed_personas(store))
    ledger = read_ledger(store)
    with database.snapshot() as connection:
        scope = connection.execute("SELECT personas FROM audit.scope").fetchone()
        if scope is None:
            raise ServiceError(
                "This login may not audit. An admin can make one with: memory-platform grant create --auditor"
            )
        streams = read_streams(connection, persona)
        closed = {each for (each,) in connection.execute("SELECT id FROM audit.streams WHERE NOT is_open")}
        listed = _uids(ledger)
        everywhere = _uids([entry for entry in ledger if entry.only_in is None])
        only_in: dict[UUID, list[LedgerEntry]] = {}
        for entry in ledger:
            for each in entry.only_in or ():
                only_in.setdefault(each, []).append(entry)
        deleted = {each for entry in ledger for each in entry.deleted_personas}
        for stream in streams:
            here = _uids(only_in.get(stream.id, ()))
            check = ChainCheck(stream, heads.get(stream.id), everywhere | here if here else everywhere)
            fault = check.run(read_every_record(connection, stream.id)).first_fault(keys)
            tally.add(stream, check, fault or _other_fault(stream, damaged, closed, deleted))
            if unlisted := [seq for uid, seq in check.erasures.items() if uid not in listed]:
                tally.notes.append(
                    f"The erasure at event {min(unlisted)} of {label(stream.name, stream.id)} is not in the ledger. "
                    "Unless this copy of the audit store is older than it, it was made behind the platform's back."
                )
    for vanished in (heads.keys() | damaged) - {stream.id for stream in streams}:
        if scope[0] is None or vanished in scope[0]:
            tally.problems.append(
                Problem(label(None, vanished), 1, "This persona has a signed head, but has vanished.")
            )
    if not heads:
        tally.notes.append(f"There were no signed heads in {store.address()}, so a cut tail would not have shown.")
    return tally.result()


def _uids(entries: Sequence[LedgerEntry]) -> set[bytes]:
    return {uid.bytes for entry in entries for uid in entry.uids}


def _other_fault(stream: Stream, damaged: set[UUID], closed: set[UUID], deleted: set[UUID]) -> Fault | None:
    if stream.id in damaged:
        return stream.head, "Its signed head cannot be read. Put a good copy in its place."
    is_named = (stream.name or stream.template_name) is not None
    if is_named and stream.id in closed:
        return stream.head + 1, "The log was closed to new events, with no deletion to say so."
    if is_named and stream.id in deleted:
        return 1, "It was deleted, and is back."
    return None
