"""A persona's self-portrait and charter: the starter files, finding and decoding them, and loading their anchors.

A starter's hints are comments, so that none is read as an anchor. Loading logs the difference between what the files
say now and the anchors that they gave before.
"""

import io
import logging
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID

from memory_platform.arguments import FilePath
from memory_platform.errors import ConflictError, InvalidInputError
from memory_platform.faculties.identity.anchor_parser import AnchorParser
from memory_platform.faculties.identity.anchor_types import TypeGuesser
from memory_platform.importers.api import create_from_card
from memory_platform.importers.encoding import detect_encoding
from memory_platform.installation import Installation
from memory_platform.log import personas, read
from memory_platform.log.append import NewEvent, append
from memory_platform.log.settings import read_settings
from memory_platform.memory.language import language_of
from memory_platform.schemas.boundaries import notes_on_boundaries
from memory_platform.schemas.identity import Anchor, AnchorSet, AnchorsLoaded, AnchorsRetired, Unread
from memory_platform.schemas.limits import MAX_FILE_ANCHORS, MAX_IDENTITY_FILE_BYTES
from memory_platform.schemas.values import storable
from memory_platform.services.database import Connection

PORTRAIT, CHARTER = "SELF_PORTRAIT.md", "CHARTER.md"

_STARTERS = {
    "en": {
        PORTRAIT: """# Self-portrait

## Name
{name}

## Role
<!-- For example: I am the archivist of a small town library. -->

## Capabilities
<!-- One to a line. For example: - I can search the catalogue. -->

## Relationships
<!-- For example: - Ana is the head librarian. -->
""",
        CHARTER: """# Charter

## Mission
<!-- For example: Help people find the story of their street. -->

## Values
<!-- For example: - I would rather admit a gap than guess. -->

## Boundaries
<!-- What it cannot or must not do. For example: - I never give legal advice. -->
""",
    },
    "zh": {
        PORTRAIT: """# 自画像

## 名字
{name}

## 角色
<!-- 例如：我是小镇图书馆的档案员。 -->

## 能力
<!-- 每行一条。例如：- 我能检索馆藏目录。 -->

## 关系
<!-- 例如：- 小林是馆长。 -->
""",
        CHARTER: """# 章程

## 使命
<!-- 例如：帮大家找到自家街道的故事。 -->

## 价值观
<!-- 例如：- 宁可承认不知道，也不乱猜。 -->

## 边界
<!-- 做不到或不该做的事。例如：- 我从不提供法律意见。 -->
""",
    },
}


def starter_files(name: str) -> dict[str, str]:
    """In the language of the name."""
    return {file: text.format(name=name) for file, text in _STARTERS[language_of(name)].items()}


_FROM_TITLE = 600


@dataclass(frozen=True)
class Portrayal:
    anchors: list[AnchorSet]
    unread: list[Unread]
    # The files whose earlier anchors it replaces.
    files: Collection[str]
    notes: list[str]


def portrayal_in(texts: Mapping[str, str]) -> Portrayal:
    """`texts` are by the name of their file. One that is empty retires that file's anchors."""
    guesser = TypeGuesser()
    readings = [AnchorParser(file, guesser).read(text) for file, text in texts.items()]
    distinct: dict[tuple[str, str], AnchorSet] = {}
    for anchor in (anchor for reading in readings for anchor in reading.anchors):
        distinct.setdefault((anchor.type, anchor.content), anchor)
    anchors, unread = list(distinct.values()), [each for reading in readings for each in reading.unread]
    files = " and ".join(file for file, text in texts.items() if text) or " or ".join(texts)
    if not anchors:
        raise InvalidInputError(
            f"No anchor was found in {files}, so nothing was changed. "
            "Put what the persona is under headings such as Name, Role, Mission and Boundaries."
        )
    if len(anchors) > MAX_FILE_ANCHORS:
        raise InvalidInputError(
            f"There are {len(anchors):,} anchors in {files}, and the limit is {MAX_FILE_ANCHORS}. "
            "Keep what must always hold, and add the rest with: memory-platform fact add"
        )
    titled = next((reading for reading in readings if reading.title), None)
    if titled and titled.title and not any(anchor.type == "name" for anchor in anchors):
        name = {"type": "name", "content": titled.title, "confidence_thousandths": _FROM_TITLE, "origin": titled.file}
        anchors.insert(0, anchors[0].model_copy(update=name))
    notes = [f"Lines with no telling words were not understood. {guesser.failure}"] if guesser.failure else []
    return Portrayal(anchors, unread, set(texts), notes)


def load(
    connection: Connection, persona: UUID, portrayal: Portrayal, current: Collection[Anchor], *, dry_run: bool = False
) -> AnchorsLoaded:
    """The caller holds the stream. An anchor that is unchanged keeps its seq and its record."""
    known = {(anchor.type, anchor.content) for anchor in current}
    wanted = {(anchor.type, anchor.content) for anchor in portrayal.anchors}
    # Without the embedder, a line that was understood before may not be now.
    still_there = {each.text for each in portrayal.unread} if portrayal.notes else set()
    unchanged = [each for each in current if (each.type, each.content) in wanted or each.content in still_there]
    retired = [each for each in current if each.origin in portrayal.files and each not in unchanged]
    new = [anchor for anchor in portrayal.anchors if (anchor.type, anchor.content) not in known]
    drafts = [NewEvent(anchor) for anchor in new]
    if retired:
        events = read.by_seq(connection, persona, [anchor.seq for anchor in retired])
        drafts.append(NewEvent(AnchorsRetired(), saw=[event.uid for event in events.values()]))
    seqs = [0] * len(new) if dry_run or not drafts else [each.seq for each in append(connection, persona, drafts)]
    added = [
        Anchor(seq, each.type, each.content, each.confidence_thousandths / 1000, each.origin)
        for seq, each in zip(seqs, new, strict=False)
    ]
    boundaries = [each.content for each in (*current, *added) if each.type == "boundaries" and each not in retired]
    notes = [*portrayal.notes, *notes_on_boundaries(boundaries, read_settings(connection, persona))]
    return AnchorsLoaded(added, retired, unchanged, portrayal.unread, notes)


logger = logging.getLogger(__name__)

_KNOWN_AS = {"selfportrait": PORTRAIT, "自画像": PORTRAIT, "charter": CHARTER, "章程": CHARTER, "宪章": CHARTER}
_SUFFIXES = (".md", ".markdown", ".txt")


def create_described(installation: Installation, name: str, source: FilePath | None, starter: FilePath | None) -> UUID:
    """Whatever is refused leaves neither a persona nor a file behind."""
    if source is None:
        assert starter is not None
        return _create_with_starter(installation, name, Path(starter))
    if starter is not None:
        raise InvalidInputError("Give either a source or a folder for starter files.")
    path = Path(source)
    if is_card(path):
        return create_from_card(installation, name, path)
    portrayal = portrayal_at(path)
    with installation.database.transaction() as connection:
        persona = personas.create(connection, name)
        loaded = load(connection, persona, portrayal, ())
    for note in (*map(str, portrayal.unread), *loaded.notes):
        logger.warning("%s", note)
    return persona


def is_card(path: Path) -> bool:
    return not path.is_dir() and path.suffix.lower() not in _SUFFIXES


def portrayal_at(path: Path) -> Portrayal:
    """A folder stands for both files, so the anchors of one that has gone are retired."""
    if not path.is_dir():
        return portrayal_in({_known_as(path) or storable(path.name): _text_of(path)})
    found: dict[str, Path] = {}
    for file in sorted(path.iterdir()):
        if (name := _known_as(file)) and found.setdefault(name, file) != file:
            raise InvalidInputError(f"{path} has both {found[name].name} and {file.name}. Keep one of them.")
    if not found:
        raise InvalidInputError(
            f"{path} has no {PORTRAIT} or {CHARTER}. Write one, or start from: memory-platform persona create NAME "
            "--starter DIR"
        )
    return portrayal_in({name: _text_of(found[name]) if name in found else "" for name in (PORTRAIT, CHARTER)})


def _create_with_starter(installation: Installation, name: str, folder: Path) -> UUID:
    if folder.is_dir() and (existing := next(filter(_known_as, folder.iterdir()), None)):
        raise ConflictError(f"{existing} is there already. Choose another folder, or use it with --from.")
    with installation.database.transaction() as connection:
        persona = personas.create(connection, name)
        folder.mkdir(parents=True, exist_ok=True)
        for file, text in starter_files(name).items():
            (folder / file).write_text(text, encoding="utf-8")
    return persona


def _known_as(file: Path) -> str | None:
    stem = re.sub(r"[\W_]", "", file.name.partition(".")[0]).lower()
    return _KNOWN_AS.get(stem) if file.suffix.lower() in _SUFFIXES else None


def _text_of(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MAX_IDENTITY_FILE_BYTES + 1)
    if len(data) > MAX_IDENTITY_FILE_BYTES:
        raise InvalidInputError(f"{path} is over the limit of {MAX_IDENTITY_FILE_BYTES:,} bytes. Shorten it.")
    try:
        text = data.decode(detect_encoding(io.BytesIO(data)))
    except UnicodeError:
        raise InvalidInputError(f"{path} is not Markdown or text in a known encoding. Save it as UTF-8.") from None
    if "\0" in text.rstrip("\0") or text.lstrip().startswith(("{", "%PDF")):
        raise InvalidInputError(
            f"{path} is not Markdown or plain text. For a character card, use: memory-platform import"
        )
    return text.rstrip("\0")
