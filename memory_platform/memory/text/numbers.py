"""The numbers in a text, whether in digits, in English words or in Chinese numerals."""

import re
from collections.abc import Iterator

from memory_platform.memory.text.terms import fold

_SMALL = """
    zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen
    eighteen nineteen
""".split()  # noqa: SIM905
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_VALUES: dict[str, float] = {
    **{word: value for value, word in enumerate(_SMALL)},
    **{word: 10 * tens for tens, word in enumerate(_TENS, start=2)},
    **{character: value for value, character in enumerate("零一二三四五六七八九")},
    "〇": 0,
    "两": 2,
    "俩": 2,
    "仨": 3,
}
_SCALES = {"hundred": 100, "thousand": 1_000, "grand": 1_000, "k": 1_000, "million": 10**6, "dozen": 12}
_SCALES |= {"十": 10, "百": 100, "千": 1_000, "万": 10_000, "w": 10_000, "亿": 10**8}

_DIGITS = r"\d{1,3}(?:,\d{3})+(?!\d)|\d{1,15}(?:\.\d{1,6})?"
_ENGLISH = "|".join(word for word in (*_VALUES, *_SCALES) if word.isascii() and len(word) > 1)
_CHINESE = "".join(word for word in (*_VALUES, *_SCALES) if not word.isascii())
_PIECE = re.compile(rf"{_DIGITS}|\b(?:{_ENGLISH})\b|(?<=\d)[kw]\b|[{_CHINESE}]")
_NUMBER = re.compile(
    rf"(?:{_DIGITS})(?:[kw]\b| ?(?:hundred|thousand|grand|million)\b|[十百千万亿][{_CHINESE}\d]{{0,12}})?"
    rf"|\b(?:{_ENGLISH})(?:(?:[ -]| and )(?:{_ENGLISH})){{0,8}}\b"
    rf"|[{_CHINESE}]{{1,16}}"
)
# Chinese numerals also spell ordinary words, such as 十分 and 三明治. Before one of these they count something.
_COUNTER = re.compile("[个只岁年天次位条辆名口杯点月周件元块号日米]")


def numbers_given(text: str) -> set[float]:
    """Every way to read the numbers of a source."""
    return {value for found in _NUMBER.finditer(fold(text)) for value in _readings(found[0], with_pieces=True)}


def numbers_claimed(text: str) -> Iterator[tuple[str, set[float]]]:
    """Each number as it is written, with its readings. Spelt out, one and two are mostly grammar."""
    folded = fold(text)
    for found in _NUMBER.finditer(folded):
        written, readings = found[0], _readings(found[0], with_pieces=False)
        is_spelt = not written[0].isdigit()
        is_a_word = not written.isascii() and len(written) == 1 and not _COUNTER.match(folded, found.end())
        if not is_spelt or (max(readings) > 2 and not is_a_word):
            yield written, readings


def _readings(written: str, *, with_pieces: bool) -> set[float]:
    pieces = _PIECE.findall(written)
    readings = {_value(pieces)}
    if not written.isascii() and all(piece in _VALUES for piece in pieces):
        # Digit by digit, as in 二〇二四; or a range, as in 三四.
        readings.add(int("".join(str(_VALUES[piece]) for piece in pieces)))
        with_pieces = True
    if with_pieces:
        readings |= {_value([piece]) for piece in pieces}
        readings |= {float(digits) for digits in re.findall(r"\d{1,15}", written)}
    return readings


def _value(pieces: list[str]) -> float:
    terms: list[float] = []
    for piece in pieces:
        if piece not in _SCALES:
            terms.append(_VALUES[piece] if piece in _VALUES else float(piece.replace(",", "")))
            continue
        # A scale multiplies all the smaller terms before it.
        scaled = 0.0
        while terms and terms[-1] < _SCALES[piece]:
            scaled += terms.pop()
        terms.append((scaled or 1) * _SCALES[piece])
    # 七万二 is 72,000.
    if len(pieces) > 2 and not pieces[-2].isascii() and pieces[-2] in _SCALES and pieces[-1] not in _SCALES:
        terms[-1] *= _SCALES[pieces[-2]] / 10
    return round(sum(terms), 6)
