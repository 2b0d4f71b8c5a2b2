"""A file gives the same messages however it was saved."""

import csv
import io
import json
import unicodedata

import pytest

from memory_platform.importers import json_stream, source
from tests.importers.files import NAMES, SAMPLES, json_lines, sample, zipped

TABLES = [name for name in NAMES if name.endswith(".csv")]


def same(one, other):
    return (one.format, one.messages, one.statements) == (other.format, other.messages, other.statements)


@pytest.mark.parametrize("name", NAMES)
def test_any_encoding_and_line_ending_gives_the_same_messages(read, write, name):
    clean = read(SAMPLES / name)
    western = [] if name.startswith(("wechat", "chatgpt")) else ["cp1252"]
    for encoding in ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", *western]:
        for ending in ("\n", "\r\n", "\r"):
            content = f"\n{sample(name)}\n\n".replace("\n", ending).encode(encoding)
            assert same(read(write(name, content)), clean), (encoding, ending)


@pytest.mark.parametrize("name", NAMES)
def test_a_file_reads_the_same_inside_a_zip(read, write, name):
    assert same(read(write("a.zip", zipped({name: sample(name), f"__MACOSX/._{name}": "\0"}))), read(SAMPLES / name))


@pytest.mark.parametrize("name", [name for name in NAMES if name.endswith((".json", ".af"))])
def test_json_reads_the_same_wherever_its_chunks_end(read, write, monkeypatch, name):
    clean = read(SAMPLES / name)
    compact = write(name, json.dumps(json.loads(sample(name)), separators=(",", ":"), sort_keys=True))
    for chars in (1, 7, 64):
        monkeypatch.setattr(source, "_CHUNK_CHARS", chars)
        monkeypatch.setattr(json_stream, "_WHOLE_CHARS", 10 * chars)
        assert same(read(SAMPLES / name), clean)
        assert same(read(compact), clean)


def test_half_a_surrogate_pair_or_a_raw_tab_in_streamed_json_leaves_its_neighbours_alone(read, write):
    path = write("a.json", '[{"text": "a\\ud83d\\u0041b"}, {"text": "a\\ude00b"}, {"text": "a\tb"}]')
    assert read(path).texts == ["a\ufffdAb", "a\ufffdb", "a\tb"]


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("separator", ",;\t|")
def test_a_table_survives_a_spreadsheet(read, write, name, separator):
    header, *rows = csv.reader(io.StringIO(sample(name)))
    blank = [""] * len(header)
    table = [["Messages", *blank[1:]], [], [f" {each.upper()} " for each in header], blank, *rows[:1], [], *rows[1:]]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([*row[::-1], ""] for row in table)
    result = read(write(name, f"sep={separator}\n{text.getvalue()}"))
    assert same(result, read(SAMPLES / name))
    assert result.skipped["lines above the header"] == 1


def test_joined_tables_do_not_turn_their_second_header_into_a_message(read, write):
    assert read(write("a.csv", sample("table.csv") * 2)).texts == read(SAMPLES / "table.csv").texts * 2


def test_decomposed_accents_are_composed(read, write):
    path = write("whatsapp.txt", unicodedata.normalize("NFD", sample("whatsapp.txt")))
    assert same(read(path), read(SAMPLES / "whatsapp.txt"))


def test_a_whole_number_with_a_point_names_the_same_conversation(read, write):
    assert read(write("a.jsonl", json_lines({"chat": 7.0, "body": "Hi"}))).conversations == ["7"]


@pytest.mark.parametrize(("text", "encoding"), [("São João não", "cp1252"), ("it’s €5", "cp1252"), ("团子", "gb18030")])
def test_a_few_letters_late_in_a_file_settle_its_encoding_and_the_guess_is_stated(read, write, text, encoding):
    result = read(write("a.csv", f"text\n{'a' * 600_000}\n{'b' * 600_000}\n{text}\n".encode(encoding)))
    assert result.texts[-1] == text
    assert f"was read as {encoding}" in result.notes[0]


def test_damaged_utf8_is_reported_by_line_and_not_read_as_another_encoding(refusal, write):
    assert "line 3: This is not UTF-8" in refusal(write("a.csv", "text\nZoë's café\n".encode() + b"bad \xff\n"))


def test_one_bad_byte_does_not_garble_a_long_western_file(refusal, write):
    content = ("text\n" + "Ça va très bien à Genève\n" * 20).encode() + b"caf\xe9\n"
    assert "line 22: This is not UTF-8" in refusal(write("a.csv", content))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Привет как дела у тебя", "windows-1251"),
        ("我的貓叫團子，今年三歲了。", "big5"),
        ("今日はいい天気ですね", "euc-jp"),
        ("I have a cat and she is called 团子 because she is as round as a dumpling", "gb18030"),
        ("Wczoraj spotkałem się z Łukaszem który wrócił już z podróży.", "cp1250"),
        ("Dün akşam arkadaşımla İstanbul'da buluştuk ve çok güzeldi.", "cp1254"),
        ("오늘 날씨가 좋네요", "euc-kr"),
    ],
)
def test_another_encoding_is_refused_until_it_is_named(read, refusal, write, text, encoding):
    path = write("a.csv", f"text\n{text}".encode(encoding))
    assert "--encoding" in refusal(path)
    assert read(path, encoding=encoding).texts == [text]


def test_a_format_that_its_encoding_hides_asks_for_the_encoding(read, refusal, write):
    path = write("a.txt", "2021年3月14日\n\n我的貓叫團子，今年三歲了。\n".encode("big5"))
    assert "--encoding" in refusal(path)
    assert read(path, encoding="big5").texts == ["我的貓叫團子，今年三歲了。"]
