"""Letta's agent files (.af): one agent at the top, or a list of "agents" that share "blocks"."""

import re
from collections.abc import Iterator
from contextlib import suppress

from memory_platform.importers.formats.openai import content_text
from memory_platform.importers.formats.traits import anchor, knowledge
from memory_platform.importers.json_stream import JsonStream, parse_json
from memory_platform.importers.reader import Entry, Found, Reader, Skipped
from memory_platform.importers.shapes import Record, ShapeError, as_record, as_records, text_of
from memory_platform.importers.source import Source

_NAIVE_TIME = re.compile(r"[\d-]{10}T[\d:.]+")


def _recognises(source: Source) -> bool:
    paths = source.outline
    is_quoted_whole = source.head.startswith('"{') and "agent_type" in source.head
    is_list = not paths.isdisjoint({"agents.agent_type", "agents.block_ids", "agents.memory_blocks", "agents.messages"})
    return is_quoted_whole or is_list or ("core_memory" in paths and not paths.isdisjoint({"agent_type", "messages"}))


def _read(source: Source) -> Iterator[Found]:
    stream = JsonStream(source)
    whole = stream.value()
    stream.finish()
    with source.at(""):
        file = as_record(parse_json(whole) if isinstance(whole, str) else whole, "An agent file")
        if "agents" not in file and "core_memory" not in file:
            raise ShapeError('It has neither "agents" nor "core_memory", so it is no agent file. Leave --format out.')
        agents = as_records(file["agents"], '"agents"') if "agents" in file else [file]
        blocks = as_records(file.get("blocks"), '"blocks"')
        for agent in agents:
            blocks += as_records(agent.get("core_memory") or agent.get("memory_blocks"), '"core_memory"')
        yield from [Skipped("files", "attachments")] * len(as_records(file.get("files"), '"files"'))
    for number, block in enumerate(blocks, start=1):
        with source.at(f"block {number}"):
            yield _block(block, f"block {number}")
    for number, agent in enumerate(agents, start=1):
        with source.at(f"agent {number}"):
            messages = as_records(agent.get("messages"), '"messages"')
        for position, message in enumerate(messages, start=1):
            place = f"agent {number}, message {position}"
            with source.at(place):
                found = _message(message, agent, place, source.title)
                if isinstance(found, Entry):
                    yield from [Skipped(place, "reasoning and attachments")] * _content(message)[1]
                yield found


def _block(block: Record, place: str) -> Found:
    label, value = text_of(block, "label"), text_of(block, "value")
    origin = f"letta block: {label}"
    if not value.strip():
        return Skipped(place, "empty memory blocks")
    # An agent whose memory is a tree of files has "system/persona", or several blocks under it.
    kind = label.removeprefix("system/").partition("/")[0].removesuffix(".md")
    if kind == "persona":
        return anchor("role", value, origin, portrays=True)
    return anchor("relationships", value, origin) if kind == "human" else knowledge(value, label, [], origin)


def _message(message: Record, agent: Record, place: str, file_title: str) -> Found:
    role, kind = text_of(message, "role"), text_of(agent, "agent_type")
    if role not in ("user", "assistant") or "sleeptime" in kind:
        return Skipped(place, "system and tool messages")
    text: str | None = _content(message)[0]
    calls = [as_record(call.get("function"), '"function"') for call in as_records(message.get("tool_calls"), "calls")]
    if role == "user":
        text = _unpacked(text or "")
    elif sent := [call for call in calls if call.get("name") == "send_message"]:
        text = "\n\n".join(text_of(_arguments(call), "message") for call in sent)
    # Before letta_v1_agent, an agent spoke only through send_message, and its content was inner monologue.
    elif calls and (kind != "letta_v1_agent" or not text):
        return Skipped(place, "tool calls and reasoning")
    if text is None:
        return Skipped(place, "system notices")
    at = text_of(message, "created_at")
    fields = {
        "text": text,
        "role": role,
        "speaker": text_of(message, "name") if role == "user" else None,
        "at": f"{at}Z" if _NAIVE_TIME.fullmatch(at) else at,
        "conversation": text_of(agent, "name")[:200] or file_title,
    }
    # Each export numbers its messages afresh.
    return Entry(place, fields, renamable=True)


def _content(message: Record) -> tuple[str, int]:
    """Its text, and the number of its other parts, some of which have a "text" too."""
    content = message.get("content")
    parts = content if isinstance(content, list) else [content]
    spoken = [part for part in parts if not isinstance(part, dict) or part.get("type", "text") == "text"]
    return content_text(spoken)[0], len(parts) - len(spoken)


def _unpacked(text: str) -> str | None:
    """Letta wraps what the user typed in JSON, and sends heartbeats and logins the same way; those give None."""
    with suppress(ShapeError):
        packed = as_record(parse_json(text), "A message")
        if packed.get("type") == "user_message":
            return text_of(packed, "message")
        if packed.get("type") in ("heartbeat", "login", "system_alert", "system_message"):
            return None
    return text


def _arguments(call: Record) -> Record:
    given = call.get("arguments")
    return as_record(parse_json(given) if isinstance(given, str) else given, '"arguments"')


READER = Reader("letta", _recognises, _read)
