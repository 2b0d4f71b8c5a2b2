"""Writes the next revision from the declared tables: python -m tests.migrations.new_revision "Add a mood's note"

It also sets HEAD and writes schema.sql again.
"""

import argparse
import re
import subprocess
import sys

from memory_platform.migrations import HEAD
from memory_platform.migrations.autogenerate import declared_tables, missing_statements
from tests.migrations import current_schema

MIGRATIONS = current_schema.FILE.parent

_REVISION = '''"""{summary}"""

from memory_platform.migrations.upgrade import run_sql_beside

revision = "{number}"
down_revision = "{previous}"


def upgrade() -> None:
    run_sql_beside(__file__)
'''


def write_revision(summary, statements):
    """Returns its SQL file."""
    number = f"{int(HEAD) + 1:04}"
    name = "_".join([number, *re.findall(r"[a-z0-9]+", summary.lower().replace("'", ""))])
    script = MIGRATIONS / "versions" / f"{name}.sql"
    script.write_text("\n\n".join([f"-- {summary}", *statements]) + "\n", encoding="utf-8")
    module = _REVISION.format(summary=summary, number=number, previous=HEAD)
    script.with_suffix(".py").write_text(module, encoding="utf-8")

    package = MIGRATIONS / "__init__.py"
    source = package.read_text(encoding="utf-8")
    package.write_text(source.replace(f'HEAD = "{HEAD}"', f'HEAD = "{number}"'), encoding="utf-8")
    return script


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.migrations.new_revision", description=__doc__)
    parser.add_argument("summary", help="a few words on the change, which also name the revision's files")
    summary = parser.parse_args().summary.strip()
    if not re.fullmatch(r"\w[\w ,.'-]{0,79}", summary):
        parser.error("Give a summary of up to 80 letters, digits, spaces and marks such as , . ' -")

    with current_schema.migrated_database() as url:
        statements = missing_statements(url, declared_tables())
    script = write_revision(summary, statements)
    print(f"Wrote {script}")
    if not statements:
        print(
            "No table has changed, so it is empty. Write its SQL, then run: python -m tests.migrations.current_schema"
        )

    # In a new process, since this one has imported the old HEAD.
    if subprocess.run([sys.executable, "-m", current_schema.__name__]).returncode:
        sys.exit(f"{script.name} doesn't run yet. Mend it, then run: python -m tests.migrations.current_schema")


if __name__ == "__main__":
    main()
