"""Learning a document: logging its statements, and reading the small text files that the thought stream takes."""

import hashlib
import io
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

from memory_platform.arguments import FilePath
from memory_platform.errors import InvalidInputError
from memory_platform.faculties.thoughts.documents import DocumentStatement, statements_in
from memory_platform.importers.api import OnProgress, catch_up
from memory_platform.importers.encoding import encoding_named
from memory_platform.importers.source import Source
from memory_platform.installation import Installation
from memory_platform.log import read
from memory_platform.log.append import NewEvent, append, append_one, lock_stream
from memory_platform.log.retraction import retract, retracted_among
from memory_platform.memory.editions import find_statements
from memory_platform.memory.text.terms import fold
from memory_platform.schemas.knowledge import DocumentLearned, KnowledgeNoted
from memory_platform.schemas.limits import MAX_DOCUMENT_BYTES, MAX_DOCUMENT_STATEMENTS
from memory_platform.schemas.thoughts import Learned
from memory_platform.schemas.values import storable
from memory_platform.services.database import Connection

_STALE_SHOWN = 10


class _Edition(NamedTuple):
    name: str
    folder: str | None
    # The key of each of its statements that isn't erased, by seq.
    keys: dict[int, str]


def read_document(name: str, text: str) -> dict[str, DocumentStatement]:
    """By key. A key leaves the file out, so the same statement is learned once from any copy or edition."""
    statements = list(islice(statements_in(text), MAX_DOCUMENT_STATEMENTS + 1))
    if len(statements) > MAX_DOCUMENT_STATEMENTS:
        raise InvalidInputError(f"{name} has over {MAX_DOCUMENT_STATEMENTS:,} statements. Split it up.")
    if not statements:
        raise InvalidInputError(f"{name} has no sentences to learn. Give a text or Markdown file with some prose.")
    return {_key(each.title, each.text): each for each in statements}


def log_statements(
    connection: Connection, persona: UUID, name: str, folder: str, statements: dict[str, DocumentStatement]
) -> Learned:
    """All of it or none. What only an earlier edition said is retracted."""
    with connection.transaction():
        lock_stream(connection, persona)
        found = find_statements(connection, persona, statements, partial(retracted_among, connection, persona))
        known = [each.event for each in found.values() if each.event]
        standing = [event for event in known if event.json is not None]
        new = {found[key].key: each for key, each in statements.items() if found[key].event is None}
        editions = _editions(connection, persona)
        notes = _retract_stale(connection, persona, name, folder, statements, editions)
        if forgotten := len(known) - len(standing):
            notes.append(f"{forgotten:,} of its statements were forgotten on request, and stay so.")
        own = [each for each in editions if each.name == name and each.folder in (folder, None)]
        is_unchanged = not standing or (own and own[-1].keys.keys() == {event.seq for event in standing})
        if new or not is_unchanged:
            document = DocumentLearned(text=name, statements=len(new), folder=folder)
            seq, uid, _ = append_one(connection, persona, NewEvent(document, saw=[event.uid for event in standing]))
        if new:
            bodies = {
                key: KnowledgeNoted(text=text, title=title, kind=kind, origin=f"{name}, line {line}")
                for key, (text, kind, title, line) in new.items()
            }
            append(connection, persona, [NewEvent(body, key=key, sources=[uid]) for key, body in bodies.items()])
        else:
            [seq] = read.seqs_of(connection, persona, max(known).sources).values()
    kinds = dict(Counter[str](each.kind for each in statements.values()))
    return Learned(seq, name, len(new), len(known), kinds, notes)


def _editions(connection: Connection, persona: UUID) -> list[_Edition]:
    """Of every document, oldest first."""
    editions: dict[UUID, _Edition] = {}
    statements: dict[UUID, tuple[int, str]] = {}
    for event in read.of_types(connection, persona, [DocumentLearned.TYPE, KnowledgeNoted.TYPE]):
        if document := event.body(DocumentLearned):
            repeated = dict(statements[uid] for uid in event.saw if uid in statements)
            editions[event.uid] = _Edition(document.text, document.folder, repeated)
        elif (known := event.body(KnowledgeNoted)) and event.sources and event.sources[0] in editions:
            key = _key(known.title, known.text)
            statements[event.uid] = (event.seq, key)
            editions[event.sources[0]].keys[event.seq] = key
    return list(editions.values())


def _retract_stale(
    connection: Connection,
    persona: UUID,
    name: str,
    folder: str,
    statements: dict[str, DocumentStatement],
    editions: list[_Edition],
) -> list[str]:
    """Two documents may share a name, so one from another folder is an edition only if it says much the same."""
    namesakes = [each for each in editions if each.name == name]
    folders = {folder, *(each.folder for each in namesakes if each.folder and _says_much_the_same(each, statements))}
    earlier = [each for each in namesakes if each.folder in folders or _says_much_the_same(each, statements)]
    others = {(each.name, each.folder): each for each in editions if each not in earlier}
    still_said = {seq for each in others.values() for seq in each.keys}

    def missing_from(chosen: list[_Edition]) -> set[int]:
        seqs = {seq for each in chosen for seq, key in each.keys.items() if key not in statements}
        return seqs.difference(retracted_among(connection, persona, seqs))

    notes = []
    if stale := missing_from(earlier) - still_said:
        retract(connection, persona, stale, [KnowledgeNoted.TYPE], "Not in a later edition.")
        notes.append(
            f"{len(stale):,} statement(s) of the earlier {name} aren't in this one, and are no longer recalled. "
            "If that was another document, learn it again under another name."
        )
    if kept := sorted(missing_from([each for each in namesakes if each not in earlier])):
        shown = " ".join(map(str, kept[:_STALE_SHOWN])) + (" …" if len(kept) > _STALE_SHOWN else "")
        notes.append(
            f"An earlier {name} has little in common with this one, so its {len(kept):,} other statement(s) are still "
            f"known. To drop them: memory-platform forget {shown}"
        )
    return notes


def _says_much_the_same(edition: _Edition, statements: dict[str, DocumentStatement]) -> bool:
    shared = sum(key in statements for key in edition.keys.values())
    return shared > 0 and 2 * shared >= len(edition.keys)


def _key(title: str | None, text: str) -> str:
    return "learned:" + "".join(fold(f"{title or ''}\0{text}").replace("’", "'").split())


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
    statements = read_document(file_name, text_of_file(path, encoding, MAX_DOCUMENT_BYTES))
    folder = hashlib.sha256(bytes(Path(path).absolute().parent.resolve())).hexdigest()[:16]
    with installation.database.connection(persona) as connection:
        learned = log_statements(connection, persona, file_name, folder, statements)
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
