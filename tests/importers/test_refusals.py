import json
import os
import tracemalloc
from contextlib import closing

import pytest

from memory_platform.importers import containers, json_stream, source, staging
from memory_platform.importers.reading import Choices, stage_files
from memory_platform.importers.registry import BUILT_IN
from memory_platform.schemas.limits import MAX_FILE_BYTES, MAX_JSON_DEPTH, MAX_LINE_BYTES, MAX_TEXT_BYTES
from tests.importers.files import NAMES, SAMPLES, json_lines, png, sample, zipped


@pytest.mark.parametrize("name", [name for name in NAMES if name.endswith((".json", ".af"))])
def test_json_that_is_cut_short_anywhere_is_refused_as_such(refusal, write, name):
    text = json.dumps(json.loads(sample(name)))
    for length in range(40, len(text), 7):
        assert "cut short" in refusal(write(name, text[:length])), length


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.zip", zipped({"conversations.json": sample("chatgpt.json")})[:-30], "The zip is cut short"),
        ("a.zip", zipped({"conversations.json": sample("chatgpt.json")[:-99]}), "cut short"),
        ("a.zip", zipped({"inner.zip": zipped({})}), "holds no file in a known format"),
        ("a.xlsx", zipped({"[Content_Types].xml": ""}), "Save it as CSV"),
        ("a.png", png(chara=sample("card.json"))[:-40], "The PNG is cut short"),
        ("a.png", png(), "holds no character card"),
        ("a.csv", 'who,text\nAna,"It goes\non and', "line 2: A quoted cell is not closed"),
        ("a.csv", "who,text\nAna,Hi\nAn", 'line 3: The row ends before its column "text"'),
        ("a.csv", "who,text\nAna,Well, no\n", "line 2: The row has 3 cells"),
        ("a.jsonl", sample("sillytavern.jsonl")[:-20], "line 5: Not valid JSON"),
        ("a.json", '[\n{"text": "a"},\n{"text": oops}\n]', "line 3: Not valid JSON"),
        ("a.json", '{"name": "left-pad", "version": "1.0"}', 'no column for "text" among: name, version'),
        ("a.json", '```json\n{"text": "Hi"}\n```', "code fence"),
        ("a.txt", "14/03/2021, 09:30 - Ana: Hi\n31/02/2021, 09:30 - Ana: Hi", "line 2: Cannot read the time"),
        ("a.txt", sample("whatsapp.txt").encode("utf-16")[:-1], "cut short"),
        ("a.html", "<html><body>Hello</body></html>", "Cannot tell what format"),
        ("a.pdf", b"%PDF-1.7\n" + bytes(range(256)) * 9 + bytes(9), "neither text"),
        ("a.json", "", "The file is empty"),
        ("a.json", "[]", "Found no message"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_a_broken_or_foreign_file_is_refused_with_its_name_and_the_cause(refusal, write, name, content, cause):
    message = refusal(write(name, content))
    assert name in message
    assert cause in message


@pytest.mark.parametrize(
    "format", [reader.name for reader in BUILT_IN if reader.name not in ("claude", "jsonl", "diary")]
)
def test_a_file_forced_into_the_wrong_format_is_refused(refusal, format):
    assert "claude.json" in refusal(SAMPLES / "claude.json", format=format)


def test_unknown_choices_are_refused_with_the_known_ones(refusal):
    path = SAMPLES / "table.csv"
    assert "chatgpt, claude" in refusal(path, format="irc")
    assert "dmy, mdy or ymd" in refusal(path, date_order="us")
    assert "gb18030" in refusal(path, encoding="zip")
    assert "text, speaker" in refusal(path, columns={"words": "Message"})


@pytest.mark.parametrize("padding", [0, 300_000])
@pytest.mark.parametrize("layout", ["[{},\n{}]", "{}\n{}\n"])
def test_nesting_is_read_up_to_the_limit_and_refused_past_it(read, refusal, write, layout, padding):
    def nested(depth):
        lists = depth - 1 - layout.startswith("[")
        deep = f'{{"text": "Hi", "extra": {"[" * lists}{"]" * lists}}}'
        return write("a", layout.format(json.dumps({"text": "a" + " " * padding}), deep))

    assert read(nested(MAX_JSON_DEPTH), format="native").texts[1] == "Hi"
    for depth in (MAX_JSON_DEPTH + 1, 100_000):
        assert f"limit of {MAX_JSON_DEPTH} levels" in refusal(nested(depth))


def test_a_zip_is_refused_for_the_size_that_it_declares(refusal, write):
    packed = bytearray(zipped({"conversations.json": "[]"}))
    size_field = packed.rindex(b"PK\1\2") + 24
    packed[size_field : size_field + 4] = (3 << 30).to_bytes(4, "little")
    assert "unpacks to 3,221,225,472 bytes" in refusal(write("a.zip", bytes(packed)))


def test_a_zip_that_understates_its_size_is_refused(refusal, write):
    packed = bytearray(zipped({"conversations.json": "[" + " " * 1_000_000 + "]"}))
    size_field = packed.rindex(b"PK\1\2") + 24
    packed[size_field : size_field + 4] = (1_000).to_bytes(4, "little")
    assert "Cannot unpack it" in refusal(write("a.zip", bytes(packed)))


def test_a_file_or_a_line_over_its_limit_is_refused(refusal, write):
    huge = write("huge.jsonl", json_lines({"text": "Hi"}))
    os.truncate(huge, MAX_FILE_BYTES + 1)
    assert "over the limit of 4 GiB" in refusal(huge)
    long = json_lines({"text": "Hi"}, {"text": "a" * MAX_LINE_BYTES})
    assert "line 2: The line is over 8 MiB" in refusal(write("a.jsonl", long))


def test_the_counted_limits_are_enforced(refusal, write, monkeypatch):
    monkeypatch.setattr(staging, "MAX_IMPORTED_MESSAGES", 2)
    monkeypatch.setattr(staging, "MAX_IMPORTED_STATEMENTS", 2)
    monkeypatch.setattr(containers, "MAX_FILES_INSIDE", 2)
    monkeypatch.setattr(json_stream, "MAX_RECORD_CHARS", 1_000)
    assert "line 5: One import takes 2 messages" in refusal(SAMPLES / "table.csv")
    assert "may hold 2 anchors" in refusal(SAMPLES / "card.json")
    assert "holds over 2 files" in refusal(write("a.zip", zipped(dict.fromkeys("abc", ""))))
    assert "over the limit of 1,000 characters" in refusal(write("a.json", json.dumps([{"text": "a" * 3_000_000}])))


def test_a_record_that_is_built_in_pieces_has_the_same_limits(refusal, write, monkeypatch):
    monkeypatch.setattr(source, "_CHUNK_CHARS", 10)
    monkeypatch.setattr(json_stream, "_WHOLE_CHARS", 20)
    monkeypatch.setattr(json_stream, "MAX_RECORD_CHARS", 1_000)
    assert "limit of 1,000 characters" in refusal(write("a.json", json.dumps([{"text": "a", "more": [1] * 500}])))
    deep = f'[{{"text": "a", "more": {"[" * MAX_JSON_DEPTH}{"]" * MAX_JSON_DEPTH}}}]'
    assert f"limit of {MAX_JSON_DEPTH} levels" in refusal(write("a.json", " " * 300_000 + deep), format="native")


def test_one_huge_message_in_an_apps_export_is_skipped_and_the_rest_is_read(read, write):
    result = read(write("a.json", sample("claude.json").replace("Why is", "猫" * (MAX_TEXT_BYTES // 3))))
    assert result.texts == ["The yeast is old."]
    assert result.skipped["messages over the limit of 1,048,576 bytes"] == 1


def test_memory_does_not_grow_with_an_export_and_progress_is_reported(write, tmp_path, monkeypatch):
    monkeypatch.setattr(staging, "_IN_MEMORY_BYTES", 1)
    one = sample("chatgpt.json").strip()[1:-1].replace("Yes, she is", "buzz " * 20_000)
    path = write("a.json", "[" + ",".join(one.replace("c-1", f"c-{n}") for n in range(600)) + "]")
    reports = []
    tracemalloc.start()
    try:
        with closing(staging.Staging(tmp_path)) as staged:
            stage_files(staged, [path], Choices(), lambda stage, done, total: reports.append(done / total))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert staged.count == 2_400
    assert peak < path.stat().st_size / 2
    assert (reports == sorted(reports), len(set(reports)) > 20, reports[-1]) == (True, True, 1)
