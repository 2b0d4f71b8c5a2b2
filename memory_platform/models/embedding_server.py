"""A client for any OpenAI-compatible /v1/embeddings."""

import base64
import re
import threading
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import numpy as np
from numpy.typing import NDArray

from memory_platform.errors import ModelError

if TYPE_CHECKING:
    import httpx2

TEXTS_PER_REQUEST = 32
_MAX_CHARS = 8_000
# Any model takes this much, so a text that is still refused isn't refused for its length.
_FEWEST_CHARS = 100
_CONNECT_TIMEOUT_S = 3
# A lone text is usually a question that someone is waiting on, and recall can go on by words.
_ONE_TEXT_TIMEOUT_S = 10
_BATCH_TIMEOUT_S = 60
_RETRY_DELAYS_S = (0.2, 1.0)
_BUSY = (429, 500, 502, 503, 504)
_ABOUT_THE_INPUT = (400, 413, 422)
_TOO_LONG = re.compile(r"too (long|large)|tokens|length", re.IGNORECASE)
_REMEDY = "Check MEMORY_PLATFORM_EMBEDDER_URL (it ends in /v1), MEMORY_PLATFORM_EMBEDDER_MODEL and the API key."


class _RefusedInputError(ModelError):
    """Fewer texts, or shorter ones, may be taken."""

    def __init__(self, message: str, *, is_too_long: bool = False) -> None:
        super().__init__(message)
        self.is_too_long = is_too_long


class EmbeddingServer:
    """No server announces its limits, so a refused batch is halved, and so is a lone text that is too long."""

    def __init__(self, url: str, model: str | None, api_key: str | None) -> None:
        parts = urlsplit(url)
        self._endpoint = parts._replace(path=f"{parts.path.rstrip('/')}/embeddings").geturl()
        self._fields = {"encoding_format": "float"} | ({"model": model} if model else {})
        self._api_key = api_key
        self._address = f"{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
        # A named model keeps its cached vectors when its server moves.
        self.name = f"remote:{model or self._address}"
        self._batch_size = TEXTS_PER_REQUEST
        self._opening = threading.Lock()
        self._client: httpx2.Client | None = None

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        # Servers refuse an empty input, and JSON can't carry a lone surrogate.
        clean = [text[:_MAX_CHARS].encode(errors="replace").decode().strip() or "." for text in texts]
        try:
            vectors = np.array(self._in_batches(clean), dtype=np.float32)
            if vectors.ndim != 2 or not vectors.size:
                raise ValueError("an embedding is not a list of numbers")
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise ModelError(self._failure(f"gave an answer that holds no usable embeddings ({error!r})")) from error
        return vectors

    def _in_batches(self, texts: list[str]) -> list[Any]:
        rows: list[Any] = []
        size, was_shortened = self._batch_size, False
        while len(rows) < len(texts):
            batch = texts[len(rows) : len(rows) + size]
            try:
                rows += self._rows(batch)
            except _RefusedInputError as refusal:
                if len(batch) > 1:
                    size = len(batch) // 2
                elif refusal.is_too_long and len(batch[0]) > _FEWEST_CHARS:
                    texts[len(rows)] = batch[0][: len(batch[0]) // 2]
                    size, was_shortened = self._batch_size, True
                else:
                    raise
        # One long text says nothing about how many the server takes.
        if not was_shortened:
            self._batch_size = size
        return rows

    def _rows(self, texts: list[str]) -> list[Any]:
        response = self._post(texts)
        if response.status_code in _ABOUT_THE_INPUT and "encoding_format" in response.text:
            self._fields = {name: value for name, value in self._fields.items() if name != "encoding_format"}
            response = self._post(texts)
        if not response.is_success:
            said = response.text.replace(self._api_key, "[hidden]") if self._api_key else response.text
            message = self._failure(f"answered {response.status_code}: {' '.join(said.split())[:200]}")
            if response.status_code in _ABOUT_THE_INPUT or _is_too_long(response):
                raise _RefusedInputError(message, is_too_long=_is_too_long(response))
            raise ModelError(message)
        items = response.json()["data"]
        if len(items) != len(texts):
            raise _RefusedInputError(self._failure(f"gave {len(items)} embedding(s) for {len(texts)} text(s)"))
        # Gemini leaves out an index of 0, and some servers give none at all. The sort keeps their order.
        return [_numbers(item["embedding"]) for item in sorted(items, key=lambda item: item.get("index") or 0)]

    def _post(self, texts: list[str]) -> "httpx2.Response":
        import httpx2

        body = {"input": texts} | self._fields
        wait_s = _ONE_TEXT_TIMEOUT_S if len(texts) == 1 else _BATCH_TIMEOUT_S
        timeout = httpx2.Timeout(wait_s, connect=_CONNECT_TIMEOUT_S)
        with self._opening:
            headers = {"Authorization": f"Bearer {self._api_key}"} if self._api_key else {}
            client = self._client = self._client or httpx2.Client(headers=headers)
        for delay_s in (*_RETRY_DELAYS_S, None):
            try:
                response = client.post(self._endpoint, json=body, timeout=timeout)
            except (httpx2.HTTPError, httpx2.InvalidURL) as error:
                raise ModelError(self._failure(f"did not answer ({error or type(error).__name__})")) from error
            if response.status_code not in _BUSY or _is_too_long(response) or delay_s is None:
                break
            time.sleep(delay_s)
        return response

    def _failure(self, what: str) -> str:
        return f"The embedder at {self._address} {what}. {_REMEDY}"


def _is_too_long(response: "httpx2.Response") -> bool:
    # llama.cpp says so with a 500.
    may_say_so = response.status_code in (*_ABOUT_THE_INPUT, 500)
    return response.status_code == 413 or (may_say_so and bool(_TOO_LONG.search(response.text)))


def _numbers(embedding: Any) -> Any:
    """Some servers answer in base64 whatever is asked, and some wrap the vector in a further list."""
    if isinstance(embedding, str):
        return np.frombuffer(base64.b64decode(embedding), dtype="<f4")
    return embedding[0] if len(embedding) == 1 and isinstance(embedding[0], list) else embedding
