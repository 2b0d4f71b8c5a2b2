"""What holds for every faculty, the toy one included, with no code of its own for it."""

from uuid import uuid4

import psycopg
import pytest
from sqlalchemy.dialects import postgresql
from sqlalchemy.schema import CreateTable

import memory_platform
from memory_platform import wiring
from memory_platform.projection.rows import table_of
from tests.faculties.diary import DIARY_FACULTY, EntryRow
from tests.support.scripted_llm import ScriptedLLM
from tests.support.tables import projected_rows, tables_holding

FACULTIES = [*wiring.faculties(), DIARY_FACULTY]
every_faculty = pytest.mark.parametrize("faculty", FACULTIES, ids=lambda faculty: faculty.name)


@pytest.fixture(scope="module")
def llm():
    with ScriptedLLM(default_reply="I hope that it turns up.") as llm:
        yield llm


@pytest.fixture(scope="module")
def wired(database, tmp_path_factory, llm):
    """An installation of its own, since the others know nothing of the toy."""
    name = f"test_{uuid4().hex}"
    with psycopg.connect(database.url, autocommit=True) as admin, pytest.MonkeyPatch.context() as patch:
        patch.setattr(wiring, "faculties", lambda: FACULTIES)
        admin.execute(f"CREATE DATABASE {name}")
        url = f"{database.url.rpartition('/')[0]}/{name}"
        with memory_platform.connect(tmp_path_factory.mktemp("wired"), database_url=url, llm_url=llm.url) as platform:
            with platform._database.connection() as connection:
                connection.execute(str(CreateTable(table_of(EntryRow)).compile(dialect=postgresql.dialect())))
            yield platform
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def live(platform, tmp_path, secret):
    """A short life that gives every faculty rows. Returns the persona, and the seqs of what told it the secret."""
    portrait = tmp_path / "SELF_PORTRAIT.md"
    portrait.write_text(f"# Mira\n\n## Values\n\n- I look after {secret}.\n")
    persona = platform.create_persona(f"mira-{uuid4().hex[:8]}")
    persona.identity.load(portrait)
    turn = persona.chat(f"I am terrified that I have lost {secret}.", speaker="Ana")
    persona.thoughts.add(f"I want to find {secret}.")
    persona.forecasts.add(f"We will find {secret}.", 0.6, "2099-01-01")
    persona.engine.tick(50)
    persona.catch_up()
    told = [event.seq for event in persona.log() if secret in str(event.body) and not event.sources]
    assert turn.message_seq in told
    return persona, told


def rows_of(faculty, platform, persona):
    persona.catch_up()
    names = {table_of(table).name for projector in faculty.projectors for table in projector.tables}
    return {name: rows for name, rows in projected_rows(platform, persona).items() if name in names and rows}


@pytest.fixture(scope="module")
def mira(wired, tmp_path_factory):
    return live(wired, tmp_path_factory.mktemp("mira"), "the grey heron")[0]


@pytest.fixture(scope="module")
def before(wired, mira):
    found = {faculty.name: rows_of(faculty, wired, mira) for faculty in FACULTIES}
    assert [name for name, rows in found.items() if not rows] == []
    return found


@every_faculty
def test_a_replay_makes_its_rows_again(wired, mira, before, faculty):
    with wired._database.connection() as connection:
        for name in before[faculty.name]:
            connection.execute(f"DELETE FROM projection.{name} WHERE persona = %s", [mira.id])
    names = [projector.name for projector in faculty.projectors]
    assert not wired.replay(mira.name, projections=names, check=True).ok
    assert wired.replay(mira.name, projections=names).ok
    assert rows_of(faculty, wired, mira) == before[faculty.name]


@every_faculty
def test_a_fork_starts_with_its_rows(wired, mira, before, faculty):
    assert rows_of(faculty, wired, mira.fork(f"fork-{faculty.name}")) == before[faculty.name]


def test_a_backup_brings_the_rows_of_each_back(wired, mira, before, tmp_path):
    backup = wired.backup(tmp_path)
    mira.chat("Any news?")
    assert {faculty.name: rows_of(faculty, wired, mira) for faculty in FACULTIES} != before
    wired.restore(backup.path)
    assert {faculty.name: rows_of(faculty, wired, mira) for faculty in FACULTIES} == before


def test_erasure_leaves_no_trace_in_any_of_them_or_in_a_fork(wired, tmp_path):
    persona, told = live(wired, tmp_path, "the zorblax")
    persona.fork("copy").catch_up()
    holding = {name.removeprefix("projection.") for name in tables_holding(wired._database, "zorblax")}
    assert {"diary_entry", "anchor", "forecast", "card"} <= holding
    persona.forget(*told)
    assert tables_holding(wired._database, "zorblax") == []
    assert wired.replay(check=True).ok


def test_the_toy_speaks_in_the_prompt_until_its_source_is_erased(wired, llm):
    persona = wired.create_persona("diarist")
    first = persona.chat("My kite is red.")
    second = persona.chat("Good morning.")
    line = "Your diary:\n- I answered: My kite is red."
    assert line in llm.requests[-1]["messages"][0]["content"]
    assert line in persona.context("Good evening.").prompt
    persona.forget(first.message_seq)
    assert "kite" not in persona.context("Good evening.").prompt + str(persona.explain(second.seq))
