"""A pack: one persona's whole log in a zip of open formats. docs/log-format.md describes it."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal
from uuid import UUID

from pydantic import Field, ValidationError

from memory_platform.archive.lines import DamagedError, as_lines, from_lines
from memory_platform.archive.readable import as_markdown
from memory_platform.audit import heads
from memory_platform.audit.chain_check import ChainCheck
from memory_platform.audit.heads import DamagedHeadError, SignedHead, sign_head
from memory_platform.audit.keys import MAX_KEY_FILE_BYTES, Signer, TrustedKeys
from memory_platform.audit.verifying import Tally
from memory_platform.errors import InvalidInputError, NotFoundError, ServiceError
from memory_platform.log.chain import Record
from memory_platform.log.records import Stream, read_every_record, read_secret, read_streams
from memory_platform.schemas.audit import Exported, Verification
from memory_platform.schemas.events import Part
from memory_platform.services.database import Database
from memory_platform.services.files import replacing
from memory_platform.services.storage import Store

VERSION = 1
MAX_UNPACKED_BYTES = 64 * 1024**3

_DESCRIPTION, _EVENTS, _HEAD, _KEYS, _READABLE = "pack.json", "events.jsonl", "head.json", "keys.pem", "persona.md"
_HEX_32 = "^[0-9a-f]{64}$"


class Description(Part):
    format: Literal["memory-platform-pack"] = "memory-platform-pack"
    version: int = VERSION
    created_at: datetime
    persona: UUID
    name: str
    head: int
    hash: str = Field(pattern=_HEX_32)
    epoch: int
    # Keys the HMACs of idempotency keys, so that what was imported or erased stays so.
    secret: str = Field(pattern=_HEX_32)
    template: UUID | None = None
    user: str | None = None

    @property
    def stream(self) -> Stream:
        stream = Stream(self.persona, self.name, self.head, bytes.fromhex(self.hash), self.epoch)
        return stream._replace(template=self.template, template_user=self.user)


class Pack:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InvalidInputError(f"{archive.filename} unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB, the limit.")
        fields = json.loads(self._small(_DESCRIPTION))
        if isinstance(fields, dict) and isinstance(fields.get("version"), int) and fields["version"] > VERSION:
            raise InvalidInputError(f"{archive.filename} is from a later version. Upgrade memory-platform.")
        self.description = Description.model_validate(fields)
        self.head = heads.parse_head(self._small(_HEAD), self.description.persona)
        self.keys = TrustedKeys([self._small(_KEYS)])

    def records(self) -> Iterator[Record]:
        with self._archive.open(_EVENTS) as file:
            yield from from_lines(file)

    def _small(self, name: str) -> bytes:
        with self._archive.open(name) as file:
            return file.read(MAX_KEY_FILE_BYTES)


def is_pack(path: Path) -> bool:
    """By its first member's name, so that a pack which was cut short is still recognised."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(30 + len(_DESCRIPTION))
    if start.startswith(b"PK") and start.endswith(_DESCRIPTION.encode()):
        return True
    try:
        with zipfile.ZipFile(path) as archive:
            return {_DESCRIPTION, _EVENTS} <= set(archive.namelist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return False


@contextmanager
def open_pack(path: Path) -> Iterator[Pack]:
    """Damage that shows while the block runs is reported in the same way."""
    try:
        with zipfile.ZipFile(path) as archive:
            try:
                pack = Pack(archive)
            except (KeyError, json.JSONDecodeError, UnicodeError, ValidationError, DamagedHeadError, RuntimeError):
                raise DamagedError("a part is missing or cannot be read") from None
            if _EVENTS not in archive.namelist():
                raise DamagedError("its events are missing")
            yield pack
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, DamagedError) as error:
        raise InvalidInputError(f"The pack {path} is cut short or altered: {error}. Export it again.") from None


def write_pack(database: Database, store: Store, signer: Signer, persona: UUID, path: Path) -> Exported:
    signed = _head_in(store, persona)
    signer.publish()
    keys = TrustedKeys.published_in(store)
    with (
        database.snapshot() as connection,
        replacing(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive,
    ):
        [stream], secret = read_streams(connection, persona), read_secret(connection, persona)
        if stream.name is None or secret is None:
            raise NotFoundError("This persona has been deleted, so there is nothing to export.")
        description = Description(
            created_at=datetime.now(UTC),
            persona=persona,
            name=stream.name,
            head=stream.head,
            hash=stream.hash.hex(),
            epoch=stream.epoch,
            secret=secret.hex(),
            template=stream.template,
            user=stream.template_user,
        )
        archive.writestr(_DESCRIPTION, description.model_dump_json(indent=2))
        check = ChainCheck(stream, signed)
        with archive.open(_EVENTS, "w", force_zip64=True) as member:
            member.writelines(as_lines(check.passing(read_every_record(connection, persona))))
        if fault := check.first_fault(keys):
            raise ServiceError(f"The log is wrong at event {fault[0]}, so it is not exported. {fault[1]}")
        archive.writestr(_HEAD, sign_head(signer, stream, signed).model_dump_json(indent=2))
        archive.writestr(_KEYS, keys.as_pem())
        with archive.open(_READABLE, "w", force_zip64=True) as member:
            member.writelines(text.encode() for text in as_markdown(connection, persona, stream.name))
    return Exported(str(path), stream.name, stream.head)


def verify_pack(path: Path, store: Store | None, keys: TrustedKeys | None) -> Verification:
    """It needs no database. `store` holds heads that the auditor got by another way than the pack."""
    tally = Tally()
    with open_pack(path) as pack:
        stream = pack.description.stream
        if not keys:
            keys = pack.keys
            tally.notes.append("Only the pack's own key vouches for it. To know who signed it, give --public-key.")
        later = _head_in(store, stream.id)
        own, other = ChainCheck(stream, pack.head), ChainCheck(stream, later)
        other.run(own.passing(pack.records()))
        fault = own.first_fault(keys) or other.first_fault(keys, may_end_early=True)
        if not fault and pack.head.seq != stream.head:
            fault = (pack.head.seq + 1, "A pack is signed to its end, but this one goes on past its signed head.")
    tally.add(stream, own, fault)
    if later and later.seq > stream.head:
        tally.notes.append(f"The log has gone on to {later.seq} since this pack was made.")
    return tally.result()


def _head_in(store: Store | None, persona: UUID) -> SignedHead | None:
    try:
        return heads.read_head(store, persona) if store else None
    except DamagedHeadError:
        raise InvalidInputError(f"The signed head of {persona} cannot be read. Get a good copy of the heads.") from None
