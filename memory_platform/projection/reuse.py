"""Answers that one turn has read, and that later ones can use while nothing they rest on has changed."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from memory_platform.services.caches import RecentlyUsed

T = TypeVar("T")

# Enough for some 500 personas. An answer is a few seqs, or at most a few pages of text.
_MOST_ANSWERS = 4_000


class ReusedAnswers:
    def __init__(self, most: int = _MOST_ANSWERS) -> None:
        self._held = RecentlyUsed[Hashable, tuple[object, Any]](most)

    def get(self, question: Hashable, basis: object, read: Callable[[], T]) -> T:
        """The last answer if it had an equal basis, or else a new one. It is shared, so nobody may change it."""
        held = self._held.get(question)
        if held is None or held[0] != basis:
            held = basis, read()
            self._held.put(question, held)
        answer: T = held[1]
        return answer

    def drop(self, question: Hashable) -> None:
        # No basis equals a new object.
        self._held.put(question, (object(), None))
