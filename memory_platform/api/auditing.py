"""Verifying."""

from pathlib import Path
from uuid import UUID

from memory_platform.api.arguments import FilePath
from memory_platform.api.installation import Installation
from memory_platform.audit.keys import MAX_KEY_FILE_BYTES, TrustedKeys
from memory_platform.audit.verifying import verify_database
from memory_platform.errors import InvalidInputError
from memory_platform.schemas.audit import Verification
from memory_platform.services.storage import Store, open_store


def verify(
    installation: Installation, persona: UUID | None, heads: FilePath | None, public_key: FilePath | None
) -> Verification:
    store = _heads_at(heads) or installation.audit_store
    result = verify_database(
        installation.database, store, _keys_in(public_key) or TrustedKeys.published_in(store), persona
    )
    if result.ok and heads is None and public_key is None and installation.is_admin():
        installation.sign_heads(persona)
    return result


def verify_pack(path: Path, heads: FilePath | None, public_key: FilePath | None) -> Verification:
    from memory_platform.archive import pack

    store = _heads_at(heads)
    return pack.verify_pack(path, store, _keys_in(public_key) or (TrustedKeys.published_in(store) if store else None))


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
