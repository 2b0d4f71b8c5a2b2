"""Services as an operator would run them: the oldest PostgreSQL that we support, PgBouncer and Redis."""

import os
import socket
import subprocess
from contextlib import contextmanager

import psycopg

from memory_platform.access.listening import is_listening
from memory_platform.services.postgres import find_launcher
from memory_platform.services.programs import Program
from tests.support.debian import debian_program
from tests.support.waiting import eventually

OLDEST_POSTGRES = Program("postgresql-16", ("postgresql 16.*", "pgvector 0.7.*"), remedy="The tests need it.")
REDIS = Program("redis", ("redis-server",), remedy="The tests need it.")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Postgres:
    """With its default settings, and an owner who is no superuser."""

    def __init__(self, folder, host="127.0.0.1"):
        self.host, self.port = host, free_port()
        launcher, programs = find_launcher(), OLDEST_POSTGRES.bin_folder()
        self.data = folder / "data"
        self.data.mkdir(mode=0o700, parents=True)
        launcher.hand_over(self.data)
        (password := folder / "password").write_text("super")
        options = ["-U", "super", f"--pwfile={password}", "--auth=scram-sha-256", "-E", "UTF8", "--locale=C.UTF-8"]
        subprocess.run([*launcher.prefix, programs / "initdb", *options, self.data], check=True, capture_output=True)
        with (self.data / "pg_hba.conf").open("a") as rules:
            rules.write("host all all samenet scram-sha-256\n")
        self.command = [*launcher.prefix, programs / "postgres", "-D", self.data, "-h", host, "-p", str(self.port)]
        self.command += ["-k", "", "-c", "dynamic_shared_memory_type=mmap"]

    def url(self, login="owner", database="memory", port=None):
        return f"postgresql://{login}:{login}@{self.host}:{port or self.port}/{database}"

    def prepare(self):
        """Once it has been started."""
        with eventually(self._connect) as superuser:
            superuser.execute("CREATE EXTENSION vector")
            superuser.execute("CREATE ROLE owner LOGIN PASSWORD 'owner' CREATEDB CREATEROLE")
            superuser.execute("CREATE DATABASE memory OWNER owner")

    def _connect(self):
        try:
            return psycopg.connect(self.url("super", "template1"), autocommit=True)
        except psycopg.OperationalError:
            return None


def redis_command(host, port):
    return [
        REDIS.bin_folder() / "redis-server",
        "--bind",
        host,
        "--port",
        str(port),
        "--save",
        "",
        "--protected-mode",
        "no",
    ]


@contextmanager
def running(command, port, stop_signal=15):
    with subprocess.Popen(command, cwd="/", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: is_listening("127.0.0.1", port) or process.poll() is not None)
            assert process.poll() is None, command
            yield
        finally:
            os.kill(process.pid, stop_signal)


@contextmanager
def pooled_postgres(folder):
    """Yields the owner's URL, through PgBouncer in transaction mode."""
    postgres, port = Postgres(folder), free_port()
    (users := folder / "users.txt").write_text('"super" "super"\n')
    (settings := folder / "pgbouncer.ini").write_text(f"""
[databases]
* = host={postgres.host} port={postgres.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
pool_mode = transaction
server_round_robin = 1
max_client_conn = 500
auth_type = scram-sha-256
auth_file = {users}
auth_user = super
""")
    with running(postgres.command, postgres.port, stop_signal=3):
        postgres.prepare()
        with running([*find_launcher().prefix, debian_program("pgbouncer"), settings], port, stop_signal=9):
            yield postgres.url(port=port)


@contextmanager
def redis():
    with running(redis_command("127.0.0.1", port := free_port()), port):
        yield f"redis://127.0.0.1:{port}"
