"""Dividing connections among the processes that listen on one socket.

A connection stays with its process, whose caches hold its persona. While there is little to do, the first takes all.
"""

import asyncio
import logging
import socket
from typing import Any

import uvicorn
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memory_platform.server.siblings import Siblings

logger = logging.getLogger(__name__)

# A process leaves a connection to a less busy one for this long at most, in case that one hangs.
_LOOK_EVERY_S, _MOST_LOOKS = 0.005, 10
_MOST_ACCEPTED_AT_ONCE = 100
_PAUSE_AFTER_FAILURE_S = 1.0
# The first process counts as this many requests less busy than it is.
_HEAD_START = 1.5
# A client is asked to connect again if its process has this many more waiting than another, and a quarter besides.
_TOLERATED, _TOLERATED_SHARE = 2, 1.25


def is_least_busy(waiting: dict[int, float], place: int) -> bool:
    return place == min(waiting, key=lambda each: waiting[each] - (_HEAD_START if each == 0 else 0))


def is_overloaded(waiting: dict[int, float], place: int) -> bool:
    return waiting[place] > _TOLERATED_SHARE * min(waiting.values()) + _TOLERATED


class Balancing:
    """Counts the requests that wait. Kept-alive connections would otherwise never reach a process that starts later."""

    def __init__(self, app: ASGIApp, siblings: Siblings) -> None:
        self._app = app
        self._siblings = siblings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        siblings, is_waiting = self._siblings, True

        async def send_counted(message: Message) -> None:
            nonlocal is_waiting
            if is_waiting:
                is_waiting = False
                siblings.add_waiting(-1)
                if is_overloaded(siblings.waiting(), siblings.place):
                    MutableHeaders(scope=message)["Connection"] = "close"
            await send(message)

        siblings.add_waiting(1)
        try:
            await self._app(scope, receive, send_counted)
        finally:
            if is_waiting:
                siblings.add_waiting(-1)


class SharingServer(uvicorn.Server):
    """It accepts connections itself. Left to asyncio, whichever process woke first would take a whole burst."""

    def __init__(self, settings: uvicorn.Config, listener: socket.socket, siblings: Siblings) -> None:
        super().__init__(settings)
        self._listener = listener
        self._siblings = siblings
        self._connecting: set[asyncio.Task[Any]] = set()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup([])
        self._listener.setblocking(False)
        self._accepting = asyncio.create_task(self._accept())

    async def on_tick(self, counter: int) -> bool:
        self._siblings.show_life()
        return await super().on_tick(counter) or self._accepting.done()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._siblings.leave()
        self._accepting.cancel()
        await asyncio.wait([self._accepting, *self._connecting])
        await super().shutdown([self._listener])

    async def _accept(self) -> None:
        siblings = self._siblings
        while True:
            await self._someone_knocks()
            for _ in range(_MOST_LOOKS):
                if is_least_busy(siblings.waiting(), siblings.place):
                    break
                await asyncio.sleep(_LOOK_EVERY_S)
            try:
                for _ in range(_MOST_ACCEPTED_AT_ONCE if len(siblings.waiting()) == 1 else 1):
                    self._serve_connection(self._listener.accept()[0])
            except (BlockingIOError, ConnectionAbortedError):
                pass
            except OSError as error:
                logger.error("Cannot accept a connection: %s", error.strerror)
                await asyncio.sleep(_PAUSE_AFTER_FAILURE_S)

    async def _someone_knocks(self) -> None:
        loop, knocked = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(self._listener, knocked.set)
        try:
            await knocked.wait()
        finally:
            loop.remove_reader(self._listener)

    def _serve_connection(self, connection: socket.socket) -> None:
        def protocol() -> asyncio.Protocol:
            make: Any = self.config.http_protocol_class
            made: asyncio.Protocol = make(self.config, self.server_state, self.lifespan.state)
            return made

        task = asyncio.create_task(asyncio.get_running_loop().connect_accepted_socket(protocol, connection))
        self._connecting.add(task)
        task.add_done_callback(self._connecting.discard)
