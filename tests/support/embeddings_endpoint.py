"""A /v1/embeddings on loopback that serves a real model, and can be told to misbehave."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

from memory_platform.models.embedder import local_embedder


class EmbeddingsEndpoint(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.dimensions = 384
        self.down = False
        self.canned = []
        self.requests = []

    def answer(self, request):
        if self.down:
            return 400, {"error": "no model is loaded"}
        if self.canned:
            return self.canned.pop(0)
        vectors = 3 * np.tile(local_embedder().embed(request["input"]), 8)[:, : self.dimensions]
        items = [{"index": index, "embedding": vector.tolist()} for index, vector in enumerate(vectors)]
        return 200, {"data": items[::-1]}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append({"path": self.path, "authorization": self.headers["Authorization"], **request})
        status, answer = self.server.answer(request)
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def embeddings_endpoint():
    with EmbeddingsEndpoint() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
