"""The replies that the console has asked for. Each is written in a thread, and goes on if no page watches."""

import threading
from collections.abc import Callable, Iterator
from uuid import UUID

from memory_platform.models.cancellation import Cancellation, CancelledError
from memory_platform.schemas.turns import Turn
from memory_platform.server.failures import FailedRequest

_MOST_REMEMBERED = 1_000
_STOPPING_S = 10
_WATCHING_S = 0.5

Write = Callable[[Callable[[str], None], Cancellation], Turn]


class Reply:
    """Once it is over, the log has its words, and only its notes or its failure stay here."""

    def __init__(self) -> None:
        self.is_over = False
        self.failure: str | None = None
        self.notes: list[str] = []
        self._text = ""
        self._cancellation = Cancellation()
        self._changed = threading.Condition()

    def run(self, write: Write) -> None:
        try:
            self.notes = write(self._add, self._cancellation).notes
        except CancelledError:
            pass
        except Exception as error:
            self.failure = FailedRequest.of(error).body["error"]["message"]
        with self._changed:
            self.is_over, self._text = True, ""
            self._changed.notify_all()

    def stop(self) -> None:
        self._cancellation.set()
        with self._changed:
            self._changed.wait_for(lambda: self.is_over, _STOPPING_S)

    def pieces(self) -> Iterator[str]:
        """From its start. An empty one comes while the model is silent, so that the reader can give up."""
        shown = 0
        while True:
            with self._changed:
                if len(self._text) == shown and not self.is_over:
                    self._changed.wait(_WATCHING_S)
                if self.is_over:
                    return
                piece, shown = self._text[shown:], len(self._text)
            yield piece

    def _add(self, piece: str) -> None:
        self._cancellation.check()
        with self._changed:
            self._text += piece
            self._changed.notify_all()


class Replies:
    """By the message that each answers. Each server process knows only its own."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._replies: dict[tuple[UUID, int], Reply] = {}

    def find(self, persona: UUID, seq: int) -> Reply | None:
        return self._replies.get((persona, seq))

    def begin(self, persona: UUID, seq: int) -> Reply | None:
        """None if one is under way."""
        with self._lock:
            earlier = self._replies.get((persona, seq))
            if earlier and not earlier.is_over:
                return None
            if len(self._replies) >= _MOST_REMEMBERED:
                del self._replies[next(key for key, each in self._replies.items() if each.is_over)]
            reply = self._replies[persona, seq] = Reply()
        return reply
