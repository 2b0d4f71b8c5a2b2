"""Telling the lines of the conversation from all else that a client sends with them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import NamedTuple

from memory_platform.memory.lines import digest_of
from memory_platform.models.extras import Json
from memory_platform.schemas.events import Role
from memory_platform.schemas.values import checked_label, checked_text
from memory_platform.server.gateway.commands import Command, command_in
from memory_platform.server.gateway.messages import attachments_of, calls_of, described, named, text_of

# SillyTavern's stage directions, whichever role they are sent under.
_NEW_CHAT = re.compile(r"\[Start a new (?:group )?chat\b[^\n]*\]", re.IGNORECASE)
_NUDGE = re.compile(
    r"\[(?:Example Chat|Start a new|Continue (?:your|the)|Write the next reply|System note|Author's note).*\]"
    r"|Let's get started\. Please generate your response.*",
    re.IGNORECASE | re.DOTALL,
)
_REASONING = re.compile(r'\s*<details\s+type="(?:reasoning|tool_calls|code_interpreter)"')
_QUERY_END = "</user_query>"


class Line(NamedTuple):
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
    lines: list[Line]
    # What the client put before that line: the passages that it retrieved.
    preface: str
    command: Command | None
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


def _without_commands(sent: Sequence[Json]) -> tuple[list[Json], Command | None]:
    messages, command = [], None
    for message in sent:
        if message["role"] == "user" and not _NUDGE.fullmatch(text_of(message).strip()):
            command = command_in(text_of(message))
        if not command:
            messages.append(message)
    return messages, command


def _lines(messages: Sequence[Json], speaker: str | None) -> Iterator[Line]:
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
            yield Line(place, role, text, who, digest_of(role, text, who))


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
