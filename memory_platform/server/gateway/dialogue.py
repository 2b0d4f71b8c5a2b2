"""Reading a client's messages, in OpenAI's format, and telling the conversation from all else that it sends.

A side request is one that a client makes for itself: for a title, tags, follow-ups or a summary. Each is known by the
opening of the client's own template, which nobody would type. Anything else is a turn, however much it sounds like one.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Literal, NamedTuple

from memory_platform.memory.language import Language
from memory_platform.memory.lines import digest_of
from memory_platform.models.chat import ChatMessage, defuse
from memory_platform.models.extras import Json
from memory_platform.schemas.events import Role
from memory_platform.schemas.values import checked_label, checked_text, storable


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


# SillyTavern's stage directions, whichever role they are sent under.
_NEW_CHAT = re.compile(r"\[Start a new (?:group )?chat\b[^\n]*\]", re.IGNORECASE)
_NUDGE = re.compile(
    r"\[(?:Example Chat|Start a new|Continue (?:your|the)|Write the next reply|System note|Author's note).*\]"
    r"|Let's get started\. Please generate your response.*",
    re.IGNORECASE | re.DOTALL,
)
_REASONING = re.compile(r'\s*<details\s+type="(?:reasoning|tool_calls|code_interpreter)"')
_QUERY_END = "</user_query>"
# SillyTavern keeps a leading slash for itself.
_COMMAND = re.compile(
    r"[!！/]\s?(?P<word>why|forget(?=yes$|确认|[\s:：]|$)|为什么|忘记|忘記)[\s:：]*"
    r"(?:(?P<yes>yes\b|确认|確認)(?:$|[\s,，:：.。!！]+|(?=#)))?(?P<rest>.*)",
    re.IGNORECASE | re.DOTALL,
)
_CHOSEN = re.compile(r"[#＃]([1-9][0-9]{0,17})(?![0-9])[\s,，]*")


class ChatCommand(NamedTuple):
    name: Literal["why", "forget"]
    is_confirmed: bool
    language: Language
    # What to forget. With none, it is this chat.
    subject: str | None = None
    # The doubtful lines that a confirmation names.
    also: tuple[int, ...] = ()


class ClientLine(NamedTuple):
    # Among the request's messages.
    place: int
    role: Role
    text: str
    speaker: str | None
    digest: bytes
    # Someone has erased or retracted it, so it is neither new nor an edit.
    is_withheld: bool = False


@dataclass(frozen=True)
class Dialogue:
    # Less earlier commands and their answers.
    messages: list[Json]
    # The last is the user's latest, unless there is a command.
    lines: list[ClientLine]
    # What the client put before that line: the passages that it retrieved.
    preface: str
    command: ChatCommand | None
    # Who is speaking, where the persona's log holds the talk of several users.
    user: str | None = None

    def said_by(self, user: str | None) -> "Dialogue":
        lines = [line._replace(digest=digest_of(line.role, line.text, line.speaker or user)) for line in self.lines]
        return replace(self, lines=lines, user=user)

    @property
    def opening(self) -> int:
        """How many system messages it starts with."""
        return len(list(takewhile(lambda each: each["role"] in ("system", "developer"), self.messages)))

    @property
    def tail(self) -> list[Json]:
        return self.messages[self.lines[-1].place + 1 :]

    @property
    def begun(self) -> str:
        """The start of a reply, which the model is to go on from."""
        said = (each for each in self.tail if each["role"] == "assistant" and not calls_of(each))
        return "".join(map(text_of, said))

    @property
    def goes_on(self) -> bool:
        """Whether more follows the latest line: a tool's result, or a reply to continue."""
        return not self.command and (bool(self.begun) or any(map(calls_of, self.tail)))


def read_dialogue(sent: Sequence[Json], speaker: str | None) -> Dialogue:
    """`speaker` is who the user is, for the messages that don't say."""
    messages, command = _without_commands(sent)
    for number, message in enumerate(sent, start=1):
        checked_text(described(message) + "-", f"text of message {number}")
    lines = list(_lines(messages, speaker))
    while not command and lines and lines[-1].role != "user":
        lines.pop()
    preface = _unwrapped(text_of(messages[lines[-1].place]))[0] if lines else ""
    return Dialogue(messages, lines, preface, command)


def command_in(text: str) -> ChatCommand | None:
    if not (found := _COMMAND.fullmatch(text.strip())):
        return None
    word, rest = found["word"].lower(), found["rest"]
    language: Language = "en" if word.isascii() else "zh"
    if word in ("why", "为什么"):
        return None if rest else ChatCommand("why", False, language)
    also = []
    while found["yes"] and (chosen := _CHOSEN.match(rest)):
        also.append(int(chosen[1]))
        rest = rest[chosen.end() :]
    return ChatCommand("forget", bool(found["yes"]), language, rest or None, tuple(also))


def _without_commands(sent: Sequence[Json]) -> tuple[list[Json], ChatCommand | None]:
    messages, command, subject = [], None, None
    for message in sent:
        if message["role"] == "user" and not _NUDGE.fullmatch(text_of(message).strip()):
            command = command_in(text_of(message))
            # A bare yes is to the subject that was named last, and must never erase the whole chat in its place.
            if command and command.name == "forget":
                if command.is_confirmed and command.subject is None:
                    command = command._replace(subject=subject)
                subject = command.subject
        if not command:
            messages.append(message)
    return messages, command


def _lines(messages: Sequence[Json], speaker: str | None) -> Iterator[ClientLine]:
    # What stands before such a mark is the character's description and its example dialogues.
    start = max((n for n, each in enumerate(messages) if _NEW_CHAT.fullmatch(text_of(each).strip())), default=0)
    for place, message in enumerate(messages[start:], start):
        role, name, text = message["role"], checked_label(message.get("name"), "name"), text_of(message)
        is_staged = _NUDGE.fullmatch(text.strip()) or (name or "").startswith("example_")
        if role not in ("user", "assistant") or is_staged or calls_of(message):
            continue
        text = _unwrapped(text)[1] if role == "user" else _without_reasoning(text)
        if text := text.strip() or named(attachments_of(message)):
            who = name or speaker if role == "user" else name
            yield ClientLine(place, role, text, who, digest_of(role, text, who))


def _unwrapped(text: str) -> tuple[str, str]:
    """Open WebUI puts retrieved passages before the user's words, in this request alone."""
    if text.startswith("### Task:") and "<source" in text:
        end = _QUERY_END if _QUERY_END in text else "</context>"
        preface, found, said = text.rpartition(end)
        if found and said.strip():
            return preface + found, said
    return "", text


def _without_reasoning(text: str) -> str:
    text = text.rpartition("</think>")[2].partition("<think>")[0]
    while _REASONING.match(text) and "</details>" in text:
        text = text.partition("</details>")[2]
    return text


class _Template(NamedTuple):
    client: str
    # The last message, or a system message that has only one other after it.
    place: Literal["last", "system"]
    opening: str
    # Where the opening alone is too common, words that come later.
    later: str = ""


_TEMPLATES = (
    _Template("Open WebUI", "last", "### Task:", "\n<chat_history>\n"),
    _Template("Open WebUI", "last", "### Task:\nYou are an autocompletion system."),
    _Template("Open WebUI", "last", "Your task is to reflect the speaker's likely facial expression"),
    _Template("Open WebUI", "last", "You have been provided with a set of responses from various models"),
    _Template("Open WebUI", "system", "Available Tools: [", "choose and return the correct tool"),
    _Template("SillyTavern", "last", "[Write your next reply from the point of view of "),
    _Template("SillyTavern", "last", "Ignore previous instructions. Summarize the most important facts and events"),
    _Template("SillyTavern", "last", "Ignore previous instructions. Classify the emotion of the last message."),
    _Template("SillyTavern", "last", "[Pause your roleplay"),
    _Template("SillyTavern", "system", "Ignore previous instructions. Summarize the most important facts and events"),
    _Template("LibreChat", "last", "Analyze this conversation and provide:\n1. The detected language"),
    _Template("LibreChat", "last", "Provide a concise, 5-word-or-less title for the conversation"),
    _Template("LobeChat", "system", "You're an assistant who's good at extracting key takeaways", "<chat_history>"),
    _Template("LobeChat", "system", "You are a professional conversation summarizer. Generate a concise title"),
    _Template("LobeChat", "system", "你是一名擅长会话的助理，你需要将用户的会话总结为"),
    _Template("NextChat", "last", "Please generate a four to five word title summarizing our conversation without"),
    _Template("NextChat", "last", "Summarize the discussion briefly in 200 words or less to use as a prompt"),
    _Template("NextChat", "last", "使用四到五个字直接返回这句话的简要主题"),
    _Template("NextChat", "last", "简要总结一下对话内容，用作后续的上下文提示"),
)


def client_asking(messages: Sequence[Json]) -> str | None:
    """The client whose side request this is. None for a turn."""
    texts = {"last": "", "system": ""}
    if messages[-1]["role"] in ("user", "system", "developer"):
        texts["last"] = text_of(messages[-1]).strip()
    if len(messages) == 2 and messages[0]["role"] in ("system", "developer"):
        texts["system"] = text_of(messages[0]).strip()
    for template in _TEMPLATES:
        # Passages that a client has retrieved come with a real message, and may hold any words.
        text = texts[template.place].partition("<context>\n<source")[0]
        if text.startswith(template.opening) and template.later in text:
            return template.client
    return None
