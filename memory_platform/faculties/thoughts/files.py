"""Learning a document, and reading the small text files that the thought stream takes."""

import hashlib
import io
from dataclasses import replace
from pathlib import Path
from uuid import UUID

from memory_platform.arguments import FilePath
from memory_platform.errors import InvalidInputError
from memory_platform.faculties.thoughts import learning
from memory_platform.importers.api import OnProgress, catch_up
from memory_platform.importers.encoding import encoding_named
from memory_platform.importers.source import Source
from memory_platform.installation import Installation
from memory_platform.schemas.limits import MAX_DOCUMENT_BYTES
from memory_platform.schemas.thoughts import Learned
from memory_platform.schemas.values import storable

_OTHER_FORMATS = (b"%PDF", b"PK\x03\x04", b"{\\rtf", b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"\x89PNG", b"\xff\xd8\xff")


def learn(
    installation: Installation,
    persona: UUID,
    name: str,
    path: FilePath,
    encoding: str | None,
    on_progress: OnProgress | None,
) -> Learned:
    file_name = storable(Path(path).name)
    statements = learning.read_document(file_name, text_of_file(path, encoding, MAX_DOCUMENT_BYTES))
    folder = hashlib.sha256(bytes(Path(path).absolute().parent.resolve())).hexdigest()[:16]
    with installation.database.connection(persona) as connection:
        learned = learning.learn(connection, persona, file_name, folder, statements)
    return replace(learned, notes=[*learned.notes, *catch_up(installation, persona, name, on_progress)])


def text_of_file(path: FilePath, encoding: str | None, most_bytes: int) -> str:
    try:
        with Path(path).open("rb") as file:
            data = file.read(most_bytes + 1)
    except (OSError, ValueError) as error:
        raise InvalidInputError(f"Cannot read {path}: {getattr(error, 'strerror', error)}. Name a file.") from None
    if len(data) > most_bytes:
        raise InvalidInputError(f"{path} is over the limit of {most_bytes:,} bytes. Split it up.")
    given = encoding_named(encoding) if encoding else None
    source = Source(str(path), "", len(data), lambda: io.BytesIO(data), given_encoding=given)
    if data.startswith(_OTHER_FORMATS) or source.is_binary:
        raise InvalidInputError(f"{path} is not plain text. Save it as text or Markdown first.")
    return storable("".join(f"{line}\n" for _, line in source.lines()))
