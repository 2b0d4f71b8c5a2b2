"""The days that a text names, such as "last May" or "上周三"."""

from contextlib import suppress
from datetime import date

from memory_platform.memory.text import chinese_times, english_times
from memory_platform.memory.text.period import Period, as_in_the_north
from memory_platform.memory.text.terms import fold

_MAX_PERIODS = 8


def named_periods(text: str, today: date, *, southern: bool = False) -> list[Period]:
    """`today` is the speaker's own date when the text was said. What is no real date is passed over."""
    return split_times(text, today, southern=southern)[0]


def split_times(text: str, today: date, *, southern: bool = False) -> tuple[list[Period], str]:
    """The periods, and the folded text without the phrases that named them."""
    unread = fold(text)
    periods: dict[Period, None] = {}
    for language in (english_times, chinese_times):
        if not language.HINT.search(unread):
            continue
        for pattern, read in language.RULES:
            matches = list(pattern.finditer(unread))
            for found in matches:
                northern = pattern.match(as_in_the_north(found[0])) if southern else None
                with suppress(ValueError, OverflowError):
                    periods |= dict.fromkeys(read(northern or found, today))
            if matches:
                # So that the "May 2023" of "8 May 2023" isn't read again by a later rule.
                unread = pattern.sub("|", unread)
    return list(periods)[:_MAX_PERIODS], unread
