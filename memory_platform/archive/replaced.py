"""The backup that a restore first makes of what it replaces."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from memory_platform.archive.backups import BackupWriter, Destination
from memory_platform.archive.ledger_copies import copy_ledger
from memory_platform.archive.manifest import REPLACED
from memory_platform.audit.keys import Signer
from memory_platform.audit.ledger import note_backup_store
from memory_platform.audit.mending import mend_stream
from memory_platform.audit.verifying import Finding, Verifier
from memory_platform.errors import ServiceError
from memory_platform.log.personas import SYSTEM
from memory_platform.projection.runtime import Runtime
from memory_platform.services.database import Connection
from memory_platform.services.storage import Store


@dataclass(frozen=True)
class Replaced:
    # None if the database held no persona and no template.
    path: str | None = None
    notes: list[str] = field(default_factory=list)


@contextmanager
def backed_up_first(
    connection: Connection, runtime: Runtime, audit_store: Store, signer: Signer, destination: Destination
) -> Iterator[Replaced]:
    """The caller has shut writers out. If the block fails, nothing was replaced, and the backup is removed."""
    if not connection.execute("SELECT FROM log.event WHERE persona > %s LIMIT 1", [SYSTEM]).rowcount:
        yield Replaced()
        return
    try:
        writer = BackupWriter(runtime, audit_store, signer, destination, REPLACED)
        with writer.removed_on_failure(), connection.transaction(force_rollback=True):
            writer.write(connection, _findings(connection, audit_store))
            note_backup_store(audit_store, destination.store)
            copy_ledger(audit_store, destination.store, just_made=writer.address)
    except (OSError, ServiceError) as error:
        raise ServiceError(
            f"Nothing was restored, because what it would replace could not be backed up first: {error} "
            "To keep that backup somewhere else, set MEMORY_PLATFORM_BACKUP_STORE."
        ) from error
    with writer.removed_on_failure():
        yield Replaced(writer.address, writer.notes)


def _findings(connection: Connection, audit_store: Store) -> list[Finding]:
    """A log whose row is gone, or names the wrong head, is mended first. Saved as it is, it would lose events."""
    findings = list(Verifier(audit_store).findings(connection))
    departing = [finding.stream.id for finding in findings if finding.is_readable and finding.verdict.departs()]
    for persona in departing:
        mend_stream(connection, persona)
    return list(Verifier(audit_store).findings(connection)) if departing else findings
