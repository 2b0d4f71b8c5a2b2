"""Logs the anchors and knowledge that a character card or an agent file holds."""

from collections.abc import Sequence
from uuid import UUID

from memory_platform.importers.reader import Statement
from memory_platform.log.append import Draft, FallenSourceError, append, append_one, lock_stream
from memory_platform.log.settings import read_settings
from memory_platform.schemas.events import SettingChanged
from memory_platform.schemas.identity import AnchorSet
from memory_platform.schemas.limits import MAX_IDENTITY_CHARS
from memory_platform.services.database import Connection


def statement_drafts(statements: Sequence[Statement]) -> dict[str, Draft]:
    """By key. A key leaves the origin out, so that the same card adds nothing under any name or in any version."""
    return {(key := _key(each)): Draft(each.body, key=key) for each in statements}


def record_statements(connection: Connection, persona: UUID, statements: Sequence[Statement]) -> tuple[int, list[str]]:
    """Returns how many were new, and notes."""
    drafts = statement_drafts(statements)
    with connection.transaction():
        lock_stream(connection, persona)
        results = dict(zip(drafts, append(connection, persona, list(drafts.values())), strict=True))
        parts = {
            results[_key(each)].uid: each.body.content
            for each in statements
            if each.portrays and isinstance(each.body, AnchorSet)
        }
        notes = _portray(connection, persona, parts) if parts else []
    return sum(result.added for result in results.values()), notes


def _portray(connection: Connection, persona: UUID, parts: dict[UUID, str]) -> list[str]:
    whole = "\n\n".join(parts.values())
    portrait = whole[:MAX_IDENTITY_CHARS].strip()
    settings = read_settings(connection, persona)
    if settings.identity:
        kept = "The identity setting was already set, and is kept. Change it with: memory-platform persona set identity"
        return [] if settings.identity == portrait else [kept]
    # With the anchors as its sources, erasing one of them erases this copy too.
    draft = Draft(SettingChanged(key="identity", value=portrait), key=f"portrait:{portrait}", sources=list(parts))
    try:
        with connection.transaction():
            if not append_one(connection, persona, draft).added:
                return []
    except FallenSourceError:
        return []
    cut = f", cut to {MAX_IDENTITY_CHARS:,} characters" if len(whole) > MAX_IDENTITY_CHARS else ""
    notes = [f"The identity setting now holds the file's description{cut}."]
    if 2 * len(portrait) > settings.context_chars:
        notes.append(
            f"At {len(portrait):,} characters, it may be left out of prompts, whose budget is "
            f"{settings.context_chars:,}. Raise that with: memory-platform persona set context_chars NUMBER"
        )
    return notes


def _key(statement: Statement) -> str:
    body = statement.body
    if isinstance(body, AnchorSet):
        return f"anchor:{body.type}:{body.content}"
    return f"knowledge:{body.title}\0{body.text}"
