"""An installation of two hosts on one machine. It runs in namespaces of its own, and reaches nothing outside them."""

import json
import multiprocessing.connection
import os
import re
import signal
import subprocess
import threading
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import psycopg

from memory_platform.config import as_environment, load_config
from tests.support.outside import Postgres, redis_command
from tests.support.scripted_llm import ScriptedLLM
from tests.support.waiting import eventually

NEAR, FAR = "10.77.0.1", "10.77.0.2"
REDIS_PORT, SERVER_PORTS = 6379, (8765, 8766)
DISK_MB = 900

_FORKS = multiprocessing.get_context("forkserver")
# Starting a process also reaps others, and two threads that did so at once would lose an exit status.
_REAPING = threading.Lock()


def run(*command):
    subprocess.run([str(each) for each in command], check=True)


def children_of(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return [int(each) for path in Path(f"/proc/{pid}/task").glob("*/children") for each in path.read_text().split()]
    return []


def cpu_s():
    """Of every process in the namespaces, living or not."""
    ticks = 0
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(FileNotFoundError, ProcessLookupError):
            ticks += sum(map(int, path.read_text().rpartition(")")[2].split()[11:15]))
    return round(ticks / os.sysconf("SC_CLK_TCK"))


def kill(*pids):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


class Forked:
    """One of the product's commands."""

    def __init__(self, *arguments):
        self._process = _FORKS.Process(target=_in_the_fork, args=arguments)
        with _REAPING:
            self._process.start()
        self.pid = self._process.pid

    def wait(self):
        multiprocessing.connection.wait([self._process.sentinel])
        with _REAPING:
            self._process.join()
        return self._process.exitcode


def _in_the_fork(*arguments):
    from tests.faults.forked import run_command

    run_command(*arguments)


class Service:
    """Started again whenever it ends, as systemd would."""

    def __init__(self, name, start):
        self.name = name
        self.starts = 0
        self.pid = None
        self._start = start
        threading.Thread(target=self._keep_running, daemon=True).start()
        eventually(lambda: self.pid)

    def kill(self):
        """With all its children, at once."""
        pid = eventually(lambda: self.pid)
        kill(pid, *children_of(pid))

    def _keep_running(self):
        while True:
            process = self._start()
            self.pid, self.starts = process.pid, self.starts + 1
            process.wait()
            self.pid = None
            time.sleep(0.2)


class Sessions:
    """Watches which processes are in the middle of a write. Each has a name of its own in Postgres."""

    _WRITING = """
        SELECT split_part(application_name, ' #', 1), pid FROM pg_stat_activity
        WHERE backend_xid IS NOT NULL AND datname = 'memory'
    """

    def __init__(self, url):
        self._url = url
        self._looked = threading.Condition()
        self._writing = {}
        self._connection = None
        threading.Thread(target=self._watch, daemon=True).start()

    def next_writing(self, names, patience_s):
        """The first of these processes to be seen writing, with its session's pid. None if none is."""
        deadline = time.monotonic() + patience_s
        with self._looked:
            while self._looked.wait(deadline - time.monotonic()):
                if found := [(name, self._writing[name]) for name in names if name in self._writing]:
                    return found[0]
        return None

    def end(self, pid):
        with suppress(psycopg.OperationalError):
            self._connection.execute("SELECT pg_terminate_backend(%s)", [pid])

    def _watch(self):
        while True:
            with suppress(psycopg.OperationalError), psycopg.connect(self._url, autocommit=True) as self._connection:
                while True:
                    writing = dict(self._connection.execute(self._WRITING, prepare=True).fetchall())
                    with self._looked:
                        self._writing = writing
                        self._looked.notify_all()
                    time.sleep(0.03)
            time.sleep(0.2)


class Model(ScriptedLLM):
    """Each reply differs from every other, and each of Ana's lines holds a fact."""

    def __init__(self):
        super().__init__(host=NEAR)
        self.hangs = False
        self._numbers = count()
        self._taking = threading.Lock()

    def _next_step(self, body):
        if "response_format" in body:
            # Long enough for faults to land between the question and the logging of its answer.
            time.sleep(0.5)
        with self._taking:
            self.reset()
            number, shown = next(self._numbers), body["messages"][-1]["content"]
            if self.hangs:
                self.hang(after="Well, " * (number % 2))
            elif "response_format" in body:
                told = re.findall(r'^(\d+) Ana: "I (.*)"$', shown, re.MULTILINE)
                facts = [{"text": f"Ana {said}", "of": "Ana", "lines": [int(line)]} for line, said in told]
                self.say(json.dumps({"facts": facts}))
            else:
                # It claims nothing, so no restarted worker has to load the entailment model to score it.
                self.say("Noted, ", f"as mark m{number}.")
            return super()._next_step(body)


class Rig:
    def __init__(self, folder):
        _FORKS.set_forkserver_preload([__name__, "tests.faults.forked"])
        self.logs, self.disk = folder / "logs", folder / "disk"
        for each in (self.logs, self.disk):
            each.mkdir()
        run("mount", "-t", "tmpfs", "-o", f"size={DISK_MB}m", "none", self.disk)
        self._second_host()
        self.model = Model().__enter__()
        postgres = Postgres(self.disk / "postgres", NEAR)
        self.data = postgres.data
        limits = ["-c", "max_wal_size=100MB", "-c", "max_connections=200"]
        self.postgres = self._program("postgres", [*postgres.command, *limits])
        postgres.prepare()
        self.superuser_url = postgres.url("super")
        self.sessions = Sessions(self.superuser_url)
        self.redis = self._program("redis", redis_command(NEAR, REDIS_PORT))
        self.settings = {
            "home": self.disk / "home",
            "database_url": postgres.url(),
            "broker_url": f"redis://{NEAR}:{REDIS_PORT}",
            "llm_url": self.model.url,
            "llm_timeout_s": 3,
            "llm_concurrency": 8,
            "background_calls_per_day": 1_000_000,
            # Each new worker would begin them again. They run at the end.
            "audit_every_hours": 0,
            "drill_every_hours": 0,
        }
        self.environment = os.environ | as_environment(load_config(**self.settings)) | {"NO_PROXY": "*"}

    def start_the_product(self):
        def start(name, *arguments, far=False):
            return Service(name, lambda: self.command(name, *arguments, far=far))

        self.workers = [start("near-worker", "worker"), start("far-worker", "worker", far=True)]
        self.engines = [start("near-engine", "engine"), start("far-engine", "engine", far=True)]
        self.servers = [
            start(f"server-of-{processes}", "serve", "--workers", 0, "--port", port, "--processes", processes)
            for processes, port in enumerate(SERVER_PORTS, start=1)
        ]

    def command(self, name, *arguments, far=False, output=None, **settings):
        settings["database_url"] = f"{self.settings['database_url']}?application_name={name}"
        environment = self.environment | {f"MEMORY_PLATFORM_{key.upper()}": str(each) for key, each in settings.items()}
        log = self.logs / f"{name}.log"
        return Forked([*map(str, arguments)], environment, output or log, log, self._far_network if far else None)

    def _program(self, name, command):
        def start():
            with (self.logs / f"{name}.log").open("a") as log:
                return subprocess.Popen(command, cwd="/", start_new_session=True, stdout=log, stderr=log)

        return Service(name, start)

    def _second_host(self):
        """`far` is what runs a command there."""
        own = Path("/proc/self/ns/net").readlink()
        holder = subprocess.Popen(["unshare", "--net", "sleep", "infinity"])
        eventually(lambda: Path(f"/proc/{holder.pid}/ns/net").readlink() != own)
        far = ["nsenter", "--target", str(holder.pid), "--net"]
        run("ip", "link", "add", "near", "type", "veth", "peer", "name", "far", "netns", holder.pid)
        for host, link, address in (((), "near", NEAR), (far, "far", FAR)):
            run(*host, "ip", "address", "add", f"{address}/24", "dev", link)
            for each in ("lo", link):
                run(*host, "ip", "link", "set", each, "up")
        self.far, self._far_network = far, f"/proc/{holder.pid}/ns/net"
