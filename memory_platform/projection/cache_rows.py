"""Copying a cache's rows, which saves a fork or a restore from computing them again."""

from collections.abc import Collection, Iterable, Iterator
from typing import IO
from uuid import UUID

from psycopg import sql

from memory_platform.projection import checkpoints
from memory_platform.projection.kinds import Cache
from memory_platform.services.database import Connection, one_row

_DUMP_HEADER_BYTES = 19
_BETWEEN = sql.SQL("persona = %s AND seq > %s AND seq <= %s")


def copy_to_fork(connection: Connection, cache: Cache, origin: UUID, fork: UUID, through: int) -> None:
    """The fork's checkpoint starts at 0, and passes quickly over what it finds already there."""
    checkpoint = checkpoints.read_with_head(connection, origin)[1].get(cache.name)
    if checkpoint and checkpoint.version == cache.version:
        statement = sql.SQL("INSERT INTO {0} (persona, {1}) SELECT %s, {1} FROM {0} WHERE {2}")
        connection.execute(
            statement.format(_table(cache), _columns(connection, cache), _BETWEEN), [fork, origin, 0, through]
        )
        checkpoints.lock(connection, fork, cache)


def count_rows(connection: Connection, cache: Cache, persona: UUID, after: int, through: int) -> int:
    query = sql.SQL("SELECT count(*) FROM {} WHERE {}").format(_table(cache), _BETWEEN)
    return int(one_row(connection, query, [persona, after, through])[0])


def dump_rows(connection: Connection, cache: Cache, persona: UUID, after: int, through: int) -> Iterator[bytes]:
    """In the binary format of COPY, which only the same version of the cache can load."""
    statement = sql.SQL("COPY (SELECT persona, {} FROM {} WHERE {} ORDER BY seq) TO STDOUT (FORMAT binary)")
    query = statement.format(_columns(connection, cache), _table(cache), _BETWEEN)
    with connection.cursor().copy(query, [persona, after, through]) as copy:
        yield from map(bytes, copy)


def dump_without(connection: Connection, cache: Cache, dump: IO[bytes], seqs: Collection[int]) -> Iterator[bytes]:
    """What `dump_rows` gave, less the rows of these events."""
    seq_place = 1 + _column_names(connection, cache).index("seq")
    yield dump.read(_DUMP_HEADER_BYTES)
    # A row is its number of fields, and then each field's size and content. -1 ends the dump, or stands for null.
    while (count := int.from_bytes(start := dump.read(2), signed=True)) > 0:
        fields = []
        for _ in range(count):
            size = dump.read(4)
            fields.append(size + dump.read(max(0, int.from_bytes(size, signed=True))))
        if int.from_bytes(fields[seq_place][4:]) not in seqs:
            yield b"".join([start, *fields])
    yield start


def load_rows(connection: Connection, cache: Cache, dump: Iterable[bytes]) -> None:
    statement = sql.SQL("COPY {} (persona, {}) FROM STDIN (FORMAT binary)")
    with connection.cursor().copy(statement.format(_table(cache), _columns(connection, cache))) as copy:
        for block in dump:
            copy.write(block)


def _table(cache: Cache) -> sql.Identifier:
    return sql.Identifier("projection", cache.table)


def _columns(connection: Connection, cache: Cache) -> sql.Composed:
    return sql.SQL(", ").join(map(sql.Identifier, _column_names(connection, cache)))


def _column_names(connection: Connection, cache: Cache) -> list[str]:
    description = connection.execute(sql.SQL("SELECT * FROM {} LIMIT 0").format(_table(cache))).description or ()
    return [column.name for column in description if column.name != "persona"]
