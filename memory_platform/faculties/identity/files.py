"""Finding and decoding a persona's self-portrait and charter, and creating a persona from them."""

import io
import logging
import re
from pathlib import Path
from uuid import UUID

from memory_platform.arguments import FilePath
from memory_platform.errors import ConflictError, InvalidInputError
from memory_platform.faculties.identity.loading import Portrayal, load, portrayal_in
from memory_platform.faculties.identity.starter import CHARTER, PORTRAIT, starter_files
from memory_platform.importers.api import create_from_card
from memory_platform.importers.encoding import detect_encoding
from memory_platform.installation import Installation
from memory_platform.log import personas
from memory_platform.schemas.limits import MAX_IDENTITY_FILE_BYTES
from memory_platform.schemas.values import storable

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
