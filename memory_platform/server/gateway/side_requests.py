"""Requests that a client makes for itself: for a title, tags, follow-ups or a summary. They are no conversation.

Each is known by the opening of the client's own template, which nobody would type. Anything else is a turn, however
much it sounds like one of these.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from memory_platform.models.extras import Json
from memory_platform.server.gateway.messages import text_of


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
