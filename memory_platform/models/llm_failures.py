"""Turns a language-model server's complaints into errors that say what to do."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from memory_platform.errors import ModelError
from memory_platform.models.chat import PromptTooLongError

URL_ADVICE = "Check MEMORY_PLATFORM_LLM_URL. It usually ends in /v1, as in http://localhost:8000/v1."
LOG_ADVICE = "Try again, and look at the server's log if it keeps happening."

_TOO_LONG = re.compile(
    r"context[ _](?:length|size|window|limit)|maximum model length|max_model_len|(?:prompt|input) is too long"
    r"|too many (?:input )?tokens|input token count.{0,40}exceeds",
    re.IGNORECASE,
)

# llama.cpp answers 500 when a chat template raises an error.
_FROM_A_TEMPLATE = re.compile(r"jinja|roles must alternate|tool call ids should", re.IGNORECASE)


class TransientError(ModelError):
    """The same request may succeed in a moment."""

    def __init__(self, message: str, retry_after_s: float | None = None) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s


class RefusalError(ModelError):
    """The server will not take this request as it stands."""

    def __init__(self, message: str, status: int = 400, complaint: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.complaint = complaint


class AnsweredError(Exception):
    """A server's own error, less any secret. It is the cause of a ModelError, for a gateway to pass on."""

    def __init__(self, status: int, body: Any, retry_after: str | None = None) -> None:
        super().__init__(status)
        self.status = status
        self.body = body
        self.retry_after_s = _seconds(retry_after)


def answer_behind(error: BaseException | None) -> AnsweredError | None:
    while error is not None and not isinstance(error, AnsweredError):
        error = error.__cause__
    return error


def failure(server: str, status: int, complaint: str, retry_after: str | None = None) -> ModelError:
    """The error for an HTTP status. `server` starts the sentence, and `complaint` is safe to show."""
    said = f"{server} answered {status}" + (f": {complaint.rstrip('.')}." if complaint else ".")
    if status == 413 or (status != 429 and _TOO_LONG.search(complaint)):
        return PromptTooLongError(f"{said} Shorten the message, or use a model with a larger window.")
    if status == 429:
        return TransientError(f"{said} Wait a while, or check your rate limit and quota.", _seconds(retry_after))
    if status == 408 or (status >= 500 and status != 501 and not _FROM_A_TEMPLATE.search(complaint)):
        return TransientError(f"{said} {LOG_ADVICE}", _seconds(retry_after))
    if status in (401, 403):
        advice = "Set MEMORY_PLATFORM_LLM_API_KEY to a key that this server accepts."
    elif status in (404, 405, 501) or status < 400:
        advice = URL_ADVICE
    else:
        advice = "Check that MEMORY_PLATFORM_LLM_MODEL names a chat model, and the settings that the server mentions."
    return RefusalError(f"{said} {advice}", status, complaint)


def complaint_in(body: object) -> str:
    """The message in an error body. Servers nest it under various keys."""
    if isinstance(body, list) and len(body) == 1:
        [body] = body
    for key in ("error", "message", "detail"):
        if isinstance(body, dict) and body.get(key):
            body = body[key]
    return str(body)


def status_in(body: object) -> int:
    """The status of an error that arrived after a 200. Without one, it counts as the server's fault."""
    error = body.get("error", body) if isinstance(body, dict) else None
    code = error.get("code") if isinstance(error, dict) else None
    return code if isinstance(code, int) and 400 <= code < 600 else 500


def _seconds(retry_after: str | None) -> float | None:
    if not retry_after:
        return None
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", retry_after):
        return float(retry_after)
    try:
        return max(0.0, (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds())
    except (OverflowError, TypeError, ValueError):
        return None
