"""Requests that a client makes for itself: for a title, tags, follow-ups or a summary. They are no conversation.

One that is mistaken for such a request loses nothing, since the client's next request holds it as history.
"""

import re
from collections.abc import Sequence

from memory_platform.models.extras import Json
from memory_platform.server.gateway.messages import text_of

_OPENING_CHARS = 400
_MAKE = r"\b(?:generate|write|provide|give|create|suggest|come up with|produce)\b"
_LABEL = r"\b(?:title|tags|follow-?up (?:questions|prompts))\b"
_OF_THE_CHAT = r"\b(?:the|this|following|above) (?:conversation|chat|dialog(?:ue)?)\b"
_ASKS = re.compile(
    "|".join(
        (
            rf"{_MAKE}[^.?!\n]{{0,80}}{_LABEL}[^.?!\n]{{0,80}}{_OF_THE_CHAT}",
            rf"{_OF_THE_CHAT}[^.?!\n]{{0,80}}{_MAKE}[^.?!\n]{{0,80}}{_LABEL}",
            r"\bsummari[sz]e the (?:conversation|chat) (?:in|into|as) a [^.\n]{0,30}title",
            r"(?:对话|会话|聊天)[^。？\n]{0,30}(?:生成|总结|概括|起|拟)[^。？\n]{0,30}标题",
            r"返回这句话的简要主题",
            # Open WebUI, choosing a tool or an emoji, and merging several models' answers.
            r"^Available Tools: ",
            r"^Your task is to reflect the speaker's likely facial expression",
            r"^You have been provided with a set of responses from various models",
            # SillyTavern, writing for the user, and summarising.
            r"^\[?Write your next reply from the point of view of ",
            r"^\[?(?:Ignore previous instructions|Pause your roleplay)[.,]\s",
        )
    ),
    re.IGNORECASE,
)


def is_side_request(messages: Sequence[Json]) -> bool:
    last = text_of(messages[-1]).strip() if messages[-1]["role"] not in ("assistant", "tool", "function") else ""
    if last.startswith("### Task:"):
        # The same heading opens a real message that comes with retrieved passages.
        return "</context>" not in last or "<chat_history>" in last.partition("<context>")[0]
    is_one_shot = len(messages) == 2 and messages[0]["role"] in ("system", "developer")
    asking = (last, text_of(messages[0]).strip() if is_one_shot else "")
    return any(_ASKS.search(text[:_OPENING_CHARS]) or _ASKS.search(text[-_OPENING_CHARS:]) for text in asking)
