"""Keeping the monologue out of the reply. Small models recite their notes, whatever they are told."""

import re
from collections.abc import Iterable

from memory_platform.memory.text.terms import terms
from memory_platform.turn.participant import OnText

_SENTENCE = re.compile(r""".*?(?:[.!?]["'”’]*\s+|[。！？\n]+["”’]*)""", re.DOTALL)
_PUNCTUATION = re.compile(r"[\W_]+")
# In UTF-8. A shorter note, such as a name, may well be the answer too.
_TELLING_BYTES = 16
_COMPARED_CHARS = 10_000


class LeakFilter:
    """Passes a reply on sentence by sentence, less those that name a slot or repeat a note."""

    def __init__(self, monologue: str, heading: str, memories: Iterable[str], on_text: OnText | None) -> None:
        slots, _, notes = zip(*(line.partition(": ") for line in monologue.split("\n")), strict=True)
        self._label = re.compile(
            rf"""(?:^\W*|["“])(?:{"|".join(map(re.escape, slots))})["”*]*\s*[:：]""", re.IGNORECASE
        )
        parts = (part for note in (*notes, heading) for part in (note, *_SENTENCE.findall(note + "\n")))
        # A note that only restates a memory is no secret, and is probably the answer.
        known = [set(terms(memory[:_COMPARED_CHARS])) for memory in memories]
        own = (part for part in parts if not any(set() < set(terms(part)) <= memory for memory in known))
        self._notes = {bare for part in own if len((bare := _bare(part)).encode()) >= _TELLING_BYTES}
        self._on_text = on_text
        self._waiting = ""
        self.text = ""

    def feed(self, piece: str) -> None:
        self._waiting += piece
        while sentence := _SENTENCE.match(self._waiting):
            self._waiting = self._waiting[sentence.end() :]
            self._pass_on(sentence[0])

    def finish(self) -> str:
        self._pass_on(self._waiting)
        return self.text.strip()

    def _pass_on(self, sentence: str) -> None:
        bare = _bare(sentence)
        if self._label.search(sentence) or any(note in bare for note in self._notes):
            return
        # Nothing is shown until something is said, so that a second attempt starts clean.
        if self.text or bare or not sentence.isascii():
            self.text += sentence
            if self._on_text:
                self._on_text(sentence)


def _bare(text: str) -> str:
    return _PUNCTUATION.sub("", text.casefold())
