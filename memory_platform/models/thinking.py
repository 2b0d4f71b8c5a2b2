"""Separates a reply from the <think> blocks in it, as it streams."""

import re

_OPEN, _CLOSE = "<think>", "</think>"
_TAG = re.compile(f"({_OPEN}|{_CLOSE})")


class ThinkingFilter:
    """However the stream is cut into chunks, the result is the same. The text has no white space at either end."""

    def __init__(self, *, keeps_first_space: bool = False) -> None:
        self._keeps_first_space = keeps_first_space
        self.text = ""
        self.reasoning = ""
        self._is_thinking = False
        self._has_seen_tag = False
        self._possible_tag = ""
        self._trailing_space = ""

    def feed(self, chunk: str) -> str:
        """Returns what can be shown now."""
        stream = self._possible_tag + chunk
        ending = stream[stream.rfind("<") :] if "<" in stream else ""
        could_become_tag = any(tag != ending and tag.startswith(ending) for tag in (_OPEN, _CLOSE))
        self._possible_tag = ending if could_become_tag else ""
        return "".join(self._take(piece) for piece in _TAG.split(stream.removesuffix(self._possible_tag)))

    def finish(self) -> str:
        """Returns what was held back in case it became a tag."""
        rest, self._possible_tag = self._possible_tag, ""
        return self._take(rest)

    def _take(self, piece: str) -> str:
        if piece in (_OPEN, _CLOSE):
            if piece == _CLOSE and not self._has_seen_tag:
                # Some chat templates open the block in the prompt, so everything up to here was thinking.
                self.reasoning, self.text, self._trailing_space = self.text, "", ""
            self._is_thinking, self._has_seen_tag = piece == _OPEN, True
            return ""
        if self._is_thinking:
            self.reasoning += piece
            return ""
        pending = self._trailing_space + piece if self.text or self._keeps_first_space else piece.lstrip()
        shown = pending.rstrip()
        self._trailing_space = pending[len(shown) :]
        self.text += shown
        return shown
