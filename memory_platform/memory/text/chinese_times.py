"""Chinese expressions of time, as patterns over simplified text. The more specific come first."""

import re
from collections.abc import Callable
from datetime import date

from memory_platform.memory.text import period
from memory_platform.memory.text.period import Period, Unit

_DIGITS = {character: value for value, character in enumerate("零一二三四五六七八九")} | {"〇": 0, "两": 2}
_UNITS: dict[str, Unit] = {"天": "day", "周": "week", "星期": "week", "礼拜": "week", "月": "month", "年": "year"}
_STEPS = {"上上": -2, "下下": 2, "上": -1, "下": 1, "这": 0, "本": 0}
_YEAR_STEPS = {"大前": -3, "前": -2, "去": -1, "今": 0, "明": 1, "后": 2}
_DAY_STEPS = {"大前": -3, "前": -2, "昨": -1, "今": 0, "明": 1, "大后": 3, "后": 2}
_WEEKDAYS = "一二三四五六日"
_SEASONS = "春夏秋冬"

# The look-behind keeps the tail of a larger number, such as 一百二十 or 4821, from being read alone.
_START = r"(?<![\d.零一二两三四五六七八九十百千万亿])"
_NUMBER = r"(?:\d{1,3}|[二三四五六七八九]?十[一二三四五六七八九]?|[一二两三四五六七八九])"
_YEAR_NUMBER = r"(?:19|20)\d\d|(?:一九|二[零〇])[零〇一二三四五六七八九]{2}"
_YEAR = rf"(?:{_START}(?P<year>{_YEAR_NUMBER})|(?P<year_step>{'|'.join(_YEAR_STEPS)})) ?年"
_COUNT = rf"{_START}(?P<count>{_NUMBER}|几) ?个?多?(?P<unit>{'|'.join(_UNITS)})"
_STEP = f"(?P<step>{'|'.join(_STEPS)})一?个?"
_WEEK = "(?:周|星期|礼拜)"


def _date(found: re.Match[str], today: date) -> list[Period]:
    number = _number(found["month"])
    if not 1 <= number <= 12:
        return []
    year = _year(found, today)
    if found["day"]:
        day = _number(found["day"])
        return [period.day(date(year, number, day))] if year else period.yearless_day(today, number, day)
    if year:
        return [period.month(year, number)]
    return period.nearest(today, [period.month(each, number) for each in period.years_around(today)])


def _year_or_season(found: re.Match[str], today: date) -> list[Period]:
    year = _year(found, today) or today.year
    return [period.season(year, _SEASONS.index(found["season"])) if found["season"] else period.month(year, 1, 12)]


def _week(found: re.Match[str], today: date) -> list[Period]:
    weeks = _STEPS.get(found["step"], 0)
    if not found["weekday"]:
        return [period.shifted(today, "week", weeks)] if found["step"] else []
    # With no 上 or 这, a day that is still to come this week may as well mean last week's.
    choices = [weeks] if found["step"] else [-1, 0]
    if found["weekday"] == "末":
        candidates = [period.weekend(today, each) for each in choices]
    else:
        index = _WEEKDAYS.index(found["weekday"].replace("天", "日"))
        candidates = [period.weekday(today, each, index) for each in choices]
    return candidates if found["step"] else period.nearest(today, candidates)


def _month(found: re.Match[str], today: date) -> list[Period]:
    whole = period.shifted(today, "month", _STEPS[found["step"]])
    return [period.day(whole.first.replace(day=_number(found["day"]))) if found["day"] else whole]


def _ago(found: re.Match[str], today: date) -> list[Period]:
    return [period.ago(today, _UNITS[found["unit"]], _number(found["count"]), vague=found["count"] == "几")]


def _year(found: re.Match[str], today: date) -> int | None:
    if found["year_step"]:
        return today.year + _YEAR_STEPS[found["year_step"]]
    return _number(found["year"]) if found["year"] else None


def _number(text: str) -> int:
    if text == "几":
        return 3
    if "十" in text:
        tens, _, ones = text.partition("十")
        return 10 * _DIGITS.get(tens, 1) + _DIGITS.get(ones, 0)
    return int("".join(str(_DIGITS.get(character, character)) for character in text))


_RULES: list[tuple[str, Callable[[re.Match[str], date], list[Period]]]] = [
    (rf"{_STEP}月(?:(?P<day>{_NUMBER})[日号])?", _month),
    (rf"(?:{_YEAR}的? ?)?{_START}(?P<month>{_NUMBER}) ?月(?: ?(?P<day>{_NUMBER}) ?[日号])?", _date),
    (rf"{_COUNT}[以之]?前", _ago),
    (
        rf"(?:最近|过去|近|前|这)的?{_COUNT}",
        lambda found, today: [period.up_to(today, _UNITS[found["unit"]], _number(found["count"]))],
    ),
    (rf"{_YEAR}(?![以之]?前|代|级|轻|龄|纪)(?:的?(?P<season>[{_SEASONS}])[天季])?", _year_or_season),
    (rf"(?<![每\d一两二三四五六七八九十])(?:{_STEP})?{_WEEK}(?:{_WEEK}?(?P<weekday>[{_WEEKDAYS}天末]))?", _week),
    (
        rf"(?<![以之目然最])(?P<step>{'|'.join(_DAY_STEPS)})(?:天|(?<=[昨今明])[日晚早])",
        lambda found, today: [period.shifted(today, "day", _DAY_STEPS[found["step"]])],
    ),
]
RULES = [(re.compile(pattern, re.ASCII), read) for pattern, read in _RULES]
HINT = re.compile("[年月周期拜天日晚早]")
