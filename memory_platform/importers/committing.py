"""Writes staged messages to the log, a batch at a time. Run again after an interruption, it adds only the rest."""

from collections.abc import Callable
from dataclasses import dataclass, field
from uuid import UUID

from memory_platform.importers.matching import matched_batches, stored_messages
from memory_platform.importers.staging import Staged, Staging, digest
from memory_platform.importers.statements import record_statements, statement_drafts
from memory_platform.log import read
from memory_platform.log.append import append, seqs_of_keys
from memory_platform.memory.perceptions import notes_on
from memory_platform.schemas.results import Imported
from memory_platform.schemas.settings import Settings
from memory_platform.services.database import Connection


@dataclass
class _Outcome:
    added: int = 0
    # Messages with the id of a stored one and another text, and the place of the first.
    changed: int = 0
    first_changed: str = ""
    notes: list[str] = field(default_factory=list)

    def compare(self, connection: Connection, persona: UUID, known: list[Staged]) -> None:
        with_id = [each for each in known if each.perception.id is not None and each.basis != "words"]
        stored = stored_messages(connection, persona, [each.key for each in with_id])
        for each in with_id:
            if (message := stored.get(each.key)) and message.text != each.perception.text:
                self.changed += 1
                self.first_changed = self.first_changed or each.place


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
    outcome = _Outcome()
    done = 0
    for file in staging.files:
        for batch in matched_batches(connection, persona, staging, file):
            drafts = [each.perception.draft(settings, live=live, key=each.key) for each in batch]
            results = append(connection, persona, drafts)
            known = [each for each, result in zip(batch, results, strict=True) if not result.added]
            outcome.added += len(batch) - len(known)
            outcome.compare(connection, persona, known)
            done += len(batch)
            if on_progress:
                on_progress("log", done, staging.count)
        if file.statements:
            added, notes = record_statements(connection, persona, file.statements)
            outcome.added += added
            outcome.notes += notes
    return _result(name, read.head(connection, persona), staging, settings, outcome, dry_run=False)


def rehearse(connection: Connection, persona: UUID | None, name: str, staging: Staging, settings: Settings) -> Imported:
    """What `commit` would return, with nothing written. The persona need not exist."""
    outcome = _Outcome()
    in_earlier_files: set[int] = set()

    def new_among(keys: list[str]) -> list[int]:
        used = seqs_of_keys(connection, persona, keys) if persona and keys else {}
        return [each for key in keys if key not in used and (each := digest(key)) not in in_earlier_files]

    for file in staging.files:
        new = new_among(list(statement_drafts(file.statements)))
        for batch in matched_batches(connection, persona, staging, file) if persona else staging.batches(file):
            new += new_among([each.key for each in batch])
            if persona:
                outcome.compare(connection, persona, batch)
        outcome.added += len(new)
        if file is not staging.files[-1]:
            in_earlier_files.update(new)
    return _result(name, read.head(connection, persona) if persona else 0, staging, settings, outcome, dry_run=True)


def _result(name: str, head: int, staging: Staging, settings: Settings, outcome: _Outcome, dry_run: bool) -> Imported:
    files = staging.files
    notes = notes_on(
        mended=sum(file.mended for file in files),
        naive=sum(file.naive for file in files),
        settings=settings,
        latest=max((at for file in files for at in file.span(settings)), default=None),
    )
    if outcome.changed:
        notes.append(
            f"{outcome.changed:,} message(s) have the conversation and id of a stored one but another text, and were "
            f"not added. The first is at {outcome.first_changed}. To add them, give them new ids or another "
            "conversation."
        )
    if undated := sum(file.undated for file in files if file.format != "native"):
        notes.append(f"{undated:,} message(s) have no time, and take that of the import.")
    left_out = [(file, each) for file in files for each in file.skipped.values()]
    # A dry run is read file by file, and each file lists its own.
    for reason in () if dry_run else dict.fromkeys(each.reason for _, each in left_out):
        alike = [(file.place(each.first_place), each.count) for file, each in left_out if each.reason == reason]
        notes.append(f"Skipped {reason}: {sum(count for _, count in alike):,}. The first is at {alike[0][0]}.")
    if unknown := sorted({field for file in files for field in file.unknown_fields}):
        notes.append(f"These fields are not part of a message, and were left out: {', '.join(unknown)}.")
    found = sum(file.count + file.repeated + len(file.statements) for file in files)
    return Imported(
        persona=name,
        added=outcome.added,
        duplicates=found - outcome.added,
        skipped=sum(each.count for _, each in left_out),
        head=head,
        notes=[*notes, *staging.notes, *outcome.notes],
        files=[file.summary(settings) for file in files if file.name],
        dry_run=dry_run,
    )
