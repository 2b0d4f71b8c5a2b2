"""Writes migrations/schema.sql from a new database: python -m tests.migrations.current_schema"""

import re
import tempfile
from contextlib import contextmanager
from pathlib import Path

from memory_platform.config import load_config
from memory_platform.migrations import ensure_current
from memory_platform.services.database import open_connection
from memory_platform.services.postgres import EmbeddedPostgres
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


@contextmanager
def migrated_database():
    """The URL of a new database on a server of its own, whatever database the developer's settings name."""
    with tempfile.TemporaryDirectory() as home:
        server = EmbeddedPostgres(load_config(home=Path(home)))
        try:
            url = server.start()
            with open_connection(url) as connection:
                ensure_current(connection)
            yield url
        finally:
            server.stop()


def main():
    with migrated_database() as url:
        FILE.write_text(schema_of(url), encoding="utf-8")


if __name__ == "__main__":
    main()
