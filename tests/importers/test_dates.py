from datetime import datetime

import pytest
from babel.dates import format_date, format_skeleton


@pytest.fixture
def table(write):
    return lambda *times: write("a.csv", "at,text\n" + "".join(f'"{time}",said\n' for time in times))


@pytest.mark.parametrize(
    "spelling",
    [
        "2021-03-14 21:05",
        "2021-03-14t21:05:00z",
        "2021-03-14 21:05:00 UTC",
        "2021/3/14 9:05 PM",
        "2021. 3. 14. 21:05",
        "14/03/2021 21:05",
        "3/14/21 9:05:00 pm",
        "14.03.2021, 21.05",
        "14-Mar-21 21:05",
        "March 14th, 2021 at 9:05 p.m.",
        "Sun, 14 Mar 2021 21:05:00 +0000",
        "Sun Mar 14 21:05:00 2021",
        "Sun Mar 14 2021 21:05:00 GMT+0000 (Coordinated Universal Time)",
        "14. März 2021 21:05",
        "14 de marzo de 2021 21:05",
        "14-Mrz-21 21:05",
        "Sonntag, 14. März 2021 um 21:05 Uhr",
        "dimanche 14 mars 2021 21h05",
        "domingo, 14 de março de 2021 21:05",
        "14/03/2021 9:05 p.\u00a0m.",
        "14.03.21, 9:05 abends",
        "2021年3月14日星期天 晚上9:05",
        "2021/03/14 午後9:05",
        "2021年3月14日 21时05分",
        "２０２１/３/１４ 下午9:05",
        "20210314210500",
        "1615755900",
        "1615755900000",
        "1615755900000000",
        "44269.8784722",
    ],
)
def test_a_time_is_read_in_any_usual_spelling(read, table, spelling):
    assert read(table(spelling)).times == ["2021-03-14T21:05:00+00:00"]


@pytest.mark.parametrize(
    ("clock", "hour"),
    [
        ("凌晨12:05", "00"),
        ("清晨6:05", "06"),
        ("中午11:05", "11"),
        ("中午1:05", "13"),
        ("晚上12:05", "00"),
        ("12:05 vorm.", "00"),
        ("11:05 nachm.", "23"),
        ("11:05 nachts", "23"),
        ("2:05 nachts", "02"),
    ],
)
def test_a_period_of_the_day_settles_the_hour(read, table, clock, hour):
    assert read(table(f"2021/3/14 {clock}")).times == [f"2021-03-14T{hour}:05:00+00:00"]


def test_twelve_o_clock_and_offsets_are_read_right(read, table):
    assert read(table("3/14/21 12:05 AM", "3/14/21 12:05 PM", "14 Mar 2021 9pm -05:30")).times == [
        "2021-03-14T00:05:00+00:00",
        "2021-03-14T12:05:00+00:00",
        "2021-03-14T21:00:00-05:30",
    ]


@pytest.mark.parametrize(
    "time", ["4821", "March 14", "21:05", "31/02/2021", "2021-03-14 25:00", "14 Mar 2021 21:05 CST", "1.6E+09", "soon"]
)
def test_what_is_not_surely_a_time_is_refused_and_not_guessed(refusal, table, time):
    assert f"line 3: Cannot read the time {time!r}" in refusal(table("2021-03-14", time))


@pytest.mark.parametrize(("later", "first"), [("14/03/2021", "2021-03-02"), ("03/14/2021", "2021-02-03")])
def test_one_late_date_settles_the_order_of_the_whole_file(read, table, later, first):
    result = read(table(*["02/03/2021"] * 1_500, later))
    assert (len(result.times), {time[:10] for time in result.times[:-1]}) == (1_501, {first})


def test_an_ambiguous_file_stops_and_names_the_option(read, refusal, write):
    path = write("chat.txt", "01/01/21, 09:00 - Ana: Hi\n02/03/21, 09:30 - Ben: Hi\n")
    assert "line 2: The date '02/03/21, 09:30'" in refusal(path)
    assert "--date-order dmy or --date-order mdy" in refusal(path)
    assert read(path, date_order="mdy").times[1] == "2021-02-03T09:30:00+00:00"


def test_dates_that_may_start_with_a_short_year_stop_too(read, refusal, table):
    path = table("21/03/01", "21/03/02", "21/03/05")
    assert "--date-order ymd" in refusal(path)
    assert read(path, date_order="ymd").times[2].startswith("2021-03-05")


def test_dates_that_contradict_each_other_or_the_option_are_refused(refusal, table):
    assert "line 3: The date '03/15/2021' doesn't fit" in refusal(table("14/03/2021", "03/15/2021"))
    assert "doesn't fit --date-order mdy" in refusal(table("14/03/2021"), date_order="mdy")


@pytest.mark.parametrize(
    "locale",
    ["ar", "bg", "da", "el", "eu", "fi", "he", "hi", "hu", "ja", "ko", "lt", "nl", "ru", "th", "tr", "uk", "vi"],
)
def test_dates_are_read_as_each_locale_writes_them(read, table, locale):
    moments = [datetime.fromisoformat(f"2021-{month:02}-14T{8 + month:02}:05") for month in range(1, 13)]
    written = [
        f"{format_date(at, width, locale)} {format_skeleton('hm', at, locale=locale)}"
        for at in moments
        for width in ("medium", "full")
    ]
    assert read(table(*written)).times == [f"{at.isoformat()}+00:00" for at in moments for _ in range(2)]


@pytest.mark.parametrize(
    "spelling",
    [
        "١٤/٣/٢٠٢١ ٩:٠٥ م",
        "21. 3. 14. 오후 9:05",
        "14/03/2021 9:05 da noite",
        "14.3.2021 klo 21.05",
        "14 มี.ค. 2564 21:05 น.",
    ],
)
def test_other_digits_and_periods_of_the_day_are_read(read, table, spelling):
    assert read(table(spelling)).times == ["2021-03-14T21:05:00+00:00"]


@pytest.mark.parametrize("zone", ["CET", "EST", "IST", "MSK"])
def test_a_zones_name_is_not_taken_for_a_word_of_some_language(refusal, table, zone):
    assert "Cannot read the time" in refusal(table(f"14/03/2021 21:05 {zone}"))


def test_a_month_that_two_languages_disagree_on_is_settled_by_the_file_or_asked_about(read, refusal, table):
    assert "--locale hr" in refusal(table("14 listopada 2021"))
    assert read(table("14 listopada 2021"), locale="hr-HR").times[0].startswith("2021-10-14")
    assert read(table("14 listopada 2021", "2 grudnia 2021")).times[0].startswith("2021-11-14")
    assert read(table("14 listopada 2021", "2 studenoga 2021")).times[0].startswith("2021-10-14")
    assert "Unknown locale" in refusal(table("14 listopada 2021"), locale="Polish")


@pytest.mark.parametrize(("written", "day"), [("29/2/67", "2024-02-29"), ("20/1/69", "2026-01-20")])
def test_a_short_buddhist_year_is_read_in_thai_and_asked_about_elsewhere(read, refusal, write, written, day):
    thai = read(write("a.txt", f"{written} 07:15 - น้ำ: ตื่นหรือยัง"))
    assert (thai.times[0][:10], "Buddhist" in thai.notes[0]) == (day, True)
    english = write("b.txt", f"{written} 07:15 - Nam: Awake yet?")
    assert "--calendar buddhist" in refusal(english)
    assert read(english, calendar="buddhist").times[0][:10] == day


def test_other_calendars_years_are_converted_or_refused(read, refusal, table):
    assert read(table("2564-03-14T21:05:00")).times == ["2021-03-14T21:05:00+00:00"]
    assert read(table("20/7/69"), calendar="gregorian").times[0].startswith("1969-07-20")
    assert "Persian or Islamic" in refusal(table("۱۳۹۹/۱۲/۲۴ ۲۱:۰۵"))
