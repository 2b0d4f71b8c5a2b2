"""The faults. One that lasts is undone when its block ends."""

import subprocess
import sys
from contextlib import contextmanager, suppress

import redis

from tests.faults.rig import FAR, NEAR, REDIS_PORT, run

_LOCKING = """
import memory_platform
from memory_platform.log.append import lock_stream
platform = memory_platform.connect()
with platform._database.transaction() as connection:
    lock_stream(connection, platform.persona("OverHttp-0").id)
    input("Locked\\n")
"""


def _killing(choose):
    @contextmanager
    def kill(rig, chance):
        choose(rig, chance).kill()
        yield

    return kill


@contextmanager
def flush_redis(rig, chance):
    with suppress(redis.ConnectionError), redis.Redis(NEAR, REDIS_PORT) as client:
        client.flushall()
    yield


@contextmanager
def fill_the_disk(rig, chance):
    """It holds the database with its WAL, and the home with its audit store and backups."""
    ballast = rig.disk / "ballast"
    with suppress(OSError), ballast.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(1 << 22))
    yield
    ballast.unlink(missing_ok=True)


@contextmanager
def hang_the_model(rig, chance):
    rig.model.hangs = True
    yield
    rig.model.hangs = False


@contextmanager
def partition(rig, chance):
    """Each side sends to a hardware address that nobody has, so packets vanish and neither is told."""
    sides = (((), FAR, "near"), (rig.far, NEAR, "far"))
    for host, other, link in sides:
        run(*host, "ip", "neighbour", "replace", other, "lladdr", "02:00:00:00:00:01", "dev", link, "nud", "permanent")
    yield
    for host, other, link in sides:
        run(*host, "ip", "neighbour", "delete", other, "dev", link)


@contextmanager
def partition_while_locking(rig, chance):
    """The far host is cut off in mid-append. That persona's writes wait until Postgres gives the connection up."""
    command = [*rig.far, sys.executable, "-c", _LOCKING]
    with subprocess.Popen(command, env=rig.environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as locker:
        assert locker.stdout.readline()
        with partition(rig, chance):
            yield
        locker.kill()


FAULTS = {
    "kill a worker": _killing(lambda rig, chance: chance.choice(rig.workers)),
    "kill an engine": _killing(lambda rig, chance: chance.choice(rig.engines)),
    "kill the server": _killing(lambda rig, _: rig.server),
    "kill Postgres": _killing(lambda rig, _: rig.postgres),
    "kill Redis": _killing(lambda rig, _: rig.redis),
    "flush Redis": flush_redis,
    "fill the disk": fill_the_disk,
    "hang the model": hang_the_model,
    "partition a host": partition,
}
# Each takes half a minute.
SLOW_FAULTS = {"partition a host that holds a lock": partition_while_locking}
# Writes must go on while these last.
SURVIVED_MEANWHILE = ("hang the model", "partition a host", *SLOW_FAULTS)
