"""Running a turn in a thread, and sending what comes of it as it comes."""

import asyncio
import json
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from typing import Any, Literal

from fastapi.sse import format_sse_event
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from memory_platform.models.cancellation import Cancellation, CancelledError
from memory_platform.schemas.limits import MAX_OPEN_STREAMS
from memory_platform.server.failures import FailedRequest, RefusedError

EVENT_STREAM = {"Content-Type": "text/event-stream; charset=utf-8", "X-Accel-Buffering": "no"}

_FIRST_PIECE_S = 0.05

_Note = tuple[Literal["piece", "result", "failure", "gone"], Any]


class Places:
    """Counts what stays open for long. Past the limit a request is refused, instead of waiting unseen."""

    def __init__(self, what: str) -> None:
        self._what = what
        self._changed = threading.Condition()
        self._held: Counter[str | None] = Counter()
        self.taken = 0

    def take(self, holder: str | None = None) -> None:
        """A named holder gets no more places than it leaves free, so it can't shut the others out."""
        with self._changed:
            if self.taken >= MAX_OPEN_STREAMS:
                raise RefusedError(429, "overloaded", f"{self.taken} {self._what} are under way. Try again shortly.", 1)
            if holder and self._held[holder] >= MAX_OPEN_STREAMS - self.taken:
                message = f"This token has {self._held[holder]} {self._what} open, which is its share. Close some."
                raise RefusedError(429, "overloaded", message, 1)
            self._held[holder] += 1
            self.taken += 1

    def leave(self, holder: str | None = None) -> None:
        with self._changed:
            self._held -= Counter([holder])
            self.taken -= 1
            self._changed.notify_all()

    def wait_until_empty(self, patience_s: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self.taken, patience_s)


class Listener:
    """The thread's end. The client has its answer from `finish` on, whatever the thread still has to do."""

    def __init__(self, *, streams: bool) -> None:
        self.streams = streams
        self.cancellation = Cancellation()
        self.notes: asyncio.Queue[_Note] = asyncio.Queue()
        self.has_begun = threading.Event()
        self._loop = asyncio.get_running_loop()

    def send(self, piece: Any) -> None:
        self.cancellation.check()
        if self.streams:
            self._post(("piece", piece))
            # Or what this thread does next would keep the event loop from sending the first.
            self.has_begun.wait(_FIRST_PIECE_S)
            self.has_begun.set()

    def finish(self, result: Any) -> None:
        self._post(("result", result))

    def fail(self, failure: FailedRequest) -> None:
        self._post(("failure", failure))

    def _post(self, note: _Note) -> None:
        # The loop is closed if the server has stopped meanwhile.
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self.notes.put_nowait, note)


class Framing:
    """How a stream's pieces, its failure and its end are written."""

    def piece(self, value: Any) -> bytes:
        return format_sse_event(data_str=json.dumps(value))

    def failure(self, failure: FailedRequest) -> bytes:
        return self.piece(failure.body)

    def end(self) -> bytes:
        return format_sse_event(data_str="[DONE]")


class TurnResponse(Response):
    """Nothing is sent before the first piece, so that an early failure keeps its status."""

    def __init__(
        self,
        work: Callable[[Listener], None],
        places: Places,
        *,
        streams: bool,
        describe: Callable[[Exception], FailedRequest] = FailedRequest.of,
        framing: Framing | None = None,
    ) -> None:
        super().__init__()
        self._work = work
        self._places = places
        self._streams = streams
        self._describe = describe
        self._framing = framing or Framing()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        listener = Listener(streams=self._streams)
        self._places.take()
        threading.Thread(target=copy_context().run, args=(self._run, listener), daemon=True).start()
        watcher = asyncio.create_task(_watch(receive, listener))
        try:
            kind, value = await listener.notes.get()
            if kind == "piece":
                await _stream(send, listener, self._framing, value)
            elif kind == "result":
                await Response(json.dumps(value), media_type="application/json")(scope, receive, send)
            else:
                await (value.response() if kind == "failure" else Response(status_code=499))(scope, receive, send)
        finally:
            watcher.cancel()
            listener.cancellation.set()

    def _run(self, listener: Listener) -> None:
        try:
            self._work(listener)
        except CancelledError:
            pass
        except Exception as error:
            listener.fail(self._describe(error))
        finally:
            self._places.leave()


async def _watch(receive: Receive, listener: Listener) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    listener.notes.put_nowait(("gone", None))


async def _stream(send: Send, listener: Listener, framing: Framing, value: Any) -> None:
    headers = [(name.lower().encode(), text.encode()) for name, text in EVENT_STREAM.items()]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    kind = "piece"
    while kind == "piece":
        # Pieces that have come meanwhile go out together.
        pieces = [framing.piece(value)]
        while not listener.notes.empty():
            kind, value = listener.notes.get_nowait()
            if kind != "piece":
                break
            pieces.append(framing.piece(value))
        await send({"type": "http.response.body", "body": b"".join(pieces), "more_body": True})
        listener.has_begun.set()
        if kind == "piece":
            kind, value = await listener.notes.get()
    await send({"type": "http.response.body", "body": framing.failure(value) if kind == "failure" else framing.end()})
