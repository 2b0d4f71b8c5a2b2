"""An installation of two hosts on one machine. It runs in namespaces of its own, and reaches nothing outside them."""

import json
import os
import signal
import subprocess
import threading
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

from memory_platform.config import as_environment, load_config
from tests.support.command_line import COMMAND
from tests.support.outside import Postgres, redis_command
from tests.support.scripted_llm import ScriptedLLM
from tests.support.waiting import eventually

NEAR, FAR = "10.77.0.1", "10.77.0.2"
REDIS_PORT, SERVER_PORT = 6379, 8765
DISK_MB = 1_500


def run(*command):
    subprocess.run([str(each) for each in command], check=True)


class Service:
    """Started again whenever it ends, as systemd would."""

    def __init__(self, name, command, logs, environment=None):
        self.name = name
        self.starts = 0
        self._process = None
        self._arguments = {"args": command, "env": environment, "cwd": "/", "start_new_session": True}
        self._log = logs / f"{name}.log"
        threading.Thread(target=self._keep_running, daemon=True).start()
        eventually(lambda: self._process)

    def kill(self):
        """With all its children, at once."""
        pid = self._process.pid
        children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True).stdout.split()
        for each in (pid, *map(int, children)):
            with suppress(ProcessLookupError):
                os.kill(each, signal.SIGKILL)

    def _keep_running(self):
        while True:
            with self._log.open("a") as log:
                self._process = subprocess.Popen(**self._arguments, stdout=log, stderr=log)
            self.starts += 1
            self._process.wait()
            time.sleep(0.5)


class Model(ScriptedLLM):
    """Each reply differs from every other, and each message holds a fact."""

    def __init__(self):
        super().__init__(host=NEAR)
        self.hangs = False
        self._numbers = count()
        self._taking = threading.Lock()

    def _next_step(self, body):
        with self._taking:
            self.reset()
            number, said = next(self._numbers), body["messages"][-1]["content"].rpartition("\n")[2][-150:]
            if self.hangs:
                self.hang(after="Well, " * (number % 2))
            elif "response_format" in body:
                self.say(json.dumps({"facts": [{"text": said, "lines": [1]}]}))
            else:
                self.say("This is what I have to say, ", f"and its mark is m{number}.")
            return super()._next_step(body)


class Rig:
    def __init__(self, folder):
        self.logs, self.disk = folder / "logs", folder / "disk"
        for each in (self.logs, self.disk):
            each.mkdir()
        run("mount", "-t", "tmpfs", "-o", f"size={DISK_MB}m", "none", self.disk)
        far = self._second_host()
        self.model = Model().__enter__()
        postgres = Postgres(self.disk / "postgres", NEAR)
        self.postgres = Service("postgres", [*postgres.command, "-c", "max_wal_size=200MB"], self.logs)
        postgres.prepare()
        self.redis = Service("redis", redis_command(NEAR, REDIS_PORT), self.logs)
        self.settings = {
            "home": self.disk / "home",
            "database_url": postgres.url(),
            "broker_url": f"redis://{NEAR}:{REDIS_PORT}",
            "llm_url": self.model.url,
            "llm_timeout_s": 3,
            "llm_concurrency": 4,
        }
        environment = os.environ | as_environment(load_config(**self.settings)) | {"NO_PROXY": "*"}
        self.environment = environment

        def start(name, *arguments, host=()):
            return Service(name, [*host, *COMMAND, *arguments], self.logs, environment)

        self.workers = [start("near worker", "worker"), start("far worker", "worker", host=far)]
        self.engines = [start("near engine", "engine"), start("far engine", "engine", host=far)]
        self.server = start("server", "serve", "--workers", "0", "--port", str(SERVER_PORT))

    def _second_host(self):
        """Returns what runs a command there."""
        own = Path("/proc/self/ns/net").readlink()
        holder = subprocess.Popen(["unshare", "--net", "sleep", "infinity"])
        eventually(lambda: Path(f"/proc/{holder.pid}/ns/net").readlink() != own)
        far = ["nsenter", "--target", str(holder.pid), "--net"]
        run("ip", "link", "add", "near", "type", "veth", "peer", "name", "far", "netns", holder.pid)
        for host, link, address in (((), "near", NEAR), (far, "far", FAR)):
            run(*host, "ip", "address", "add", f"{address}/24", "dev", link)
            for each in ("lo", link):
                run(*host, "ip", "link", "set", each, "up")
        self.far = far
        return far
