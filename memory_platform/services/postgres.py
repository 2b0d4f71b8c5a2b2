"""The embedded PostgreSQL: one cluster in the home folder, on loopback, started on demand.

Postgres refuses to run as root, so root launches it as someone else.
"""

import logging
import os
import secrets
import shutil
import signal
import socket
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import psycopg

from memory_platform.config import Config
from memory_platform.errors import ServiceError
from memory_platform.services.daemon import Daemon
from memory_platform.services.files import write_atomically
from memory_platform.services.programs import Program

_NOBODY = 65534


@dataclass(frozen=True)
class Launcher:
    prefix: tuple[str, ...]
    # Who must own the data folder, as seen from outside the launched process; None if it needs no change.
    owner: int | None

    def hand_over(self, folder: Path) -> None:
        if self.owner is not None and folder.stat().st_uid != self.owner:
            # The folder itself goes last, so that an interrupted hand-over is taken up again.
            for path in [*folder.rglob("*"), folder]:
                os.chown(path, self.owner, self.owner, follow_symlinks=False)


USER_NAMESPACE = Launcher(("unshare", "--user", f"--map-user={_NOBODY}", f"--map-group={_NOBODY}"), owner=0)
# For containers that forbid namespaces. The one capability lets it through root's private folders.
OTHER_USER = Launcher(
    (
        "setpriv",
        f"--reuid={_NOBODY}",
        f"--regid={_NOBODY}",
        "--clear-groups",
        "--securebits=+no_setuid_fixup",
        "--inh-caps=+dac_override",
        "--ambient-caps=+dac_override",
    ),
    owner=_NOBODY,
)


def find_launcher() -> Launcher:
    if os.geteuid() != 0:
        return Launcher((), owner=None)
    for launcher in (USER_NAMESPACE, OTHER_USER):
        try:
            subprocess.run([*launcher.prefix, "true"], check=True, capture_output=True, timeout=10)
        except (OSError, subprocess.SubprocessError):
            continue
        return launcher
    raise ServiceError(
        "Postgres cannot run as root, and neither unshare nor setpriv works here. "
        "Run as an ordinary user, install util-linux, or set MEMORY_PLATFORM_DATABASE_URL."
    )


logger = logging.getLogger(__name__)

# A data folder belongs to one major version, so it is pinned.
POSTGRES = Program(
    "postgresql-18",
    ("postgresql 18.*", "pgvector >=0.8"),
    remedy="Check the network, or set MEMORY_PLATFORM_DATABASE_URL to a PostgreSQL that has pgvector.",
)

_ADMIN = "memory_admin"
_DATABASE = "memory"
_START_TIMEOUT_S = 300
_SETTINGS = """
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
timezone = 'UTC'
max_connections = 200
max_wal_size = 512MB
jit = off
# A recycled segment would keep erased text until it happened to be overwritten.
wal_recycle = off
# Containers give /dev/shm only 64 MB.
dynamic_shared_memory_type = mmap
# Statements and the details of errors can quote users' text.
log_min_error_statement = panic
log_error_verbosity = terse
log_checkpoints = off
"""
# Anyone may otherwise store large objects and temporary tables, a read-only login too.
_LOCK_DOWN = """
REVOKE ALL ON DATABASE postgres, template1 FROM PUBLIC;
REVOKE TEMPORARY ON DATABASE memory FROM PUBLIC;
REVOKE EXECUTE ON FUNCTION lo_create(oid), lo_creat(integer), lo_from_bytea(oid, bytea) FROM PUBLIC;
"""


class EmbeddedPostgres:
    def __init__(self, config: Config) -> None:
        self._folder = config.folder("postgres")
        self._data = self._folder / "data"
        self._password = self._folder / "password"
        self._port = self._folder / "port"
        self.daemon = Daemon(config, "postgres")

    def start(self) -> str:
        """Start it unless it runs, and return the admin's URL."""
        with self.daemon.controlling():
            if not self.daemon.is_running():
                self._launch()
            self.daemon.wait_until(self._accepts_connections, _START_TIMEOUT_S)
            self._ensure_database()
            return self._url(_DATABASE)

    def stop(self) -> bool:
        return self.daemon.stop(signal.SIGINT, patience_s=120)

    @cached_property
    def _launcher(self) -> Launcher:
        return find_launcher()

    def _launch(self) -> None:
        programs = POSTGRES.bin_folder()
        if not self._data.exists():
            self._initialise(programs)
        self._launcher.hand_over(self._data)
        # Our lock shows that no server is left, and after a crash the pid in here may be another process's.
        (self._data / "postmaster.pid").unlink(missing_ok=True)
        port = _free_port(preferred=int(self._port.read_text()) if self._port.exists() else 0)
        write_atomically(self._port, str(port).encode())
        command = [*self._launcher.prefix, str(programs / "postgres"), "-p", str(port)]
        self.daemon.start(command, env=_environment(self._data))

    def _initialise(self, programs: Path) -> None:
        logger.info("Creating the database in %s", self._folder)
        staging = self._folder / "staging"
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir(mode=0o700)
        self._launcher.hand_over(staging)
        write_atomically(self._password, secrets.token_urlsafe(32).encode())
        options = ["-U", _ADMIN, f"--pwfile={self._password}", "--auth=scram-sha-256", "--encoding=UTF8"]
        options += ["--locale=C", "--locale-provider=builtin", "--builtin-locale=C.UTF-8", "--no-instructions"]
        result = subprocess.run(
            [*self._launcher.prefix, programs / "initdb", *options],
            env=_environment(staging),
            cwd="/",
            capture_output=True,
            text=True,
        )
        if result.returncode != 0:
            raise ServiceError(
                f"Could not create the database in {self._folder}: {result.stderr.strip()} "
                "Choose another MEMORY_PLATFORM_HOME, or set MEMORY_PLATFORM_DATABASE_URL."
            )
        with (staging / "postgresql.conf").open("a") as settings:
            settings.write(_SETTINGS)
        staging.rename(self._data)

    def _accepts_connections(self) -> bool:
        try:
            status = (self._data / "postmaster.pid").read_text().splitlines()[7]
        except (FileNotFoundError, IndexError):
            return False
        return status.strip() == "ready"

    def _ensure_database(self) -> None:
        """Also after `DROP DATABASE`, which leaves an empty installation to restore into."""
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            if connection.execute("SELECT FROM pg_database WHERE datname = %s", [_DATABASE]).rowcount:
                return
            connection.execute(f"CREATE DATABASE {_DATABASE}")
        with psycopg.connect(self._url(_DATABASE)) as connection:
            connection.execute(_LOCK_DOWN)

    def _url(self, database: str) -> str:
        return f"postgresql://{_ADMIN}:{self._password.read_text()}@127.0.0.1:{self._port.read_text()}/{database}"


def _environment(data: Path) -> dict[str, str]:
    """The path travels in a variable, where no shell sees it; the user's own PG* and locale settings stay out."""
    return {"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C", "PGDATA": str(data)}


def _free_port(preferred: int) -> int:
    """The last port if it is still free, so that apps' URLs stay valid."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        # These lie below the ports that the system hands to outgoing connections.
        for port in [preferred, *(20_000 + secrets.randbelow(10_000) for _ in range(100))]:
            with suppress(OSError):
                if port:
                    probe.bind(("127.0.0.1", port))
                    return port
    raise ServiceError("Found no free port on 127.0.0.1 for the database. Set MEMORY_PLATFORM_DATABASE_URL instead.")
