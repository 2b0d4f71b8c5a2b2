"""Tells which encoding a text file is in."""

import codecs
import re
from typing import IO

from memory_platform.errors import InvalidInputError

_SAMPLE_BYTES = 1 << 20
# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_BEYOND_ASCII = re.compile("[^\x00-\x7f]")
_UNDECODED = re.compile("[\ud800-\udfff]")
# Western letters, punctuation, Chinese and Japanese, and emoji.
_PLAUSIBLE = re.compile("[\xc0-\xff\u2000-\u27bf\u3000-\u9fff\uff00-\uffef\U0001f000-\U0001faff]")
# Accented letters and emoji: GB18030 spells them with bytes that Western text doesn't put together.
_NEVER_BY_CHANCE = re.compile("[\xa1-\u024f\U0001f000-\U0001faff]")


def encoding_named(name: str) -> str:
    try:
        "a".encode(name)
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        raise InvalidInputError(f'Unknown encoding "{name[:40]}". Give one such as utf-8, gb18030 or cp1252.') from None


def detect_encoding(file: IO[bytes]) -> str:
    sample = file.read(_SAMPLE_BYTES)
    for mark, encoding in _MARKS:
        if sample.startswith(mark):
            return encoding
    even, odd = sample[0::2].count(0), sample[1::2].count(0)
    if abs(even - odd) > len(sample) / 20 + 1:
        return "utf-16-be" if even > odd else "utf-16-le"
    # The first accented letter may come late in the file.
    while sample and sample.isascii():
        sample = file.read(_SAMPLE_BYTES)
    sample += file.readline(_SAMPLE_BYTES)
    text = sample.decode("utf-8", "surrogateescape")
    damaged = len(_UNDECODED.findall(text))
    # Mostly valid means UTF-8 with some damage, which is reported by its line, not turned into other letters.
    # GB18030 passes for UTF-8 here and there by chance, but then as odd scripts.
    if not damaged or len(_PLAUSIBLE.findall(text)) >= damaged or len(_BEYOND_ASCII.findall(text)) > 10 * damaged:
        return "utf-8"
    if _is_chinese(sample):
        return "gb18030"
    # Words made only of high bytes are in some other script. Failing as UTF-8 makes the user name it.
    in_runs = sum(map(len, re.findall(rb"[\x80-\xff]{4,}", sample)))
    return "utf-8" if 4 * in_runs > len(re.findall(rb"[\x80-\xff]", sample)) else "cp1252"


def _is_chinese(sample: bytes) -> bool:
    """Western text often decodes as GB18030 too, but to rare characters that sit inside Latin words.

    charset-normalizer was tried here, and took short Western files, such as one with "São João", for Chinese.
    """
    text = sample.decode("gb18030", "replace")
    wide = "".join(_BEYOND_ASCII.findall(text))
    common = len(wide.encode("gb2312", "ignore")) // 2 + len(_NEVER_BY_CHANCE.findall(wide))
    inside_words = len(re.findall("[a-z][\u4e00-\u9fff][a-z]", text))
    return 20 * text.count("\ufffd") <= len(wide) and 3 * (common - inside_words) > len(wide)
