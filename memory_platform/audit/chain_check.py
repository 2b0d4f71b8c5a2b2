"""Checks one persona's log from its records alone, whether they come from the database, a pack or a backup."""

from collections.abc import Collection, Iterable, Iterator
from uuid import UUID

from pydantic import ValidationError

from memory_platform.audit.heads import SignedHead, restore_statement
from memory_platform.audit.keys import TrustedKeys
from memory_platform.log.chain import GENESIS, Record, body_is_intact, event_hash, split_uids
from memory_platform.log.records import Stream
from memory_platform.schemas.events import (
    LogErased,
    LogRestored,
    PersonaCreated,
    PersonaDeleted,
    PersonaForked,
    TemplateCreated,
)

_ERASED, _DELETED, _RESTORED, _FORKED, _CREATED, _TEMPLATE = (
    body.TYPE.encode()
    for body in (LogErased, PersonaDeleted, LogRestored, PersonaForked, PersonaCreated, TemplateCreated)
)
_TELLING_TYPES = frozenset({_ERASED, _DELETED, _RESTORED, _FORKED, _CREATED, _TEMPLATE})

Fault = tuple[int, str]


class ChainCheck:
    def __init__(self, stream: Stream, signed: SignedHead | None = None, forgotten: Collection[bytes] = ()) -> None:
        """`forgotten` holds the uids that the ledger says are erased."""
        self.events = 0
        self.erased = 0
        self.restores: list[tuple[Record, LogRestored]] = []
        self.is_deleted = False
        # The seq of the erasure that names each erased uid.
        self.erasures: dict[bytes, int] = {}
        self._stream = stream
        self._signed = signed
        self._forgotten = forgotten
        self._marked: dict[int, str | None] = dict.fromkeys(seq for seq, _ in signed.marks) if signed else {}
        self._faults: list[Fault] = []
        self._last = GENESIS
        self._name: str | None = None
        self._template_name: str | None = None
        # A persona's template and user, by which grants and chat clients reach it.
        self._link: tuple[UUID | None, str | None] = (None, None)
        self._bodiless: dict[bytes, int] = {}
        # The first erasure that left a body behind, and the first body that the ledger had erased.
        self._undone = self._revived = 0

    def passing(self, records: Iterable[Record]) -> Iterator[Record]:
        """Hands each record on as it is checked, and stops handing them on at the first that breaks the chain."""
        persona = self._stream.id.bytes
        for record in records:
            if self._faults:
                continue
            if record.seq != self.events + 1:
                self._faults.append((min(record.seq, self.events + 1), "An event is missing or out of place here."))
            elif event_hash(self._last, persona, record) != record.hash:
                self._faults.append((record.seq, "Its hash is wrong: the event was altered, or moved here."))
            elif not body_is_intact(record):
                self._faults.append((record.seq, "Its body was altered."))
            else:
                self._accept(record)
                yield record

    def run(self, records: Iterable[Record]) -> "ChainCheck":
        for _ in self.passing(records):
            pass
        return self

    def first_fault(self, keys: TrustedKeys | None = None, *, may_end_early: bool = False) -> Fault | None:
        """With `may_end_early`, as for a pack or a backup, the signed head may lie past the last event."""
        if self._faults:
            return self._faults[0]
        faults = [*self._body_faults(), *self._signature_faults(keys, may_end_early), *self._stream_faults()]
        return min(faults, key=lambda fault: fault[0], default=None)

    def unsigned(self) -> int:
        signed = self._signed.seq if self._signed and self._signed.epoch == self._epoch() else 0
        return max(0, self.events - max([signed, *(record.seq for record, _ in self.restores)]))

    def _accept(self, record: Record) -> None:
        previous, self._last, self.events = self._last, record.hash, record.seq
        if record.seq in self._marked:
            self._marked[record.seq] = record.hash.hex()
        if record.body is None:
            self.erased += 1
            self._bodiless[record.uid] = record.seq
        elif record.uid in self._forgotten:
            self._revived = self._revived or record.seq
        if record.type in _TELLING_TYPES:
            try:
                self._take_in(record, previous)
            except (ValidationError, ValueError, KeyError, TypeError):
                self._faults.append((record.seq, "Its body is not what its type requires."))

    def _take_in(self, record: Record, previous: bytes) -> None:
        if record.type == _ERASED:
            for uid in split_uids(record.saw):
                if self._bodiless.pop(uid, None) is None and uid not in self.erasures:
                    self._undone = self._undone or record.seq
                self.erasures[uid] = record.seq
        elif record.type == _DELETED:
            self._bodiless.clear()
            self.is_deleted = True
        elif record.type == _RESTORED:
            if record.body and (restore := LogRestored.model_validate_json(record.body)).resumed_hash == previous.hex():
                self.restores.append((record, restore))
        elif record.type == _TEMPLATE:
            self._template_name = TemplateCreated.model_validate_json(record.body).name if record.body else None
        else:
            created = PersonaCreated.model_validate_json(record.body) if record.body else None
            self._name = created.name if created else None
            self._link = (created.template, created.user) if created else (None, None)
            if record.type == _FORKED:
                self.restores.clear()

    def _epoch(self) -> int:
        return max((restore.epoch for _, restore in self.restores), default=0)

    def _body_faults(self) -> Iterator[Fault]:
        if self._bodiless:
            yield min(self._bodiless.values()), "Its body is missing, and no erasure accounts for that."
        if self._undone:
            yield self._undone, "This erasure names an event whose body is still there."
        if self._revived:
            yield self._revived, "It was forgotten, and is back."

    def _stream_faults(self) -> Iterator[Fault]:
        stream = self._stream
        if (stream.head, stream.hash) != (self.events, self._last):
            yield (
                min(stream.head, self.events) + 1,
                f"The log ends at {self.events}, but its head is another event, at {stream.head}.",
            )
        elif stream.name != (None if self.is_deleted else self._name):
            yield self.events + 1, "The persona's name was changed or removed, with no event to say so."
        elif stream.template_name != (None if self.is_deleted else self._template_name):
            yield self.events + 1, "The template's name was changed or removed, with no event to say so."
        elif not self.is_deleted and (stream.template, stream.template_user) != self._link:
            yield self.events + 1, "The persona's template or user was changed, with no event to say so."
        elif stream.epoch != self._epoch():
            yield self.events + 1, "The epoch was changed, with no restore to say so."

    def _signature_faults(self, keys: TrustedKeys | None, may_end_early: bool) -> Iterator[Fault]:
        signed = self._signed
        if signed is None or keys is None:
            return
        if not signed.is_genuine(keys):
            yield signed.seq, "Its signed head was altered, or was signed by a key that isn't trusted."
        elif self._epoch() > signed.epoch and any(self._mark_faults(signed, may_end_early=False)):
            record, restore = self.restores[-1]
            statement = restore_statement(self._stream.id, record.seq, restore)
            if not keys.vouch_for(statement, restore.key_id, restore.signature):
                yield record.seq, "It claims to be a restore, but no trusted key signed it."
        elif not (may_end_early and self._epoch() < signed.epoch):
            yield from self._mark_faults(signed, may_end_early)

    def _mark_faults(self, signed: SignedHead, may_end_early: bool) -> Iterator[Fault]:
        good = 0
        for seq, mark in signed.marks:
            if seq > self.events:
                if not may_end_early:
                    yield self.events + 1, f"The log was cut: it ends at {self.events}, but was signed at {signed.seq}."
                return
            if self._marked[seq] != mark:
                yield good + 1, f"The log was rewritten: some event from {good + 1} to {seq} is not what was signed."
                return
            good = seq
