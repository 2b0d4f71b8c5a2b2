"""Single HTTP exchanges with a language-model server, bounded in time and size."""

import json
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any

import httpx2

from memory_platform.errors import ModelError
from memory_platform.models.cancellation import Cancellation
from memory_platform.models.llm_failures import (
    LOG_ADVICE,
    URL_ADVICE,
    AnsweredError,
    RefusalError,
    TransientError,
    complaint_in,
    failure,
    status_in,
)

MAX_RESPONSE_BYTES = 32_000_000
_MAX_COMPLAINT_CHARS = 400
_CONNECT_TIMEOUT_S = 10
_TIMEOUT_ADVICE = "If the model is merely slow, raise MEMORY_PLATFORM_LLM_TIMEOUT_S."


class Connection:
    """Paths are relative to the API's URL, so "../tokenize" lies beside /v1. Deadlines are on the monotonic clock."""

    def __init__(self, url: str, api_key: str | None, silence_s: float) -> None:
        self._url = _parsed(url)
        if api_key and not (api_key.isascii() and api_key.isprintable()):
            raise ModelError("MEMORY_PLATFORM_LLM_API_KEY holds a line break or a non-ASCII character. Copy it again.")
        if silence_s <= 0:
            raise ModelError("MEMORY_PLATFORM_LLM_TIMEOUT_S is 0, which no model can meet. Set it to 1 or more.")
        api_key = (api_key or "").strip()
        self.shown_url = str(self._url.copy_with(userinfo=b"", query=None)).rstrip("/")
        self.server = f"The language model at {self.shown_url}"
        self._secrets = [secret for secret in (api_key, self._url.password) if secret]
        self._silence_s = silence_s
        # A proxy from the environment cannot reach this machine's loopback, and should not see its prompts.
        trust_env = self._url.host not in ("127.0.0.1", "::1", "localhost")
        trusted = httpx2.create_ssl_context(trust_env=trust_env)
        # A hang-up can reach only a connection that it saw being opened, so its calls never reuse one.
        self._client, self._unpooled = (
            httpx2.Client(
                headers={"Authorization": f"Bearer {api_key}"} if api_key else {},
                trust_env=trust_env,
                verify=trusted,
                limits=httpx2.Limits(max_connections=None, max_keepalive_connections=kept),
            )
            for kept in (20, 0)
        )

    def close(self) -> None:
        self._client.close()
        self._unpooled.close()

    def fetch(self, path: str, body: dict[str, Any] | None, deadline: float) -> dict[str, Any]:
        """A POST of `body`, or a GET without one."""
        with self._exchange(path, body, deadline) as response:
            return self._decoded(response.read())

    def stream(
        self, path: str, body: dict[str, Any], deadline: float, cancellation: Cancellation | None = None
    ) -> Generator[dict[str, Any] | None]:
        """Each JSON event, then None if the server marked the end. A server that won't stream gives one event."""
        with self._exchange(path, body, deadline, cancellation) as response:
            if not response.headers.get("content-type", "").lower().startswith("text/event-stream"):
                if not response.read().lstrip().startswith(b"data:"):
                    yield self._decoded(response.content)
                    yield None
                    return
                response.headers["content-type"] = "text/event-stream"
            for event in httpx2.EventSource(response):
                if event.data.strip() == "[DONE]":
                    yield None
                    return
                if event.data.strip():
                    yield self._decoded(event.data)

    @contextmanager
    def _exchange(
        self, path: str, body: dict[str, Any] | None, deadline: float, cancellation: Cancellation | None = None
    ) -> Iterator[httpx2.Response]:
        silence_s = min(self._silence_s, max(deadline - time.monotonic(), 0.001))
        try:
            with (self._unpooled if cancellation else self._client).stream(
                "GET" if body is None else "POST",
                self._url.join(path).copy_with(query=self._url.query or None),
                content=None if body is None else json.dumps(body, ensure_ascii=False).encode(errors="replace"),
                headers={} if body is None else {"Content-Type": "application/json"},
                timeout=httpx2.Timeout(silence_s, connect=min(silence_s, _CONNECT_TIMEOUT_S)),
                extensions={"trace": cancellation.trace} if cancellation else None,
            ) as raw:
                # The bounds apply to bytes, because a stream of keep-alive comments never yields an event.
                response = httpx2.Response(
                    raw.status_code,
                    headers={"content-type": raw.headers.get("content-type", "")},
                    content=self._bounded(raw, deadline),
                    request=raw.request,
                )
                if not raw.is_success:
                    complaint = self._safe(raw.headers.get("location") or _complaint(response.read()))
                    retry_after = raw.headers.get("retry-after")
                    answer = AnsweredError(raw.status_code, self._passable(response.read()), retry_after)
                    raise failure(self.server, raw.status_code, complaint, retry_after) from answer
                yield response
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            cause = self._safe(str(error))
            raise TransientError(f"{self.server} cannot be reached: {cause}. Is it running? {URL_ADVICE}") from None
        except httpx2.TimeoutException:
            if time.monotonic() >= deadline:
                raise self._overdue() from None
            raise ModelError(f"{self.server} sent nothing for {self._silence_s:g} s. {_TIMEOUT_ADVICE}") from None
        except httpx2.HTTPError as error:
            raise TransientError(
                f"{self.server} broke off its answer: {self._safe(str(error))}. {LOG_ADVICE}"
            ) from None

    def _bounded(self, response: httpx2.Response, deadline: float) -> Iterator[bytes]:
        received_bytes = 0
        for chunk in response.iter_bytes():
            received_bytes += len(chunk)
            if received_bytes > MAX_RESPONSE_BYTES:
                raise ModelError(f"{self.server} sent more than {MAX_RESPONSE_BYTES:,} bytes. {URL_ADVICE}")
            if time.monotonic() > deadline:
                raise self._overdue()
            yield chunk

    def _overdue(self) -> ModelError:
        return ModelError(f"{self.server} did not finish in the time allowed for one call. {_TIMEOUT_ADVICE}")

    def _decoded(self, payload: bytes | str) -> dict[str, Any]:
        try:
            body = json.loads(payload)
        except (RecursionError, ValueError):
            body = None
        if not isinstance(body, dict):
            raise RefusalError(f"{self.server} answered with something other than a JSON object. {URL_ADVICE}", 200)
        if body.get("error") or body.get("object") == "error":
            answer = AnsweredError(status_in(body), self._passable(payload))
            raise failure(self.server, answer.status, self._safe(complaint_in(body))) from answer
        return body

    def _passable(self, payload: bytes | str) -> Any:
        """None unless it is JSON."""
        text = payload if isinstance(payload, str) else payload.decode(errors="replace")
        try:
            return json.loads(self._without_secrets(text))
        except (RecursionError, ValueError):
            return None

    def _without_secrets(self, text: str) -> str:
        """Some servers echo the key that they refuse."""
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return text

    def _safe(self, text: str) -> str:
        """One short line without secrets or terminal escapes."""
        text = self._without_secrets(text)
        printable = "".join(each if each.isprintable() else " " for each in text[:_MAX_COMPLAINT_CHARS])
        return " ".join(printable.split()).rstrip(".")


def _parsed(url: str) -> httpx2.URL:
    try:
        parsed = httpx2.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host and (parsed.port or 0) < 2**16:
            return parsed.copy_with(path=parsed.path.rstrip("/") + "/")
    except (httpx2.InvalidURL, ValueError):
        pass
    # The value isn't shown, because a key pasted into the wrong variable ends up here.
    raise ModelError(f"The language model's address is not an http:// or https:// URL. {URL_ADVICE}")


def _complaint(payload: bytes) -> str:
    try:
        return complaint_in(json.loads(payload))
    except (RecursionError, ValueError):
        return "" if payload.lstrip().startswith(b"<") else payload.decode(errors="replace")
