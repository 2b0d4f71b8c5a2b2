"""A token count that errs high, for servers that cannot count."""

import re
from collections.abc import Sequence

from memory_platform.models.chat import ChatMessage

# Role markers around each message, and the system prompt that some templates add by themselves.
_TOKENS_PER_MESSAGE = 8
_TOKENS_PER_PROMPT = 48
_LETTER_PAIR = re.compile(rb" ?[A-Za-z][a-z]?")


def estimate_tokens(messages: Sequence[ChatMessage]) -> int:
    """Two Latin letters count as a token, and so does every other byte.

    A vocabulary without Chinese really does spend up to three tokens on a character.
    """
    texts = (message.content.encode(errors="replace") for message in messages)
    return _TOKENS_PER_PROMPT + sum(_TOKENS_PER_MESSAGE + len(_LETTER_PAIR.sub(b".", text)) for text in texts)
