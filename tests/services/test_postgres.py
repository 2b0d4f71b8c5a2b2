import os
import signal
import socket
import subprocess

import psycopg
import pytest

import memory_platform
from memory_platform.config import load_config
from memory_platform.services import postgres
from tests.support.command_line import CommandLine
from tests.support.waiting import eventually


@pytest.fixture
def own_home(tmp_path):
    home = tmp_path / 'l\'été $HOME "q" 记忆' / ("deep" * 40)
    yield home
    memory_platform.Platform(load_config(home=home)).down()


def test_processes_that_start_together_share_one_new_server(own_home):
    cli = CommandLine({"MEMORY_PLATFORM_HOME": str(own_home)})
    processes = [cli.start("persona", "create", f"p{n}", stdout=subprocess.DEVNULL) for n in range(3)]
    assert [process.wait() for process in processes] == [0] * 3
    assert cli.json("status")["personas"] == 3
    assert cli.json("down") == {"stopped": ["database"]}
    assert cli.json("down") == {"stopped": []}


def test_an_open_platform_outlives_a_crash_a_stop_and_a_taken_port(own_home):
    server = postgres.EmbeddedPostgres(load_config(home=own_home))
    with memory_platform.connect(own_home) as platform:
        mira = platform.create_persona("mira")
        mira.perceive("before the crash")
        first_url = platform.status().database_url

        os.kill(server.daemon.pid(), signal.SIGKILL)
        eventually(lambda: not server.daemon.is_running())
        assert mira.perceive("after the crash").seq == 3
        assert platform.status().database_url == first_url

        server.stop()
        with socket.create_server(("127.0.0.1", int(psycopg.conninfo.conninfo_to_dict(first_url)["port"]))):
            assert mira.perceive("after the stop").seq == 4
            assert platform.status().database_url != first_url


def test_it_also_runs_where_user_namespaces_are_forbidden(own_home, monkeypatch):
    """An ordinary user needs no launcher, so for one this shows only that the data survives restarts."""
    with monkeypatch.context() as patch:
        patch.setattr(postgres, "USER_NAMESPACE", postgres.Launcher(("false",), owner=0))
        with memory_platform.connect(own_home) as platform:
            platform.create_persona("mira")
            assert (own_home / "postgres" / "data").stat().st_uid != 0
            platform.down()
    with memory_platform.connect(own_home) as platform:
        assert [each.name for each in platform.personas()] == ["mira"]


def test_the_server_wants_a_password_and_the_home_is_private(platform, home):
    url = platform.status().database_url
    with pytest.raises(psycopg.OperationalError, match="password"):
        psycopg.connect(url, password="wrong")
    secrets = [home, home / "postgres", home / "postgres" / "password", home / "logs" / "postgres.log"]
    assert [path for path in secrets if path.stat().st_mode & 0o077] == []


def test_a_wrong_password_is_named_and_not_repeated(platform, tmp_path):
    url = "postgresql://memory_admin:hunter2@" + platform.status().database_url.partition("@")[2]
    with pytest.raises(memory_platform.ServiceError, match="password authentication failed") as caught:
        memory_platform.connect(tmp_path, database_url=url)
    assert "hunter2" not in str(caught.value)


def test_a_forked_child_gets_connections_of_its_own(persona):
    persona.perceive("parent")
    child = os.fork()
    if child == 0:
        os._exit(0 if all(persona.perceive("child").added for _ in range(30)) else 1)
    for _ in range(30):
        persona.perceive("parent")
    assert os.waitpid(child, 0)[1] == 0
    assert persona.head == 62
