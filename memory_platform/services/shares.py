"""No persona can take all of a process's connections. Past its share, its work waits here and holds none."""

import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from memory_platform.errors import BusyError
from memory_platform.schemas.limits import MAX_HELD_UP_REQUESTS

_MOST_CONNECTIONS = 8
# Each share may always have one connection. This bounds the further ones of all shares together.
_MOST_FURTHER_CONNECTIONS = 12

_GIVING_UP: ContextVar[tuple[Callable[[], None], ...]] = ContextVar("giving_up", default=())


@contextmanager
def when_held_up(give_up: Callable[[], None]) -> Iterator[None]:
    """For a thread that holds something which other personas need. `give_up` may be called often, from any thread."""
    before = _GIVING_UP.set((*_GIVING_UP.get(), give_up))
    try:
        yield
    finally:
        _GIVING_UP.reset(before)


@dataclass(eq=False)
class _Claim:
    thread: int = field(default_factory=threading.get_ident)
    giving_up: tuple[Callable[[], None], ...] = field(default_factory=_GIVING_UP.get)
    answered: threading.Event = field(default_factory=threading.Event)

    def step_aside(self) -> None:
        for give_up in self.giving_up:
            give_up()


@dataclass
class _Share:
    admitted: set[_Claim] = field(default_factory=set)
    waiting: deque[_Claim] = field(default_factory=deque)
    # One of its connections has been waiting for a lock, and none has come back since.
    is_held_up: bool = False


class Shares:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._shares: dict[Hashable, _Share] = {}

    @contextmanager
    def one_of(self, key: Hashable) -> Iterator[None]:
        """First come, first served. With None, the work belongs to no share and never waits."""
        if key is None:
            yield
            return
        claim = _Claim()
        with self._lock:
            share = self._shares.setdefault(key, _Share())
            # A thread that has a connection of this share would be waiting for itself.
            if any(each.thread == claim.thread for each in share.admitted):
                _admit(share, claim)
            else:
                share.waiting.append(claim)
                self._admit_those_that_fit()
                self._refuse_the_excess(share)
        try:
            if share.is_held_up:
                claim.step_aside()
            claim.answered.wait()
            if claim not in share.admitted:
                raise BusyError(
                    "This persona is locked, as by an erasure or an app's open transaction, and "
                    f"{MAX_HELD_UP_REQUESTS} requests are waiting already. Try again shortly."
                )
            yield
        finally:
            self._leave(key, share, claim)

    def hold_up(self, key: Hashable) -> None:
        """One of this share's connections waits for a lock, so all of its work lets go of what others need."""
        with self._lock:
            share = self._shares.get(key)
            if share is None or share.is_held_up:
                return
            share.is_held_up = True
            self._refuse_the_excess(share)
            claims = [*share.admitted, *share.waiting]
        for claim in claims:
            claim.step_aside()

    def _leave(self, key: Hashable, share: _Share, claim: _Claim) -> None:
        with self._lock:
            if claim in share.admitted:
                share.admitted.remove(claim)
                share.is_held_up = False
            elif claim in share.waiting:
                share.waiting.remove(claim)
            if not share.admitted and not share.waiting and self._shares.get(key) is share:
                del self._shares[key]
            self._admit_those_that_fit()

    def _admit_those_that_fit(self) -> None:
        further = sum(max(0, len(share.admitted) - 1) for share in self._shares.values())
        for share in self._shares.values():
            if share.waiting and not share.admitted:
                _admit(share, share.waiting.popleft())
            while share.waiting and len(share.admitted) < _MOST_CONNECTIONS and further < _MOST_FURTHER_CONNECTIONS:
                _admit(share, share.waiting.popleft())
                further += 1

    def _refuse_the_excess(self, share: _Share) -> None:
        """Each waiter has a thread, and the server has only so many. The latest to come are refused."""
        held_up = sum(len(each.waiting) for each in self._shares.values() if each.is_held_up)
        while share.is_held_up and share.waiting and held_up > MAX_HELD_UP_REQUESTS:
            share.waiting.pop().answered.set()
            held_up -= 1


def _admit(share: _Share, claim: _Claim) -> None:
    share.admitted.add(claim)
    claim.answered.set()
