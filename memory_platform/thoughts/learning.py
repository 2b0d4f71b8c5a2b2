"""Logging a document's statements."""

from collections import Counter
from itertools import islice
from uuid import UUID

from memory_platform.errors import InvalidInputError
from memory_platform.log import read
from memory_platform.log.append import Draft, append, append_one, lock_stream, seqs_of_keys
from memory_platform.memory.text.terms import fold
from memory_platform.schemas.knowledge import DocumentLearned, KnowledgeNoted
from memory_platform.schemas.limits import MAX_DOCUMENT_STATEMENTS
from memory_platform.schemas.thoughts import Learned
from memory_platform.services.database import Connection
from memory_platform.thoughts.documents import Statement, statements_in

_STALE_SHOWN = 10


def read_document(name: str, text: str) -> dict[str, Statement]:
    """By key. A key leaves the file out, so the same statement is learned once from any copy or edition."""
    statements = list(islice(statements_in(text), MAX_DOCUMENT_STATEMENTS + 1))
    if len(statements) > MAX_DOCUMENT_STATEMENTS:
        raise InvalidInputError(f"{name} has over {MAX_DOCUMENT_STATEMENTS:,} statements. Split it up.")
    if not statements:
        raise InvalidInputError(f"{name} has no sentences to learn. Give a text or Markdown file with some prose.")
    return {_key(each.title, each.text): each for each in statements}


def learn(connection: Connection, persona: UUID, name: str, statements: dict[str, Statement]) -> Learned:
    """All of it or none."""
    with connection.transaction():
        lock_stream(connection, persona)
        known = seqs_of_keys(connection, persona, list(statements))
        earlier = read.by_seq(connection, persona, known.values())
        notes = _stale(connection, persona, name, statements)
        if forgotten := sum(event.json is None for event in earlier.values()):
            notes.append(f"{forgotten:,} of its statements were forgotten on request, and stay so.")
        if new := {key: each for key, each in statements.items() if key not in known}:
            seq, uid, _ = append_one(connection, persona, Draft(DocumentLearned(text=name, statements=len(new))))
            bodies = {
                key: KnowledgeNoted(text=text, title=title, kind=kind, origin=f"{name}, line {line}")
                for key, (text, kind, title, line) in new.items()
            }
            append(connection, persona, [Draft(body, key=key, sources=[uid]) for key, body in bodies.items()])
        else:
            [seq] = read.seqs_of(connection, persona, earlier[max(earlier)].sources).values()
    kinds = dict(Counter[str](each.kind for each in statements.values()))
    return Learned(seq, name, len(new), len(known), kinds, notes)


def _stale(connection: Connection, persona: UUID, name: str, statements: dict[str, Statement]) -> list[str]:
    """Two files may share a name, so what an earlier one said is pointed out, and never dropped unasked."""
    editions = [
        event
        for event in read.of_types(connection, persona, [DocumentLearned.TYPE])
        if (document := event.body(DocumentLearned)) and document.text == name
    ]
    stale = [
        str(event.seq)
        for edition in editions
        for event in read.made_from(connection, persona, edition, KnowledgeNoted.TYPE)
        if (known := event.body(KnowledgeNoted)) and _key(known.title, known.text) not in statements
    ]
    if not stale:
        return []
    return [
        f"{len(stale):,} statements of an earlier {name} aren't in this one, and are still known. To drop them: "
        f"memory-platform forget {' '.join(stale[:_STALE_SHOWN])}{' …' * (len(stale) > _STALE_SHOWN)}"
    ]


def _key(title: str | None, text: str) -> str:
    return "learned:" + "".join(fold(f"{title or ''}\0{text}").replace("’", "'").split())
