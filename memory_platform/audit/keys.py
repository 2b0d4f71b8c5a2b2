"""The Ed25519 keys that sign heads. Each host keeps its private key in its home, and publishes the public one."""

import hashlib
import re
from collections.abc import Iterable
from functools import cached_property

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from filelock import FileLock

from memory_platform.config import Config
from memory_platform.errors import InvalidInputError
from memory_platform.services.files import write_atomically
from memory_platform.services.storage import Store

FOLDER = "keys"
MAX_KEY_FILE_BYTES = 1_000_000

_PEM = serialization.Encoding.PEM
_PUBLIC_BLOCK = re.compile(rb"-----BEGIN PUBLIC KEY-----.*?-----END PUBLIC KEY-----", re.DOTALL)


class Signer:
    def __init__(self, config: Config, store: Store) -> None:
        self._config = config
        self._store = store

    def sign(self, statement: bytes) -> tuple[str, str]:
        """The key's id and the signature, in hexadecimal."""
        return _id_of(self._key.public_key()), self._key.sign(statement).hex()

    def publish(self) -> None:
        public = self._key.public_key()
        name = f"{FOLDER}/{_id_of(public)}.pem"
        if self._store.read(name, MAX_KEY_FILE_BYTES) is None:
            self._store.write(name, _as_pem(public))

    @cached_property
    def _key(self) -> Ed25519PrivateKey:
        path = self._config.folder("secrets") / "signing-key.pem"
        with FileLock(path.with_suffix(".lock"), mode=0o600):
            if not path.exists():
                pem = Ed25519PrivateKey.generate().private_bytes(
                    _PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
                )
                write_atomically(path, pem)
        try:
            key = serialization.load_pem_private_key(path.read_bytes(), password=None)
        except (ValueError, TypeError):
            key = None
        if not isinstance(key, Ed25519PrivateKey):
            raise InvalidInputError(f"{path} is not an Ed25519 key. Remove it, and a new one is made.")
        return key


class TrustedKeys:
    def __init__(self, pem_files: Iterable[bytes]) -> None:
        self._keys: dict[str, Ed25519PublicKey] = {}
        for pem in pem_files:
            try:
                keys = [serialization.load_pem_public_key(block) for block in _PUBLIC_BLOCK.findall(pem)]
            except ValueError:
                keys = []
            self._keys |= {_id_of(key): key for key in keys if isinstance(key, Ed25519PublicKey)}

    @classmethod
    def published_in(cls, store: Store) -> "TrustedKeys":
        return cls(store.read(f"{FOLDER}/{name}", MAX_KEY_FILE_BYTES) or b"" for name in store.children(FOLDER))

    def __bool__(self) -> bool:
        return bool(self._keys)

    def as_pem(self) -> bytes:
        return b"".join(map(_as_pem, self._keys.values()))

    def vouch_for(self, statement: bytes, key_id: str, signature: str) -> bool:
        try:
            self._keys[key_id].verify(bytes.fromhex(signature), statement)
        except (KeyError, ValueError, InvalidSignature):
            return False
        return True


def _as_pem(key: Ed25519PublicKey) -> bytes:
    return key.public_bytes(_PEM, serialization.PublicFormat.SubjectPublicKeyInfo)


def _id_of(key: Ed25519PublicKey) -> str:
    return hashlib.sha256(key.public_bytes_raw()).hexdigest()[:16]
