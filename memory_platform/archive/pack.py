"""A pack: a persona's whole log, and its users', in a zip of open formats. docs/log-format.md describes it.

Its Markdown is for people. Nothing reads that back.
"""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Literal
from uuid import UUID

from pydantic import Field, ValidationError

from memory_platform.archive.lines import DamagedError, as_lines, copying, from_lines
from memory_platform.archive.readable import as_markdown
from memory_platform.audit import heads
from memory_platform.audit.chain_check import ChainCheck, OutsideEvidence
from memory_platform.audit.heads import DamagedHeadError, SignedHead, sign_head
from memory_platform.audit.keys import MAX_KEY_FILE_BYTES, Signer, TrustedKeys
from memory_platform.audit.ledger import MAX_FILE_BYTES, Acknowledgement, LogFault, sign_acknowledgement
from memory_platform.audit.verifying import LogFinding, examining, summed_up
from memory_platform.errors import InvalidInputError, NotFoundError, ServiceError
from memory_platform.log.chain import EventRecord
from memory_platform.log.records import Stream, read_records, read_secret
from memory_platform.log.users import personas_of
from memory_platform.schemas.audit import Verification
from memory_platform.schemas.events import Part
from memory_platform.services.database import Connection, Database
from memory_platform.services.storage import Store

VERSION = 1
MAX_UNPACKED_BYTES = 64 * 1024**3

_DESCRIPTION, _EVENTS, _HEAD, _KEYS, _READABLE = "pack.json", "events.jsonl", "head.json", "keys.pem", "persona.md"
_DAMAGE = "damage.json"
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
    users: tuple[UUID, ...] = Field(default=(), exclude_if=lambda value: not value)

    @property
    def stream(self) -> Stream:
        stream = Stream(self.persona, self.name, self.head, bytes.fromhex(self.hash), self.epoch)
        return stream._replace(template=self.template, template_user=self.user)


class Pack:
    def __init__(self, archive: zipfile.ZipFile, folder: str = "") -> None:
        self._archive, self._folder = archive, folder
        archive.getinfo(folder + _EVENTS)
        fields = json.loads(self._small(_DESCRIPTION))
        if isinstance(fields, dict) and isinstance(fields.get("version"), int) and fields["version"] > VERSION:
            raise InvalidInputError(f"{archive.filename} is from a later version. Upgrade memory-platform.")
        self.description = Description.model_validate(fields)
        self.head = heads.parse_head(self._small(_HEAD), self.description.persona)
        self.keys = TrustedKeys([self._small(_KEYS)])
        # What was wrong with the log, and had been acknowledged, when it was packed.
        self.damage = None
        if folder + _DAMAGE in archive.NameToInfo:
            with archive.open(folder + _DAMAGE) as file:
                self.damage = Acknowledgement.model_validate_json(file.read(MAX_FILE_BYTES))
        # Its users' personas, each laid out as a pack in a folder of its own.
        self.users = [] if folder else [Pack(archive, _folder_of(each)) for each in self.description.users]

    def new_check(self, signed: SignedHead | None, keys: TrustedKeys) -> ChainCheck:
        known_damage = [self.damage] if self.damage and self.damage.is_genuine(keys) else []
        return ChainCheck(self.description.stream, signed, OutsideEvidence(acknowledgements=known_damage))

    def records(self) -> Iterator[EventRecord]:
        with self._archive.open(self._folder + _EVENTS) as file:
            yield from from_lines(file)

    def _small(self, name: str) -> bytes:
        with self._archive.open(self._folder + name) as file:
            return file.read(MAX_KEY_FILE_BYTES)


def _folder_of(user: UUID) -> str:
    return f"users/{user}/"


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
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InvalidInputError(f"{path} unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB, the limit.")
            try:
                pack = Pack(archive)
            except (KeyError, json.JSONDecodeError, UnicodeError, ValidationError, DamagedHeadError, RuntimeError):
                raise DamagedError("a part is missing or cannot be read") from None
            yield pack
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, DamagedError) as error:
        raise InvalidInputError(f"The pack {path} is cut short or altered: {error}. Export it again.") from None


def write_pack(database: Database, store: Store, signer: Signer, persona: UUID, file: IO[bytes]) -> tuple[str, int]:
    """Returns the persona's name, and the number of events."""
    signer.publish()
    with database.connection() as connection:
        users = personas_of(connection, persona)
    with (
        examining(database, store, [persona, *users]) as (connection, findings),
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive,
    ):
        [own] = [each for each in findings if each.stream.id == persona]
        # One of them may have been deleted a moment ago.
        theirs = [each for each in findings if each is not own and (each.stream.name or each.problem())]
        _write_log(archive, "", connection, store, signer, own, tuple(each.stream.id for each in theirs))
        for each in theirs:
            _write_log(archive, _folder_of(each.stream.id), connection, store, signer, each, ())
    return own.stream.name or "", sum(each.stream.head for each in (own, *theirs))


def _write_log(
    archive: zipfile.ZipFile,
    folder: str,
    connection: Connection,
    store: Store,
    signer: Signer,
    finding: LogFinding,
    users: tuple[UUID, ...],
) -> None:
    stream, secret = finding.stream, read_secret(connection, finding.stream.id)
    if problem := finding.problem():
        raise ServiceError(
            f"The log of {finding.name} is wrong at event {problem.seq}, so it is not exported. {problem.problem} "
            "See: memory-platform verify"
        )
    if stream.name is None or secret is None:
        raise NotFoundError("This persona has been deleted, so there is nothing to export.")
    description = Description(
        created_at=datetime.now(UTC),
        persona=stream.id,
        name=stream.name,
        head=stream.head,
        hash=stream.hash.hex(),
        epoch=stream.epoch,
        secret=secret.hex(),
        template=stream.template,
        user=stream.template_user,
        users=users,
    )
    archive.writestr(folder + _DESCRIPTION, description.model_dump_json(indent=2))
    with (
        archive.open(folder + _EVENTS, "w", force_zip64=True) as member,
        copying(read_records(connection, stream.id, 0, stream.head)) as records,
    ):
        member.writelines(as_lines(records))
    archive.writestr(folder + _HEAD, sign_head(signer, stream, finding.signed).model_dump_json(indent=2))
    archive.writestr(folder + _KEYS, TrustedKeys.published_in(store).as_pem())
    if acknowledged := finding.verdict.acknowledged:
        archive.writestr(folder + _DAMAGE, sign_acknowledgement(signer, stream, acknowledged).model_dump_json(indent=2))
    with archive.open(folder + _READABLE, "w", force_zip64=True) as member:
        member.writelines(text.encode() for text in as_markdown(connection, stream.id, stream.name))


def verify_pack(path: Path, store: Store | None, keys: TrustedKeys | None) -> Verification:
    """It needs no database. `store` holds heads that the auditor got by another way than the pack."""
    notes = [] if keys else ["Only the pack's own key vouches for it. To know who signed it, give --public-key."]
    with open_pack(path) as pack:
        findings = [_examine(each, store, keys or pack.keys, notes) for each in (pack, *pack.users)]
    return summed_up(findings, notes)


def _examine(pack: Pack, store: Store | None, keys: TrustedKeys, notes: list[str]) -> LogFinding:
    stream = pack.description.stream
    later = _head_in(store, stream.id)
    own, other = pack.new_check(pack.head, keys), pack.new_check(later, keys)
    other.run(own.passing(pack.records()))
    verdict = own.verdict(keys)
    verdict.faults.extend(other.verdict(keys, may_end_early=True).faults)
    if pack.head.seq != stream.head:
        problem = "A pack is signed to its end, but this one goes on past its signed head."
        verdict.faults.append(LogFault(pack.head.seq + 1, problem))
    if later and later.seq > stream.head:
        notes.append(f"The log of {stream.name} has gone on to {later.seq} since this pack was made.")
    return LogFinding(stream, pack.head, own, verdict)


def _head_in(store: Store | None, persona: UUID) -> SignedHead | None:
    try:
        return heads.read_head(store, persona) if store else None
    except DamagedHeadError:
        raise InvalidInputError(f"The signed head of {persona} cannot be read. Get a good copy of the heads.") from None
