"""An OpenAI-compatible server that streams given texts, so that a benchmark times us and not a model."""

import json
import select
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


class _Server(ThreadingHTTPServer):
    request_queue_size = 512


@contextmanager
def stand_in(replies: Iterator[str], word_s: float = 0, first_s: float = 0, at_once: int = 1_000) -> Iterator[str]:
    """Yields its URL. It serves so many requests `at_once`, and the rest wait. Hanging up frees a place."""
    taking, places = threading.Lock(), threading.Semaphore(at_once)

    class Handler(BaseHTTPRequestHandler):
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            self._begin("application/json")
            self.wfile.write(b'{"data": [{"id": "stand-in"}]}')

        def do_POST(self) -> None:
            if not (body := self.rfile.read(int(self.headers["Content-Length"]))):
                # A background call has given way to a turn.
                return
            request = json.loads(body)
            with taking:
                text = _derived(request) if "response_format" in request else next(replies)
            with places, suppress(ConnectionError):
                self._begin("text/event-stream")
                for place, word in enumerate(text.split()):
                    if select.select([self.connection], [], [], word_s if place else first_s)[0]:
                        return
                    self._send({"delta": {"content": f"{word} "}})
                self._send({"delta": {}, "finish_reason": "stop"})
                self.wfile.write(b"data: [DONE]\n\n")

        def _begin(self, kind: str) -> None:
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.end_headers()

        def _send(self, choice: dict[str, Any]) -> None:
            self.wfile.write(f"data: {json.dumps({'choices': [{'index': 0} | choice]})}\n\n".encode())

        def log_message(self, *_: Any) -> None:
            pass

    with _Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def _derived(request: dict[str, Any]) -> str:
    """It does for facts and for a summary alike: the end of what it was shown."""
    said = request["messages"][-1]["content"].rpartition("\n")[2][-150:]
    return json.dumps({"facts": [{"text": said, "lines": [1]}], "sentences": [said]})
