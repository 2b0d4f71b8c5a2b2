"""Whether the erasures that a log claims were really asked for. The log can't say: its owner can append anything."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from pydantic import ValidationError

from memory_platform.audit.damage import Acknowledgement, Fault, fingerprint_of
from memory_platform.audit.keys import TrustedKeys
from memory_platform.audit.ledger import Ledger
from memory_platform.log.chain import Record, split_uids
from memory_platform.log.erasure import deletion_statement, erasure_statement
from memory_platform.log.records import Stream
from memory_platform.schemas.events import LogErased, LogRestored, PersonaDeleted

_ERASED, _DELETED, _RESTORED = (body.TYPE.encode() for body in (LogErased, PersonaDeleted, LogRestored))


@dataclass(frozen=True)
class Evidence:
    """What is known of a log from outside it."""

    # With none, as for a pack, its erasures are taken at their word.
    ledger: Ledger | None = None
    # Only genuine ones.
    acknowledgements: Collection[Acknowledgement] = ()
    # For a copy of the ledger, which may be older than an erasure: one that these keys signed counts too.
    erasure_keys: TrustedKeys | None = None


def lost_body(uid: bytes) -> str:
    return fingerprint_of("lost", uid)


class ErasureCheck:
    """Sets one log's missing bodies against its erasures, and those against the ledger."""

    def __init__(self, stream: Stream, evidence: Evidence) -> None:
        self.erasures: list[Record] = []
        self.deletions: list[Record] = []
        # The seq of each event whose body is missing, by its uid.
        self.bodiless: dict[bytes, int] = {}
        # The first body that the ledger has erased.
        self.first_forgotten: int | None = None
        self._persona = stream.id
        self._evidence = evidence
        self._forgotten = evidence.ledger.erased_in(stream.id) if evidence.ledger else frozenset()
        self._first_body: int | None = None

    def see(self, record: Record) -> None:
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

    def faults(self, copied_through: int) -> Iterator[Fault]:
        """A fork came with its events up to `copied_through`, and the ledger lists those erasures under its origin."""
        deleted_at = 0
        for deletion in self.deletions:
            if not self._is_vouched_deletion(deletion):
                problem = "The ledger doesn't vouch for this deletion."
                yield Fault(deletion.seq, problem, fingerprint_of("deletion", deletion.uid))
            else:
                deleted_at = deletion.seq
            if self._first_body is not None and self._first_body < deletion.seq:
                problem = "This deletion left bodies behind."
                yield Fault(deletion.seq, problem, fingerprint_of("undone deletion", deletion.uid))
        unexplained = {uid: seq for uid, seq in self.bodiless.items() if seq > deleted_at}
        for erasure in (each for each in self.erasures if each.seq > deleted_at):
            yield from self._faults_of(erasure, is_copied=erasure.seq <= copied_through)
            for uid in split_uids(erasure.saw):
                unexplained.pop(uid, None)
        last_deletion = self.deletions[-1].seq if self.deletions else 0
        for uid, seq in unexplained.items():
            if seq < last_deletion:
                yield Fault(last_deletion, "The ledger doesn't vouch for this deletion.", lost_body(uid))
            else:
                yield Fault(seq, "Its body is missing, and no erasure accounts for that.", lost_body(uid))

    def _faults_of(self, erasure: Record, *, is_copied: bool) -> Iterator[Fault]:
        ledger, named = self._evidence.ledger, split_uids(erasure.saw)
        if not named:
            yield Fault(erasure.seq, "This erasure names no event.", fingerprint_of("empty erasure", erasure.uid))
        is_signed = self._is_signed(erasure, erasure_statement(self._persona, erasure.saw))
        for uid in named:
            is_vouched = ledger is None or is_signed or uid in self._forgotten or (is_copied and ledger.lists(uid))
            seq = self.bodiless.get(uid)
            if seq is None or seq > erasure.seq:
                problem = "This erasure names an event whose body is still there."
                if not is_vouched:
                    problem = "The ledger doesn't vouch for this erasure. What it names is still there."
                yield Fault(erasure.seq, problem, fingerprint_of("undone erasure", erasure.uid, uid))
            elif not is_vouched:
                problem = f"The ledger doesn't vouch for this erasure, and the body of event {seq} is gone."
                yield Fault(erasure.seq, problem, lost_body(uid))

    def _is_vouched_deletion(self, deletion: Record) -> bool:
        ledger = self._evidence.ledger
        if ledger is None or self._persona in ledger.deleted_personas:
            return True
        return self._is_signed(deletion, deletion_statement(self._persona))

    def _is_signed(self, record: Record, statement: bytes) -> bool:
        keys = self._evidence.erasure_keys
        if keys is None or record.body is None:
            return False
        try:
            body = (LogErased if record.type == _ERASED else PersonaDeleted).model_validate_json(record.body)
        except ValidationError:
            return False
        return keys.vouch_for(statement, body.key_id or "", body.signature or "")
