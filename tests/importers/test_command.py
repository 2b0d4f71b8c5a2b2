import subprocess
import sys
from uuid import uuid4

from tests.importers.files import SAMPLES, sample


def test_a_dry_run_shows_what_the_file_holds_and_creates_no_persona(cli, platform):
    name = uuid4().hex
    shown = cli.run("import", SAMPLES / "whatsapp.txt", "-p", name, "--dry-run", "--persona-speaker", "Mira").stdout
    assert shown.splitlines()[0].endswith("whatsapp.txt: whatsapp, 4 message(s) in 1 conversation(s)")
    assert shown.splitlines()[1:] == [
        "  dates     2021-03-02T09:30+00:00 to 2021-03-14T21:07+00:00 (read as dmy)",
        "  speaker   Zoë: 2",
        "  speaker   Mira (the persona): 2",
        "  skipped   system notices: 2, first at line 1",
        "  skipped   attachments: 1, first at line 6",
        f'Would add 4 to "{name}" (0 already there, 3 skipped).',
        "Nothing was written.",
    ]
    assert name not in [each.name for each in platform.personas()]


def test_a_dry_run_counts_what_is_already_there_and_logs_nothing(bring, persona):
    head = bring(SAMPLES / "whatsapp.txt").head
    result = bring(SAMPLES / "whatsapp.txt", SAMPLES / "card.json", dry_run=True)
    assert (result.added, result.duplicates, persona.head) == (6, 4, head)


def test_each_option_reaches_the_import(cli, persona, logged, write):
    path = write("a.dat", "When|Wer|Was\n02/03/2021 09:30|Mira|Привет".encode("cp1251"))
    options = "--format csv --column text=Was --column speaker=Wer --date-order MDY --timezone Asia/Tokyo"
    more = "--encoding cp1251 --conversation letters --persona-speaker Mira"
    result = cli.json("import", path, "-p", persona.name, *options.split(), *more.split())
    assert (
        result.items()
        >= {"persona": persona.name, "added": 1, "duplicates": 0, "skipped": 0, "head": persona.head}.items()
    )
    [body] = logged()
    assert (body["text"], body["role"], body["conversation"]) == ("Привет", "assistant", "letters")
    assert body["at"] == "2021-02-03T09:30:00+09:00"


def test_a_pipe_is_read_like_a_file(cli, persona):
    result = cli.json("import", "/dev/stdin", "-p", persona.name, "--dry-run", stdin=sample("whatsapp.txt"))
    assert result["added"] == 4


def test_the_importers_are_not_loaded_by_other_calls():
    check = "import sys, memory_platform.cli, memory_platform.api.platform; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True, check=True).stdout
    loaded = [name for name in modules.split() if name.startswith("memory_platform.importers.")]
    assert loaded == ["memory_platform.importers.api"]
