"""Restoring a backup, in one transaction: load it, start new epochs, and erase again what the ledger lists."""

from typing import NamedTuple
from uuid import UUID

from memory_platform.access.grants import restore_logins, revoke_again
from memory_platform.access.tokens import restore_tokens
from memory_platform.archive import loading
from memory_platform.archive.loading import AuditFiles
from memory_platform.archive.manifest import Backup
from memory_platform.audit import heads, keys, ledger
from memory_platform.audit.chain_check import ChainCheck
from memory_platform.audit.forgetting import apply_ledger
from memory_platform.audit.heads import SignedHead
from memory_platform.audit.keys import Signer, TrustedKeys
from memory_platform.errors import ServiceError
from memory_platform.log.append import Draft, append_one
from memory_platform.log.mutex import take_turn
from memory_platform.log.personas import SYSTEM
from memory_platform.log.records import hash_at, read_every_record, read_secret, read_streams
from memory_platform.projection.runtime import Runtime
from memory_platform.schemas.audit import Restored, label
from memory_platform.schemas.events import LogRestored
from memory_platform.services.database import Connection
from memory_platform.services.storage import Store


class _Reached(NamedTuple):
    """How far a log is known to have come before the restore."""

    epoch: int
    seq: int
    hash: bytes


def restore(runtime: Runtime, store: Store, signer: Signer, backup: Backup, later_ledger: dict[str, bytes]) -> Restored:
    loading.check_parts(backup)
    files = AuditFiles(later_ledger | AuditFiles.of(backup).contents)
    trusted = TrustedKeys([TrustedKeys.published_in(store).as_pem(), *files.in_folder(keys.FOLDER).values()])
    saved_entries = [ledger.parse_entry(content, name) for name, content in files.in_folder(ledger.FOLDER).items()]
    streams = backup.manifest.streams
    with runtime.database.transaction() as connection:
        take_turn(connection, "erasing")
        take_turn(connection, "signing")
        loading.lock_for_loading(connection)
        signed = _local_heads(store)
        reached = _furthest_reached(connection, signed)
        witnesses = _witnesses(backup, files, signed, TrustedKeys.published_in(store))
        loading.load_logs(connection, runtime, backup, witnesses, trusted)

        lost = _start_epochs(connection, signer, reached)
        entries = [*ledger.read_ledger(store), *saved_entries]
        erased = apply_ledger(connection, runtime, entries)
        notes = loading.project_all(connection, runtime, streams)
        notes += restore_logins(connection, backup.manifest.logins, entries)
        restore_tokens(connection, backup.manifest.tokens, entries)
        signer.publish()
        for folder in (keys.FOLDER, ledger.FOLDER):
            for name, content in files.in_folder(folder).items():
                if store.read(name, 1) is None:
                    store.write(name, content)
        personas = sum(stream.name is not None for stream in read_streams(connection))
    return Restored(backup.address, personas, sum(saved.head for saved in streams), lost, erased, notes)


def accept_rollback(runtime: Runtime, store: Store, signer: Signer) -> Restored:
    """Do for a database that was put back by other means what `restore` does after loading."""
    with runtime.database.transaction() as connection:
        take_turn(connection, "erasing")
        take_turn(connection, "signing")
        loading.lock_for_loading(connection)
        streams = read_streams(connection)
        for stream in streams:
            if fault := ChainCheck(stream).run(read_every_record(connection, stream.id)).first_fault():
                raise ServiceError(
                    f"The log of {label(stream.name, stream.id)} is wrong at event {fault[0]}, which no rollback "
                    f"explains. {fault[1]} Restore a backup."
                )
        signer.publish()
        lost = _start_epochs(connection, signer, _furthest_reached(connection, _local_heads(store)))
        entries = ledger.read_ledger(store)
        revoke_again(connection, entries)
        restore_tokens(connection, (), entries)
        erased = apply_ledger(connection, runtime, entries)
        personas = sum(stream.name is not None for stream in read_streams(connection))
    return Restored("the database as it is", personas, sum(stream.head for stream in streams), lost, erased, [])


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


def _start_epochs(connection: Connection, signer: Signer, reached: dict[UUID, list[_Reached]]) -> int:
    """Returns about how many of the personas' events are lost."""
    lost = {persona: _start_epoch(connection, signer, persona, each) for persona, each in reached.items()}
    return sum(count for persona, count in lost.items() if persona != SYSTEM)


def _furthest_reached(connection: Connection, signed: dict[UUID, SignedHead]) -> dict[UUID, list[_Reached]]:
    reached = {persona: [_Reached(head.epoch, head.seq, bytes.fromhex(head.hash))] for persona, head in signed.items()}
    for live in read_streams(connection):
        if live.head:
            reached.setdefault(live.id, []).append(_Reached(live.epoch, live.head, live.hash))
    return reached


def _start_epoch(connection: Connection, signer: Signer, persona: UUID, reached: list[_Reached]) -> int:
    """If the restored log lacks something that was reached, log that. Returns about how many events are lost."""
    abandoned = max((each for each in reached if hash_at(connection, persona, each.seq) != each.hash), default=None)
    if abandoned is None:
        return 0
    # A persona that the backup never knew stays as a closed stream, which tells why its events are gone.
    connection.execute("INSERT INTO log.stream (persona, secret) VALUES (%s, NULL) ON CONFLICT DO NOTHING", [persona])
    [stream], secret = read_streams(connection, persona), read_secret(connection, persona)
    epoch = 1 + max(stream.epoch, *(each.epoch for each in reached))
    body = LogRestored(
        epoch=epoch,
        abandoned_seq=abandoned.seq,
        abandoned_hash=abandoned.hash.hex(),
        resumed_hash=stream.hash.hex(),
        key_id="",
        signature="",
    )
    key_id, signature = signer.sign(heads.restore_statement(persona, stream.head + 1, body))
    update = "UPDATE log.stream SET epoch = %s, secret = %s WHERE persona = %s"
    connection.execute(update, [epoch, secret or b"open for one event", persona])
    append_one(connection, persona, Draft(body.model_copy(update={"key_id": key_id, "signature": signature})))
    connection.execute(update, [epoch, secret, persona])
    return max(0, abandoned.seq - stream.head)
