"""Ending a call from another thread, even while the server is silent."""

import socket
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any


class CancelledError(Exception):
    """Nobody waits for the answer any more."""


class Cancellation:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._socket: socket.socket | None = None
        self._is_set = False

    def set(self) -> None:
        with self._lock:
            self._is_set = True
            if self._socket:
                # Unlike closing it, this wakes a thread that is reading.
                with suppress(OSError):
                    socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def check(self) -> None:
        if self._is_set:
            raise CancelledError

    def trace(self, event: str, details: Mapping[str, Any]) -> None:
        """For the HTTP client's extension of that name, which shows each socket as it is opened."""
        if event.endswith((".connect_tcp.complete", ".start_tls.complete")):
            with self._lock:
                self._socket = details["return_value"].get_extra_info("socket")
            if self._is_set:
                self.set()
