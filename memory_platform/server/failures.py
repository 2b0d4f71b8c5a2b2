"""Errors as responses. Every route uses OpenAI's shape."""

import json
import logging
import math
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

import psycopg
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.responses import Response

from memory_platform import errors
from memory_platform.models.chat import PromptTooLongError
from memory_platform.models.seats import OverloadedError
from memory_platform.projection.failures import describe

logger = logging.getLogger(__name__)

_MOST_COMPLAINTS = 5
_KINDS: tuple[tuple[type[Exception], int, str], ...] = (
    (errors.InvalidInputError, 400, "invalid_input"),
    (errors.NotFoundError, 404, "not_found"),
    (errors.ConflictError, 409, "conflict"),
    (PromptTooLongError, 400, "context_length_exceeded"),
    (errors.ModelError, 502, "model_failed"),
    (errors.ServiceError, 503, "unavailable"),
)


class Detail(BaseModel):
    message: str
    type: str
    code: str


class Error(BaseModel):
    error: Detail


class RefusedError(errors.MemoryPlatformError):
    """By the server itself, before anything was done."""

    def __init__(self, status: int, code: str, message: str, retry_after_s: float | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.retry_after_s = retry_after_s


@dataclass(frozen=True)
class FailedRequest:
    status: int
    body: Any
    headers: dict[str, str] = field(default_factory=dict)

    @classmethod
    def saying(cls, status: int, code: str, message: str, retry_after_s: float | None = None) -> "FailedRequest":
        kind = "server_error" if status >= 500 else "rate_limit_error" if status == 429 else "invalid_request_error"
        headers = {"WWW-Authenticate": "Bearer"} if status == 401 else retry_header(retry_after_s)
        return cls(status, {"error": {"message": message, "type": kind, "code": code}}, headers)

    @classmethod
    def of(cls, error: Exception) -> "FailedRequest":
        if isinstance(error, RefusedError):
            return cls.saying(error.status, error.code, str(error), error.retry_after_s)
        if isinstance(error, OverloadedError):
            return cls.saying(429, "overloaded", str(error), error.retry_after_s)
        if isinstance(error, errors.BusyError):
            return cls.saying(503, "busy", str(error), error.retry_after_s)
        if isinstance(error, RequestValidationError):
            return cls.saying(400, "invalid_input", _complaints(error))
        if isinstance(error, HTTPException):
            code = HTTPStatus(error.status_code).name.lower()
            body = cls.saying(error.status_code, code, f"{error.detail}. The routes are in /openapi.json.").body
            return cls(error.status_code, body, dict(error.headers or {}))
        for kind, status, code in _KINDS:
            if isinstance(error, kind):
                return cls.saying(status, code, str(error))
        # Its own message may quote a user.
        logger.error("A request failed: %s", describe(error))
        if isinstance(error, psycopg.Error):
            message = f"The database failed, with code {error.sqlstate}. Check it with: memory-platform doctor"
            return cls.saying(500, "internal", message)
        return cls.saying(500, "internal", "The server failed. Its log says where.")

    def response(self) -> Response:
        return Response(json.dumps(self.body), self.status, self.headers, "application/json")


def retry_header(after_s: float | None) -> dict[str, str]:
    return {} if after_s is None else {"Retry-After": str(math.ceil(after_s))}


def _complaints(error: RequestValidationError) -> str:
    """They name the field, and never repeat its value."""
    found = error.errors()[:_MOST_COMPLAINTS]
    if any(each["loc"] == ("body",) or each["type"] == "json_invalid" for each in found):
        causes = [str(each["msg"]).removeprefix("Value error, ") for each in found if each["type"] == "value_error"]
        return " ".join(causes) or "The body must be a JSON object, sent with Content-Type: application/json."
    places = (".".join(str(part)[:40] for part in each["loc"][1:]) for each in found)
    listed = "; ".join(f"{place}: {each['msg']}" for place, each in zip(places, found, strict=True))
    return f"{listed.rstrip('.')}. The fields are in /openapi.json."
