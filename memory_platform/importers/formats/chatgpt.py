"""ChatGPT's conversations.json. A conversation is a tree, and only the branch that it ended on is history."""

import re
from collections.abc import Iterator

from memory_platform.importers.formats.branches import last_branch
from memory_platform.importers.formats.titles import titled
from memory_platform.importers.json_stream import json_objects
from memory_platform.importers.reader import Entry, Found, Reader, Skipped
from memory_platform.importers.shapes import Record, ShapeError, as_list, as_record, as_text, text_of
from memory_platform.importers.source import Source

# Markers that the app draws as footnotes or links. An entity's marker holds words of the sentence.
_ENTITY = re.compile('\ue200entity\ue202\\["[^"]{0,100}", ?"([^"]{1,300})"[^\ue200\ue201]{0,1000}\ue201')
_CITATION = re.compile(
    "\u200b?【[\\d:]{1,12}†[^【】]{0,200}】\u200b?|\ue200[^\ue200\ue201]{0,2000}\ue201|[\ue203-\ue206]"
)
_NOT_SPOKEN = {
    "thoughts": "reasoning",
    "reasoning_recap": "reasoning",
    "user_editable_context": "custom instructions",
    "model_editable_context": "custom instructions",
}


def _recognises(source: Source) -> bool:
    return "mapping" in source.outline and (
        "current_node" in source.outline
        or any(path.startswith("mapping.") and path.endswith((".parent", ".message")) for path in source.outline)
    )


def _read(source: Source) -> Iterator[Found]:
    for place, conversation in json_objects(source, "conversation"):
        with source.at(place):
            yield from _conversation(conversation, place)


def _conversation(conversation: Record, place: str) -> Iterator[Found]:
    if "mapping" not in conversation:
        raise ShapeError('It has no "mapping", so this is not a ChatGPT export. Leave --format out, or name another.')
    nodes = {id: as_record(node, "A node") for id, node in as_record(conversation["mapping"], '"mapping"').items()}
    branch = last_branch(
        {id: text_of(node, "parent") for id, node in nodes.items()},
        text_of(conversation, "current_node"),
        lambda id: as_record(nodes[id].get("message"), '"message"').get("create_time"),
    )
    title, at = text_of(conversation, "title"), conversation.get("create_time")
    identity = text_of(conversation, "conversation_id", "id") or f"{at or title}:{next(iter(branch), '')}"
    for id in nodes.keys() - branch:
        if nodes[id].get("message"):
            yield Skipped(place, "messages on abandoned branches")
    for number, id in enumerate(branch, start=1):
        if not (message := as_record(nodes[id].get("message"), '"message"')):
            continue
        here, at = f"{place}, node {number}", message.get("create_time") or at
        role = text_of(as_record(message.get("author"), '"author"'), "role")
        content = as_record(message.get("content"), '"content"')
        if reason := _why_not_spoken(message, role, content):
            yield Skipped(here, reason)
            continue
        texts = [_text_of_part(part) for part in as_list(content.get("parts"), '"parts"')]
        files = as_list(as_record(message.get("metadata"), '"metadata"').get("attachments"), '"attachments"')
        yield from [Skipped(here, "attachments")] * max(texts.count(None), len(files))
        text = "\n".join(text for text in texts if text) or text_of(content, "text")
        if role == "assistant":
            text = _CITATION.sub("", _ENTITY.sub(r"\1", text))
        if text or not (None in texts or files):
            fields = {"text": text, "role": role, "at": at, "id": id, "conversation": titled(title, identity)}
            yield Entry(here, fields, key=f"chatgpt:{identity}:{id}")


def _why_not_spoken(message: Record, role: str, content: Record) -> str | None:
    if role not in ("user", "assistant") or text_of(message, "recipient") not in ("", "all"):
        return "system and tool messages"
    if reason := _NOT_SPOKEN.get(text_of(content, "content_type")):
        return reason
    is_hidden = as_record(message.get("metadata"), '"metadata"').get("is_visually_hidden_from_conversation")
    return "hidden messages" if is_hidden else None


def _text_of_part(part: object) -> str | None:
    """None for a picture or a recording. A spoken turn has its transcript as another part."""
    if isinstance(part, dict):
        return text_of(part, "text") or None
    return as_text(part, "A part")


READER = Reader("chatgpt", _recognises, _read)
