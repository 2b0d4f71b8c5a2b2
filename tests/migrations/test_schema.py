import subprocess
from uuid import uuid4

import psycopg
import pytest
from alembic.script import ScriptDirectory

import memory_platform
from memory_platform.migrations import HEAD
from memory_platform.migrations.upgrade import alembic_config
from memory_platform.schemas.lexicon import IRREGULAR_FORMS, STOP_WORDS, simplifications
from tests.migrations import current_schema
from tests.support.command_line import CommandLine


def test_the_named_head_is_alembics_head():
    assert ScriptDirectory.from_config(alembic_config()).get_heads() == [HEAD]


def test_the_generated_schema_is_what_the_revisions_make(own_platform):
    written = current_schema.FILE.read_text(encoding="utf-8")
    assert written == current_schema.schema_of(own_platform._database.url), (
        "Run: python -m tests.migrations.current_schema"
    )


def test_the_word_lists_in_sql_are_those_in_python(connection):
    forms = IRREGULAR_FORMS | dict.fromkeys(STOP_WORDS)
    in_sql = connection.execute("SELECT word, projection.base_form(word) FROM unnest(%s::text[]) word", [[*forms]])
    assert dict(in_sql.fetchall()) == forms

    traditional = "".join(map(chr, simplifications()))
    [(simplified,)] = connection.execute("SELECT projection.simplified(%s)", [traditional])
    assert simplified == traditional.translate(simplifications())


def test_every_view_and_function_for_apps_is_documented_and_guarded(connection):
    views = connection.execute(
        """
        SELECT relname, obj_description(oid), reloptions,
            (SELECT attname FROM pg_attribute WHERE (attrelid, attnum) = (oid, 1))
        FROM pg_class WHERE relnamespace = 'memory'::regnamespace
        """
    ).fetchall()
    assert len(views) >= 5
    for name, comment, options, first_column in views:
        assert (bool(comment), options, first_column) == (True, ["security_barrier=true"], "persona"), name
    undocumented_or_open = connection.execute(
        """
        SELECT proname FROM pg_proc
        WHERE pronamespace = ANY('{log,projection,access,memory}'::regnamespace[]) AND (
            has_function_privilege('public', oid, 'EXECUTE')
            OR (pronamespace = 'memory'::regnamespace AND obj_description(oid) IS NULL)
            OR (prosecdef AND NOT coalesce(proconfig::text LIKE '%search_path%', false))
        )
        """
    )
    assert undocumented_or_open.fetchall() == []


def test_several_processes_may_meet_an_empty_database_at_once(new_database, tmp_path):
    cli = CommandLine({"MEMORY_PLATFORM_HOME": str(tmp_path), "MEMORY_PLATFORM_DATABASE_URL": new_database()})
    processes = [cli.start("persona", "create", f"p{n}", stdout=subprocess.DEVNULL) for n in range(4)]
    assert [process.wait() for process in processes] == [0] * 4
    assert [each["name"] for each in cli.json("persona", "list")] == ["p0", "p1", "p2", "p3"]


def test_a_database_from_a_later_version_is_left_alone(own_platform, tmp_path):
    url = own_platform.status().database_url
    with psycopg.connect(url) as connection:
        connection.execute("UPDATE memory_platform.alembic_version SET version_num = '9999'")
    with pytest.raises(memory_platform.ServiceError, match="Upgrade memory-platform"):
        memory_platform.connect(tmp_path, database_url=url)


def test_a_clash_with_an_apps_own_schema_changes_nothing(new_database, tmp_path):
    url = new_database()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE SCHEMA access")
        with pytest.raises(memory_platform.ServiceError, match="a database of its own"):
            memory_platform.connect(tmp_path, database_url=url)
        assert connection.execute("SELECT to_regnamespace('log')").fetchall() == [(None,)]


def test_an_owner_with_no_special_rights_is_told_what_to_install_and_then_works(new_database, tmp_path):
    url, owner = new_database(), f"owner_{uuid4().hex}"
    owners_url = f"postgresql://{owner}:secret@{url.partition('@')[2]}"
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"CREATE ROLE {owner} LOGIN PASSWORD 'secret'")
        admin.execute(f"ALTER DATABASE {admin.info.dbname} OWNER TO {owner}")
        with pytest.raises(memory_platform.ServiceError, match="CREATE EXTENSION IF NOT EXISTS vector"):
            memory_platform.connect(tmp_path, database_url=owners_url)
        admin.execute("CREATE EXTENSION vector")
    with memory_platform.connect(tmp_path, database_url=owners_url) as platform:
        platform.create_persona("mira").perceive("The kettle is broken.")
        assert platform.persona("mira").recall("kettle")[0].seq == 2
        assert platform.sql("SELECT text FROM memory.messages") == [{"text": "The kettle is broken."}]
        with pytest.raises(memory_platform.InvalidInputError, match="read-only"):
            platform.sql("DELETE FROM projection.message")
