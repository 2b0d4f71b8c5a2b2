"""Checks one persona's log from its records alone, whether they come from the database, a pack or a backup.

Whether the erasures that a log claims were really asked for takes evidence from outside. The log can't say: its owner
can append anything.
"""

from collections.abc import Collection, Iterable, Iterator, Set
from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

from pydantic import ValidationError

from memory_platform.audit.heads import SignedHead, restore_statement
from memory_platform.audit.keys import TrustedKeys
from memory_platform.audit.ledger import Acknowledgement, Ledger, LogFault, fingerprint_of
from memory_platform.log.chain import GENESIS, EventRecord, body_is_intact, event_hash, split_uids
from memory_platform.log.erasure import deletion_statement, erasure_statement
from memory_platform.log.records import Stream
from memory_platform.schemas.events import (
    LogErased,
    LogRestored,
    PersonaCreated,
    PersonaDeleted,
    PersonaForked,
    TemplateCreated,
)

_ERASED, _DELETED, _RESTORED = (body.TYPE.encode() for body in (LogErased, PersonaDeleted, LogRestored))


@dataclass(frozen=True)
class OutsideEvidence:
    """What is known of a log from outside it."""

    # With none, as for a pack, its erasures are taken at their word.
    ledger: Ledger | None = None
    # Only genuine ones.
    acknowledgements: Collection[Acknowledgement] = ()
    # For a copy of the ledger, which may be older than an erasure: one that these keys signed counts too.
    erasure_keys: TrustedKeys | None = None
    # For a backup: what has been erased since it was made may be missing from it, with no event to say so.
    erased_since: Set[bytes] = frozenset()


def lost_body(uid: bytes) -> str:
    return fingerprint_of("lost", uid)


class ErasureCheck:
    """Sets one log's missing bodies against its erasures, and those against the ledger."""

    def __init__(self, stream: Stream, evidence: OutsideEvidence) -> None:
        self.erasures: list[EventRecord] = []
        self.deletions: list[EventRecord] = []
        # The seq of each event whose body is missing, by its uid.
        self.bodiless: dict[bytes, int] = {}
        # The first body that the ledger has erased.
        self.first_forgotten: int | None = None
        self._persona = stream.id
        self._evidence = evidence
        self._forgotten = evidence.ledger.erased_in(stream.id) if evidence.ledger else frozenset()
        self._first_body: int | None = None

    def see(self, record: EventRecord) -> None:
        if record.type == _ERASED:
            self.erasures.append(record)
        elif record.type == _DELETED:
            self.deletions.append(record)
        if record.body is None:
            self.bodiless[record.uid] = record.seq
            return
        if self.first_forgotten is None and record.uid in self._forgotten:
            self.first_forgotten = record.seq
        # A deletion spares the record of a restore.
        if self._first_body is None and record.type != _RESTORED:
            self._first_body = record.seq

    def faults(self, copied_through: int) -> Iterator[LogFault]:
        """A fork came with its events up to `copied_through`, and the ledger lists those erasures under its origin."""
        deleted_at = 0
        for deletion in self.deletions:
            if not self._is_vouched_deletion(deletion):
                problem = "The ledger doesn't vouch for this deletion."
                yield LogFault(deletion.seq, problem, fingerprint_of("deletion", deletion.uid))
            else:
                deleted_at = deletion.seq
            if self._first_body is not None and self._first_body < deletion.seq:
                problem = "This deletion left bodies behind."
                yield LogFault(deletion.seq, problem, fingerprint_of("undone deletion", deletion.uid))
        unexplained = {uid: seq for uid, seq in self.bodiless.items() if seq > deleted_at}
        for erasure in (each for each in self.erasures if each.seq > deleted_at):
            yield from self._faults_of(erasure, is_copied=erasure.seq <= copied_through)
            for uid in split_uids(erasure.saw):
                unexplained.pop(uid, None)
        last_deletion = self.deletions[-1].seq if self.deletions else 0
        for uid, seq in unexplained.items():
            if uid in self._evidence.erased_since:
                continue
            if seq < last_deletion:
                yield LogFault(last_deletion, "The ledger doesn't vouch for this deletion.", lost_body(uid))
            else:
                yield LogFault(seq, "Its body is missing, and no erasure accounts for that.", lost_body(uid))

    def redacted(self) -> list[bytes]:
        """What was taken out of the backup later, and still needs its erasure logged."""
        if self.deletions:
            return []
        logged = {uid for erasure in self.erasures for uid in split_uids(erasure.saw)}
        return [uid for uid in self.bodiless if uid in self._evidence.erased_since and uid not in logged]

    def _faults_of(self, erasure: EventRecord, *, is_copied: bool) -> Iterator[LogFault]:
        ledger, named = self._evidence.ledger, split_uids(erasure.saw)
        if not named:
            yield LogFault(erasure.seq, "This erasure names no event.", fingerprint_of("empty erasure", erasure.uid))
        is_signed = self._is_signed(erasure, erasure_statement(self._persona, erasure.saw))
        for uid in named:
            is_vouched = ledger is None or is_signed or uid in self._forgotten or (is_copied and ledger.lists(uid))
            seq = self.bodiless.get(uid)
            if seq is None or seq > erasure.seq:
                problem = "This erasure names an event whose body is still there."
                if not is_vouched:
                    problem = "The ledger doesn't vouch for this erasure. What it names is still there."
                yield LogFault(erasure.seq, problem, fingerprint_of("undone erasure", erasure.uid, uid))
            elif not is_vouched:
                problem = f"The ledger doesn't vouch for this erasure, and the body of event {seq} is gone."
                yield LogFault(erasure.seq, problem, lost_body(uid))

    def _is_vouched_deletion(self, deletion: EventRecord) -> bool:
        ledger = self._evidence.ledger
        if ledger is None or self._persona in ledger.deleted_personas:
            return True
        return self._is_signed(deletion, deletion_statement(self._persona))

    def _is_signed(self, record: EventRecord, statement: bytes) -> bool:
        keys = self._evidence.erasure_keys
        if keys is None or record.body is None:
            return False
        try:
            body = (LogErased if record.type == _ERASED else PersonaDeleted).model_validate_json(record.body)
        except ValidationError:
            return False
        return keys.vouch_for(statement, body.key_id or "", body.signature or "")


_FORKED, _CREATED, _TEMPLATE = (body.TYPE.encode() for body in (PersonaForked, PersonaCreated, TemplateCreated))
_TELLING_TYPES = frozenset({_DELETED, _RESTORED, _FORKED, _CREATED, _TEMPLATE})
_OUT_OF_PLACE = "An event is missing or out of place here."


class ChainVerdict(NamedTuple):
    # The first is the one to report.
    faults: list[LogFault]
    acknowledged: list[LogFault]

    def departs(self) -> bool:
        """Whether the log disagrees with its signed head, or with its own row."""
        return any(fault.fingerprint is None for fault in self.faults)


class ChainCheck:
    def __init__(
        self, stream: Stream, signed: SignedHead | None = None, evidence: OutsideEvidence | None = None
    ) -> None:
        self._stream = stream
        self._signed = signed
        self._evidence = evidence or OutsideEvidence()
        self._acknowledgements = [each for each in self._evidence.acknowledgements if each.persona == stream.id]
        self.events = 0
        self.restores: list[tuple[EventRecord, LogRestored]] = []
        self.erasure_check = ErasureCheck(stream, self._evidence)
        # What the log itself says of the stream.
        self.is_deleted = False
        self.name: str | None = None
        self.template_name: str | None = None
        # A persona's template and user, by which grants and chat clients reach it.
        self.link: tuple[UUID | None, str | None] = (None, None)
        # The hashes at the positions that something outside the log refers to.
        marked = [seq for seq, _ in signed.marks] if signed else []
        self._hashes: dict[int, str | None] = dict.fromkeys([*marked, *(each.seq for each in self._acknowledgements)])
        self._chain_faults: list[LogFault] = []
        self._last = GENESIS
        # Each event that creates or forks a persona or template.
        self._beginnings: list[EventRecord] = []

    def passing(self, records: Iterable[EventRecord]) -> Iterator[EventRecord]:
        """Hands each record on as it is checked, even a faulty one. Keep nothing of them before the verdict."""
        persona = self._stream.id.bytes
        for record in records:
            if record.seq != self.events + 1:
                place = f"{self.events} {record.seq}".encode()
                self._fail(min(record.seq, self.events + 1), _OUT_OF_PLACE, "place", record.uid, place)
                if record.seq <= self.events:
                    continue
            computed = event_hash(self._last, persona, record)
            if computed != record.hash:
                problem = "Its hash is wrong: the event was altered, or moved here."
                self._fail(record.seq, problem, "hash", computed, record.hash)
            if not body_is_intact(record):
                found = record.commitment, record.salt or b"", record.body or b""
                self._fail(record.seq, "Its body was altered.", "body", record.uid, *found)
            self._accept(record)
            yield record

    def run(self, records: Iterable[EventRecord]) -> "ChainCheck":
        for _ in self.passing(records):
            pass
        return self

    def verdict(
        self, keys: TrustedKeys | None = None, *, may_end_early: bool = False, other_faults: Iterable[LogFault] = ()
    ) -> ChainVerdict:
        """With `may_end_early`, as for a pack or a backup, the signed head may lie past the last event."""
        copied_through = self._copied_through()
        rest = [
            *self.erasure_check.faults(copied_through),
            *self._false_beginnings(),
            *self._signature_faults(keys, may_end_early),
            *self._stream_faults(),
            *other_faults,
        ]
        # Past a break in the chain, other faults are most likely its effects.
        found = [*self._chain_faults, *sorted(rest, key=lambda fault: fault.seq)]
        verdict = ChainVerdict([], [])
        if not found:
            return verdict
        holding = [each for each in self._acknowledgements if self._hashes[each.seq] == each.hash]
        here = {fingerprint for each in holding for fingerprint in each.fingerprints}
        anywhere = {fingerprint for each in self._evidence.acknowledgements for fingerprint in each.fingerprints}
        for fault in found:
            is_acknowledged = fault.fingerprint in (anywhere if 0 < fault.seq <= copied_through else here)
            (verdict.acknowledged if is_acknowledged else verdict.faults).append(fault)
        return verdict

    def first_fault(self, keys: TrustedKeys | None = None, *, may_end_early: bool = False) -> LogFault | None:
        return next(iter(self.verdict(keys, may_end_early=may_end_early).faults), None)

    def unsigned(self) -> int:
        signed = self._signed.seq if self._signed and self._signed.epoch == self.epoch() else 0
        return max(0, self.events - max([signed, *(record.seq for record, _ in self.restores)]))

    def epoch(self) -> int:
        return max((restore.epoch for _, restore in self.restores), default=0)

    def _fail(self, seq: int, problem: str, kind: str, *parts: bytes) -> None:
        self._chain_faults.append(LogFault(seq, problem, fingerprint_of(kind, *parts)))

    def _accept(self, record: EventRecord) -> None:
        previous, self._last, self.events = self._last, record.hash, record.seq
        if record.seq in self._hashes:
            self._hashes[record.seq] = record.hash.hex()
        self.erasure_check.see(record)
        if record.type in _TELLING_TYPES:
            try:
                self._take_in(record, previous)
            except (ValidationError, ValueError, KeyError, TypeError):
                self._fail(record.seq, "Its body is not what its type requires.", "type", record.uid, record.commitment)

    def _take_in(self, record: EventRecord, previous: bytes) -> None:
        if record.type == _DELETED:
            self.is_deleted = True
            return
        if record.type == _RESTORED:
            if record.body:
                restore = LogRestored.model_validate_json(record.body)
                if restore.resumed_hash == previous.hex():
                    self.restores.append((record, restore))
            return
        self._beginnings.append(record)
        if record.type == _TEMPLATE:
            self.template_name = TemplateCreated.model_validate_json(record.body).name if record.body else None
            return
        created = PersonaCreated.model_validate_json(record.body) if record.body else None
        self.name = created.name if created else None
        self.link = (created.template, created.user) if created else (None, None)
        if record.type == _FORKED:
            self.restores.clear()
            self.is_deleted = False

    def _first_signed(self) -> int:
        """The log had begun by this seq."""
        if self._signed is None:
            return self.events
        seq, mark = self._signed.marks[0]
        return seq if self._hashes[seq] == mark else self.events

    def _copied_through(self) -> int:
        """How far a fork's log reached when it was made: its origin's events, and then its origin's later erasures."""
        first_signed = self._first_signed()
        forks = [each.seq for each in self._beginnings if each.type == _FORKED and each.seq <= first_signed]
        if not forks:
            return 0
        through, erasures = forks[-1], {each.seq for each in self.erasure_check.erasures}
        while through < first_signed and through + 1 in erasures:
            through += 1
        return through

    def _false_beginnings(self) -> Iterator[LogFault]:
        for record in self._beginnings:
            if record.seq > self._first_signed():
                problem = "It claims that the log was created or forked here, but the log had been signed before."
                yield LogFault(record.seq, problem, fingerprint_of("beginning", record.uid))

    def _stream_faults(self) -> Iterator[LogFault]:
        stream, after = self._stream, self.events + 1
        if (stream.head, stream.hash) != (self.events, self._last):
            problem = f"The log ends at {self.events}, but its head is another event, at {stream.head}."
            yield LogFault(min(stream.head, self.events) + 1, problem)
        if stream.name != (None if self.is_deleted else self.name):
            yield self._changed("The persona's name was changed or removed", stream.name)
        if stream.template_name != (None if self.is_deleted else self.template_name):
            yield self._changed("The template's name was changed or removed", stream.template_name)
        if not self.is_deleted and (stream.template, stream.template_user) != self.link:
            yield self._changed("The persona's template or user was changed", stream.template, stream.template_user)
        if stream.epoch != self.epoch():
            yield LogFault(after, "The epoch was changed, with no restore to say so.")

    def _changed(self, what: str, *values: object) -> LogFault:
        # Salted, so that the fingerprint can't confirm a guess at a name once the persona is deleted.
        salt = b"".join(record.salt or b"" for record in self._beginnings)
        fingerprint = fingerprint_of(what, salt, *(str(value or "").encode() for value in values))
        return LogFault(self.events + 1, f"{what}, with no event to say so.", fingerprint)

    def _signature_faults(self, keys: TrustedKeys | None, may_end_early: bool) -> Iterator[LogFault]:
        signed = self._signed
        if signed is None or keys is None:
            return
        if not signed.is_genuine(keys):
            yield LogFault(signed.seq, "Its signed head was altered, or was signed by a key that isn't trusted.")
            return
        departure = self._departure(signed, may_end_early=False)
        if departure and self.epoch() > signed.epoch:
            record, restore = self.restores[-1]
            statement = restore_statement(self._stream.id, record.seq, restore)
            if not keys.vouch_for(statement, restore.key_id, restore.signature):
                yield LogFault(record.seq, "It claims to be a restore, but no trusted key signed it.")
        elif may_end_early:
            if self.epoch() >= signed.epoch and (departure := self._departure(signed, may_end_early=True)):
                yield departure
        elif departure:
            yield departure
        elif self.epoch() < signed.epoch:
            yield LogFault(
                self.events + 1, f"It was signed in epoch {signed.epoch}, but has gone back to an earlier one."
            )

    def _departure(self, signed: SignedHead, *, may_end_early: bool) -> LogFault | None:
        good = 0
        for seq, mark in signed.marks:
            if seq > self.events:
                problem = f"The log was cut: it ends at {self.events}, but was signed at {signed.seq}."
                return None if may_end_early else LogFault(self.events + 1, problem)
            if self._hashes[seq] != mark:
                problem = f"The log was rewritten: some event from {good + 1} to {seq} is not what was signed."
                return LogFault(good + 1, problem)
            good = seq
        return None
