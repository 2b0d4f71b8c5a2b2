"""The figures in a text, however they are written: 1,200, twelve hundred and 一千二 are one."""

import re
import unicodedata
from collections.abc import Collection
from itertools import permutations

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_ORDINAL = "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: value for value, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split())}
_WORDS |= {f"{word}th".replace("tth", "th"): value for word, value in _WORDS.items() if value > 13}
_WORDS |= {word: value for value, word in enumerate(_ORDINAL.split()) if value > 2}
_WORDS |= {word: 10 * value for value, word in enumerate(_TENS.split(), start=2)} | {"twice": 2}
_DIGITS = {digit: value for value, digit in enumerate("零一二三四五六七八九")} | {"两": 2, "〇": 0}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "k": 10**3, "million": 10**6, "billion": 10**9}
_SCALES |= {"十": 10, "百": 100, "千": 10**3, "万": 10**4, "亿": 10**8}

_SCALE = "(?:dozen|hundred|thousand|million|billion)"
_WORD = f"(?:{'|'.join(sorted(_WORDS, key=len, reverse=True))})"
_HAN = "[零〇一二两三四五六七八九十百千万亿]"
FIGURE = re.compile(
    rf"(?<![A-Za-z\d])\d{{1,15}}(?:,\d{{3}}){{0,5}}(?:\.\d{{1,9}})?(?:k\b|\s{_SCALE}\b|[百千万亿]+)?"
    # Alone, "one" and 一 are mostly articles, and these few words only look like numbers.
    rf"|\b(?!one\b(?!\s{_SCALE}))(?:{_WORD}|{_SCALE})(?:(?:[\s-]|(?<=hundred)\sand\s)(?:{_WORD}|{_SCALE})){{0,8}}\b"
    rf"|(?<![周期拜])(?!一(?!{_HAN})|千万|(?<=千)万|万一|万[事分能]|十分(?!钟)|百分|百[度科姓]|零[食钱碎件下]"
    rf"|[四两][处周边]|一[一两]){_HAN}{{1,16}}",
    re.IGNORECASE,
)
_PIECE = re.compile(r"[\d.]+|[a-z]+|\S")
_MOST_COMBINED = 8


def figures_in(text: str) -> set[float]:
    return {_value(found) for found in FIGURE.findall(unicodedata.normalize("NFKC", text))}


def worked_out_from(figures: Collection[float]) -> set[float]:
    """What one step of arithmetic makes of a few figures."""
    if len(figures) > _MOST_COMBINED:
        return set()
    steps = ((a + b, a - b, a * b, a / b if b else 0, a * b / 100) for a, b in permutations(figures, 2))
    return {round(value, 2) for values in steps for value in values} | {sum(figures)}


def _value(figure: str) -> float:
    pieces = [piece for piece in _PIECE.findall(figure.lower().replace(",", "")) if piece not in ("and", "-")]
    if len(pieces) > 2 and all(piece in _DIGITS for piece in pieces):
        return float("".join(str(_DIGITS[piece]) for piece in pieces))
    total = group = last = 0.0
    for piece in pieces:
        if (scale := _SCALES.get(piece)) is None:
            last += float(piece) if piece[0].isdecimal() else _WORDS.get(piece, _DIGITS.get(piece, 0))
        elif scale > 1_000 or (scale == 1_000 and piece.isascii()):
            total, group, last = total + ((group + last) or 1) * scale, 0, 0
        else:
            group, last = group + (last or 1) * scale, 0
    # 一千二 leaves out the hundreds' own word.
    if len(pieces) > 2 and pieces[-1] in _DIGITS and pieces[-2] in _SCALES:
        last *= _SCALES[pieces[-2]] / 10
    return round(total + group + last, 2)
