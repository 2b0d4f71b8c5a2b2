"""The CSV that WeChat's export tools write: PyWxDump's and WeFlow's columns, or WeChatMsg's."""

from collections.abc import Iterator

from memory_platform.importers.json_stream import parse_json
from memory_platform.importers.reader import Entry, Found, Reader, Skipped
from memory_platform.importers.shapes import as_record, text_of
from memory_platform.importers.source import Source
from memory_platform.importers.table import Header, find_header, plain_name, require_cells, table_rows

_TEXT_COLUMNS = ("msg", "strcontent", "content")
_TEXT_KINDS = ("1", "文本", "text", "引用回复", "带有引用的文本消息", "引用消息")
_NOTICE_KINDS = ("10000", "10002", "系统通知", "系统消息", "system")
_YES = ("1", "true", "yes", "是")
_ME = "我"


def _header(source: Source) -> Header | None:
    def score(names: list[str]) -> int:
        plain = {plain_name(name) for name in names}
        return plain >= {"issender", "createtime"} and not plain.isdisjoint(_TEXT_COLUMNS)

    return find_header(source, score)


def _read(source: Source) -> Iterator[Found]:
    if not (header := _header(source)):
        raise source.refusal("", "It has no WeChat header, with is_sender, CreateTime and msg. Try --format csv.")
    columns = {plain_name(name): name for name in reversed(header.names) if name}
    text_column = next(name for name in _TEXT_COLUMNS if name in columns)
    for row in table_rows(source, header):
        if isinstance(row, Skipped):
            yield row
            continue
        require_cells(source, row, columns[text_column], columns["createtime"], columns["issender"])
        cells = {plain: row.cells.get(name, "") for plain, name in columns.items()}
        kind = _code(_first(cells, "typename", "type") or "text")
        if kind not in _TEXT_KINDS:
            yield Skipped(
                row.place, "system notices" if kind in _NOTICE_KINDS else "attachments and other kinds than text"
            )
            continue
        text = cells[text_column]
        if text_column == "content" and text.startswith("{"):
            with source.at(row.place):
                text = text_of(as_record(parse_json(text), '"content"'), "msg")
        # A spreadsheet rounds the 19-digit MsgSvrID, and the other ids differ between exports: none can be a key.
        fields = {
            "text": text,
            "speaker": _speaker(cells, source.title),
            "at": _first(cells, "createtime", "strtime"),
            "conversation": _first(cells, "roomname") or _conversation(cells, source.title),
        }
        yield Entry(row.place, fields, renamable=True)


def _speaker(cells: dict[str, str], title: str) -> str:
    name = _first(cells, "talker", "remark", "nickname", "sender")
    if _code(cells["issender"]) not in _YES:
        return name or title
    # On the owner's own rows, some tools put the other person's id in "talker".
    return _ME if "talker" in cells or not name else name


def _conversation(cells: dict[str, str], title: str) -> str:
    talker = _code(_first(cells, "talkerid"))
    return f"{title[:200]} [{talker[:40]}]" if talker else title


def _code(cell: str) -> str:
    """A spreadsheet may write 1 as 1.0 or 1.00E+00."""
    try:
        return str(float(cell.replace(",", "."))).removesuffix(".0")
    except ValueError:
        return cell.lower()


def _first(cells: dict[str, str], *names: str) -> str:
    return next((cells[name] for name in names if cells.get(name)), "")


READER = Reader("wechat", lambda source: _header(source) is not None, _read)
