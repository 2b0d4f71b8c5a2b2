"""One message of OpenAI's format: its text, and what else it holds."""

import hashlib
import json

from memory_platform.models.chat import ChatMessage, defuse
from memory_platform.models.extras import Json
from memory_platform.schemas.values import storable


def text_of(message: Json) -> str:
    content = message.get("content") or ""
    return storable(
        content if isinstance(content, str) else "\n".join(part["text"] for part in content if "text" in part)
    )


def attachments_of(message: Json) -> list[Json]:
    content = message.get("content")
    return [part for part in content if "text" not in part] if isinstance(content, list) else []


def calls_of(message: Json) -> object:
    return message.get("tool_calls") or message.get("function_call")


def named(attachments: list[Json]) -> str:
    """In place of images, sound and files, which are never stored."""
    digests = (hashlib.sha256(json.dumps(each, sort_keys=True).encode()).hexdigest() for each in attachments)
    kinds = (storable(str(each.get("type"))[:20]).removesuffix("_url") for each in attachments)
    return " ".join(f"[{kind} {digest[:12]}]" for kind, digest in zip(kinds, digests, strict=True))


def described(message: Json) -> str:
    """What the log keeps of it."""
    calls = storable(json.dumps(calls_of(message), ensure_ascii=False)) if calls_of(message) else ""
    return "\n".join(filter(None, (text_of(message), named(attachments_of(message)), calls)))


def for_the_model(message: Json, text: str | None = None) -> ChatMessage:
    """As it came, but with its control tokens defused. `text` takes the place of its content."""
    content = message.get("content") if text is None else text
    if isinstance(content, str):
        content = defuse(storable(content))
    elif content:
        content = [part | {"text": defuse(storable(part["text"]))} if "text" in part else part for part in content]
    shown = defuse(described(message) if text is None else text)
    return ChatMessage(message["role"], shown, message | {"content": content})
