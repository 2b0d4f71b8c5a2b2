"""The signed receipt of an erasure. docs/log-format.md describes how to check one with code of your own."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from typing import Any

from pydantic import TypeAdapter, ValidationError

from memory_platform.audit import ledger
from memory_platform.audit.keys import Signer, TrustedKeys
from memory_platform.audit.ledger import LedgerEntry
from memory_platform.errors import InvalidInputError
from memory_platform.schemas.audit import Receipt
from memory_platform.services.storage import Store

FOLDER = "receipts"
# The whole result of `forget --json` is taken too, and that lists each event.
MAX_FILE_BYTES = 100_000_000


def signed(signer: Signer, receipt: Receipt) -> Receipt:
    key_id, signature = signer.sign(_statement(receipt))
    return replace(receipt, key_id=key_id, signature=signature)


def is_genuine(receipt: Receipt, keys: TrustedKeys) -> bool:
    return keys.vouch_for(_statement(receipt), receipt.key_id, receipt.signature)


def file_name(receipt_id: str) -> str:
    return f"{FOLDER}/{receipt_id}.json"


def keep(store: Store, receipt: Receipt) -> None:
    store.write(file_name(receipt.id), json.dumps(asdict(receipt), indent=2).encode())


def digest_of(entry: bytes) -> str:
    return hashlib.sha256(entry).hexdigest()


def entries_of(store: Store, receipt: Receipt) -> dict[str, LedgerEntry | None]:
    """None for one that the ledger lacks, or has with other content."""
    names, entries = ledger.entry_names(store), dict.fromkeys(receipt.ledger_entries)
    for name in entries.keys() & names:
        content = store.read(f"{ledger.FOLDER}/{name}", ledger.MAX_FILE_BYTES) or b""
        if digest_of(content) == receipt.ledger_entries[name]:
            entries[name] = ledger.parse_entry(content, name)
    return entries


def parse(given: bytes | Mapping[str, Any]) -> Receipt:
    """A receipt as JSON, alone or in the result that it came with. An added field would not be signed, so none may."""
    try:
        values = json.loads(given) if isinstance(given, bytes) else given
        values = values.get("receipt", values)
        if set(values) == {each.name for each in fields(Receipt)}:
            return TypeAdapter(Receipt).validate_json(json.dumps(values), strict=True)
    except (ValueError, ValidationError, AttributeError, TypeError, RecursionError):
        pass
    raise InvalidInputError('That is no receipt. Give the "receipt" that forget or persona delete returned, unchanged.')


def _statement(receipt: Receipt) -> bytes:
    content = {name: value for name, value in asdict(receipt).items() if name not in ("key_id", "signature")}
    return f"memory-platform receipt 1\n{json.dumps(content, sort_keys=True, separators=(',', ':'))}\n".encode()
