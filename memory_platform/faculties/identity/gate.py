"""The gate: it streams a draft to the user, and keeps its slips from them.

What has been shown can't be taken back. So a draft is given up only while none of it has been shown. After that it is
the reply, less the sentence or clause that slips. Two drafts are never joined.
"""

from collections.abc import Callable

import regex

from memory_platform.faculties.identity.sentences import finished_part, own_words, sentence_spans
from memory_platform.faculties.identity.slips import ONSET, Slips, recites
from memory_platform.schemas.identity import Fault
from memory_platform.schemas.limits import MAX_CHECKED_CHARS
from memory_platform.schemas.values import storable

_JOINT = r"(?:[,;，；]|\s*[–—])\s*(?:(?:and|but|so)\s+|但是?|不过)?"
_ONSET = regex.compile(rf"(?:{_JOINT})?(?:{ONSET})")
_ENDS_IN_A_JOINT = regex.compile(rf"{_JOINT}$")
# These say nothing yet, and are what slips most often follow, so they wait for the next word.
_COURTESIES = (
    r"""[\s"“「]*(?:(?:h(?:i|ello|ey)(?: there)?|well|oh|(?:i'm )?sorry|i apologi[sz]e|but"""
    r"|[你您]好|嗨|很?抱歉|对不起)[\W\s]*)*"
)
_ONLY_COURTESIES = regex.compile(_COURTESIES, regex.IGNORECASE)
# Each look goes over the whole text, so a long one is looked at only when it has grown by this share.
_GROWTH = 0.02
# So long a start with no end of sentence is no introduction.
_OPENING_CHARS = 400
# The marks that end a sentence may come in several pieces.
_ENDING_CHARS = 8


class Gate:
    """For one draft. Its first sentence goes out word by word, and each later one when it is whole."""

    def __init__(self, slips: Slips, on_text: Callable[[str], None]) -> None:
        self._slips = slips
        self._on_text = on_text
        self._arrived = ""
        # How much of that has been shown or left out.
        self._settled = 0
        self._looked_at = 0
        self._is_stopped = False
        self.shown = ""
        # Asked who it is, its first sentence is the likeliest to slip.
        self._is_eager = not slips.asked.about & {"name", "role"}

    def feed(self, piece: str) -> None:
        self._arrived += storable(piece)
        if self._is_stopped:
            return
        finished = finished_part(self._arrived, max(0, len(self._arrived) - len(piece) - _ENDING_CHARS))
        if finished > self._looked_at * (1 + _GROWTH):
            self._looked_at = finished
            self._pass_sentences(finished)
        if self._is_eager and not self._is_stopped:
            self._pass_words()

    def finish(self, draft: str) -> str:
        """The reply that this draft makes, once some of it has been shown."""
        self._arrived = self._arrived[: len(self._arrived) - len(self._arrived.lstrip())] + draft.lstrip()
        self._pass_sentences(len(self._arrived))
        return self.shown

    def _pass_words(self) -> None:
        if self._settled > _OPENING_CHARS:
            self._show(len(self._arrived))
            return
        text = self._arrived.replace("’", "'")
        if len(text) - self._settled > _OPENING_CHARS:
            # It has been held so long that it is no slip's start. It waits for its sentence, as later words do.
            self._is_eager = False
            return
        onset = _ONSET.search(text, self._settled, partial=True)
        end = onset.start() if onset else len(text)
        if self.shown or not _ONLY_COURTESIES.fullmatch(text, 0, end, partial=True):
            self._show(end)

    def _pass_sentences(self, end: int) -> None:
        text = self._arrived[:end]
        found = self._slips.found_in(text[:MAX_CHECKED_CHARS]) if self._settled < MAX_CHECKED_CHARS else []
        faults = [each for each in found if each.end > self._settled]
        if not self.shown:
            self._is_stopped = bool(faults)
            if faults or _ONLY_COURTESIES.fullmatch(text.replace("’", "'")):
                return
        self._is_eager = False
        for fault in sorted(faults, key=lambda fault: fault.start):
            self._leave_out(fault, text)
        if not self._is_stopped:
            self._show(end)

    def _leave_out(self, fault: Fault, text: str) -> None:
        """A slip in the middle of a clause that has been shown goes out, since half a clause would be worse."""
        if fault.end <= self._settled or self._is_stopped:
            return
        start = max((first for first, _ in sentence_spans(text) if first <= fault.start), default=0)
        # A stage direction before its first word stays.
        first_word = len(text) - len(own_words(text)[start:].lstrip())
        if first_word >= self._settled:
            self._show(first_word)
            self._settled = fault.end
        elif joint := _ENDS_IN_A_JOINT.search(text, self._settled, fault.start):
            self._show(joint.start())
            self._send("." if joint[0][0] not in "，；" else "。")
            self._settled = fault.end
        else:
            return
        if recites(fault.text):
            self._is_stopped = True

    def _show(self, end: int) -> None:
        """Space is held back until a word follows it."""
        new = self._arrived[self._settled : end].rstrip()
        self._settled += len(new)
        self._send(new if self.shown else new.lstrip())

    def _send(self, text: str) -> None:
        if text:
            self.shown += text
            self._on_text(text)
