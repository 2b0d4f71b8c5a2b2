"""Cuts a message into the spans that are embedded, since one vector blurs a long text and ignores its end."""

import re
from collections.abc import Iterator

# Sizes are UTF-8 bytes, by which a Chinese and an English sentence of the same content are about equally long.
_SMALLEST = 160
_LARGEST = 480
_PASSAGES_WANTED = 4

_SENTENCE_END = re.compile(r"""[.!?…]["'”’)]*\s+|[。！？；]+[”’」』）]*\s*|\n\s*""")
_LAST_PAUSE = re.compile(r".*[\s，、,]", re.DOTALL)


def passages(text: str) -> list[tuple[int, int]]:
    """Character spans, in order, that cover all but white space. They hold whole sentences where those fit."""
    whole = _size(text)
    if whole <= _SMALLEST:
        return [(len(text) - len(text.lstrip()), len(text.rstrip()))] if text.strip() else []
    size = min(max(whole // _PASSAGES_WANTED, _SMALLEST), _LARGEST)
    spans: list[tuple[int, int]] = []
    for start, end in _pieces(text):
        if spans and end - spans[-1][0] <= size and _size(text[spans[-1][0] : end]) <= size:
            spans[-1] = (spans[-1][0], end)
        else:
            spans.append((start, end))
    return spans


def sentence_spans(text: str) -> list[tuple[int, int]]:
    return list(_pieces(text))


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in _pieces(text)]


def opening(text: str, most_bytes: int) -> int:
    """Where to cut the text so that its start stands for it: within one line, and between words if it has any."""
    line = text[:most_bytes].encode(errors="replace")[:most_bytes].decode(errors="ignore")
    if (line_end := line.find("\n", len(line) - len(line.lstrip()))) >= 0:
        return len(line[:line_end].rstrip())
    pause = _LAST_PAUSE.match(line, len(line) // 2) if len(line) < len(text) else None
    return len(pause[0].rstrip(" ,，、")) + len(line) // 2 if pause else len(line)


def _pieces(text: str) -> Iterator[tuple[int, int]]:
    """The sentences, with any that is too long for one passage cut at its pauses."""
    start = 0
    for sentence_end in (*(match.end() for match in _SENTENCE_END.finditer(text)), len(text)):
        while start < sentence_end:
            piece = text[start : min(sentence_end, start + _LARGEST)]
            piece = piece[: len(piece.encode(errors="replace")[:_LARGEST].decode(errors="ignore"))]
            if start + len(piece) < sentence_end and (pause := _LAST_PAUSE.match(piece, len(piece) // 2)):
                piece = piece[: pause.end()]
            if piece.strip():
                yield start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip())
            start += len(piece)


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
