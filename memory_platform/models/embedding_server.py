"""A client for any OpenAI-compatible /v1/embeddings."""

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

_TEXTS_PER_REQUEST = 32
_MAX_CHARS = 8_000
_CONNECT_TIMEOUT_S = 3
# A lone text is usually a question that someone is waiting on, and recall can go on by words.
_ONE_TEXT_TIMEOUT_S = 10
_BATCH_TIMEOUT_S = 60
_RETRY_DELAYS_S = (0.2, 1.0)
_BUSY = (429, 500, 502, 503, 504)
_REMEDY = "Check MEMORY_PLATFORM_EMBEDDER_URL (it ends in /v1), MEMORY_PLATFORM_EMBEDDER_MODEL and the API key."


class EmbeddingServer:
    def __init__(self, url: str, model: str | None, api_key: str | None) -> None:
        self._endpoint = f"{url.rstrip('/')}/embeddings"
        self._model = model
        self._headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        parts = urlsplit(url)
        self._address = f"{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
        # A named model keeps its cached vectors when its server moves.
        self.name = f"remote:{model or self._address}"
        self._opening = threading.Lock()
        self._client: httpx2.Client | None = None

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        # Servers refuse an empty input, and JSON can't carry a lone surrogate.
        clean = [text[:_MAX_CHARS].encode(errors="replace").decode().strip() or "." for text in texts]
        batches = [clean[start : start + _TEXTS_PER_REQUEST] for start in range(0, len(clean), _TEXTS_PER_REQUEST)]
        try:
            vectors = np.array([row for batch in batches for row in self._rows(batch)], dtype=np.float32)
            if vectors.ndim != 2 or not vectors.size:
                raise ValueError("an embedding is not a list of numbers")
        except (LookupError, TypeError, ValueError) as error:
            raise self._failure(f"gave an answer that holds no usable embeddings ({error!r})") from error
        return vectors

    def _rows(self, texts: list[str]) -> list[Any]:
        items = self._post(texts).json()["data"]
        by_index = {item["index"]: item["embedding"] for item in items}
        return [by_index[index] for index in range(len(texts))]

    def _post(self, texts: list[str]) -> "httpx2.Response":
        import httpx2

        body = {"input": texts, "encoding_format": "float"} | ({"model": self._model} if self._model else {})
        wait_s = _ONE_TEXT_TIMEOUT_S if len(texts) == 1 else _BATCH_TIMEOUT_S
        timeout = httpx2.Timeout(wait_s, connect=_CONNECT_TIMEOUT_S)
        with self._opening:
            client = self._client = self._client or httpx2.Client(headers=self._headers)
        for delay_s in (*_RETRY_DELAYS_S, None):
            try:
                response = client.post(self._endpoint, json=body, timeout=timeout)
            except (httpx2.HTTPError, httpx2.InvalidURL) as error:
                raise self._failure(f"did not answer ({error or type(error).__name__})") from error
            if response.status_code not in _BUSY or delay_s is None:
                break
            time.sleep(delay_s)
        if not response.is_success:
            raise self._failure(f"answered {response.status_code}: {' '.join(response.text.split())[:200]}")
        return response

    def _failure(self, what: str) -> ModelError:
        return ModelError(f"The embedder at {self._address} {what}. {_REMEDY}")
