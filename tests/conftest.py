"""One real embedded Postgres serves each test process. Tests keep apart by persona, or by a database of their own."""

import os
from uuid import uuid4

import psycopg
import pytest
from hypothesis import HealthCheck, settings
from xdist.scheduler import LoadFileScheduling

import memory_platform
import memory_platform.models  # switches telemetry off before any test imports onnxruntime itself
from tests.support.command_line import CommandLine
from tests.support.scripted_llm import ScriptedLLM

# The Agents SDK would send traces to OpenAI.
os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "1"

TINY_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


class _ConsoleTogether(LoadFileScheduling):
    """The console's files go to one process, so that what they share is built once."""

    def _split_scope(self, nodeid):
        return "tests/console" if nodeid.startswith("tests/console/") else super()._split_scope(nodeid)


def pytest_xdist_make_scheduler(config, log):
    return _ConsoleTogether(config, log) if config.getoption("dist") == "loadfile" else None


@pytest.fixture(scope="session", autouse=True)
def _no_settings_of_the_developer(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("MEMORY_PLATFORM_")]:
            patch.delenv(name)
        patch.setenv("MEMORY_PLATFORM_HOME", str(tmp_path_factory.mktemp("unused home")))
        # It takes a second each time. The tests that are about it ask for it.
        patch.setenv("MEMORY_PLATFORM_CLEARING_WAIT_S", "0")
        yield


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("a home with spaces") / ("long" * 30)


@pytest.fixture(scope="session")
def platform(home):
    with memory_platform.connect(home, llm_model=TINY_MODEL) as platform:
        yield platform
        platform.down()


@pytest.fixture(scope="session")
def database(platform):
    return platform._installation.database


@pytest.fixture
def connection(database):
    with database.connection() as connection:
        yield connection


@pytest.fixture
def persona(platform):
    return platform.create_persona(f"mira-{uuid4().hex[:8]}")


@pytest.fixture
def llm():
    with ScriptedLLM() as llm:
        yield llm


@pytest.fixture
def scripted(home, persona, llm):
    """The test's persona, speaking through the scripted model."""
    with memory_platform.connect(home, llm_url=llm.url) as platform:
        yield platform.persona(persona.name)


@pytest.fixture
def cli(platform, home):
    return CommandLine({"MEMORY_PLATFORM_HOME": str(home), "MEMORY_PLATFORM_LLM_MODEL": TINY_MODEL})


@pytest.fixture
def new_database(database):
    """Makes empty databases on the same server, and returns their URLs."""
    names = []

    def create():
        names.append(f"test_{uuid4().hex}")
        with psycopg.connect(database.url, autocommit=True) as admin:
            admin.execute(f"CREATE DATABASE {names[-1]}")
        return f"{database.url.rpartition('/')[0]}/{names[-1]}"

    yield create
    with psycopg.connect(database.url, autocommit=True) as admin:
        for name in names:
            admin.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


@pytest.fixture
def installations(new_database, tmp_path):
    """Opens whole installations, each with a new home and database unless the settings name one."""
    opened = []

    def connect(home=None, database_url=None, **settings):
        home = home or tmp_path / f"home-{len(opened)}"
        opened.append(memory_platform.connect(home, database_url=database_url or new_database(), **settings))
        return opened[-1]

    yield connect
    for platform in opened:
        platform.down()


@pytest.fixture
def own_platform(installations):
    """For a test that needs the whole installation to itself."""
    return installations()
