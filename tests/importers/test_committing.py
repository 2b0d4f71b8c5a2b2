"""What an import promises of the log, whatever the format."""

import signal
import subprocess
import sys
from uuid import uuid4

import pytest

from memory_platform import InvalidInputError
from memory_platform.schemas.limits import MAX_TEXT_BYTES
from tests.importers.files import SAMPLES, json_lines
from tests.support.waiting import eventually

STALLS_AFTER_ONE_BATCH = """
import sys, memory_platform
memory_platform.connect().import_files(*sys.argv[1:], on_progress=lambda stage, *_: stage == "log" and input())
"""


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"text": "cut', "Not valid JSON"),
        ('{"speaker": "Ana"}', 'no "text"'),
        ('["text"]', "must be an object"),
        ('{"text": "Hi", "role": "robot"}', "Unknown role"),
        ('{"text": "Hi", "at": "soon"}', "Cannot read the time"),
        ('{"text": "Other", "id": 7}', "also has the id"),
        (f'{{"text": "Hi", "speaker": "{"a" * 257}"}}', "limit of 256 characters"),
        (f'{{"text": "{"a" * (MAX_TEXT_BYTES + 1)}"}}', "limit of 1,048,576 bytes"),
    ],
    ids=lambda value: value[:25],
)
def test_a_broken_line_is_named_and_nothing_is_imported_or_created(platform, write, line, cause):
    name = uuid4().hex
    broken = write("broken.jsonl", json_lines(*({"id": n, "text": "Hi"} for n in range(1_200))) + f"\n{line}\n")
    with pytest.raises(InvalidInputError, match=f"broken.jsonl, line 1202: .*{cause}"):
        platform.import_files([SAMPLES / "native.jsonl", broken], name)
    assert name not in [each.name for each in platform.personas()]


def test_saying_ok_twice_with_no_ids_gives_two_messages_once(bring, logged, write):
    path = write("a.jsonl", json_lines({"text": "ok"}, {"text": "ok"}))
    assert (bring(path).added, bring(path).duplicates, len(logged())) == (2, 2, 2)


def test_a_file_and_perceive_many_know_each_others_messages(bring, persona, write):
    messages = [{"text": "Hi", "at": "2021-03-14T09:30"}, {"text": "Bye", "id": 1}, {"text": "ok"}]
    persona.perceive_many(messages)
    assert bring(write("a.jsonl", json_lines(*messages))).duplicates == 3


def test_odd_text_is_stored_or_counted_and_later_messages_are_unaffected(bring, logged, write):
    texts = ["a\0b", "a\ud83db", "<|endoftext|>", "", " " * (MAX_TEXT_BYTES - 1) + "a", "The end."]
    result = bring(write("a.jsonl", json_lines(*({"text": text} for text in texts))))
    assert [body["text"] for body in logged()] == ["a\ufffdb", "a\ufffdb", texts[2], *texts[4:]]
    assert result.skipped == 1
    assert "In 2 message(s), NUL or half a surrogate pair was replaced" in result.notes[0]


def test_unused_columns_are_named(bring):
    assert "were left out: likes." in bring(SAMPLES / "table.csv").notes[-1]


def test_old_messages_keep_their_own_dates_and_are_history(bring, persona):
    bring(SAMPLES / "whatsapp.txt")
    event = persona.log(grep="Yesterday")[0]
    assert (event.at.date().isoformat(), event.body["live"]) == ("2021-03-14", False)
    assert event.recorded_at.year > 2021


def test_naive_times_are_in_the_personas_zone_unless_another_is_given(bring, persona, logged, write):
    persona.set("timezone", "Europe/Oslo")
    result = bring(write("a.csv", "at,text\n2021-07-14 09:30,Summer"))
    bring(write("b.csv", "at,text\n2021-07-14 09:30,Abroad"), timezone="Asia/Tokyo")
    assert [body["at"] for body in logged()] == ["2021-07-14T09:30:00+02:00", "2021-07-14T09:30:00+09:00"]
    assert "read as Europe/Oslo" in result.notes[0]


def test_an_apps_utc_times_are_put_on_the_personas_clock(bring, logged):
    bring(SAMPLES / "claude.json", timezone="Asia/Shanghai")
    assert logged()[0]["at"] == "2021-03-14T17:30:00+08:00"


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Asia/Shanghai"])
def test_the_machines_zone_changes_no_instant(cli, persona, write, zone):
    times = ["2021-03-14T09:30:00", "2021-03-14T09:30:00Z", "2021-03-14T17:30:00+08:00", 1615714200]
    path = write("a.jsonl", json_lines(*({"id": n, "text": "Hi", "at": at} for n, at in enumerate(times))))
    result = cli.with_environment(TZ=zone).json("import", path, "-p", persona.name)
    assert [event.at.timestamp() for event in persona.log(types=["message"])] == [1615714200] * 4
    assert result["notes"] == ["1 time(s) had no offset, and were read as UTC."]


def test_an_import_that_is_killed_midway_is_completed_by_running_it_again(cli, bring, persona, logged, write):
    clocks = [f"{n // 120:02}:{n // 2 % 60:02}" for n in range(1_050)]
    path = write("chat.txt", "".join(f"14/03/2021, {clock} - Ana: ok\n" for clock in clocks))
    command = [sys.executable, "-c", STALLS_AFTER_ONE_BATCH, path, persona.name]
    with subprocess.Popen(command, env=cli.environment, stdin=subprocess.PIPE) as process:
        eventually(lambda: persona.head > 1)
        process.kill()
        assert process.wait() == -signal.SIGKILL
    result = bring(path)
    assert (result.added, result.duplicates) == (50, 1_000)
    assert [(each.id, each.messages) for each in persona.imports.list()] == [(result.id, 1_050)]
    assert [body["at"][11:16] for body in logged()] == clocks
