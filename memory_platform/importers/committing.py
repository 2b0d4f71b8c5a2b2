"""Writes staged messages to the log, a batch at a time. Run again after an interruption, it adds only the rest."""

from collections.abc import Callable
from uuid import UUID

from memory_platform.importers.staging import Staged, Staging
from memory_platform.log import read
from memory_platform.log.append import append
from memory_platform.memory.perceptions import notes_on
from memory_platform.schemas.events import MessagePerceived
from memory_platform.schemas.results import Imported
from memory_platform.schemas.settings import Settings
from memory_platform.services.database import Connection


def commit(
    connection: Connection,
    persona: UUID,
    name: str,
    staging: Staging,
    settings: Settings,
    *,
    live: bool = False,
    on_progress: Callable[[str, int, int], None] | None = None,
) -> Imported:
    added = done = changed = 0
    first_changed = ""
    for batch in staging.batches():
        results = append(
            connection, persona, [each.perception.draft(settings, live=live, key=each.key) for each in batch]
        )
        added += sum(result.added for result in results)
        known = {result.seq: each for result, each in zip(results, batch, strict=True) if not result.added}
        places = _places_of_changed(connection, persona, known)
        changed += len(places)
        first_changed = first_changed or next(iter(places), "")
        done += len(batch)
        if on_progress:
            on_progress("log", done, staging.count)
    notes = notes_on(mended=staging.mended, naive=staging.naive, settings=settings)
    if changed:
        notes.append(
            f"{changed:,} message(s) have the conversation and id of a stored one but another text, and were not "
            f"added. The first is at {first_changed}. To add them, give them new ids or another conversation."
        )
    if staging.empty:
        notes.append(f"{staging.empty:,} message(s) had an empty text, and were skipped.")
    if staging.unknown_fields:
        notes.append(
            f"These fields are not part of a message, and were left out: {', '.join(sorted(staging.unknown_fields))}."
        )
    duplicates = staging.count - added + staging.repeated
    return Imported(name, added, duplicates, staging.empty, read.head(connection, persona), notes)


def _places_of_changed(connection: Connection, persona: UUID, known: dict[int, Staged]) -> list[str]:
    with_id = [seq for seq, each in known.items() if each.perception.id is not None]
    return [
        known[seq].place
        for seq, event in (read.by_seq(connection, persona, with_id).items() if with_id else ())
        if (stored := event.body(MessagePerceived)) and stored.text != known[seq].perception.text
    ]
