"""What is wrong with a log, and an admin's signed word that it may stay so."""

import hashlib
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple
from uuid import UUID

from memory_platform.audit.keys import Signer, TrustedKeys
from memory_platform.log.records import Stream
from memory_platform.schemas.events import Part


class Fault(NamedTuple):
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


def sign_acknowledgement(signer: Signer, stream: Stream, faults: Iterable[Fault]) -> Acknowledgement:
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
