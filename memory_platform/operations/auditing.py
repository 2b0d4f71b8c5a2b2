"""Verifying, and dealing with damage."""

import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from uuid import UUID

import psycopg

from memory_platform import arguments
from memory_platform.arguments import FilePath
from memory_platform.audit import acknowledgement, alarms, receipts
from memory_platform.audit.keys import MAX_KEY_FILE_BYTES, TrustedKeys
from memory_platform.audit.verifying import LogFinding, LogVerifier, record_alarms, summed_up
from memory_platform.erasure.forgetting import finish_erasures, undone_in
from memory_platform.errors import InvalidInputError, MemoryPlatformError, NotFoundError, ServiceError
from memory_platform.installation import Installation
from memory_platform.operations.clearing import still_to_clear
from memory_platform.projection.failures import describe
from memory_platform.schemas.audit import Acknowledged, Problem, Receipt, Verification
from memory_platform.services.storage import Store, open_store

logger = logging.getLogger(__name__)

_RECEIPT_ID = re.compile(r"\d{8}T\d{6}Z-[0-9a-f]{8}")


def verify(
    installation: Installation, persona: UUID | None, heads: FilePath | None, public_key: FilePath | None
) -> Verification:
    store = _heads_at(heads) or installation.audit_store
    is_copy = heads is not None or not installation.is_admin()
    findings = _findings(installation, store, _keys_in(public_key), persona, is_copy=is_copy)
    notes = []
    if not any(finding.signed for finding in findings):
        notes.append(f"There were no signed heads in {store.address()}, so a cut tail would not have shown.")
    for finding in findings:
        if is_copy and finding.signed is None and finding.check.erasure_check.bodiless:
            notes.append(f"{store.address()} has no head of {finding.name}, so its erasures could not be checked.")
    unfinished = ", ".join(finding.name for finding in findings if finding.is_unfinished)
    if not is_copy and public_key is None:
        _record(store, findings, is_everything=persona is None)
        if unfinished and try_to_finish_erasures(installation):
            notes.append(f"An erasure in {unfinished} had been interrupted, and is finished now.")
            unfinished = ""
        installation.sign_heads(persona)
    if unfinished:
        notes.append(f"An erasure in {unfinished} is under way, or was interrupted. An admin's verify finishes it.")
    result = summed_up(findings, notes)
    if heads is not None and not result.ok:
        notes.append("If this copy of the audit store is older than what fails, check again with a new one.")
    return result


def verify_receipt(
    installation: Installation,
    given: Receipt | Mapping[str, Any] | FilePath,
    heads: FilePath | None,
    public_key: FilePath | None,
) -> Verification:
    """With a copy of the audit store, it checks the signature and the ledger, and needs no database."""
    store = _heads_at(heads) or installation.audit_store
    receipt = _receipt_from(store, given)
    problems, notes = [], []
    entries = receipts.entries_of(store, receipt)
    if not receipts.is_genuine(receipt, _keys_in(public_key) or TrustedKeys.published_in(store)):
        problems.append("It was altered, or was signed by a key that isn't trusted.")
    elif not all(entries.values()):
        problems.append("The ledger lacks its entry, so a restore could bring back what it erased.")
    elif heads is None and installation.is_admin():
        with installation.database.connection() as connection:
            if undone_in(connection, [entry for entry in entries.values() if entry]):
                problems.append("The database holds something that it erased. Run: memory-platform verify")
        notes = still_to_clear(installation) or ["No file in reach holds erased text."]
    else:
        notes.append("The signature and the ledger were checked, and not the database or the files.")
    found = [Problem("the receipt", 0, problem) for problem in problems]
    erased = 0 if problems else sum(receipt.erased.values())
    return Verification(not problems, 0, erased, erased, 0, found, [], notes)


def _receipt_from(store: Store, given: Receipt | Mapping[str, Any] | FilePath) -> Receipt:
    if isinstance(given, Receipt):
        return given
    if isinstance(given, Mapping):
        return receipts.parse(given)
    if isinstance(given, str) and _RECEIPT_ID.fullmatch(given):
        if content := store.read(receipts.file_name(given), receipts.MAX_FILE_BYTES):
            return receipts.parse(content)
        raise NotFoundError(f"{store.address(receipts.FOLDER)} has no receipt {given}. Give its file instead.")
    try:
        with Path(given).open("rb") as file:
            return receipts.parse(file.read(receipts.MAX_FILE_BYTES))
    except OSError as error:
        raise InvalidInputError(f"Cannot read the receipt: {error.strerror}. Give its file, or its id.") from None


def verify_pack(path: Path, heads: FilePath | None, public_key: FilePath | None) -> Verification:
    from memory_platform.archive import pack

    store = _heads_at(heads)
    return pack.verify_pack(path, store, _keys_in(public_key) or (TrustedKeys.published_in(store) if store else None))


def acknowledge_damage(
    installation: Installation, persona: UUID | None, reason: str | None, *, preview: bool
) -> Acknowledged:
    store, reason = installation.audit_store, arguments.reason_given(reason)
    findings = _findings(installation, store, None, persona, is_copy=False)
    for finding in findings:
        if not finding.is_readable:
            raise ServiceError(
                f"The database cannot read the log of {finding.name}, so it can't go on. Restore a backup."
            )
    problems = {finding.stream.id: problem for finding in findings if (problem := finding.problem())}
    if not preview:
        for damaged, problem in problems.items():
            acknowledgement.acknowledge(installation.runtime, store, installation.signer, damaged, problem, reason)
            # This lifts its alarm, and signs it.
            verify(installation, damaged, None, None)
        installation.copy_ledger_to_backups()
    return Acknowledged(list(problems.values()), preview)


def try_to_finish_erasures(installation: Installation) -> bool:
    """For work that must go on even in a database too damaged to write to."""
    try:
        finish_erasures(installation.runtime, installation.audit_store, installation.signer)
    except (MemoryPlatformError, psycopg.Error, ValueError) as error:
        logger.warning("An interrupted erasure could not be finished: %s", describe(error))
        return False
    return True


def _findings(
    installation: Installation, store: Store, keys: TrustedKeys | None, persona: UUID | None, *, is_copy: bool
) -> list[LogFinding]:
    verifier = LogVerifier(store, keys, None if persona is None else [persona], is_copy=is_copy)
    with installation.database.snapshot() as connection:
        return list(verifier.findings(connection))


def _record(store: Store, findings: list[LogFinding], *, is_everything: bool) -> None:
    """What was found must be reported even if the store can't be written to."""
    try:
        record_alarms(store, findings)
        if is_everything:
            for gone in alarms.alarmed_logs(store) - {finding.stream.id for finding in findings}:
                alarms.clear_alarm(store, gone)
    except (MemoryPlatformError, OSError) as error:
        logger.warning("What was found is not recorded for status: %s", error)


def _heads_at(location: FilePath | None) -> Store | None:
    if location is None:
        return None
    store = open_store(location)
    if not store.children("heads"):
        raise InvalidInputError(f"{store.address()} has no folder of heads. Give a copy of the whole audit store.")
    return store


def _keys_in(path: FilePath | None) -> TrustedKeys | None:
    if path is None:
        return None
    with Path(path).open("rb") as file:
        keys = TrustedKeys([file.read(MAX_KEY_FILE_BYTES)])
    if not keys:
        raise InvalidInputError(f"{path} holds no Ed25519 public key. Give a .pem file from the audit store's keys.")
    return keys
