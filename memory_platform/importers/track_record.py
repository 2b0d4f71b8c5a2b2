"""A track record of forecasts, from a spreadsheet saved as CSV."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime, time
from pathlib import Path

from memory_platform.errors import InvalidInputError
from memory_platform.importers.containers import contents_of
from memory_platform.importers.date_order import Times, checked_order
from memory_platform.importers.encoding import GUESSED, encoding_named
from memory_platform.importers.reader import Skipped
from memory_platform.importers.reading import Choices
from memory_platform.importers.shapes import ShapeError
from memory_platform.importers.source import Source
from memory_platform.importers.table import (
    ABSENT,
    Header,
    TableRow,
    checked_columns,
    find_header,
    match_columns,
    plain_name,
    require_cells,
    require_columns,
    table_rows,
)
from memory_platform.schemas import forecast_values as values
from memory_platform.schemas.forecasts import ForecastMade, ForecastResolved, Tracked
from memory_platform.schemas.limits import MAX_IMPORTED_FORECASTS, MAX_TRACK_RECORD_BYTES
from memory_platform.schemas.settings import Settings
from memory_platform.schemas.values import checked_label, checked_text, in_zone, parse_time

_NAMES = {
    "conclusion": "conclusion forecast prediction statement claim question text 结论 预测 预测内容",
    "probability": "probability probabilitypercent prob confidence likelihood chance percent p 概率 置信度 把握 信心",
    "created": "created createdat createdon createddate datecreated made madeon date 创建时间 创建日期 创建 日期",
    "due": "due dueat dueon duedate dueby deadline resolveby 到期 到期日 到期日期 到期时间 截止 截止日期",
    "outcome": "outcome status result resolution 结果 状态",
    "resolved": "resolvedat resolvedon resolveddate 验证日期 验证时间",
    "tags": "tags tag category 标签 分类",
    "subject": "subject 对象",
    "happened": "whathappened 实际情况",
    "lesson": "lesson 教训",
}
_REQUIRED = ("conclusion", "probability", "created", "due")
_TIMES = ("created", "due", "resolved")
_TAG_BREAK = re.compile("[,;|，；、]")
# Up to here, whole numbers could as well be marks out of five or ten.
_HIGHEST_MARK = 10


def read_track_record(
    path: Path, scratch: Path, choices: Choices, settings: Settings
) -> tuple[list[Tracked], list[str]]:
    """Every row, checked, and notes on what was assumed or left out."""
    with contents_of(path, scratch) as contents:
        if path.is_dir() or len(contents.sources) != 1:
            raise InvalidInputError(f"{path} is not one table. Name a CSV file.")
        source = contents.sources[0]
        if source.size > MAX_TRACK_RECORD_BYTES:
            raise source.refusal("", f"It is over the limit of {MAX_TRACK_RECORD_BYTES >> 20} MiB. Split it up.")
        source.given_encoding = encoding_named(choices.encoding) if choices.encoding else None
        header, columns = _header(source, checked_columns(choices.columns, _NAMES))
        rows, notes = _rows(source, header, columns)
        if source.encoding in GUESSED and not choices.encoding:
            notes.append(f"{source.name} is not Unicode, and was read as {source.encoding}. --encoding names another.")
    if unused := [name[:40] for name in header.names if name and name not in columns.values()]:
        notes.append(f"These columns were not read: {', '.join(unused[:20])}. --column FIELD=NAME gives one a use.")
    if _is_in_percent(source, rows, columns["probability"]):
        notes.append("Probabilities with no sign were read as percentages.")
        for row in rows:
            row.cells["probability"] += "%" if values.bare_number(row.cells["probability"]) is not None else ""

    times, now = _times(source, rows, choices.date_order), settings.now()
    tracked, occurrences = [], Counter[str]()
    for row in rows:
        with _at(source, row):
            written = {
                field: parse_time(times.read(row.cells[field], row.place)) for field in _TIMES if row.cells[field]
            }
            forecast = values.checked_forecast(_forecast(row.cells, written, settings), now)
            verdict = _verdict(row.cells, written, forecast, settings)
        # The outcome is no part of it, so a later copy of the file can fill that in.
        identity = repr((forecast.text, forecast.probability, *(written[each].isoformat() for each in _TIMES[:2])))
        occurrences[identity] += 1
        key = f"forecast:{hashlib.sha256(identity.encode()).hexdigest()}:{occurrences[identity]}"
        tracked.append(Tracked(key, forecast, verdict))
    return tracked, notes


def _header(source: Source, chosen: Mapping[str, str]) -> tuple[Header, dict[str, str]]:
    if not source.head.strip() or source.is_binary:
        raise source.refusal("", "The file is empty, or is not text. Save the spreadsheet as CSV.")
    header = find_header(source, lambda names: len(match_columns(names, chosen, _NAMES)))
    header = header or find_header(source, lambda names: sum(bool(plain_name(name)) for name in names))
    header = header or Header(1, ",", [])
    columns = match_columns(header.names, chosen, _NAMES)
    with source.at(f"line {header.line}"):
        require_columns(header.names, columns, [*_REQUIRED, *(field for field, name in chosen.items() if name)])
    return header, columns


def _rows(source: Source, header: Header, columns: Mapping[str, str]) -> tuple[list[TableRow], list[str]]:
    """The cells are renamed to their fields, and a field with no column is empty."""
    rows: list[TableRow] = []
    skipped = Counter[str]()
    for row in table_rows(source, header):
        if isinstance(row, Skipped):
            skipped[row.reason] += 1
            continue
        if len(rows) == MAX_IMPORTED_FORECASTS:
            raise source.refusal(row.place, f"The limit is {MAX_IMPORTED_FORECASTS:,} forecasts a file. Split it up.")
        require_cells(source, row, *(columns[field] for field in _REQUIRED))
        cells = {field: row.cells.get(columns[field], "") if field in columns else "" for field in _NAMES}
        cells = {
            field: "" if cell.lower() in ABSENT else unicodedata.normalize("NFC", cell) for field, cell in cells.items()
        }
        for field in _REQUIRED:
            if not cells[field]:
                raise source.refusal(
                    row.place, f'The column "{columns[field]}" is empty. Fill it in, or remove the row.'
                )
        rows.append(TableRow(row.place, cells))
    if not rows:
        raise source.refusal("", "There is no forecast under the header. Check that it is the right file.")
    return rows, [f"Left out {count:,} {reason}." for reason, count in skipped.items()]


def _is_in_percent(source: Source, rows: Sequence[TableRow], heading: str) -> bool:
    """Whether 70 stands for 70%. The whole column decides, since 1 could be either."""
    bare = [(number, row) for row in rows if (number := values.bare_number(row.cells["probability"])) is not None]
    highest, row = max(bare, key=lambda each: each[0], default=(0, rows[0]))
    if highest <= 1:
        return False
    is_labelled = re.search("[%％]|percent", heading, re.IGNORECASE)
    if not is_labelled and (highest <= _HIGHEST_MARK or any(0 < number < 1 for number, _ in bare)):
        raise source.refusal(
            row.place,
            f"The probability {row.cells['probability']!r} is over 1, and the column doesn't look like percentages. "
            "Write each from 0 to 1, or with a % sign.",
        )
    return True


def _times(source: Source, rows: Sequence[TableRow], given_order: str | None) -> Times:
    """Reads every date once, to learn whether the day or the month comes first."""
    times = Times(checked_order(given_order) if given_order else None)
    for field in _TIMES:
        for row in rows:
            if row.cells[field]:
                with _at(source, row):
                    times.read(row.cells[field], row.place)
    if doubt := times.doubt():
        raise source.refusal(*doubt)
    return Times(times.order)


def _forecast(cells: Mapping[str, str], written: Mapping[str, datetime], settings: Settings) -> ForecastMade:
    return ForecastMade(
        type="stated",
        text=values.checked_note(checked_text(cells["conclusion"], "conclusion"), "conclusion") or "",
        probability=values.checked_probability(cells["probability"]),
        created_at=in_zone(written["created"], settings.zone),
        due_at=_by_the_end_of(written["due"], settings),
        subject=checked_label(cells["subject"], "subject"),
        tags=values.checked_tags(_TAG_BREAK.split(cells["tags"])),
    )


def _verdict(
    cells: Mapping[str, str], written: Mapping[str, datetime], forecast: ForecastMade, settings: Settings
) -> ForecastResolved | None:
    status = values.checked_status(cells["outcome"] or "pending")
    if status == "pending":
        return None
    at = _by_the_end_of(written["resolved"], settings) if "resolved" in written else forecast.due_at
    return ForecastResolved(
        forecast_seq=0,
        status=status,
        at=max(min(at, settings.now()), forecast.created_at),
        text=values.checked_note(cells["happened"], "account of what happened"),
        lesson=values.checked_note(cells["lesson"], "lesson"),
    )


def _by_the_end_of(moment: datetime, settings: Settings) -> datetime:
    """Spreadsheets write a bare date as its midnight."""
    is_a_day = moment.time() == time()
    return in_zone(datetime.combine(moment.date(), time.max, moment.tzinfo) if is_a_day else moment, settings.zone)


@contextmanager
def _at(source: Source, row: TableRow) -> Iterator[None]:
    try:
        yield
    except (ShapeError, InvalidInputError) as error:
        raise source.refusal(row.place, str(error)) from None
