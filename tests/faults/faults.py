"""The faults. One that lasts is undone when its block ends.

Each is given the rig, the writers and a source of chance, and yields whether it was seen to land on a write in flight.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import contextmanager, suppress
from typing import NamedTuple

import redis

from tests.faults.rig import FAR, NEAR, REDIS_PORT, children_of, kill, run
from tests.faults.writers import ERASER
from tests.support.waiting import eventually

# With no write in sight for this long, a fault strikes all the same.
_AIMING_S = 12

_LOCKING = """
import memory_platform
from memory_platform.log.append import lock_stream
platform = memory_platform.connect()
with platform._database.transaction() as connection:
    lock_stream(connection, platform.persona("OverHttp-0").id)
    input("Locked\\n")
"""


def _aim(rig, chance, names=None):
    """Waits until one of these processes writes, and then a moment, so that some faults land just after a commit."""
    names = names or [ERASER, *(each.name for each in (*rig.workers, *rig.servers))]
    found = rig.sessions.next_writing(chance.sample(names, len(names)), _AIMING_S)
    time.sleep(chance.choice([0, 0, 0.005, 0.02]))
    return found


def _killing(choose):
    @contextmanager
    def kill_one(rig, writers, chance):
        services = {each.name: each for each in choose(rig)}
        found = _aim(rig, chance, list(services))
        services[found[0] if found else chance.choice(list(services))].kill()
        yield bool(found)

    return kill_one


@contextmanager
def kill_one_process_of_a_server(rig, writers, chance):
    found = _aim(rig, chance, [rig.servers[1].name])
    kill(*eventually(lambda: children_of(rig.servers[1].pid)))
    yield bool(found)


@contextmanager
def kill_an_erasure(rig, writers, chance):
    """In its transaction, or later, as it signs, rewrites the backups or clears Postgres' files."""
    eraser = writers[-1]
    while True:
        eraser.is_wanted.set()
        if rig.sessions.next_writing([ERASER], _AIMING_S):
            time.sleep(chance.choice([0, chance.uniform(0, 0.3), chance.uniform(0, 1.5)]))
            if eraser.kill():
                break
        assert eraser.is_alive()
    yield True


@contextmanager
def cut_a_connection(rig, writers, chance):
    found = eventually(lambda: _aim(rig, chance))
    rig.sessions.end(found[1])
    yield True


@contextmanager
def kill_postgres(rig, writers, chance):
    found = _aim(rig, chance)
    rig.postgres.kill()
    yield bool(found)


@contextmanager
def kill_redis(rig, writers, chance):
    found = _aim(rig, chance, [each.name for each in rig.workers])
    rig.redis.kill()
    yield bool(found)


@contextmanager
def flush_redis(rig, writers, chance):
    with redis.Redis(NEAR, REDIS_PORT) as client:
        found = _aim(rig, chance, [each.name for each in rig.workers])
        client.flushall()
    yield bool(found)


@contextmanager
def fill_the_disk(rig, writers, chance):
    """It holds the database with its WAL, and the home with its audit store and backups."""
    ballast, found = rig.disk / "ballast", _aim(rig, chance)
    with ballast.open("wb") as file:
        for size in (1 << 26, 1 << 20, 1 << 12):
            with suppress(OSError):
                while True:
                    os.posix_fallocate(file.fileno(), ballast.stat().st_size, size)
    yield bool(found)
    ballast.unlink()


@contextmanager
def hang_the_model(rig, writers, chance):
    rig.model.hangs = True
    eventually(lambda: rig.model.hanging)
    yield True
    rig.model.hangs = False


@contextmanager
def _cut_off(rig):
    """Each side sends to a hardware address that nobody has, so packets vanish and neither is told."""
    sides = (((), FAR, "near"), (rig.far, NEAR, "far"))
    for host, other, link in sides:
        run(*host, "ip", "neighbour", "replace", other, "lladdr", "02:00:00:00:00:01", "dev", link, "nud", "permanent")
    yield
    for host, other, link in sides:
        run(*host, "ip", "neighbour", "delete", other, "dev", link)


@contextmanager
def partition(rig, writers, chance):
    found = _aim(rig, chance, [rig.workers[1].name, rig.engines[1].name])
    with _cut_off(rig):
        yield bool(found)


@contextmanager
def partition_while_locking(rig, writers, chance):
    """The far host is cut off in mid-append. That persona's writes wait until Postgres gives the connection up."""
    command = [*rig.far, sys.executable, "-c", _LOCKING]
    while True:
        with subprocess.Popen(command, env=rig.environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as locker:
            if locker.stdout.readline():
                with _cut_off(rig):
                    yield True
                locker.kill()
                return


class Kind(NamedTuple):
    strike: Callable
    in_a_hundred: int
    # The faults of a lane follow each other. The lanes run side by side, so faults overlap.
    lane: str
    lasts: bool = False
    # Writes that need no model must go on while it lasts.
    is_survived: bool = False


FAULTS = {
    "kill a worker": Kind(_killing(lambda rig: rig.workers), 24, "workers"),
    "kill an engine": Kind(_killing(lambda rig: rig.engines), 12, "engines"),
    "cut a connection": Kind(cut_a_connection, 14, "engines"),
    "kill a server": Kind(_killing(lambda rig: rig.servers[:1]), 16, "servers"),
    "kill one process of a server": Kind(kill_one_process_of_a_server, 1, "servers"),
    "kill an erasure": Kind(kill_an_erasure, 12, "erasures"),
    "kill Postgres": Kind(kill_postgres, 8, "services"),
    "kill Redis": Kind(kill_redis, 3, "services"),
    "flush Redis": Kind(flush_redis, 3, "services"),
    "fill the disk": Kind(fill_the_disk, 2, "services", lasts=True),
    "hang the model": Kind(hang_the_model, 2, "services", lasts=True, is_survived=True),
    "partition a host": Kind(partition, 2, "services", lasts=True, is_survived=True),
}
# It takes half a minute.
SLOW_FAULTS = {"partition a host that holds a lock": Kind(partition_while_locking, 1, "services", True, True)}
