"""How a backup's bytes are stored: in parts that are compressed, perhaps encrypted, and named by their checksum."""

import gzip
import hashlib
import io
import secrets
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import IO, Any, Literal

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt
from pydantic import Field

from memory_platform.archive.lines import DamagedError
from memory_platform.errors import InvalidInputError
from memory_platform.schemas.events import Part
from memory_platform.services.storage import Store

PART_BYTES = 4 * 1024**2

_MAX_SEALED_BYTES = 2 * PART_BYTES
_NONCE_BYTES = 12
_GZIP_WINDOW = 31


class WrongPassphraseError(InvalidInputError):
    pass


class Encryption(Part):
    cipher: Literal["AES-256-GCM"] = "AES-256-GCM"
    scrypt_log2_n: int = Field(default=16, ge=14, le=18)
    salt: str = Field(default_factory=lambda: secrets.token_hex(16), pattern="^[0-9a-f]{32}$")

    def cipher_for(self, passphrase: str) -> AESGCM:
        return _cipher(self.salt, self.scrypt_log2_n, passphrase)


@lru_cache(maxsize=8)
def _cipher(salt: str, log2_n: int, passphrase: str) -> AESGCM:
    """Deriving a key is slow on purpose, and the backups of one store share theirs."""
    derivation = Scrypt(bytes.fromhex(salt), length=32, n=2**log2_n, r=8, p=2)
    return AESGCM(derivation.derive(unicodedata.normalize("NFC", passphrase).encode(errors="replace")))


class StoredPart(Part):
    sha256: str = Field(pattern="^[0-9a-f]{64}$")
    size: int


class Parts:
    """The parts in one backup's folder."""

    def __init__(self, store: Store, folder: str, cipher: AESGCM | None) -> None:
        self._store = store
        self._folder = folder
        self._cipher = cipher
        self.written_bytes = self.reused_bytes = 0

    def write(self, blocks: Iterable[bytes]) -> tuple[StoredPart, ...]:
        stream = as_file(blocks)
        return tuple(self._write_one(plain) for plain in iter(lambda: stream.read(PART_BYTES), b""))

    def reuse(self, earlier: "Parts", parts: Sequence[StoredPart]) -> bool:
        """Take over another backup's parts, if they are still sound."""
        if not all(self._store.copy(earlier._name(part), self._name(part), part.sha256) for part in parts):
            return False
        self.reused_bytes += sum(part.size for part in parts)
        return True

    def check(self, part: StoredPart) -> bytes:
        sealed = self._store.read(self._name(part), _MAX_SEALED_BYTES)
        if sealed is None:
            raise DamagedError(f"the part {part.sha256} is missing")
        if hashlib.sha256(sealed).hexdigest() != part.sha256:
            raise DamagedError(f"the part {part.sha256} doesn't match its checksum")
        return sealed

    def read(self, parts: Sequence[StoredPart]) -> Iterator[bytes]:
        for part in parts:
            content = self.check(part)
            try:
                if self._cipher:
                    content = self._cipher.decrypt(content[:_NONCE_BYTES], content[_NONCE_BYTES:], None)
                yield zlib.decompressobj(_GZIP_WINDOW).decompress(content, PART_BYTES)
            except InvalidTag:
                raise WrongPassphraseError(
                    f"The passphrase doesn't open {self._store.address(self._folder)}. "
                    "Set MEMORY_PLATFORM_BACKUP_PASSPHRASE to the one that it was made with."
                ) from None
            except (zlib.error, ValueError):
                raise DamagedError(f"the part {part.sha256} cannot be unpacked") from None

    def _write_one(self, plain: bytes) -> StoredPart:
        sealed = gzip.compress(plain, compresslevel=1, mtime=0)
        if self._cipher:
            nonce = secrets.token_bytes(_NONCE_BYTES)
            sealed = nonce + self._cipher.encrypt(nonce, sealed, None)
        part = StoredPart(sha256=hashlib.sha256(sealed).hexdigest(), size=len(sealed))
        self._store.write(self._name(part), sealed)
        self.written_bytes += part.size
        return part

    def _name(self, part: StoredPart) -> str:
        return f"{self._folder}/{part.sha256}".removeprefix("/")


def as_file(blocks: Iterable[bytes]) -> IO[bytes]:
    return io.BufferedReader(_Blocks(iter(blocks)), 1 << 16)


class _Blocks(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = blocks
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._rest:
            if (block := next(self._blocks, None)) is None:
                return 0
            self._rest = memoryview(block)
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size
