"""What a user can type in any chat client, in place of a message."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from memory_platform.memory.language import Language
from memory_platform.schemas.results import Memory

# SillyTavern keeps a leading slash for itself.
_COMMAND = re.compile(r"[!！/]\s?(?P<word>why|forget|为什么|忘记)(?:\s*(?P<yes>yes|确认))?", re.IGNORECASE)
_LONGEST_COMMAND_CHARS = 40
_SHOWN_CHARS = 200


class Command(NamedTuple):
    name: Literal["why", "forget"]
    is_confirmed: bool
    language: Language


class Words(NamedTuple):
    recalled: str
    nothing_recalled: str
    nothing_stored: str
    would_forget: str
    forgotten: str
    read_only: str
    not_yours: str


WORDS = {
    "en": Words(
        "These memories were in view for the last reply:",
        "No memories were in view for the last reply.",
        "Nothing of this chat is stored.",
        "This would erase the {} stored message(s) of this chat for good. To go ahead, send: !forget yes",
        "This chat is forgotten. Delete it in your client too, which has its own copy.",
        "Memory is read-only here, so nothing can be forgotten.",
        "This chat is another user's, so only they or an admin can have it forgotten.",
    ),
    "zh": Words(
        "上一条回复参考了这些记忆：",
        "上一条回复没有参考任何记忆。",
        "这段对话没有存下任何内容。",
        "这将永久删除本对话已存的 {} 条消息。如要继续，请发送：!忘记 确认",
        "本对话已被忘记。客户端另存有一份，请一并删除。",
        "此处的记忆是只读的，无法删除。",
        "这段对话属于另一位用户，只有本人或管理员可以删除。",
    ),
}


def command_in(text: str) -> Command | None:
    if len(text) > _LONGEST_COMMAND_CHARS or not (found := _COMMAND.fullmatch(text.strip())):
        return None
    word = found["word"].lower()
    return Command(
        "why" if word in ("why", "为什么") else "forget", bool(found["yes"]), "en" if word.isascii() else "zh"
    )


def listed(memories: Sequence[Memory], words: Words) -> str:
    """Fenced, so that a client which renders Markdown shows it as plain text. No line can close the fence."""
    lines = (
        " ".join(
            f"#{each.seq} {each.at:%Y-%m-%d} {each.speaker or each.role or ''}: {each.text[:_SHOWN_CHARS]}".split()
        )
        for each in memories
    )
    return "\n".join([words.recalled, "```", *lines, "```"]) if memories else words.nothing_recalled
