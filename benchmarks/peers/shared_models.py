"""Our embedder and re-ranker over HTTP, so that the peers run the same weights on the same runtime."""

import base64
import json
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import httpx2
import numpy as np

from memory_platform.models.embedder import local_embedder
from memory_platform.models.encoder import Encoder
from memory_platform.models.reranker import ENGLISH_MODEL

_RERANKER = Encoder(ENGLISH_MODEL, classifier=True)


class Models(ThreadingHTTPServer):
    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}"

    def overhead_ms(self) -> float:
        """The embedder remembers its latest texts, so a repeat costs only the round trip."""
        times = []
        with httpx2.Client(trust_env=False) as client:
            for _ in range(50):
                started = time.perf_counter()
                client.post(f"{self.url}/v1/embeddings", json={"input": ["Hello"]}).json()
                times.append(time.perf_counter() - started)
        return 1_000 * statistics.median(times)


class _Handler(BaseHTTPRequestHandler):
    """OpenAI's route for embeddings, and those of Text Embeddings Inference for re-ranking."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        self._send({"model_id": ENGLISH_MODEL})

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/rerank":
            logits = _RERANKER.encode([(request["query"], text) for text in request["texts"]]).ravel()
            return self._send(
                [{"index": n, "score": score} for n, score in enumerate((1 / (1 + np.exp(-logits))).tolist())]
            )
        vectors = local_embedder().embed([request["input"]] if isinstance(request["input"], str) else request["input"])
        as_text = request.get("encoding_format") == "base64"
        rows = (base64.b64encode(each.tobytes()).decode() if as_text else each.tolist() for each in vectors)
        return self._send({"data": [{"index": n, "embedding": row} for n, row in enumerate(rows)]})

    def _send(self, answer: Any) -> None:
        body = json.dumps(answer).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def serving_models() -> Iterator[Models]:
    with Models(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
