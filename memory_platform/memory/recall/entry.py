"""What ranking needs to know of one memory. It holds none of the text."""

import re
from datetime import datetime
from typing import NamedTuple

from memory_platform.memory.text.terms import term_id, terms
from memory_platform.memory.text.times import named_periods
from memory_platform.schemas.results import Memory

# One pattern, whose group is empty for the second person.
_PERSON = re.compile(r"(?=[imwoy我你您妳])(?:(\b(?:i|me|my|we|our)\b|我)|\byour?\b|[你您妳])")
_ENDS_IN_A_QUESTION = re.compile(r"[?？]\W*\Z")
_ENDING_CHARS = 20


class Entry(NamedTuple):
    seq: int
    at: datetime
    kind: str
    conversation: str | None
    speaker: str | None
    role: str | None
    # Days are ordinals of the speaker's own calendar.
    day: int
    # In hundredths, from -100 if it is all about the listener to 100 if it is all about the speaker.
    self_reference: int
    asks: bool
    terms: list[int]
    # The first and last day of each period that the text names.
    periods: list[int]


def entry_of(memory: Memory, *, southern: bool = False) -> Entry:
    persons = _PERSON.findall(memory.text.lower())
    second = persons.count("")
    first = len(persons) - second
    periods = named_periods(memory.text, memory.at.date(), southern=southern)
    days = [day.toordinal() for period in periods for day in period]
    return Entry(
        seq=memory.seq,
        at=memory.at,
        kind=memory.kind,
        conversation=memory.conversation,
        speaker=memory.speaker,
        role=memory.role,
        day=memory.at.toordinal(),
        self_reference=100 * (first - second) // (first + second + 1),
        asks=bool(_ENDS_IN_A_QUESTION.search(memory.text.rstrip()[-_ENDING_CHARS:])),
        terms=list(map(term_id, terms(memory.text))),
        periods=days,
    )
