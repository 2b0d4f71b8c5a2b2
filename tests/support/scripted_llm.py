"""An OpenAI-compatible server on loopback that gives the replies and faults which a test has queued."""

import json
import select
import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

DONE = "data: [DONE]\n\n"


@dataclass(frozen=True)
class Received:
    path: str
    headers: dict[str, str]
    body: Any


def chunk(content: str | None = None, finish_reason: str | None = None, **delta: Any) -> dict[str, Any]:
    return {"choices": [{"index": 0, "delta": {"content": content, **delta}, "finish_reason": finish_reason}]}


class ScriptedLLM:
    """Each chat request takes the next queued step. With none left, it gets `default_reply`, or else a 400.

    `requests` holds the bodies of chat requests, and `received` every request. With `owned_by="vllm"`, the server
    reports `window` and has a /tokenize that counts words. `routes` maps other paths to functions of the body.
    """

    def __init__(
        self, *, models=("scripted",), owned_by="tests", window=4096, api_key=None, default_reply=None, host="127.0.0.1"
    ):
        self.requests: list[dict[str, Any]] = []
        self.received: list[Received] = []
        self.default_reply = default_reply
        self.cards = [{"id": name, "object": "model", "owned_by": owned_by} for name in models]
        self.routes: dict[str, Callable[[Any], Any]] = {"/v1/models": lambda _: {"object": "list", "data": self.cards}}
        if owned_by == "vllm":
            self.cards = [card | {"max_model_len": window} for card in self.cards]
            self.routes["/tokenize"] = lambda body: {"count": sum(len(m["content"].split()) for m in body["messages"])}
        self._api_key = api_key
        self._model = None
        self._steps: deque[Callable[[_Handler], None]] = deque()
        self._closing = threading.Event()
        # How many clients it is keeping waiting.
        self.hanging = 0
        self._server = _Server((host, 0), _Handler)
        self._server.answer = self._answer
        self.url = f"http://{host}:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def reset(self) -> None:
        """For a server that several tests use in turn."""
        for held in (self.requests, self.received, self._steps):
            held.clear()
        self.default_reply = self._model = None

    def say(self, *pieces: str, finish_reason: str = "stop") -> None:
        """One reply, streamed in these pieces."""
        self.stream(reply_events(pieces, finish_reason))

    def stream(self, events: Iterable[dict[str, Any] | str]) -> None:
        """Exactly these events, and then the connection closes. A string is sent as it is."""
        self._steps.append(lambda handler: handler.send_events(events))

    def respond(self, body: Any, *, status: int = 200, headers: dict[str, str] | None = None) -> None:
        """One whole body: JSON, or a string as it is."""
        self._steps.append(lambda handler: handler.send_whole(status, body, headers))

    def fail(self, status: int = 500, message: str = "scripted failure", *, retry_after=None, times: int = 1) -> None:
        """The client makes three attempts, so a 408, 429 or 5xx reaches its caller only with `times=3`."""
        headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
        for _ in range(times):
            self.respond({"error": {"message": message, "code": status}}, status=status, headers=headers)

    def behave(self, model: Callable[[dict[str, Any]], Any]) -> None:
        """Once the queue is empty, `model` answers each body: with events, or a status and its complaint."""
        self._model = model

    def hang(self, after: str = "") -> None:
        """Silence until the client or the server closes, optionally after the start of a reply."""

        def step(handler):
            if after:
                handler.send_events([chunk(after)])
            self.hanging += 1
            while not self._closing.is_set() and not select.select([handler.connection], [], [], 0.05)[0]:
                pass
            self.hanging -= 1

        self._steps.append(step)

    def drop(self) -> None:
        """Closes the connection without a word."""
        self._steps.append(lambda _: None)

    def _answer(self, handler, body) -> None:
        self.received.append(Received(handler.path, dict(handler.headers), body))
        path = handler.path.partition("?")[0]
        offered = handler.headers.get("Authorization", "")
        if self._api_key and offered != f"Bearer {self._api_key}":
            handler.send_whole(401, {"error": {"message": f"Incorrect API key provided: {offered}"}})
        elif path in self.routes:
            handler.send_whole(200, self.routes[path](body))
        elif path in ("/v1/chat/completions", "/v1/completions"):
            self.requests.append(body)
            self._next_step(body)(handler)
        else:
            handler.send_whole(404, {"detail": "Not Found"})

    def _next_step(self, body):
        with suppress(IndexError):
            return self._steps.popleft()
        if self._model:
            answer = self._model(body)
            if isinstance(answer, tuple):
                return lambda handler: handler.send_whole(answer[0], {"error": {"message": answer[1]}})
            return lambda handler: handler.send_events([*answer, DONE])
        if self.default_reply is None:
            return lambda handler: handler.send_whole(400, {"error": {"message": "the test queued no reply"}})
        return lambda handler: handler.send_events(reply_events([self.default_reply], "stop"))


def reply_events(pieces, finish_reason):
    usage = {"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": len(pieces)}}
    return [chunk("", role="assistant"), *map(chunk, pieces), chunk(None, finish_reason), usage, DONE]


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        payload = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        # Clients that give up are part of the script.
        with suppress(ConnectionError):
            self.server.answer(self, json.loads(payload) if payload else None)

    do_POST = do_GET

    def send_whole(self, status, body, headers=None):
        self._begin(status, {"Content-Type": "application/json"} | (headers or {}))
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def send_events(self, events):
        self._begin(200, {"Content-Type": "text/event-stream"})
        for event in events:
            self.wfile.write((event if isinstance(event, str) else f"data: {json.dumps(event)}\n\n").encode())

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass
