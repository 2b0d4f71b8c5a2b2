"""Tells which encoding a text file is in."""

import codecs
from typing import IO

import chardet

from memory_platform.errors import InvalidInputError

# Nothing in a file proves one of these, so an import says that it assumed it.
GUESSED = ("gb18030", "cp1252")

_WIDE = ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# These can pass for a guessed one. They are candidates so that they don't, and are read only when named.
_LOOKALIKES = ("big5", "shift_jis", "euc_jp", "euc_kr", "cp1250", "cp1251", "cp1253", "cp1254")
_CANDIDATES = ("utf-8", "utf-8-sig", *_WIDE, *GUESSED, *_LOOKALIKES)
_BLOCK_BYTES = 4096
_SAMPLE_BYTES = 1 << 16


def encoding_named(name: str) -> str:
    try:
        "a".encode(name)
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        raise InvalidInputError(f'Unknown encoding "{name[:40]}". Give one such as utf-8, gb18030 or cp1252.') from None


def detect_encoding(file: IO[bytes]) -> str:
    """What is in doubt counts as UTF-8, so that reading stops at its first bad line and asks for the encoding."""
    sample = _sample(file)
    guess = chardet.detect(sample, include_encodings=_CANDIDATES, no_match_encoding=None, compat_names=False)
    encoding = guess["encoding"] or "utf-8"
    # They share most letters with Windows-1252, and where the file has no others it makes no difference.
    if encoding in ("cp1250", "cp1254") and sample.decode(encoding, "replace") == sample.decode("cp1252", "replace"):
        encoding = "cp1252"
    if encoding in _WIDE or (encoding in GUESSED and not _is_ambiguous(sample, encoding)):
        return encoding
    return "utf-8"


def _sample(file: IO[bytes]) -> bytes:
    """The first lines that aren't plain ASCII, however late they come."""
    block = file.read(_BLOCK_BYTES)
    while block and block.isascii() and b"\0" not in block:
        block = file.read(_BLOCK_BYTES)
    sample = block + file.read(_SAMPLE_BYTES)
    # UTF-16 and UTF-32 can't be split into lines as bytes.
    if b"\0" in sample:
        return sample
    return b"".join(line for line in sample.splitlines(keepends=True) if not line.isascii())


def _is_ambiguous(sample: bytes, guess: str) -> bool:
    """chardet answers Windows-1252 for UTF-8 with one bad byte, and for English with a few Chinese words."""
    if _valid_share(sample, "utf-8") >= 0.5:
        return True
    return guess == "cp1252" and _valid_share(sample, "gb2312") >= 0.9


def _valid_share(sample: bytes, encoding: str) -> float:
    beyond_ascii = [character for character in sample.decode(encoding, "replace") if not character.isascii()]
    return 1 - beyond_ascii.count("\ufffd") / max(len(beyond_ascii), 1)
