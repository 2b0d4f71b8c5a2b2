"""Rows of delimited text, whatever the separator and whatever stands above the header, and which column is which."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from memory_platform.errors import InvalidInputError
from memory_platform.importers.date_spelling import date_shape_in, is_clock
from memory_platform.importers.reader import Entry, Skipped
from memory_platform.importers.shapes import Record, ShapeError, as_text
from memory_platform.importers.source import Source
from memory_platform.importers.time_columns import refuse_unread_time
from memory_platform.schemas.limits import MAX_LINE_BYTES

# Best first. `clock` is for a time of day that has a column of its own, beside the date's.
_NAMES = {
    "text": "text content message msg body messagetext messagecontent messagebody contents utterance entry note "
    "内容 消息 消息内容 文本 正文",
    "speaker": "speaker sender sendername from author authorname username user name nickname who "
    "发送者 发送人 发言人 说话人 昵称",
    "role": "role 角色",
    "at": "at timestamp datetime createdat createtime created sentat senddate messagedate date sent when time ts "
    "timestampms timestamputc createdtime createddate senttime sendtime postedat unixtime 日期 发送时间 时间",
    "clock": "time 时间",
    "conversation": "conversation conversationid chat chatid chatname thread threadid session sessionid channel room "
    "会话 对话 群名",
    "id": "id messageid msgid uuid",
    "user_id": "userid enduser enduserid",
}
_ROLES = dict.fromkeys(("user", "human", "用户"), "user") | dict.fromkeys(
    ("assistant", "ai", "bot", "model", "gpt", "助手"), "assistant"
)
_NOT_CONVERSATION = ("system", "developer", "tool", "function")
ABSENT = ("null", "none", "n/a", "#n/a", "nan", "\\n", "-")


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def checked_columns(columns: Mapping[str, str], known: Mapping[str, str] = _NAMES) -> dict[str, str]:
    chosen = {field.strip().lower(): column.strip() for field, column in columns.items()}
    for field in chosen:
        if field not in known:
            raise InvalidInputError(f'A row has no field "{field[:40]}". Give a column to: {", ".join(known)}.')
    return chosen


def match_columns(names: Iterable[str], chosen: Mapping[str, str], known: Mapping[str, str] = _NAMES) -> dict[str, str]:
    """The column of each field that has one. The user's choices come first, and an empty one means none."""
    free = {plain_name(name): name for name in reversed(list(names))}
    matched = {}
    for field in (*chosen, *(field for field in known if field not in chosen)):
        wanted = [plain_name(chosen[field])] if field in chosen else known[field].split()
        if name := next((name for name in wanted if name and name in free), None):
            matched[field] = free.pop(name)
    return matched


def require_columns(names: Iterable[str], matched: Mapping[str, str], fields: Iterable[str]) -> None:
    for field in fields:
        if field not in matched:
            listed = ", ".join(name[:40] for name in list(names)[:30]) or "none"
            raise ShapeError(f'Found no column for "{field}" among: {listed}. Name it with --column {field}=NAME.')


def entry_from_row(place: str, row: Record, matched: Mapping[str, str], chosen: Mapping[str, str]) -> Entry | Skipped:
    fields = {field: row[name] for field, name in matched.items()}
    for field in fields.keys() & {"at", "clock", "id", "role", "user_id"}:
        if str(fields[field]).strip().lower() in ABSENT:
            fields[field] = None
    left_out = [name for name in row if name not in matched.values()]
    clock = fields.pop("clock", None)
    if clock and fields.get("at") and is_clock(str(clock)) and ":" not in str(fields["at"]):
        fields["at"] = f"{fields['at']} {clock}"
    elif clock and ":" in str(clock) and ":" not in str(fields.get("at")) and date_shape_in(str(clock)):
        # The column of the time has the date too.
        fields["at"] = clock
    elif clock:
        left_out.append(matched["clock"])
    role = str(fields.get("role") or "").strip().lower()
    if role in _NOT_CONVERSATION:
        return Skipped(place, "system and tool messages")
    if left_out:
        refuse_unread_time(fields.get("at"), {name: row[name] for name in left_out}, chosen)
    if known := _ROLES.get(role or str(fields.get("speaker")).strip().lower()):
        fields["role"] = known
    for field in fields.keys() & {"text", "speaker", "conversation", "id", "user_id"}:
        if fields[field] is None or type(fields[field]) in (int, float):
            fields[field] = as_text(fields[field], field)
    # They go along only to be named in a note, so none may pass for a field.
    unused = {f"{name} (column)" if name.strip().lower() in _NAMES else name: None for name in left_out if name}
    return Entry(place, fields | unused)


_SEPARATORS = ",;\t|"
_LINES_SEARCHED = 30


class Header(NamedTuple):
    # 0 for a table that has none.
    line: int
    separator: str
    names: list[str]


class TableRow(NamedTuple):
    place: str
    # It lacks the last columns if the line did.
    cells: dict[str, str]


def find_header(source: Source, score: Callable[[list[str]], int]) -> Header | None:
    """The early line that scores highest, and above zero, under any separator."""
    candidates = []
    for number, line in enumerate(source.head.split("\n", _LINES_SEARCHED)[:_LINES_SEARCHED], start=1):
        for separator in _SEPARATORS:
            with suppress(csv.Error):
                names = [name.strip() for name in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
                candidates.append((score(names), Header(number, separator, names)))
    best = max(candidates, key=lambda candidate: candidate[0], default=None)
    return best[1] if best and best[0] > 0 else None


def table_rows(source: Source, header: Header) -> Iterator[TableRow | Skipped]:
    # The csv module has one limit for the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    lines = source.lines()
    for number, line in islice(lines, header.line):
        if number < header.line and line.strip(f'{_SEPARATORS} "') and not line.lower().startswith("sep="):
            yield Skipped(f"line {number}", "lines above the header")
    names = [f"{name} ({n + 1})" if name in header.names[:n] else name for n, name in enumerate(header.names)]
    names = [name if given else "" for name, given in zip(names, header.names, strict=True)]
    plain_names = [plain_name(name) for name in header.names]
    rows = csv.reader(
        (f"{line}\n" for _, line in lines), delimiter=header.separator, skipinitialspace=True, strict=True
    )
    while True:
        place = f"line {header.line + rows.line_num + 1}"
        try:
            cells = [cell.strip() for cell in next(rows)]
        except StopIteration:
            return
        except csv.Error as error:
            cause = (
                f"A quoted cell is not closed properly ({error}). Mend it, or export again if the file is cut short."
            )
            raise source.refusal(place, cause) from None
        if any(cells[len(names) :]):
            cause = f"The row has {len(cells)} cells, and the header {len(names)}."
            raise source.refusal(place, f"{cause} Put quotes around any text that holds {header.separator!r}.")
        # Joined files repeat their header.
        if len(names) > 1 and all(plain_name(cell) == name for cell, name in zip(cells, plain_names, strict=False)):
            if any(cells):
                yield Skipped(place, "repeats of the header")
        elif any(cells):
            yield TableRow(place, dict(zip(names, cells, strict=False)))


def require_cells(source: Source, row: TableRow, *names: str) -> None:
    for name in names:
        if name not in row.cells:
            cause = f'The row ends before its column "{name}". Mend or remove it, or export again if it is cut short.'
            raise source.refusal(row.place, cause)
