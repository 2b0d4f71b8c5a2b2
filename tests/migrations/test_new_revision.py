"""The developer's command, run on a scratch copy of the source."""

import shutil
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest

ROOT = Path(__file__).parents[2]

UPGRADE_AND_COMPARE = """
import sys
from memory_platform.migrations import ensure_current
from memory_platform.migrations.autogenerate import declared_tables, missing_statements
from memory_platform.services.database import open_connection

with open_connection(sys.argv[1]) as connection:
    ensure_current(connection)
print(missing_statements(sys.argv[1], declared_tables()))
"""


@pytest.fixture
def copy(tmp_path):
    for folder in ("memory_platform", "cli", "migrations", "schemas", "workers", "tests"):
        unneeded = shutil.ignore_patterns("__pycache__", "stored")
        shutil.copytree(ROOT / folder, tmp_path / folder, symlinks=True, ignore=unneeded)
    return tmp_path


def python(copy, *arguments, status=0):
    result = subprocess.run([sys.executable, *arguments], cwd=copy, capture_output=True, text=True)
    assert result.returncode == status, result.stderr
    return result


def replace(file, old, new):
    source = file.read_text()
    assert source.count(old) == 1
    file.write_text(source.replace(old, new))


def test_a_generated_revision_brings_a_database_level_with_the_declarations(copy, own_platform):
    url = own_platform._database.url
    own_platform.create_persona("mira")
    tables = copy / "schemas" / "log_tables.py"
    replace(
        tables, "    template: UUID | None\n", '    template: UUID | None\n    age: int = with_default(Integer, "7")\n'
    )
    replace(tables, "actor = 'copy'", "actor = 'twin'")

    python(copy, "-m", "tests.migrations.new_revision", "Add a stream's age")

    [script] = (copy / "migrations" / "versions").glob("*_add_a_streams_age.sql")
    assert script.read_text().split("\n\n") == [
        "-- Add a stream's age",
        "DROP INDEX log.copy_by_original;",
        "ALTER TABLE log.stream ADD COLUMN age INTEGER DEFAULT 7 NOT NULL;",
        "CREATE INDEX copy_by_original ON log.event USING btree ((saw[1])) WHERE (actor = 'twin'::text);\n",
    ]
    assert "schemas" not in script.with_suffix(".py").read_text()
    assert "    age integer DEFAULT 7 NOT NULL\n" in (copy / "migrations" / "schema.sql").read_text()
    assert python(copy, "-c", UPGRADE_AND_COMPARE, url).stdout == "[]\n"
    with psycopg.connect(url) as connection:
        assert connection.execute("SELECT age FROM log.stream WHERE name = 'mira'").fetchall() == [(7,)]


def test_a_revision_that_a_view_stands_in_the_way_of_is_kept_to_be_mended(copy):
    replace(copy / "schemas" / "emotion_tables.py", "    image: str = words()\n", "")

    result = python(copy, "-m", "tests.migrations.new_revision", "Drop images", status=1)

    [script] = (copy / "migrations" / "versions").glob("*_drop_images.sql")
    assert "ALTER TABLE projection.card DROP COLUMN image;" in script.read_text()
    assert "view memory.emotions depends on column image" in result.stderr
    assert f"{script.name} doesn't run yet" in result.stderr
    assert (copy / "migrations" / "schema.sql").read_text() == (ROOT / "migrations" / "schema.sql").read_text()
