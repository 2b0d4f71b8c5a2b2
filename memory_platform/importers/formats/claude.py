"""Claude's conversations.json, and the manifest that lists the parts of a download."""

from collections.abc import Iterator
from pathlib import PurePath

from memory_platform.importers.formats.titles import titled
from memory_platform.importers.json_stream import json_objects
from memory_platform.importers.reader import Entry, Found, Reader, Remark, Skipped
from memory_platform.importers.shapes import Record, ShapeError, as_list, as_records, text_of
from memory_platform.importers.source import Source
from memory_platform.schemas.limits import MAX_ZIPS_INSIDE

_ROLES = {"human": "user", "user": "user", "assistant": "assistant"}
_BLOCKS = {"thinking": "reasoning", "tool_use": "tool calls and results", "tool_result": "tool calls and results"}


def _read(source: Source) -> Iterator[Found]:
    for place, conversation in json_objects(source, "conversation"):
        with source.at(place):
            yield from _conversation(conversation, place)


def _conversation(conversation: Record, place: str) -> Iterator[Found]:
    if "chat_messages" not in conversation:
        raise ShapeError('It has no "chat_messages", so this is not a Claude export. Leave --format out.')
    messages = as_records(conversation["chat_messages"], '"chat_messages"')
    title = text_of(conversation, "name")
    identity = text_of(conversation, "uuid", "created_at") or title
    abandoned = _abandoned(messages)
    at = conversation.get("created_at")
    for number, message in enumerate(messages, start=1):
        here, id, at = f"{place}, message {number}", text_of(message, "uuid"), message.get("created_at") or at
        role = _ROLES.get(text_of(message, "sender"))
        if id in abandoned or not role:
            yield Skipped(here, "messages on abandoned branches" if role else "system and tool messages")
            continue
        blocks = as_records(message.get("content"), '"content"')
        texts = []
        for block in blocks:
            if (kind := text_of(block, "type")) in ("text", "voice_note"):
                texts.append(text_of(block, "text"))
            else:
                yield Skipped(here, _BLOCKS.get(kind, "blocks that are not text"))
        files = max(len(as_list(message.get(name), f'"{name}"')) for name in ("attachments", "files"))
        yield from [Skipped(here, "attachments")] * files
        # Beside blocks, "text" has the reasoning mixed into it.
        text = "\n\n".join(filter(None, texts)) if blocks else text_of(message, "text")
        fields = {"text": text, "role": role, "at": at, "id": id, "conversation": titled(title, identity)}
        yield Entry(here, fields, key=id and f"claude:{identity}:{id}", renamable=True)


def _abandoned(messages: list[Record]) -> set[str]:
    """Newer exports link each message to its parent, and keep edited turns. The last message ends the live branch."""
    parents = {text_of(message, "uuid"): text_of(message, "parent_message_uuid") for message in messages}
    if "" in parents or not any(parent in parents for parent in parents.values()):
        return set()
    current = max(reversed(messages), key=lambda message: text_of(message, "created_at"))
    id, root = text_of(current, "uuid"), ""
    rest = dict(parents)
    while id in rest:
        id = root = rest.pop(id)
    # A chain that breaks off is no proof that the messages before the break were abandoned.
    return set(rest) if root == parents[text_of(messages[0], "uuid")] else set()


def _read_manifest(source: Source) -> Iterator[Found]:
    """It is all that the email links to. The zips are further downloads, and one is easily missed."""
    for _, manifest in json_objects(source, "manifest"):
        with source.at(""):
            if "data_files" not in manifest:
                raise ShapeError('It has no "data_files", so it is not the manifest of a Claude download.')
            files = as_records(manifest["data_files"], '"data_files"')
            names = [text_of(each, "filename") for each in files if text_of(each, "category") == "conversations"]
            del names[MAX_ZIPS_INSIDE:]
        if missing := [name[:60] for name in names if not source.neighbours.has(PurePath(name[:60]).stem)]:
            listed = ", ".join(missing[:20])
            yield Remark(
                f"{source.name} only links to the conversations, and these aren't beside it: {listed}. "
                'Download each from its "export_url" into the same folder, and import the folder.'
            )


MANIFEST = Reader("claude-manifest", lambda source: "data_files.export_url" in source.outline, _read_manifest)
READER = Reader("claude", lambda source: "chat_messages" in source.outline, _read)
