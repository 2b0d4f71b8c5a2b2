from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_platform.memory.text.times import named_periods

WEDNESDAY = date(2024, 6, 12)


@pytest.mark.parametrize(
    ("english", "chinese", "first", "last"),
    [
        ("yesterday", "昨天", "2024-06-11", "2024-06-11"),
        ("the day before yesterday", "前天", "2024-06-10", "2024-06-10"),
        ("last Wednesday", "上周三", "2024-06-05", "2024-06-05"),
        ("last week", "上个星期", "2024-06-03", "2024-06-09"),
        ("last weekend", "上週末", "2024-06-08", "2024-06-09"),
        ("next month", "下个月", "2024-07-01", "2024-07-31"),
        ("last May", "五月份", "2024-05-01", "2024-05-31"),
        ("in May last year", "去年5月", "2023-05-01", "2023-05-31"),
        ("in December", "十二月", "2023-12-01", "2023-12-31"),
        ("on 8 May, 2023", "二〇二三年五月八日", "2023-05-08", "2023-05-08"),
        ("Feb 29th", "2月29号", "2024-02-29", "2024-02-29"),
        ("2023-05-08", "在2023/5/8那天", "2023-05-08", "2023-05-08"),
        ("in 2021", "2021年", "2021-01-01", "2021-12-31"),
        ("last summer", "去年夏天", "2023-06-01", "2023-08-31"),
        ("three days ago", "三天前", "2024-06-09", "2024-06-09"),
        ("two weeks ago", "两周以前", "2024-05-26", "2024-06-01"),
        ("in the past 10 days", "最近十天", "2024-06-02", "2024-06-12"),
    ],
)
def test_both_languages_name_the_same_days(english, chinese, first, last):
    expected = [(date.fromisoformat(first), date.fromisoformat(last))]
    assert named_periods(english, WEDNESDAY) == named_periods(chinese, WEDNESDAY) == expected


@pytest.mark.parametrize(
    "text",
    [
        "locker 4821",
        "room 2019",
        "May I march on?",
        "this may be wrong",
        "2023-02-31",
        "999 years ago",
        "十万年前",
        "公元2000年前",
        "持续三个月",
        "每周三",
        "13月",
    ],
)
def test_numbers_and_words_that_only_look_like_dates_name_nothing(text):
    assert named_periods(text, WEDNESDAY) == []


PARTS = "last |next |in |may |week|year|s ago| |31|0|2024|-|999|上|周|末|年|月|日|十|二|几|前|去|最近|天".split("|")  # noqa: SIM905


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(PARTS), max_size=8).map("".join), st.dates() | st.sampled_from([date.min, date.max]))
def test_any_text_on_any_day_gives_only_periods_that_run_forwards(text, today):
    assert all(period.first <= period.last for period in named_periods(text, today))
