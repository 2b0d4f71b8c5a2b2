"""The words that dates are written with, in every language of CLDR. They are loaded when a date first needs them."""

import pickle
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from babel import localedata
from babel.dates import tokenize_pattern

from memory_platform.errors import InvalidInputError

# These are tried first, and load at once. All languages together take half a second.
USUAL = ("en", "zh")
PUNCTUATION = r"\s,،、፣.\-–—/'’ʼʻ()@"

# Direction marks and joiners, and accents once they are split from their letters.
_INVISIBLE = re.compile("[\u061c\u200b-\u200f\u202a-\u202e\u2066-\u2069\u0300-\u036f]")
_OTHER_DIGIT = re.compile(r"(?![0-9])\d")
_CHINESE_DIGITS = str.maketrans("〇零一二三四五六七八九", "00123456789")
_CHINESE_NUMBER = re.compile("[〇零一二三四五六七八九十]{1,4}")
_CHINESE_DATE = re.compile("(?:N年)?N月N[日号]".replace("N", _CHINESE_NUMBER.pattern))
_BETWEEN_WORDS = re.compile(f"[{PUNCTUATION}]+")
# What people write, and CLDR doesn't.
_MORE_FILLERS = {
    "de": "den",
    "en": "of on the st nd rd th",
    "es": "el del a la las",
    "fr": "le er",
    "it": "il",
    "ja": "時 分 秒",
    "ru": "года",
    "th": "พศ",
    "zh": "号 號 时 時 点 點 分 秒",
}
_MORE_WEEKDAYS = {
    "en": "tues thur thurs",
    "zh": "星期天 周天 週天 " + " ".join(f"礼拜{day}" for day in "一二三四五六日天"),
}
# Spreadsheets and people cut the names of months short in these, at any letter.
_CUT_ANYWHERE = ("en", "de", "fr", "es", "pt", "it")


class Word(NamedTuple):
    # A month's unit stands beside its number, as in 3月 and "tháng 3".
    kind: Literal["month", "month unit", "weekday", "short weekday", "period", "filler"]
    # A month's number; for its unit, -1 if the number comes before and 1 if after; for a period of the day, the first
    # of the twelve hours that it can stand for.
    value: int = 0


_FILLER = Word("filler")
_HALVES = {"am": Word("period", 0), "pm": Word("period", 12)}
# CLDR has dropped or redefined these, but spreadsheets and older phones write them.
_FORMER_WORDS = {
    "de": {"mrz": Word("month", 3), "vorm": _HALVES["am"], "nachm": _HALVES["pm"]},
    "zh": {"傍晚": _HALVES["pm"]},
}
_Vocabulary = dict[str, dict[str, set[Word]]]


def folded(text: str) -> str:
    """As all words here are written: in lower case, with no accents, and with ASCII digits."""
    if text.isascii():
        return text.lower()
    plain = _INVISIBLE.sub("", unicodedata.normalize("NFKD", text).casefold()).replace("ı", "i")
    plain = _CHINESE_DATE.sub(lambda date: _CHINESE_NUMBER.sub(_in_digits, date[0]), plain)
    return _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), plain)


def _in_digits(number: re.Match[str]) -> str:
    tens, ten, ones = number[0].partition("十")
    digits = f"{tens or '一'}{ones or '〇'}" if ten else tens
    return digits.translate(_CHINESE_DIGITS)


def language_named(locale: str) -> str:
    language = re.split(r"[-_.]", locale.strip().lower())[0]
    if language not in _locales():
        raise InvalidInputError(f'Unknown locale "{locale[:20]}". Give the code of a language, such as pl or pt-BR.')
    # CLDR keeps the names of written Norwegian under "no".
    return "no" if language == "nb" else language


@cache
def all_languages() -> tuple[str, ...]:
    return tuple(_locales())


@cache
def puts_year_first(language: str) -> bool:
    patterns = [data.get("date_formats", {}).get("short") for data in _data_of(language)]
    return any(patterns) and all(str(pattern).startswith("y") for pattern in patterns if pattern)


@lru_cache(maxsize=4096)
def readings_of(phrase: str, languages: tuple[str, ...]) -> dict[str, set[tuple[Word, ...]]]:
    """For each language that has all of a folded phrase's words, the ways to read it. Fillers are left out."""
    parts = _BETWEEN_WORDS.split(phrase)
    letters = "".join(parts)
    breaks = {len("".join(parts[:count])) for count in range(len(parts) + 1)}
    vocabulary = _vocabulary(languages)
    # By the number of letters that have been read.
    partial: defaultdict[int, defaultdict[str, set[tuple[Word, ...]]]] = defaultdict(lambda: defaultdict(set))
    for start in range(len(letters)):
        for end in range(start + 1, len(letters) + 1) if start == 0 or start in partial else ():
            # Many scripts have no spaces between words, and a month's name may carry a suffix.
            may_end = end in breaks or not letters[end].isascii() or not letters[end - 1].isascii()
            for language, words in vocabulary.get(letters[start:end], {}).items():
                for before in partial[start].get(language, ()) if start else [()]:
                    for word in words:
                        is_repeat = any(word.kind == earlier.kind for earlier in before)
                        if (may_end or word.kind == "month") and not is_repeat:
                            partial[end][language].add(before if word == _FILLER else (*before, word))
    return dict(partial[len(letters)])


@cache
def _locales() -> dict[str, list[str]]:
    """By language. A region's or a script's own words count as its language's."""
    locales = defaultdict(list)
    for locale in sorted(localedata.locale_identifiers()):
        locales[locale.partition("_")[0]].append(locale)
    return dict(locales)


def _data_of(language: str) -> list[Mapping[str, Any]]:
    """Each locale's own part. `babel.Locale` would keep all that it has read, which comes to hundreds of MB."""
    return [pickle.loads(Path(localedata.resolve_locale_filename(each)).read_bytes()) for each in _locales()[language]]


@cache
def _vocabulary(languages: tuple[str, ...]) -> _Vocabulary:
    vocabulary: _Vocabulary = defaultdict(dict)
    for language in languages:
        meanings = defaultdict(set)
        for name, word in _words_of(language):
            meanings[_BETWEEN_WORDS.sub("", folded(name))].add(word)
        for name, words in meanings.items():
            vocabulary[name][language] = _without_rivals(words)
    return dict(vocabulary)


def _without_rivals(words: set[Word]) -> set[Word]:
    """上午 is both "AM" and "the later morning", and 月 both a month's unit and a letter of a pattern."""
    if halves := words.intersection(_HALVES.values()):
        words = halves | {word for word in words if word.kind != "period"}
    return words - {_FILLER} if any(word.kind in ("month unit", "period") for word in words) else words


def _words_of(language: str) -> Iterator[tuple[str, Word]]:
    locales = _data_of(language)
    rules = {}
    for data in reversed(locales):
        rules.update(data.get("day_period_rules", {}).get(None, {}))
    for data in locales:
        for width, number, name in _names(data, "months"):
            yield from _month(name, number, may_be_cut=width == "wide" and language in _CUT_ANYWHERE)
        for width, _, name in _names(data, "days"):
            yield name, Word("weekday" if width == "wide" or language in USUAL else "short weekday")
        for _, period, name in _names(data, "day_periods"):
            if period in _HALVES or period in rules:
                yield name, _HALVES.get(period) or _period(rules[period][0])
        for filler in _fillers(data):
            yield filler, _FILLER
    yield from _HALVES.items()
    yield from ((name, _FILLER) for name in _MORE_FILLERS.get(language, "").split())
    yield from ((name, Word("weekday")) for name in _MORE_WEEKDAYS.get(language, "").split())
    yield from _FORMER_WORDS.get(language, {}).items()


def _names(data: Mapping[str, Any], what: str) -> Iterator[tuple[str, Any, str]]:
    """Each with its width and key. The narrow ones are single letters, which would fit anything."""
    for context in data.get(what, {}).values():
        for width in ("wide", "abbreviated"):
            for key, name in context.get(width, {}).items():
                yield width, key, name


def _month(name: str, number: int, *, may_be_cut: bool) -> Iterator[tuple[str, Word]]:
    if not (numbered := re.fullmatch(r"(\D*)\d+(\D*)", name)):
        for length in range(3, len(name)) if may_be_cut else ():
            yield name[:length], Word("month", number)
        yield name, Word("month", number)
    elif numbered[2]:
        yield numbered[2], Word("month unit", -1)
        yield numbered[1], _FILLER
    else:
        yield numbered[1], Word("month unit", 1)


def _period(rule: Mapping[str, int]) -> Word:
    """It stands for the twelve hours around its middle."""
    start_s = rule.get("from", rule.get("at", 0))
    length_s = (rule.get("before", start_s) - start_s) % 86_400
    return Word("period", round((start_s + length_s / 2) / 3_600 - 6) % 24)


def _fillers(data: Mapping[str, Any]) -> Iterator[str]:
    """The words between the fields of a pattern, such as "de", "klo" and "г.", and the names of the present era."""
    patterns = [*data.get("date_formats", {}).values(), *data.get("time_formats", {}).values()]
    patterns += [pattern for key, pattern in data.get("datetime_skeletons", {}).items() if not re.search("[wWQ]", key)]
    patterns += [*data.get("datetime_formats", {}).values(), *data.get("datetime_formats_relative", {}).values()]
    for pattern in patterns:
        for kind, text in tokenize_pattern(str(pattern)):
            if kind == "chars":
                yield from re.split(rf"[{PUNCTUATION}\d{{}}:\[\]]+", str(text))
    # As one letter, the Persian era is the Arabic PM.
    era = data.get("eras", {}).get("abbreviated", {}).get(1, "")
    if len(era.strip(".")) > 1:
        yield era
