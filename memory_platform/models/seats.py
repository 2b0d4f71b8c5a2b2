"""One limit on model calls, over every process of the installation. Live turns come before background work."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Literal
from uuid import UUID, uuid4

from memory_platform.errors import ModelError, ServiceError
from memory_platform.models.cancellation import Cancellation
from memory_platform.services.database import Database, one_row
from memory_platform.services.shares import when_held_up

# A seat whose process has died is free again after this long.
_LEASE_S = 10
_RENEW_EVERY_S = 2
_LOOK_EVERY_S = 0.03
_LONGEST_PAUSE_S = 0.5
# For each seat, so many turns may wait.
_WAITING_SHARE, _LEAST_WAITING = 2, 8

# The last is for when the database is known to be out of reach.
Standing = Literal["live", "background", "unrecorded"]
_STANDING: ContextVar[Standing] = ContextVar("standing", default="live")
_HELD: ContextVar["Seat | None"] = ContextVar("seat", default=None)


class OverloadedError(ModelError):
    retry_after_s = 5


class GaveWayError(Exception):
    """Live turns need the model. The work is not at fault, and can be done later."""


@dataclass(frozen=True)
class Limit:
    # Tells the embedded model of one home from another's.
    server: str
    seats: int
    wait_s: float


@dataclass(frozen=True)
class Seat:
    # Set for background work: with more calls than this under way, or any live one if it is 0, it breaks off.
    stays_until: int | None = None
    id: UUID = field(default_factory=uuid4)
    # Ends the calls that are made in it.
    cancellation: Cancellation | None = None


@contextmanager
def standing(kind: Standing) -> Iterator[None]:
    """For every model call that this thread makes meanwhile."""
    before = _STANDING.set(kind)
    try:
        yield
    finally:
        _STANDING.reset(before)


def current_standing() -> Standing:
    return _STANDING.get()


def held_seat() -> Seat | None:
    """Background work can't use the seat of a turn."""
    seat = _HELD.get()
    return seat if seat and (seat.stays_until is None) == (_STANDING.get() == "live") else None


class Seats:
    def __init__(self, database: Database, limit: Limit) -> None:
        self._database = database
        self._limit = limit
        self._lock = threading.Lock()
        self._held: set[Seat] = set()
        # Of those, the ones that were left to others while their turns waited for a persona.
        self._vacated: set[Seat] = set()
        self._watcher: threading.Thread | None = None
        self._has_background = threading.Event()

    @contextmanager
    def live(self, cancellation: Cancellation | None) -> Iterator[Seat]:
        """First come, first served. Without the database there is no limit, so that a chat can go on."""
        with self._holding(seat := Seat(cancellation=cancellation)):
            with suppress(ServiceError):
                self._queue(seat, max(_LEAST_WAITING, _WAITING_SHARE * self._limit.seats))
            with when_held_up(partial(self._vacate, seat)):
                yield seat

    def take_again(self, seat: Seat) -> None:
        """Before a call, in case the seat was vacated. Its turn was admitted once, so no queue is too long for it."""
        with self._lock:
            if seat not in self._vacated:
                return
            self._vacated.remove(seat)
        with suppress(ServiceError):
            self._queue(seat, math.inf)

    @contextmanager
    def background(self, *, shares: bool) -> Iterator[Seat]:
        """It never waits, and takes at most half of the seats. Unless it `shares`, any live turn displaces it."""
        with self._holding(seat := Seat(self._limit.seats if shares else 0, cancellation=Cancellation())):
            if self._ask(seat):
                raise GaveWayError
            self._has_background.set()
            yield seat

    def _queue(self, seat: Seat, most_waiting: float) -> None:
        limit, deadline = self._limit, time.monotonic() + self._limit.wait_s
        while place := self._ask(seat):
            if place > most_waiting or time.monotonic() >= deadline:
                raise OverloadedError(
                    f"The language model is busy: it takes {limit.seats} call(s) at once, and {place - 1} more wait. "
                    "Try again shortly, or raise MEMORY_PLATFORM_LLM_CONCURRENCY if its server can do more."
                )
            time.sleep(min(place * _LOOK_EVERY_S, _LONGEST_PAUSE_S))
            if seat.cancellation:
                seat.cancellation.check()

    def _vacate(self, seat: Seat) -> None:
        with self._lock:
            if seat in self._vacated or seat not in self._held:
                return
            self._vacated.add(seat)
        self._free(seat)

    def _free(self, seat: Seat) -> None:
        with suppress(ServiceError), self._database.connection() as connection:
            connection.execute("DELETE FROM projection.seat WHERE id = %s", [seat.id])

    def _ask(self, seat: Seat) -> int:
        with self._database.connection() as connection:
            values = [seat.id, self._limit.server, self._limit.seats, seat.stays_until, _LEASE_S]
            return int(one_row(connection, "SELECT projection.take_seat(%s, %s, %s, %s, %s)", values)[0])

    @contextmanager
    def _holding(self, seat: Seat) -> Iterator[None]:
        with self._lock:
            self._held.add(seat)
            if not (self._watcher and self._watcher.is_alive()):
                self._watcher = threading.Thread(target=self._watch, daemon=True)
                self._watcher.start()
        before = _HELD.set(seat)
        try:
            yield
        finally:
            _HELD.reset(before)
            with self._lock:
                self._held.remove(seat)
                self._vacated.discard(seat)
            self._free(seat)

    def _watch(self) -> None:
        """Renews this process's leases, and breaks off its background calls when they must give way."""
        renewed_at = time.monotonic()
        while True:
            if self._has_background.wait(_RENEW_EVERY_S):
                time.sleep(_LOOK_EVERY_S)
            with self._lock:
                held = {seat.id: seat for seat in self._held}
                if not (background := [id for id, seat in held.items() if seat.stays_until is not None]):
                    self._has_background.clear()
                if not held:
                    self._watcher = None
                    return
            with suppress(ServiceError), self._database.connection() as connection:
                if time.monotonic() - renewed_at >= _RENEW_EVERY_S:
                    renewed_at = time.monotonic()
                    renewal = "UPDATE projection.seat SET lapses_at = now() + %s * interval '1 s' WHERE id = ANY(%s)"
                    connection.execute(renewal, [_LEASE_S, list(held)])
                query = "SELECT id FROM projection.displaced WHERE id = ANY(%s)"
                for (id,) in connection.execute(query, [background]) if background else ():
                    if cancellation := held[id].cancellation:
                        cancellation.set()
