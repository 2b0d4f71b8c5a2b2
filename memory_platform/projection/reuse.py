"""Answers that one turn has read, and that later ones can use while nothing they rest on has changed."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")

# Enough for some 500 personas. An answer is a few seqs, or at most a few pages of text.
_MOST_ANSWERS = 4_000


class ReusedAnswers:
    def __init__(self, most: int = _MOST_ANSWERS) -> None:
        self._most = most
        self._held: OrderedDict[Hashable, tuple[object, Any]] = OrderedDict()
        self._changing = threading.Lock()

    def get(self, question: Hashable, basis: object, read: Callable[[], T]) -> T:
        """The last answer if it had an equal basis, or else a new one. It is shared, so nobody may change it."""
        held = self._held.get(question)
        answer: T = held[1] if held and held[0] == basis else read()
        with self._changing:
            self._held[question] = basis, answer
            self._held.move_to_end(question)
            if len(self._held) > self._most:
                self._held.popitem(last=False)
        return answer
