"""Writes migrations/schema.sql from a new database: python -m tests.migrations.current_schema"""

import re
import tempfile
from pathlib import Path

import memory_platform
from tests.releases import store

FILE = Path(__file__).parents[2] / "migrations" / "schema.sql"

_HEADING = "-- Generated from the revisions, for reading: python -m tests.migrations.current_schema\n\n"
# What pg_dump says of itself, which changes with its version.
_OF_THE_DUMP = re.compile(
    r"^(--|-- (Name:|Dumped|PostgreSQL).*|\\(un)?restrict .*|SET \w+ = .*;|SELECT pg_catalog.*)\n", re.M
)


def schema_of(url):
    objects = _OF_THE_DUMP.sub("", store.dump(url, "--schema-only").decode())
    return _HEADING + re.sub(r"\n{3,}", "\n\n", objects).strip() + "\n"


def main():
    with tempfile.TemporaryDirectory() as home, memory_platform.connect(home) as platform:
        try:
            FILE.write_text(schema_of(platform._database.url), encoding="utf-8")
        finally:
            platform.down()


if __name__ == "__main__":
    main()
