"""From paths to checked, staged messages."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from memory_platform.errors import InvalidInputError
from memory_platform.importers.containers import Contents, contents_of
from memory_platform.importers.date_names import language_named
from memory_platform.importers.date_order import Times, checked_calendar, checked_order
from memory_platform.importers.encoding import GUESSED, encoding_named
from memory_platform.importers.reader import Entry, Found, Page, Reader, Skipped
from memory_platform.importers.registry import names_of, readers_for
from memory_platform.importers.shapes import ShapeError
from memory_platform.importers.source import Source
from memory_platform.importers.staging import Staging
from memory_platform.importers.table import checked_columns
from memory_platform.importers.tally import Tally
from memory_platform.schemas.limits import MAX_TEXT_BYTES
from memory_platform.schemas.values import checked_label

_NAMES_SHOWN = 10
_THAI = re.compile("[ก-ฮ]")


@dataclass(frozen=True)
class Choices:
    """What the user has said about the files."""

    format: str | None = None
    encoding: str | None = None
    date_order: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    conversation: str | None = None
    persona_speakers: Sequence[str] = ()
    locale: str | None = None
    calendar: str | None = None
    # Whether a file goes by its name alone, as one does that was uploaded to a folder of ours.
    hides_folders: bool = False


class _MisreadError(Exception):
    """A later date has shown that earlier ones were read the wrong way round, or in the wrong language."""


def stage_files(
    staging: Staging, paths: Sequence[Path], choices: Choices, on_progress: Callable[[str, int, int], None] | None
) -> None:
    reading = _Reading(staging, choices, on_progress or (lambda stage, done, total: None))
    names = [path.name if choices.hides_folders else str(path) for path in paths]
    for path, name in zip(paths, names, strict=True):
        with contents_of(path, staging.scratch_folder, name) as contents:
            reading.add(name, contents)
    if reading.unread and not staging.files:
        raise InvalidInputError(reading.unread)
    remarks = [remark for file in staging.files for remark in file.remarks]
    staging.notes += [*remarks, *_missing_pages(staging)]
    if not any(file.count or file.statements for file in staging.files):
        reasons = {reason for file in staging.files for reason in file.skipped}
        only = f", only {', '.join(sorted(reasons))}" if reasons else ""
        listed = ", ".join(names[:_NAMES_SHOWN]) or "an empty list of files"
        remedy = remarks[0] if remarks else "Check that it is the right file."
        raise InvalidInputError(f"Found no message in {listed}{only}. {remedy}")
    reading.check_persona_spoke()


def _missing_pages(staging: Staging) -> list[str]:
    """Files that give one total are taken for pages of one list."""
    found: Counter[Page] = Counter()
    for file in staging.files:
        if file.page:
            found[file.page] += file.count
    return [
        f"The export has {count:,} of {page.total:,} items, so {page.total - count:,} are missing. {page.remedy}"
        for page, count in found.items()
        if count < page.total
    ]


class _Reading:
    def __init__(self, staging: Staging, choices: Choices, on_progress: Callable[[str, int, int], None]) -> None:
        self._staging = staging
        self._on_progress = on_progress
        self._columns = checked_columns(choices.columns)
        # "user_id=" and "at=" suit any format, and don't say that the file is a table.
        has_columns = any(column or field not in ("user_id", "at") for field, column in self._columns.items())
        self._readers = readers_for(choices.format, has_columns=has_columns)
        self._is_forced = choices.format is not None
        self._encoding = encoding_named(choices.encoding) if choices.encoding else None
        self._order = checked_order(choices.date_order) if choices.date_order else None
        self._language = language_named(choices.locale) if choices.locale else None
        self._calendar = checked_calendar(choices.calendar) if choices.calendar else None
        self._conversation = checked_label(choices.conversation, "conversation")
        self._persona_speakers = {_folded(name): name for name in choices.persona_speakers}
        self._heard: set[str] = set()
        # Why a zip or folder gave nothing.
        self.unread = ""

    def add(self, path: str, contents: Contents) -> None:
        passed_over = list(contents.passed_over)
        total, done, files_before = sum(source.size for source in contents.sources), 0, len(self._staging.files)

        def report(position: int) -> None:
            self._on_progress("read (kB)", (done + position) // 1000, total // 1000)

        # Taken off the list, so that a folder's many heads are not all held at once.
        contents.sources.reverse()
        while contents.sources:
            source = contents.sources.pop()
            source.given_encoding, source.columns, source.on_position = self._encoding, self._columns, report
            source.given_conversation, source.title = self._conversation, self._conversation or source.title
            if reader := next((each for each in self._readers if self._is_forced or each.recognises(source)), None):
                self._stage(source, reader, self._order, self._language)
            elif source.is_optional:
                passed_over.append(source.name)
            else:
                raise source.refusal("", self._why_unknown(source))
            report(source.size)
            done += source.size
        listed = ", ".join(name.removeprefix(f"{path}/") for name in passed_over[:_NAMES_SHOWN])
        listed += ", …" if len(passed_over) > _NAMES_SHOWN else ""
        if len(self._staging.files) == files_before:
            if any(name.endswith(("/message_1.html", "/messages.html")) for name in passed_over):
                raise InvalidInputError(f"{path} has its chats as HTML. Export them again, and choose the format JSON.")
            # One part of a download, named along with the others, may have no chats.
            self.unread = self.unread or (
                f"{path} holds no file in a known format, only: {listed or 'nothing'}. Name the file to import."
            )
        if passed_over:
            self._staging.notes.append(f"{len(passed_over):,} other file(s) in {path} were not read: {listed}.")

    def check_persona_spoke(self) -> None:
        for folded, name in self._persona_speakers.items():
            if folded not in self._heard:
                speakers = dict.fromkeys(speaker for file in self._staging.files for speaker, _ in file.speakers)
                raise InvalidInputError(
                    f'Nobody named "{name[:60]}" speaks in these files. '
                    f"Give --persona-speaker one of: {', '.join(list(speakers)[: 3 * _NAMES_SHOWN])}."
                )

    def _stage(self, source: Source, reader: Reader, order: str | None, language: str | None) -> None:
        is_thai = language == "th" or (not source.start.isascii() and len(_THAI.findall(source.head, 0, 20_000)) > 2)
        times = Times(order, language, self._calendar, is_thai)
        tally = Tally(source.name, reader.name)
        try:
            with closing(self._prepared(source, reader, times)) as found:
                self._staging.add_file(found, tally)
        except _MisreadError:
            self._stage(source, reader, times.order, times.learned_language() or language)
            return
        if times.has_buddhist_years and not self._calendar:
            self._staging.notes.append(
                f"The years of {source.name} were read as Buddhist ones, in which 2567 and 67 are 2024. "
                "--calendar gregorian reads them as written."
            )
        tally.date_order = times.order
        # A PNG is never decoded, and has no encoding to tell of.
        tally.encoding = vars(source).get("encoding")
        if tally.encoding in GUESSED and not self._encoding:
            self._staging.notes.append(
                f"{source.name} is not Unicode, and was read as {tally.encoding}. --encoding names another."
            )

    def _prepared(self, source: Source, reader: Reader, times: Times) -> Generator[Found, None, None]:
        for found in reader.read(source):
            if isinstance(found, Entry) and isinstance(found.fields, Mapping):
                try:
                    yield self._entry(found, found.fields, times, verbatim=reader.name == "native")
                except ShapeError as error:
                    raise source.refusal(found.place, str(error)) from None
            else:
                yield found
        if doubt := times.doubt():
            raise source.refusal(*doubt)
        if (times.first_guess and times.order != "dmy") or times.learned_language():
            raise _MisreadError

    def _entry(self, entry: Entry, given: Mapping[object, object], times: Times, verbatim: bool) -> Entry | Skipped:
        fields = {str(name).strip().lower(): value for name, value in given.items()}
        for name in () if verbatim else ("text", "speaker", "conversation"):
            # macOS stores accents apart from their letters, which would make one speaker two.
            if isinstance(value := fields.get(name), str):
                fields[name] = unicodedata.normalize("NFC", value)
        for name in ("user_id", "at"):
            if self._columns.get(name) == "":
                fields.pop(name, None)
        text = fields.get("text")
        # Nobody can be asked to edit an app's export, so one huge message doesn't hold up the rest of it.
        if (entry.key or entry.renamable) and isinstance(text, str) and _is_too_long(text):
            return Skipped(entry.place, f"messages over the limit of {MAX_TEXT_BYTES:,} bytes")
        if fields.get("at") is not None and fields["at"] != "":
            fields["at"] = times.read(fields["at"], entry.place)
        if fields.get("conversation") in (None, ""):
            fields["conversation"] = self._conversation
        if self._persona_speakers:
            speaker = _folded(str(fields.get("speaker") or fields.get("role") or "user"))
            fields["role"] = "assistant" if speaker in self._persona_speakers else "user"
            self._heard |= self._persona_speakers.keys() & {speaker}
        return entry._replace(fields=fields)

    def _why_unknown(self, source: Source) -> str:
        if not source.head.strip():
            return "The file is empty. Export it again."
        if source.head.lstrip().startswith(("```", "//")):
            return "It starts with a code fence or a comment. Remove the lines around the data."
        if source.is_binary:
            return "This is neither text, a zip nor a character card. Unpack it, or export it as JSON, CSV or text."
        # The head may end inside a character.
        if "\ufffd" in source.head[:-1]:
            return "Cannot tell its format or encoding. Save it as UTF-8, or name them with --format and --encoding."
        return (
            f"Cannot tell what format this is. Name it with --format, from: {names_of(self._readers)}. "
            "For a table, name its columns with --column text=NAME."
        )


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split())).casefold()


def _is_too_long(text: str) -> bool:
    return 4 * len(text) > MAX_TEXT_BYTES and len(text.encode(errors="surrogatepass")) > MAX_TEXT_BYTES
