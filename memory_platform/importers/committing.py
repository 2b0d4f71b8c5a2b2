"""Writes staged messages to the log, a batch at a time. Run again after an interruption, it adds only the rest."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from uuid import UUID

from memory_platform.importers.clock_shifts import align_clocks
from memory_platform.importers.history import Recorder
from memory_platform.importers.known import Known, has_row_id, is_same, with_own_keys
from memory_platform.importers.matching import matched_batches
from memory_platform.importers.repeats import keep_repeats, refuse_trimmed_lists
from memory_platform.importers.staging import Staged, Staging
from memory_platform.importers.statements import record_statements, rehearse_statements
from memory_platform.importers.tally import Tally
from memory_platform.log import read
from memory_platform.log.append import append, lock_stream
from memory_platform.memory.perceptions import notes_on
from memory_platform.schemas.results import Imported
from memory_platform.schemas.settings import Settings
from memory_platform.services.database import Connection

# Why a message that counts as already there may not be.
_CHANGED = (
    "have the conversation and id of a stored one but another text, and were not added. The first is at {place}. "
    "To add them, give them new ids or another conversation."
)
_MOVED = _CHANGED.replace("another text", "another time or speaker")
_ERASED = (
    "have the id of an erased one, and were not added. The first is at {place}. If they are other messages, give "
    "them another conversation."
)
_SHARED = (
    "name an end user, but are already stored with none. The first is at {place}. To make them private, import the "
    "file into a new persona, or erase them with: memory-platform forget"
)
_ONLY_WORDS = (
    "have neither id nor time, and were taken for stored ones with the same words. The first is at {place}. If they "
    "were said again, give them ids, times or another conversation."
)


@dataclass
class _Outcome:
    added: int = 0
    # Those of them that belong to one end user.
    private: int = 0
    # For each doubt, the number of messages and the place of the first.
    doubts: dict[str, tuple[int, str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def take(self, known: Known, file: Tally, batch: list[Staged], old: list[Staged]) -> None:
        """`old` are those of the batch that add nothing."""
        self.added += len(batch) - len(old)
        self.private += sum(bool(each.perception.user) for each in batch)
        of_users = [each for each in old if each.perception.user]
        self.private -= len(of_users)
        stored = known.messages([each.key for each in of_users])
        for each in of_users:
            message = stored.get(each.key)
            if message and message.user is None:
                self._doubt(_SHARED, each)
        with_id = [each for each in old if each.perception.id is not None and each.basis != "words"]
        stored = known.messages([each.key for each in with_id])
        for each in with_id:
            message = stored.get(each.key)
            if message is None:
                if each.key in stored and has_row_id(each):
                    self._doubt(_ERASED, each)
            elif message.text != each.perception.text:
                self._doubt(_CHANGED, each)
            elif each.basis == "native" and not is_same(each.perception, message):
                self._doubt(_MOVED, each)
        # A file with nothing new is plainly the same file.
        if self.added or not file.name:
            for each in old:
                if each.basis == "native" and each.perception.has_only_words:
                    self._doubt(_ONLY_WORDS, each)

    def _doubt(self, doubt: str, staged: Staged) -> None:
        count, place = self.doubts.get(doubt, (0, staged.place))
        self.doubts[doubt] = (count + 1, place)


def commit(
    connection: Connection,
    persona: UUID,
    name: str,
    staging: Staging,
    settings: Settings,
    *,
    live: bool = False,
    recorder: Recorder | None = None,
    on_progress: Callable[[str, int, int], None] | None = None,
) -> Imported:
    refuse_trimmed_lists(connection, persona, staging)
    outcome, known = _Outcome(), Known(connection, persona)
    done = 0
    for file in staging.files:
        if not file.name:
            keep_repeats(connection, persona, staging, file, live=live)
        outcome.notes += align_clocks(known, staging, file)
        for batch in _keyed_batches(connection, persona, known, staging, file):
            keys = known.to_log_under([each.key for each in batch])
            drafts = [
                each.perception.draft(settings, live=live, key=key) for each, key in zip(batch, keys, strict=True)
            ]
            with connection.transaction() if recorder else nullcontext():
                results = append(connection, persona, drafts)
                if recorder:
                    recorder.record_batch(results, file.format)
            old = [each for each, result in zip(batch, results, strict=True) if not result.added]
            outcome.take(known, file, batch, old)
            done += len(batch)
            if on_progress:
                on_progress("log", done, staging.count)
    if statements := [each for file in staging.files for each in file.statements]:
        with connection.transaction():
            before = lock_stream(connection, persona)
            added, notes = record_statements(connection, persona, statements)
            if recorder and added:
                format = next(file.format for file in staging.files if file.statements)
                recorder.record(before + 1, read.head(connection, persona), format)
        outcome.added += added
        outcome.notes += notes
    imported = _result(name, read.head(connection, persona), staging, settings, outcome, dry_run=False)
    return replace(imported, id=recorder.id if recorder else None)


def rehearse(connection: Connection, persona: UUID | None, name: str, staging: Staging, settings: Settings) -> Imported:
    """What `commit` would return, with nothing written. The persona need not exist."""
    if persona:
        refuse_trimmed_lists(connection, persona, staging)
    outcome, known = _Outcome(), Known(connection, persona)
    for file in staging.files:
        outcome.notes += align_clocks(known, staging, file)
        for batch in _keyed_batches(connection, persona, known, staging, file):
            used = known.used([each.key for each in batch])
            outcome.take(known, file, batch, [each for each in batch if each.key in used])
            if file is not staging.files[-1]:
                known.suppose([each for each in batch if each.key not in used])
    if statements := [each for file in staging.files for each in file.statements]:
        added, notes = rehearse_statements(connection, persona, statements)
        outcome.added += added
        outcome.notes += notes
    return _result(name, read.head(connection, persona) if persona else 0, staging, settings, outcome, dry_run=True)


def _keyed_batches(
    connection: Connection, persona: UUID | None, known: Known, staging: Staging, file: Tally
) -> Iterator[list[Staged]]:
    for batch in matched_batches(connection, persona, staging, file) if persona else staging.batches(file):
        yield with_own_keys(known, batch, from_file=bool(file.name))


def _result(name: str, head: int, staging: Staging, settings: Settings, outcome: _Outcome, dry_run: bool) -> Imported:
    files = staging.files
    notes = notes_on(
        mended=sum(file.mended for file in files),
        naive=sum(file.naive for file in files),
        settings=settings,
        latest=max((at for file in files for at in file.span(settings)), default=None),
    )
    for doubt, (count, place) in outcome.doubts.items():
        notes.append(f"{count:,} message(s) {doubt.format(place=place)}")
    if outcome.private:
        notes.append(f"{outcome.private:,} message(s) name an end user, and no other user of the persona recalls them.")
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
