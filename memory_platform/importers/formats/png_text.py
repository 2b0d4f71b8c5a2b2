"""Takes a character card out of a PNG's text chunks."""

import base64
import os
import struct
from typing import IO

from PIL import PngImagePlugin

from memory_platform.importers.shapes import ShapeError
from memory_platform.schemas.limits import MAX_RECORD_CHARS

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"

_MOST_CHUNKS = 1_000_000
_CUT_SHORT = "The PNG is cut short or damaged. Download it again."
_TOO_LONG = f"The card is over the limit of {MAX_RECORD_CHARS:,} characters. Shorten its lore."


def embedded_card(file: IO[bytes]) -> str:
    try:
        texts = _texts(file)
    except (OSError, SyntaxError, struct.error):
        raise ShapeError(_CUT_SHORT) from None
    except ValueError:
        raise ShapeError(_TOO_LONG) from None
    # A version 3 card carries a version 2 copy for older apps.
    card = texts.get("ccv3") or texts.get("chara")
    if not card:
        raise ShapeError(
            "This PNG holds no character card (no chara or ccv3 chunk). Chat apps and image editors strip it, "
            "so get the original file."
        )
    try:
        return base64.b64decode(card + "==").decode("utf-8-sig")
    except ValueError:
        raise ShapeError("The card inside the PNG is not base64 of UTF-8 text. Export the card again.") from None


def _texts(file: IO[bytes]) -> dict[str, str]:
    """Goes by chunks, because `Image.text` decodes every pixel and checks no sum of a chunk that follows them."""
    # Pillow inflates only 1 MiB a chunk by default. Its limit on all of a file's text stays.
    PngImagePlugin.MAX_TEXT_CHUNK = MAX_RECORD_CHARS
    file.seek(len(PNG_SIGNATURE))
    stream = PngImagePlugin.PngStream(file)
    for _ in range(_MOST_CHUNKS):
        kind, position, length = stream.read()
        if kind == b"IEND":
            return {keyword.lower(): text for keyword, text in stream.im_text.items()}
        if kind not in (b"tEXt", b"zTXt", b"iTXt"):
            file.seek(length + 4, os.SEEK_CUR)
        elif length <= MAX_RECORD_CHARS:
            stream.crc(kind, stream.call(kind, position, length))
        else:
            break
    raise ShapeError(_CUT_SHORT)
