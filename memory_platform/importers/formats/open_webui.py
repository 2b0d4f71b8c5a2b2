"""Open WebUI's exported chats: one user's, a single chat, or everyone's from the admin panel."""

import re
from collections.abc import Iterator

from memory_platform.importers.formats.branches import last_branch
from memory_platform.importers.formats.openai import content_text
from memory_platform.importers.formats.titles import titled
from memory_platform.importers.json_stream import json_objects
from memory_platform.importers.reader import Entry, Found, Reader, Skipped
from memory_platform.importers.shapes import Record, ShapeError, as_list, as_record, as_records, text_of
from memory_platform.importers.source import Source

# Older versions keep reasoning and tool calls inside the reply. One that was stopped leaves its block open.
_DETAILS = re.compile(
    r'<details\s+type="(reasoning|tool_calls|code_interpreter)".*?(?:</details>|\Z)'
    r"|\A\s*<(think|thinking|reason|reasoning|thought)>.*?(?:</\2>|\Z)",
    re.DOTALL | re.IGNORECASE,
)
_TOOLS = "tool calls and results"


def _recognises(source: Source) -> bool:
    paths = source.outline
    return (
        not paths.isdisjoint({"chat.history", "history.currentId"})
        or paths >= {"chat.models", "chat.messages"}
        or paths >= {"models", "history.messages"}
    )


def _read(source: Source) -> Iterator[Found]:
    for place, record in json_objects(source, "chat"):
        with source.at(place):
            yield from _chat(record, place)


def _chat(record: Record, place: str) -> Iterator[Found]:
    # The earliest exports have no wrapper.
    chat = as_record(record["chat"], '"chat"') if "chat" in record else record
    if "chat" not in record and "history" not in chat:
        raise ShapeError('It has neither "chat" nor "history", so it is no Open WebUI chat. Leave --format out.')
    history = as_record(chat.get("history"), '"history"')
    tree = {id: as_record(each, "A message") for id, each in as_record(history.get("messages"), '"messages"').items()}
    if tree:
        parents = {id: text_of(message, "parentId") for id, message in tree.items()}
        current = text_of(history, "currentId") or text_of(record, "current_message_id")
        branch = [(id, tree[id]) for id in last_branch(parents, current, lambda id: tree[id].get("timestamp"))]
        yield from [Skipped(place, "messages on abandoned branches")] * (len(tree) - len(branch))
    else:
        branch = [(text_of(each, "id"), each) for each in as_records(chat.get("messages"), '"messages"')]
    title = text_of(record, "title") or text_of(chat, "title")
    identity = text_of(record, "id") or text_of(chat, "id") or (branch[0][0] if branch else "") or title
    at = record.get("created_at") or chat.get("timestamp")
    for number, (id, message) in enumerate(branch, start=1):
        here, role, at = f"{place}, message {number}", text_of(message, "role"), message.get("timestamp") or at
        if role not in ("user", "assistant"):
            yield Skipped(here, "system and tool messages")
            continue
        text, left_out = _reply(message) if role == "assistant" else _prompt(message)
        left_out += ["attachments"] * len(as_list(message.get("files"), '"files"'))
        yield from (Skipped(here, reason) for reason in left_out)
        if text or not left_out:
            fields = {"text": text, "role": role, "at": at, "id": id, "conversation": titled(title, identity)}
            # It is the id that Open WebUI sends to the gateway, so each user goes on recalling their own chats.
            fields["user_id"] = text_of(record, "user_id")
            yield Entry(here, fields, key=id and f"open-webui:{identity}:{id}", renamable=True)


def _prompt(message: Record) -> tuple[str, list[str]]:
    text, attachments = content_text(message.get("content"))
    return text, ["attachments"] * attachments


def _reply(message: Record) -> tuple[str, list[str]]:
    """Its words, and the reason for each part that is left out. Newer versions list the parts under "output"."""
    texts, left_out = [], []
    for item in as_records(message.get("output"), '"output"'):
        if item.get("type") == "message":
            texts.append("".join(text_of(part, "text") for part in as_records(item.get("content"), '"content"')))
        else:
            left_out.append("reasoning" if item.get("type") == "reasoning" else _TOOLS)
    # An edit changes "content", so that comes first.
    text = content_text(message.get("content"))[0]
    if text.strip():
        left_out = [
            _TOOLS if kind and kind != "reasoning" else "reasoning" for kind, _ in _DETAILS.findall(text)
        ] or left_out
    return _DETAILS.sub("", text if text.strip() else "\n".join(filter(str.strip, texts))).strip(), left_out


READER = Reader("open-webui", _recognises, _read)
