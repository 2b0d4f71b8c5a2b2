"""One, two and four servers and workers on Redis and one Postgres: turns a second, and what each turn costs whom.

    python -m benchmarks.scale_out [--sizes 1 2 4] [--seconds 12] [--without-redis] [--home DIR] FILE

FILE holds conversations, as for the recall benchmarks. Each user has a persona with some of them behind it, and chats
through one server, with a stand-in for the model. Every faculty is on, and the verifier is relaxed. A turn's cost
includes all that the workers and the engine do about it until they have caught up. It needs Linux.
"""

import argparse
import json
import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from itertools import count, cycle
from pathlib import Path

import httpx2

from benchmarks.chatting import NO_UPKEEP, History, take_turn
from benchmarks.filling import fill
from benchmarks.recall_cases import Case, read_cases
from benchmarks.scratch import benchmark_platform, command_for
from benchmarks.stand_in import stand_in
from memory_platform import Platform
from memory_platform.services.postgres import EmbeddedPostgres
from tests.support import outside

TEMPLATE, USERS, MESSAGES = "coach", 24, 150
# At this pace the workers are done with each turn before that user's next, as they would be with real users.
PAUSE_S = 4.0
# With no pauses, so many chat at once.
AT_ONCE = 12
CHAT_TURNS = 20
# The engine takes up news after a calm.
SETTLING_S = 3.0

# It names itself, so that the benchmark's own statements can be left out.
_COUNTERS = """
    SELECT (SELECT sum(calls) FROM pg_stat_statements WHERE query !~ 'pg_stat_|projection_status') AS statements,
        (SELECT xact_commit FROM pg_stat_database WHERE datname = current_database()) AS commits,
        (SELECT sum(fsyncs) FROM pg_stat_io WHERE object = 'wal') AS flushes,
        (pg_current_wal_insert_lsn() - '0/0') / 1000 AS "WAL kB"
"""
_SESSIONS = """
    SELECT count(*), count(*) FILTER (WHERE wait_event_type = 'Lock') FROM pg_stat_activity
    WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()
"""
_SAMPLE_EVERY_S = 0.2


def cpu_ms(pid: int) -> float:
    """With its children, living or not."""
    with suppress(FileNotFoundError, ProcessLookupError):
        ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return 1_000 * sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") + sum(cpu_ms(int(each)) for each in children)
    return 0


class Deployment:
    def __init__(self, platform: Platform, stack: ExitStack, **settings: object) -> None:
        self.platform = platform
        self.clients: list[httpx2.Client] = []
        self._stack = stack
        self._environment = os.environ | {f"MEMORY_PLATFORM_{key.upper()}": str(each) for key, each in settings.items()}
        self._token = platform.tokens.create(days=1, requests_per_minute=100_000).token
        self._pids = {"Postgres": [EmbeddedPostgres(platform._installation.config).daemon.pid()]}
        self._start("engine")

    def grow_to(self, size: int) -> None:
        servers = []
        for _ in range(size - len(self.clients)):
            self._start("worker")
            servers.append(self._start("serve", "--port", "0", "--workers", "0", "--processes", "1", "--json"))
        for server in servers:
            url, headers = json.loads(server.stdout.readline())["url"], {"Authorization": f"Bearer {self._token}"}
            self.clients.append(self._stack.enter_context(httpx2.Client(base_url=url, headers=headers, timeout=600)))
        while (status := self.platform.status()).workers < size or not status.engines:
            time.sleep(0.5)

    def counters(self) -> dict[str, float]:
        with self.platform._database.connection() as connection:
            cursor = connection.execute(_COUNTERS)
            found = {column.name: float(value) for column, value in zip(cursor.description, next(cursor), strict=True)}
        return {f"{name} ms": sum(map(cpu_ms, pids)) for name, pids in self._pids.items()} | found

    def wait_until_caught_up(self) -> float:
        """Returns how long the workers took."""
        started = time.monotonic()
        with self.platform._database.connection() as connection:
            while connection.execute("SELECT FROM memory.projection_status WHERE lag > 0 LIMIT 1").rowcount:
                time.sleep(0.5)
        took_s = time.monotonic() - started
        time.sleep(SETTLING_S)
        return took_s

    @contextmanager
    def sampling(self) -> Iterator[list[tuple[int, int]]]:
        """The connections, and those of them that wait for a lock."""
        samples, done = [], threading.Event()

        def sample() -> None:
            with self.platform._database.connection() as connection:
                while not done.wait(_SAMPLE_EVERY_S):
                    samples.append(connection.execute(_SESSIONS, prepare=True).fetchone())

        (sampler := threading.Thread(target=sample)).start()
        try:
            yield samples
        finally:
            done.set()
            sampler.join()

    def _start(self, *command: str) -> subprocess.Popen[bytes]:
        process = subprocess.Popen(command_for(self.platform, *command), env=self._environment, stdout=subprocess.PIPE)
        self._stack.enter_context(process)
        self._stack.callback(process.terminate)
        self._pids.setdefault(command[0], []).append(process.pid)
        return process


class Users:
    def __init__(self, deployment: Deployment, texts: Callable[[], str]) -> None:
        self._deployment = deployment
        self._texts = texts
        self._histories: list[History] = [[] for _ in range(USERS)]

    def say(self, user: int) -> None:
        clients, history = self._deployment.clients, self._histories[user]
        if len(history) >= 2 * CHAT_TURNS:
            history.clear()
        take_turn(clients[user % len(clients)], TEMPLATE, history, self._texts(), f"user {user}")

    def once_each(self) -> None:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(self.say, range(USERS)))

    def paced(self, seconds: float) -> int:
        started, rounds = time.monotonic(), max(1, round(seconds / PAUSE_S))

        def chat(user: int) -> None:
            for number in range(rounds):
                time.sleep(max(0, started + (number + user / USERS) * PAUSE_S - time.monotonic()))
                self.say(user)

        with ThreadPoolExecutor(USERS) as pool:
            list(pool.map(chat, range(USERS)))
        return rounds * USERS

    def flat_out(self, seconds: float) -> int:
        deadline = time.monotonic() + seconds

        def chat(first: int) -> int:
            users, turns = cycle(range(first, USERS, AT_ONCE)), 0
            while time.monotonic() < deadline:
                self.say(next(users))
                turns += 1
            return turns

        with ThreadPoolExecutor(AT_ONCE) as pool:
            return sum(pool.map(chat, range(AT_ONCE)))


def measure(label: str, deployment: Deployment, chat: Callable[[float], int], seconds: float) -> None:
    before, started = deployment.counters(), time.monotonic()
    with deployment.sampling() as samples:
        turns = chat(seconds)
    took_s, behind_s = time.monotonic() - started, deployment.wait_until_caught_up()
    print(
        f"{label}: {turns / took_s:.1f} turns a second, caught up {behind_s:.1f} s later; "
        f"at most {max(connections for connections, _ in samples)} connections, "
        f"of which {sum(waiting for _, waiting in samples) / len(samples):.2f} on average waited for a lock\n"
        f"    for each turn: {_spent(before, deployment.counters(), turns)}",
        flush=True,
    )


def _spent(before: dict[str, float], after: dict[str, float], parts: float) -> str:
    return ", ".join(f"{name} {(after[name] - before[name]) / parts:.1f}" for name in before)


def prepare(platform: Platform, cases: list[Case]) -> None:
    if not platform.templates.list():
        with platform._database.connection() as connection:
            connection.execute("ALTER SYSTEM SET shared_preload_libraries = pg_stat_statements")
            connection.execute("CREATE EXTENSION pg_stat_statements")
        platform.down()
        platform.templates.create(TEMPLATE, settings={"verifier": "relaxed"})
    names = [platform.templates.persona(TEMPLATE, f"user {user}").name for user in range(USERS)]
    fill(platform._installation.config, dict.fromkeys(names, MESSAGES), cases)
    with platform._database.connection() as connection:
        connection.execute("VACUUM ANALYZE")


def fresh_texts(case: Case) -> Iterator[str]:
    """None has been embedded or stored before."""
    marks = count(int(time.time()) % 100_000 * 100)
    return map(lambda turn: f"{turn['text']} ({next(marks)})", cycle(case["turns"]))  # noqa: C417  (threads share it)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1, 2, 4], help="servers, and as many workers")
    parser.add_argument("--seconds", type=float, default=12, help="of each measurement")
    parser.add_argument("--without-redis", action="store_true", help="queue in the database")
    parser.add_argument("--home", type=Path, help="keep the personas here, for another run")
    arguments = parser.parse_args()
    cases = read_cases(arguments.file)
    with benchmark_platform(arguments.home) as platform, ExitStack() as stack:
        prepare(platform, cases)
        llm_url = stack.enter_context(stand_in(fresh_texts(cases[1])))
        broker_url = stack.enter_context(nullcontext("") if arguments.without_redis else outside.redis())
        deployment = Deployment(platform, stack, **NO_UPKEEP, llm_url=llm_url, broker_url=broker_url)
        users = Users(deployment, fresh_texts(cases[2]).__next__)
        for size in sorted(arguments.sizes):
            deployment.grow_to(size)
            # So that each new process has loaded its models and made its plans.
            for _ in range(2):
                users.once_each()
                deployment.wait_until_caught_up()
            before, idle_s = deployment.counters(), arguments.seconds / 3
            time.sleep(idle_s)
            # Postgres counts these late.
            del before["commits"], before["flushes"]
            print(f"{size} of each, idle, for each second: {_spent(before, deployment.counters(), idle_s)}")
            measure(f"{size} of each, paced", deployment, users.paced, arguments.seconds)
            measure(f"{size} of each, flat out", deployment, users.flat_out, arguments.seconds)


if __name__ == "__main__":
    main()
