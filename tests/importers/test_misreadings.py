"""What would go into the log with the wrong date, speaker or words is read right, or stops the import."""

import json

import pytest

from tests.importers.files import json_lines


@pytest.mark.parametrize(
    "marker",
    [
        "<Pominięto multimedia>",
        "<Без медиафайлов>",
        "<미디어 파일 제외됨>",
        "<省略影音内容>",
        "<Video note omitted>",
        "\u200eIMG-20210314-WA0007.jpg (liitetiedosto)",
        "Bu mesaj silindi",
        "Du hast diese Nachricht gelöscht.",
        "此消息已删除",
        "Appel vocal manqué",
        "null",
    ],
)
def test_whatsapps_own_words_are_not_stored_as_anyones(read, write, marker):
    result = read(write("a.txt", f"14/03/2021, 09:30 - Ana: {marker}\n14/03/2021, 09:31 - Ben: Hi"))
    assert (result.texts, sum(result.skipped.values())) == (["Hi"], 1)


@pytest.mark.parametrize(
    "line",
    [
        "14/03/2021, 09:30 - Ana: Tomorrow <Se editó este mensaje.>",
        "14/03/2021, 09:30 - Ana: Tomorrow <这条消息已经过编辑>",
        "14/03/2021, 09:30 - Ana: <Media omitted>\nTomorrow",
        "[14/03/2021, 09:30:00] Ana: Tomorrow \u200e<Skilaboðum var breytt>",
        "\u200e[14/03/2021, 09:30:00] Ana: Tomorrow \u200eBild weggelassen",
        "\u200e[14/03/2021, 09:30:00] Ana: Tomorrow \u200e<Anhang: 00000012-PHOTO-2021-03-14-09-30-00.jpg>",
    ],
)
def test_what_was_typed_beside_a_marker_is_kept(read, write, line):
    assert read(write("a.txt", line)).texts == ["Tomorrow"]


@pytest.mark.parametrize("text", ["<hugs you>", "<media>", "a <b> c <edit>", "It was null", "Missed voice call, sorry"])
def test_what_only_resembles_a_marker_is_kept(read, write, text):
    assert read(write("a.txt", f"14/03/2021, 09:30 - Ana: {text}")).texts == [text]


@pytest.mark.parametrize("stamp", ["14/03/2021 21:05:00: ", "3/14/21, 9:05:00 PM: ", "2021-03-14 21:05 "])
def test_a_chat_with_no_dash_or_brackets_is_a_chat(read, write, stamp):
    result = read(write("a.txt", f"{stamp}Zoë: Where are you\n{stamp}Mira: At the gate: come"))
    assert [message[1::2] for message in result.messages] == [("Zoë", "Where are you"), ("Mira", "At the gate: come")]


@pytest.mark.parametrize("stamp", ["15/03/2021 xyz 9:30", "15 Mzrch 2021, 09:30", "15/03/2021, 29:30", "15/03, 09:30"])
def test_a_whatsapp_stamp_that_cannot_be_read_stops_the_import(refusal, write, stamp):
    path = write("a.txt", f"14/03/2021, 09:30 - Ana: Hi\n{stamp} - Ben: Hello")
    assert "line 2: Cannot read the time" in refusal(path)


def test_dates_that_were_typed_into_a_message_start_no_other(read, write):
    plan = "Plan\n15/03/2021 10:00 - 12:00 Meeting\n20/03/2021 09:00 Dentist: bring the card\n[13/03, 08:00] Ben: Hi"
    assert read(write("a.txt", f"14/03/2021, 09:30 - Ana: {plan}\n14/03/2021, 09:31 - Ben: ok")).texts == [plan, "ok"]


def test_two_phones_exports_that_were_joined_keep_their_own_times(read, write):
    result = read(write("a.txt", "14/03/2021, 09:30 - Ana: Hi\n[20/04/2021, 10:00:00] Ben: New phone"))
    assert result.times == ["2021-03-14T09:30:00+00:00", "2021-04-20T10:00:00+00:00"]


@pytest.mark.parametrize(
    "chat",
    [
        "2021/03/14(Sun)\n21:05\tZoë\tWhere are you\n21:06\tMira\tAt the gate",
        "2021年3月14日\n\n小林 21:05\n在哪儿\n\n阿明 21:06\n门口",
        "2021-03-14 21:05:00 小林\n在哪儿\n\n2021-03-14 21:05:40 阿明\n门口",
        "2021년 3월 14일\n[지우] [오후 9:05] 어디야\n[민호] [오후 9:06] 문 앞",
        "[14/03/2021 21:05] Zoë\nWhere are you\n\n[14/03/2021 21:06] Mira\nAt the gate",
        "March 14, 2021\n21:05 <zoe> Where are you\n21:05 <mira> At the gate",
        "# 2021-03-14\n**Zoë:** Where are you\n**Mira:** At the gate\n**Zoë:** Coming",
    ],
)
def test_a_chat_in_an_unknown_layout_is_not_taken_for_a_diary(refusal, write, chat):
    assert "looks like a chat" in refusal(write("2021-03-14.txt", chat))


@pytest.mark.parametrize(
    "diary",
    [
        "# 2021-03-14\nMood: calm\nWeather: rain\n\n# 2021-03-15\nMood: tired\nWeather: sun",
        "# 2021-03-14\n书展是19:00。\n\n晚会是19:05。",
        "# 2021-03-14\n08:00 Breakfast: eggs\n12:30 Lunch: soup",
        "14/03/2021 21:05: Note to self: buy oil\n15/03/2021 08:00: Bought it.",
        "# 2021-03-14\n## Sunday\nRain since 3 March 2021.\n\nDue 1 May 2021.\n\n3.5\n\n## 9 aims for 2022\nSail.",
    ],
)
def test_a_diary_with_labels_and_dates_in_its_text_is_still_a_diary(read, write, diary):
    result = read(write("a.md", diary))
    assert (result.format, {time[:7] for time in result.times}) == ("diary", {"2021-03"})


@pytest.mark.parametrize(
    "heading",
    [
        "# Måndag 15 mars 2021",
        "# понедельник, 15 марта 2021 г.",
        "## 15 Mart 2021 Pazartesi",
        "2021년 3월 15일 월요일",
        "## March 15 – At sea",
        "3月15日",
        "2021年3月15日 周一 晴",
        "# 二〇二一年三月十五日",
        "# 20210315",
        "## 🌞 15 March 2021",
    ],
)
def test_a_diarys_heading_dates_its_entry_in_any_language(read, write, heading):
    result = read(write("a.md", f"# 2021\n\n# 14 March 2021\nRain.\n\n{heading}\nSun."))
    assert [time[:10] for time in result.times] == ["2021-03-14", "2021-03-15"]


@pytest.mark.parametrize(
    "heading",
    [
        "# 15 Mrach 2021",
        "15 Mrach 2021",
        "# Day 2, 15 March 2021",
        "## 15/3",
        "# Monday",
        "# Montag",
        "# 15th",
        "# April 2021",
        "R3/03/15",
        "令和3年3月15日",
    ],
)
def test_an_entry_under_a_date_that_cannot_be_read_does_not_take_the_one_before(refusal, write, heading):
    assert "a.md, line 4: " in refusal(write("a.md", f"# 14 March 2021\nRain.\n\n{heading}\nSun."))


def test_an_unreadable_date_stops_a_diary_of_one_line_a_day_or_with_front_matter(refusal, write):
    assert "line 2: '15 Mrach 2021: Sun.' looks like" in refusal(
        write("a.txt", "14 March 2021: Rain.\n15 Mrach 2021: Sun.")
    )
    assert "line 2: " in refusal(write("a.md", "---\ndate: 15 Mrach 2021\n---\nSun.\n\n# 2021-03-16\nRain."))


@pytest.mark.parametrize("value", ["2021-03-14T09:30:00Z", "14. März 2021 09:30", 1615714200, 1615714200000])
def test_a_time_in_a_column_that_is_not_read_stops_the_import(read, refusal, write, value):
    for path in (
        write("a.csv", f"text,Gesendet\nHi,{value}"),
        write("a.jsonl", json_lines({"text": "Hi", "Gesendet": value})),
        write("b.jsonl", json_lines({"body": "Hi", "Gesendet": value})),
        write("a.json", json.dumps([{"role": "user", "content": "Hi", "Gesendet": value}])),
    ):
        assert 'give: --column at="Gesendet"' in refusal(path)
        assert read(path, columns={"at": "Gesendet"}).times == ["2021-03-14T09:30:00+00:00"]
        assert read(path, columns={"at": ""}).times == [None]


def test_a_time_of_day_in_a_column_that_is_not_read_stops_the_import(read, refusal, write):
    path = write("a.csv", "date,Uhr,text\n14.03.2021,09:30,Hi")
    assert 'give: --column clock="Uhr"' in refusal(path)
    assert read(path, columns={"clock": "Uhr"}).times == ["2021-03-14T09:30:00+00:00"]


@pytest.mark.parametrize(
    "table", ["Datum,text\n44269.5,Hi", "year,month,day,text\n2021,3,14,Hi", "date,time,text\n2021-03-14,0930,Hi"]
)
def test_a_time_in_a_form_that_is_easily_missed_stops_the_import_too(refusal, write, table):
    assert "would be dated" in refusal(write("a.csv", table))


def test_ids_versions_and_durations_are_not_taken_for_times(read, write):
    path = write(
        "a.csv", "text,account_id,app_version,response_time,link\nHi,1615714200,2.10.21,0.3,a.org/2021/03/14/b"
    )
    assert read(path).times == [None]


def test_messages_with_no_time_take_that_of_their_conversation(read, write):
    for messages in ([{"role": "user", "content": "Hi"}], [{"body": "Hi"}]):
        path = write("a.json", json.dumps({"created_at": "2021-03-14T09:30:00Z", "messages": messages}))
        assert read(path).times == ["2021-03-14T09:30:00+00:00"]
