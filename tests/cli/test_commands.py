import json
import subprocess
import sys
from datetime import datetime

import click
import psycopg
import pytest

from memory_platform.cli import root


def commands(group=root, path=()):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))
        else:
            yield (*path, name), command


def test_every_command_has_help_and_takes_json():
    for path, command in commands():
        assert command.help, path
        assert any("--json" in parameter.opts for parameter in command.params), path


@pytest.mark.parametrize(
    ("arguments", "heavy"),
    [
        (["--help"], {"numpy", "psycopg", "pydantic"}),
        (["status"], {"numpy", "sqlalchemy", "onnxruntime", "dramatiq"}),
        (["log"], {"numpy", "sqlalchemy", "onnxruntime", "dramatiq"}),
        (["perceive", "hello"], {"numpy", "sqlalchemy", "onnxruntime", "dramatiq"}),
    ],
)
def test_a_quick_command_loads_nothing_heavy(cli, persona, arguments, heavy):
    traced = cli.with_environment(PYTHONPROFILEIMPORTTIME="1", MEMORY_PLATFORM_PERSONA=persona.name)
    loaded = {line.rpartition("|")[2].strip() for line in traced.run(*arguments).stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & heavy


def test_the_main_job_from_the_command_line(cli, llm, tmp_path):
    cli = cli.with_environment(MEMORY_PLATFORM_LLM_URL=llm.url, MEMORY_PLATFORM_LLM_MODEL="")
    life = tmp_path / "life.jsonl"
    life.write_text('{"id": "m1", "speaker": "Ana", "at": "2026-03-01T09:30:00+01:00", "text": "I keep two goats."}\n')
    imported = cli.json("import", life, "-p", "goatherd")
    assert imported | {"persona": "goatherd", "added": 1, "duplicates": 0, "skipped": 0} == imported

    [memory] = cli.json("recall", "goats", "-p", "goatherd")["memories"]
    assert (
        memory | {"seq": 2, "id": "m1", "kind": "message", "speaker": "Ana", "at": "2026-03-01T09:30:00+01:00"}
        == memory
    )

    llm.say("Two.")
    turn = cli.json("chat", "How many goats do I keep?", "-p", "goatherd")
    assert (turn["reply"], turn["memories"][0]["id"]) == ("Two.", "m1")

    [reply] = cli.json("log", "--type", "reply.generated", "-p", "goatherd")
    assert (reply["seq"], reply["actor"], reply["body"]["text"]) == (turn["seq"], "login:memory_admin", "Two.")
    assert datetime.fromisoformat(reply["recorded_at"]).utcoffset() is not None
    assert cli.json("sql", "SELECT text, message_seq FROM memory.replies WHERE persona = 'goatherd'") == [
        {"text": "Two.", "message_seq": turn["message_seq"]}
    ]


def test_interactive_chat_goes_on_after_a_failed_turn(cli, persona, llm):
    cli = cli.with_environment(MEMORY_PLATFORM_LLM_URL=llm.url, MEMORY_PLATFORM_LLM_MODEL="")
    llm.fail(status=401, message="no")
    llm.say("Second ", "answer.")
    result = cli.run("chat", "-p", persona.name, stdin="first\n\nsecond\n/quit\nnever\n", status=1)
    assert result.stdout == "Second answer.\n"
    assert "is kept" in result.stderr


def test_settings_are_set_and_read(cli, persona):
    cli = cli.with_environment(MEMORY_PLATFORM_PERSONA=persona.name)
    assert cli.json("persona", "set", "language", "ZH")["value"] == "zh"
    assert cli.run("persona", "get", "language").stdout == "zh\n"
    assert cli.json("persona", "set", "language", "--default")["value"] == "auto"
    assert cli.json("persona", "show")["settings"]["language"] == "auto"


def test_terminal_escapes_never_reach_the_terminal(cli, persona):
    text = "red \x1b[31malert\x1b]0;title\x07 \x9b2J \u202eend"
    persona.perceive(text, speaker="\x1b[2Jana")
    for arguments in (["log", "-p", persona.name], ["sql", f"SELECT * FROM messages WHERE persona = '{persona.name}'"]):
        plain, as_json = cli.run(*arguments).stdout, cli.run(*arguments, "--json").stdout
        assert "red alert" in plain
        assert not set("\x1b\x07\x9b\u202e") & set(plain + as_json)
    assert json.loads(as_json)[0]["text"] == text


def test_wrong_usage_exits_with_2_and_a_failure_with_1(cli):
    assert "-p NAME" in cli.run("log", status=2).stderr
    assert "No persona named" in cli.json("log", "-p", "nobody at all", status=1)["error"]


def test_status_gives_a_url_that_psql_could_use(cli):
    with psycopg.connect(cli.json("status")["database_url"]) as connection:
        assert connection.execute("SELECT count(*) >= 0 FROM memory.personas").fetchone() == (True,)


def test_doctor_names_the_service_that_fails(cli, llm):
    cli = cli.with_environment(MEMORY_PLATFORM_LLM_URL=llm.url, MEMORY_PLATFORM_LLM_MODEL="")
    llm.fail(status=401, message="no")
    checks = {check["name"]: check["passed"] for check in cli.json("doctor", status=1)["checks"]}
    assert (checks["database"], checks["embedder"], checks["language model"]) == (True, True, False)


def test_a_closed_pipe_is_no_crash(cli, persona):
    persona.perceive_many({"text": f"line {number} " * 20} for number in range(1_000))
    command = [sys.executable, "-m", "memory_platform", "log", "-n", "1000", "-p", persona.name]
    with subprocess.Popen(command, env=cli.environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_json_output_is_json_even_for_nan(cli):
    assert cli.run("sql", "SELECT 'NaN'::float8 AS a, 1.5 AS b", "--json").stdout == '[{"a": "NaN", "b": 1.5}]\n'
