"""Whole downloads: zips, folders, and zips inside both."""

import io
import json
import subprocess
import sys
import zipfile

import pytest

from memory_platform.importers import containers
from memory_platform.schemas.limits import MAX_FILES_INSIDE, MAX_ZIP_DEPTH
from tests.importers.files import SAMPLES, sample, zipped

CHATGPT = {"conversations-000.json": sample("chatgpt.json"), "user.json": "{}", "notes.csv": "text\nAn upload"}
MANIFEST = json.dumps(
    {
        "data_files": [
            {"export_url": "", "category": "conversations", "filename": f"conversations-00{n}.zip"} for n in "01"
        ]
    }
)
DOWNLOADS = {
    "chatgpt": CHATGPT,
    "chatgpt portal": {
        "Profile/Users.csv": "id,email\n1,a@example.org",
        "User Online Activity/Conversations__u-chatgpt-0001.zip": zipped(CHATGPT),
        "User Online Activity/Files__u-files-0001.zip": zipped({"2021-03-14.md": "An upload"}),
    },
    "claude": {
        "conversations-000.zip": zipped({"conversations.json": sample("claude.json")}),
        "projects-000.zip": zipped({"projects/a.json": '{"name": "A", "docs": [{"content": "An upload"}]}'}),
    },
    "meta": {
        "your_instagram_activity/messages/inbox/renee_1041/message_1.json": sample("meta.json"),
        "your_instagram_activity/comments/hype.json": '[{"text": "A comment"}]',
    },
    "discord": {
        "Nachrichten/c61/messages.json": sample("discord.json"),
        "Nachrichten/c62/messages.json": "[]",
        "Aktivität/events.json": '{"text": "An event"}',
    },
}
# Ends the process if it takes over 500 MB more than it started with, or over 20 seconds of the processor.
READS_UNDER_A_CAP = """
import pathlib, resource, sys
from memory_platform import InvalidInputError
from memory_platform.importers.reading import Choices, stage_files
from memory_platform.importers.staging import Staging

size = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + 500_000_000
resource.setrlimit(resource.RLIMIT_AS, (size, size))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000_000, 100_000_000))
for name in sys.argv[2:]:
    try:
        stage_files(Staging(pathlib.Path(sys.argv[1])), [pathlib.Path(name)], Choices(), None)
    except InvalidInputError as error:
        print(error)
"""


@pytest.mark.parametrize("name", DOWNLOADS)
def test_a_download_gives_only_its_chats_as_a_zip_a_folder_or_a_zip_in_either(read, write, tmp_path, name):
    files, clean = DOWNLOADS[name], read(SAMPLES / f"{name.split()[0]}.json")
    for inner, content in files.items():
        write(f"unzipped/{inner}", content)
    packed = write("folder/export.zip", zipped(files))
    for path in (packed, packed.parent, tmp_path / "unzipped", write("twice.zip", zipped({"a.zip": zipped(files)}))):
        assert read(path).messages == clean.messages, path


def test_a_users_own_files_are_read_beside_a_download_and_settings_are_passed_over(read, write, tmp_path):
    for inner, content in CHATGPT.items():
        write(f"all/chatgpt/{inner}", content)
    write("all/2021-03-14.md", "Rain.")
    write("all/settings.json", '{"theme": "dark"}')
    result = read(tmp_path / "all")
    assert result.texts == ["Rain.", *read(SAMPLES / "chatgpt.json").texts]
    assert "settings.json" in result.notes[0]


def test_claudes_manifest_names_the_parts_that_were_not_downloaded(read, refusal, write):
    manifest = write("claude/manifest-1.json", MANIFEST)
    assert "conversations-000.zip, conversations-001.zip. Download each" in refusal(manifest)
    write("claude/conversations-000.zip", DOWNLOADS["claude"]["conversations-000.zip"])
    assert "aren't beside it: conversations-001.zip." in read(manifest.parent).notes[0]


def test_a_meta_chats_older_parts_come_first(read, write):
    def part(number):
        return json.dumps({"messages": [{"sender_name": "Ana", "timestamp_ms": 10**12 - number, "content": number}]})

    parts = {f"messages/inbox/ana_1/message_{number}.json": part(number) for number in (1, 2, 10)}
    assert read(write("a.zip", zipped(parts))).texts == ["10", "2", "1"]


def test_a_meta_download_in_html_asks_for_json(refusal, write):
    assert "choose the format JSON" in refusal(write("a.zip", zipped({"messages/inbox/a_1/message_1.html": "<p>"})))


def test_discords_package_names_its_owner_and_channels_from_the_files_beside(read, write, tmp_path):
    files = {
        "Account/user.json": '{"username": "zoe", "global_name": "Zoë"}',
        "Messages/index.json": '{"61": "Direct Message with mira#0"}',
        "Messages/c61/channel.json": '{"id": "61"}',
        "Messages/c61/messages.json": sample("discord.json"),
    }
    for name, content in files.items():
        write(f"package/{name}", content)
    for path in (write("package.zip", zipped(files)), tmp_path / "package"):
        result = read(path)
        assert (result.messages[0][1], result.conversations[0][:26]) == ("Zoë", "Direct Message with mira [")


def test_the_limits_count_all_inner_zips_together(refusal, write, monkeypatch):
    monkeypatch.setattr(containers, "MAX_FILES_INSIDE", 10)
    monkeypatch.setattr(containers, "MAX_ZIPS_INSIDE", 3)
    inner = zipped(dict.fromkeys("abcde", ""))
    assert "holds over 10 files" in refusal(write("a.zip", zipped({"1.zip": inner, "2.zip": inner})))
    assert "holds over 3 zips" in refusal(write("a.zip", zipped({f"{n}.zip": zipped({}) for n in range(4)})))


def declaring(packed, size):
    field = packed.rindex(b"PK\1\2") + 24
    return packed[:field] + size.to_bytes(4, "little") + packed[field + 4 :]


def with_a_long_listing(entries):
    """It says that it has one file."""
    one = zipped({"a": ""})
    start, end = one.index(b"PK\1\2"), one.index(b"PK\5\6")
    listing = one[start:end] * entries
    return one[:start] + listing + one[end : end + 12] + len(listing).to_bytes(4, "little") + one[end + 16 :]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces a cap on memory.")
def test_zips_in_zips_that_are_past_a_limit_are_refused_under_a_cap_on_memory_and_time(write, tmp_path):
    deep = zipped({"a.txt": ""})
    for _ in range(MAX_ZIP_DEPTH):
        deep = zipped({"a.zip": deep})
    other_method = io.BytesIO()
    with zipfile.ZipFile(other_method, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("conversations.json", "[]")
    spaces = zipped({"a.json": " " * 20_000_000})
    cases = [
        (deep, f"limit of {MAX_ZIP_DEPTH} levels"),
        (zipped({f"{n}.zip": spaces for n in range(500)}), "unpacks to"),
        (declaring(zipped({"a.zip": deep}), 3 << 30), "unpacks to"),
        (declaring(zipped({"a.zip": spaces}), 100), "Cannot unpack it"),
        (zipped({"a.zip": with_a_long_listing(6 * MAX_FILES_INSIDE)}), f"over {MAX_FILES_INSIDE:,} files"),
        (zipped({"a.zip": other_method.getvalue()}), "not compressed with Deflate"),
    ]
    paths = [write(f"{number}.zip", content) for number, (content, _) in enumerate(cases)]
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-c", READS_UNDER_A_CAP, scratch, *paths]
    refusals = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert [cause for (_, cause), refusal in zip(cases, refusals, strict=True) if cause not in refusal] == []
    assert list(scratch.iterdir()) == []
