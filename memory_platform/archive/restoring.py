"""Restoring a backup, in one transaction: save what is here, load it, start new epochs, and apply the ledger."""

from uuid import UUID

from memory_platform.access.grants import restore_logins, revoke_again
from memory_platform.access.tokens import restore_tokens
from memory_platform.archive import loading
from memory_platform.archive.backups import Destination
from memory_platform.archive.ledger_copies import later_entries
from memory_platform.archive.loading import AuditFiles
from memory_platform.archive.manifest import Backup
from memory_platform.archive.replaced import backed_up_first
from memory_platform.audit import heads, keys, ledger
from memory_platform.audit.chain_check import ChainCheck
from memory_platform.audit.damage import Acknowledgement
from memory_platform.audit.epochs import Reached, start_epoch
from memory_platform.audit.heads import SignedHead
from memory_platform.audit.keys import Signer, TrustedKeys
from memory_platform.audit.vouching import Evidence
from memory_platform.erasure.forgetting import apply_ledger
from memory_platform.errors import ServiceError
from memory_platform.log.mutex import take_turn
from memory_platform.log.personas import SYSTEM
from memory_platform.log.records import hash_at, read_every_record, read_streams
from memory_platform.projection.runtime import Runtime
from memory_platform.schemas.audit import Restored, label
from memory_platform.services.database import Connection
from memory_platform.services.storage import Store


def restore(runtime: Runtime, store: Store, signer: Signer, backup: Backup, for_replaced: Destination) -> Restored:
    loading.check_parts(backup)
    files = AuditFiles(later_entries(backup.address) | AuditFiles.of(backup).contents)
    ours = TrustedKeys.published_in(store)
    trusted = TrustedKeys([ours.as_pem(), *files.in_folder(keys.FOLDER).values()])
    saved_entries, streams = files.entries(), backup.manifest.streams
    with runtime.database.transaction() as connection:
        take_turn(connection, "erasing")
        take_turn(connection, "signing")
        loading.lock_for_loading(connection)
        signed = _local_heads(store)
        reached = _furthest_reached(connection, signed)
        witnesses, damage = _witnesses(backup, files, signed, ours), _known_damage(backup, signed, ours, trusted)
        with backed_up_first(connection, runtime, store, signer, for_replaced) as replaced:
            loading.load_logs(connection, runtime, backup, witnesses, trusted, damage)
            lost = _start_epochs(connection, signer, reached)
            entries = [*ledger.read_ledger(store), *saved_entries]
            erased = apply_ledger(connection, runtime, store, signer, entries)
            notes = replaced.notes + loading.project_all(connection, runtime, streams)
            notes += restore_logins(connection, backup.manifest.logins, entries)
            restore_tokens(connection, backup.manifest.tokens, entries)
            _take_over(files, store, signer)
            personas = sum(stream.name is not None for stream in read_streams(connection))
    return Restored(backup.address, personas, sum(saved.head for saved in streams), lost, erased, notes, replaced.path)


def accept_rollback(runtime: Runtime, store: Store, signer: Signer) -> Restored:
    """Do for a database that was put back by other means what `restore` does after loading."""
    with runtime.database.transaction() as connection:
        take_turn(connection, "erasing")
        take_turn(connection, "signing")
        loading.lock_for_loading(connection)
        streams, entries = read_streams(connection), ledger.read_ledger(store)
        index = ledger.Ledger(entries)
        evidence = Evidence(index, index.acknowledgements(TrustedKeys.published_in(store)))
        for stream in streams:
            check = ChainCheck(stream, evidence=evidence).run(read_every_record(connection, stream.id))
            if fault := check.first_fault():
                raise ServiceError(
                    f"The log of {label(stream.name, stream.id)} is wrong at event {fault.seq}, which no rollback "
                    f"explains. {fault.problem} Restore a backup, or accept it with: memory-platform acknowledge"
                )
        signer.publish()
        lost = _start_epochs(connection, signer, _furthest_reached(connection, _local_heads(store)))
        revoke_again(connection, entries)
        restore_tokens(connection, (), entries)
        erased = apply_ledger(connection, runtime, store, signer, entries)
        personas = sum(stream.name is not None for stream in read_streams(connection))
    return Restored("the database as it is", personas, sum(stream.head for stream in streams), lost, erased, [])


def _take_over(files: AuditFiles, store: Store, signer: Signer) -> None:
    signer.publish()
    for folder in (keys.FOLDER, ledger.FOLDER):
        for name, content in files.in_folder(folder).items():
            if store.read(name, 1) is None:
                store.write(name, content)


def _local_heads(store: Store) -> dict[UUID, SignedHead]:
    return heads.read_heads(store, heads.signed_personas(store))[0]


def _witnesses(
    backup: Backup, files: AuditFiles, signed: dict[UUID, SignedHead], ours: TrustedKeys
) -> dict[UUID, SignedHead]:
    """For each log, the head that it must agree with.

    That is the backup's own if a key that we already trust signed it to its end, since it may be of a branch that
    this installation has left. Every installation has a system stream of its own, so ours says nothing of another.
    """
    witnesses = {}
    for saved in backup.manifest.streams:
        own = files.head(saved.id)
        is_vouched = own is not None and own.seq == saved.head and own.is_genuine(ours)
        if head := own if is_vouched or saved.id == SYSTEM else signed.get(saved.id, own):
            witnesses[saved.id] = head
    return witnesses


def _known_damage(
    backup: Backup, signed: dict[UUID, SignedHead], ours: TrustedKeys, trusted: TrustedKeys
) -> list[Acknowledgement]:
    """For a log that we have signed, a key that only the backup brings can't excuse anything."""
    known = []
    for saved in backup.manifest.streams:
        is_ours = saved.id in signed and saved.id != SYSTEM
        if saved.damage and saved.damage.persona == saved.id and saved.damage.is_genuine(ours if is_ours else trusted):
            known.append(saved.damage)
    return known


def _furthest_reached(connection: Connection, signed: dict[UUID, SignedHead]) -> dict[UUID, list[Reached]]:
    reached = {persona: [Reached.by(head)] for persona, head in signed.items()}
    for live in read_streams(connection):
        if live.head:
            reached.setdefault(live.id, []).append(Reached(live.epoch, live.head, live.hash))
    return reached


def _start_epochs(connection: Connection, signer: Signer, reached: dict[UUID, list[Reached]]) -> int:
    """In each log that lacks something that was reached. Returns about how many of the personas' events are lost."""
    total = 0
    for persona, known in reached.items():
        if lacking := [each for each in known if hash_at(connection, persona, each.seq) != each.hash]:
            lost = start_epoch(connection, signer, persona, max(lacking), known)
            total += 0 if persona == SYSTEM else lost
    return total
