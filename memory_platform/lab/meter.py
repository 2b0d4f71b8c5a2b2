"""Counts, bounds and seeds the calls to language models."""

import hashlib
from collections import Counter
from dataclasses import replace
from functools import partial

from memory_platform.models.chat import ChatRequest, Completion
from memory_platform.models.language_model import LanguageModel, Send


class OutOfCallsError(Exception):
    """No ModelError, because a turn would go on without the call, and be measured as if it were whole."""


def seed_of(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:4]) >> 1


class Meter:
    def __init__(self, calls: int, most_calls: int | None) -> None:
        self.calls = calls
        self._most_calls = most_calls
        self.begin(0)

    def begin(self, seed: int, alternatives: int = 0) -> None:
        """Turns that begin with one seed get the same chance, so that what differs is due to their prompts."""
        self._seed, self._alternatives = seed, alternatives
        self._made = Counter[str]()
        self.last: Completion | None = None

    def watch(self, model: LanguageModel, part: str) -> LanguageModel:
        model.around = partial(self._call, part)
        return model

    def _call(self, part: str, request: ChatRequest, send: Send) -> Completion:
        if self._most_calls is not None and self.calls >= self._most_calls:
            raise OutOfCallsError
        self.calls += 1
        self._made[part] += 1
        alternatives = self._alternatives if part == "voice" else 0
        self.last = send(replace(request, seed=seed_of(self._seed, part, self._made[part]), alternatives=alternatives))
        return self.last
