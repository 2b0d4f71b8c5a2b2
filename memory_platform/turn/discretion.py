"""Keeping the monologue out of the reply. Small models recite their notes, whatever they are told."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar

from memory_platform.memory.language import language_for
from memory_platform.memory.text.terms import terms
from memory_platform.models.chat import Completion
from memory_platform.turn.context import Composition
from memory_platform.turn.material import Material
from memory_platform.turn.phrases import PHRASES

OnText = Callable[[str], None]
Logged = TypeVar("Logged")
Generate = Callable[[Material, OnText | None], tuple[Composition, Logged, Completion]]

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


def speak_discreetly(
    material: Material, on_text: OnText | None, generate: Generate[Logged]
) -> tuple[Composition, Logged, Completion]:
    """If nothing but the monologue comes back, the voice is asked again without it."""
    seq = material.steered.monologue_seq
    if seq and (monologue := material.sources.field(seq, "text")):
        heading = PHRASES[language_for(material.settings, material.message.text)].monologue
        reply = LeakFilter(monologue, heading, (f"{hit.speaker} {hit.text}" for hit in material.steered.hits), on_text)
        composition, context, completion = generate(material, reply.feed)
        if text := reply.finish():
            return composition, context, replace(completion, text=text)
        material = replace(material, steered=replace(material.steered, monologue_seq=None))
    return generate(material, on_text)


def _bare(text: str) -> str:
    return _PUNCTUATION.sub("", text.casefold())
