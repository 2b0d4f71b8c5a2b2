"""Streaming a reply through the verifier. What has been shown can't be taken back, so a later draft goes on from it."""

from collections.abc import Callable

from memory_platform.faculties.identity.clauses import finished_part, sentence_spans
from memory_platform.faculties.identity.verifier import Verifier
from memory_platform.schemas.values import storable

# Each look goes over the whole text, so a long one is looked at only when it has grown by this share.
_GROWTH = 0.02


class Gate:
    """Passes on each sentence once the text up to its end has no fault."""

    def __init__(self, verifier: Verifier, on_text: Callable[[str], None]) -> None:
        self._verifier = verifier
        self._on_text = on_text
        self._passed = ""
        self._from_earlier_drafts = ""
        self._arrived = ""
        self._looked_at = 0

    @property
    def shown(self) -> str:
        return self._passed.rstrip()

    def begin_draft(self) -> None:
        self._from_earlier_drafts, self._arrived, self._looked_at = self._passed, "", 0

    def feed(self, piece: str) -> None:
        self._arrived += storable(piece)
        finished = self._looked_at + finished_part(self._arrived[self._looked_at :])
        if finished > self._looked_at * (1 + _GROWTH):
            self._looked_at = finished
            text = self.whole(self._arrived[:finished])
            if self._verifier.check(text, unfinished=True).passed:
                self.release(text)

    def whole(self, draft: str) -> str:
        """The reply that this draft makes, with what was shown before it, and without saying that again."""
        before = self._from_earlier_drafts
        said = {before[start:end].strip() for start, end in sentence_spans(before)}
        if not said:
            return draft.lstrip()
        sentences = (draft[start:end] for start, end in sentence_spans(draft))
        return before + "".join(each for each in sentences if each.strip() not in said).lstrip()

    def release(self, text: str) -> None:
        new, self._passed = text.rstrip()[len(self.shown) :], text
        if new:
            self._on_text(new)
