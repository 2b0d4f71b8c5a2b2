"""Matches the columns of a table, or the fields of a JSON record, to those of a message."""

import re
from collections.abc import Iterable, Mapping

from memory_platform.errors import InvalidInputError
from memory_platform.importers.date_spelling import is_clock
from memory_platform.importers.reader import Entry, Skipped
from memory_platform.importers.shapes import Record, ShapeError, as_text

# Best first. `clock` is for a time of day that has a column of its own, beside the date's.
_NAMES = {
    "text": "text content message msg body messagetext messagecontent messagebody contents utterance entry note "
    "内容 消息 消息内容 文本 正文",
    "speaker": "speaker sender sendername from author authorname username user name nickname who "
    "发送者 发送人 发言人 说话人 昵称",
    "role": "role 角色",
    "at": "at timestamp datetime createdat createtime created sentat senddate messagedate date sent when time ts "
    "日期 发送时间 时间",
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


def entry_from_row(place: str, row: Record, matched: Mapping[str, str]) -> Entry | Skipped:
    fields = {field: row[name] for field, name in matched.items()}
    for field in fields.keys() & {"at", "clock", "id", "role", "user_id"}:
        if str(fields[field]).strip().lower() in ABSENT:
            fields[field] = None
    left_out = [name for name in row if name not in matched.values()]
    clock = fields.pop("clock", None)
    if clock and fields.get("at") and is_clock(str(clock)) and ":" not in str(fields["at"]):
        fields["at"] = f"{fields['at']} {clock}"
    elif clock:
        left_out.append(matched["clock"])
    role = str(fields.get("role") or "").strip().lower()
    if role in _NOT_CONVERSATION:
        return Skipped(place, "system and tool messages")
    if known := _ROLES.get(role or str(fields.get("speaker")).strip().lower()):
        fields["role"] = known
    for field in fields.keys() & {"text", "speaker", "conversation", "id", "user_id"}:
        if fields[field] is None or type(fields[field]) in (int, float):
            fields[field] = as_text(fields[field], field)
    # They go along only to be named in a note, so none may pass for a field.
    unused = {f"{name} (column)" if name.strip().lower() in _NAMES else name: None for name in left_out if name}
    return Entry(place, fields | unused)
