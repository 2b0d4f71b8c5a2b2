"""Takes a character card out of a PNG's text chunks."""

import base64
import os
import struct
import zlib
from typing import IO

from memory_platform.importers.shapes import ShapeError
from memory_platform.schemas.limits import MAX_RECORD_CHARS

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"

_MOST_CHUNKS = 1_000_000
# Newest first: a version 3 card carries a version 2 copy for older apps.
_KEYWORDS = (b"ccv3", b"chara")
_CUT_SHORT = "The PNG is cut short or damaged. Download it again."


def embedded_card(file: IO[bytes]) -> str:
    texts = _card_chunks(file)
    if not (keyword := next((each for each in _KEYWORDS if each in texts), None)):
        raise ShapeError(
            "This PNG holds no character card (no chara or ccv3 chunk). Chat apps and image editors strip it, "
            "so get the original file."
        )
    try:
        return base64.b64decode(texts[keyword] + b"==").decode("utf-8-sig")
    except ValueError:
        raise ShapeError("The card inside the PNG is not base64 of UTF-8 text. Export the card again.") from None


def _card_chunks(file: IO[bytes]) -> dict[bytes, bytes]:
    texts: dict[bytes, bytes] = {}
    file.seek(len(PNG_SIGNATURE))
    for _ in range(_MOST_CHUNKS):
        if len(header := file.read(8)) < 8:
            break
        length, kind = struct.unpack(">I4s", header)
        if kind == b"IEND":
            return texts
        if kind not in (b"tEXt", b"zTXt", b"iTXt"):
            file.seek(length + 4, os.SEEK_CUR)
            continue
        if length > MAX_RECORD_CHARS:
            break
        data = file.read(length)
        if file.read(4) != zlib.crc32(kind + data).to_bytes(4):
            break
        keyword, _separator, text = data.partition(b"\0")
        if keyword.lower() in _KEYWORDS:
            texts[keyword.lower()] = _text_of_chunk(kind, text)
    raise ShapeError(_CUT_SHORT)


def _text_of_chunk(kind: bytes, data: bytes) -> bytes:
    if kind == b"tEXt":
        return data
    # iTXt has a flag and a method, then a language and a translated keyword; zTXt has only the method.
    text = data[2:].split(b"\0", 2)[-1] if kind == b"iTXt" else data[1:]
    if kind == b"iTXt" and data[:1] == b"\0":
        return text
    inflater = zlib.decompressobj()
    try:
        text = inflater.decompress(text, MAX_RECORD_CHARS)
    except zlib.error:
        raise ShapeError(_CUT_SHORT) from None
    if inflater.unconsumed_tail:
        raise ShapeError(f"The card is over the limit of {MAX_RECORD_CHARS:,} characters. Shorten its lore.")
    return text
