"""Verifies the logs in a database against their signed heads and the ledger."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from uuid import UUID

import psycopg

from memory_platform.audit import alarms
from memory_platform.audit.chain_check import ChainCheck, ChainVerdict, OutsideEvidence
from memory_platform.audit.heads import SignedHead, read_heads, signed_personas
from memory_platform.audit.keys import TrustedKeys
from memory_platform.audit.ledger import Ledger, LogFault, read_ledger
from memory_platform.errors import ServiceError
from memory_platform.log.chain import GENESIS
from memory_platform.log.personas import SYSTEM
from memory_platform.log.records import Stream, moment_of, read_every_record, read_streams
from memory_platform.schemas.audit import Problem, Restore, Verification, label
from memory_platform.services.database import Connection, Database
from memory_platform.services.storage import Store


@dataclass(frozen=True)
class LogFinding:
    """What a check found of one log."""

    stream: Stream
    signed: SignedHead | None
    check: ChainCheck
    verdict: ChainVerdict
    # The ledger lists an erasure that the log has yet to take in: it is under way, or a crash interrupted it.
    is_unfinished: bool = False
    # False if Postgres fails on its rows.
    is_readable: bool = True

    @property
    def name(self) -> str:
        return label(self.stream.name or self.stream.template_name, self.stream.id)

    def problem(self) -> Problem | None:
        faults = self.verdict.faults
        return Problem(self.name, faults[0].seq, faults[0].problem) if faults else None


class LogVerifier:
    """It reads only the views in schema audit, so an auditor's login is enough."""

    def __init__(
        self,
        store: Store,
        keys: TrustedKeys | None = None,
        personas: Collection[UUID] | None = None,
        *,
        is_copy: bool = False,
    ) -> None:
        """Make it before the database is read, so that no head is ahead of that.

        `keys` are the only ones to trust, in place of the store's. A store that `is_copy` may be older than the logs.
        """
        self._store = store
        self._pinned_keys = keys
        self._personas = personas
        self._is_copy = is_copy
        self._heads, self._unreadable = read_heads(store, signed_personas(store) if personas is None else personas)

    def findings(self, connection: Connection) -> Iterator[LogFinding]:
        """The logs must hold still: in a snapshot, or under a lock."""
        scope = connection.execute("SELECT personas FROM audit.scope").fetchone()
        if scope is None:
            raise ServiceError(
                "This login may not audit. An admin can make one with: memory-platform grant create --auditor"
            )
        # An entry is written before its erasure commits, so the ledger now has every one that can be seen here.
        ledger = Ledger(read_ledger(self._store))
        keys = self._pinned_keys or TrustedKeys.published_in(self._store)
        evidence = OutsideEvidence(ledger, ledger.acknowledgements(keys), keys if self._is_copy else None)
        if self._personas is None:
            streams = read_streams(connection)
        else:
            streams = [stream for persona in self._personas for stream in read_streams(connection, persona)]
        closed = {each for (each,) in connection.execute("SELECT id FROM audit.streams WHERE NOT is_open")}
        for stream in streams:
            yield self._examine(connection, stream, keys, evidence, is_closed=stream.id in closed)
        for persona in sorted((self._heads.keys() | self._unreadable) - {stream.id for stream in streams}):
            if scope[0] is None or persona in scope[0]:
                nothing = Stream(persona, None, 0, GENESIS, 0)
                verdict = ChainVerdict([LogFault(1, "This persona has a signed head, but has vanished.")], [])
                yield LogFinding(nothing, self._heads.get(persona), ChainCheck(nothing), verdict)

    def _examine(
        self, connection: Connection, stream: Stream, keys: TrustedKeys, evidence: OutsideEvidence, *, is_closed: bool
    ) -> LogFinding:
        signed, ledger = self._heads.get(stream.id), evidence.ledger
        if self._is_copy and signed is None:
            # The copy is older than this log, and can't speak for it.
            evidence = replace(evidence, ledger=None)
        check = ChainCheck(stream, signed, evidence)
        try:
            with connection.transaction():
                check.run(read_every_record(connection, stream.id))
        except (psycopg.DataError, psycopg.InternalError) as error:
            problem = f"The database fails on reading it, here or later ({type(error).__name__})."
            return LogFinding(
                stream, signed, check, ChainVerdict([LogFault(check.events + 1, problem)], []), is_readable=False
            )
        is_named = (stream.name or stream.template_name) is not None
        other_faults = []
        if stream.id in self._unreadable:
            other_faults.append(LogFault(stream.head, "Its signed head cannot be read. Put a good copy in its place."))
        if is_closed and (is_named or stream.id == SYSTEM):
            other_faults.append(
                LogFault(stream.head + 1, "The log was closed to new events, with no deletion to say so.")
            )
        verdict = check.verdict(keys, other_faults=other_faults)

        back = None
        if is_named and ledger and stream.id in ledger.deleted_personas:
            back = LogFault(1, "It was deleted, and is back.")
        elif seq := check.erasure_check.first_forgotten:
            back = LogFault(seq, "It was forgotten, and is back.")
        # An erasure that had committed can be taken back only by cutting or rewriting what was then signed.
        if back and verdict.departs():
            verdict.faults.insert(0, back)
        return LogFinding(stream, signed, check, verdict, is_unfinished=back is not None and not verdict.faults)


@contextmanager
def examining(
    database: Database, store: Store, personas: Collection[UUID] | None = None
) -> Iterator[tuple[Connection, list[LogFinding]]]:
    """A snapshot, and how its logs stand against the installation's own audit store."""
    verifier = LogVerifier(store, personas=personas)
    with database.snapshot() as connection:
        yield connection, list(verifier.findings(connection))


def record_alarms(store: Store, findings: Iterable[LogFinding]) -> None:
    alarmed = alarms.alarmed_logs(store)
    for finding in findings:
        if problem := finding.problem():
            alarms.raise_alarm(store, finding.stream.id, alarms.Alarm(seq=problem.seq, problem=problem.problem))
        elif finding.stream.id in alarmed:
            alarms.clear_alarm(store, finding.stream.id)


def summed_up(findings: Collection[LogFinding], notes: list[str]) -> Verification:
    problems = [problem for finding in findings if (problem := finding.problem())]
    return Verification(
        ok=not problems,
        personas=sum(finding.stream.name is not None for finding in findings),
        events=sum(finding.check.events for finding in findings),
        erased=sum(len(finding.check.erasure_check.bodiless) for finding in findings),
        unsigned=sum(finding.check.unsigned() for finding in findings),
        problems=problems,
        restores=[
            Restore(finding.name, record.seq, moment_of(record.recorded_us), restore.epoch, restore.abandoned_seq)
            for finding in findings
            for record, restore in finding.check.restores
        ],
        notes=notes,
        acknowledged=[
            Problem(finding.name, first.seq, first.problem)
            for finding in findings
            for first in finding.verdict.acknowledged[:1]
        ],
    )
