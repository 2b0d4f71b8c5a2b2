"""One installation, one server and one browser serve every test of the console."""

import re
from contextlib import closing

import psycopg
import pytest

import memory_platform
from tests.console import staging
from tests.console.driving import Console
from tests.support.browser import chromium
from tests.support.command_line import CommandLine
from tests.support.scripted_llm import ScriptedLLM
from tests.support.serving import serving


@pytest.fixture(scope="package")
def voice():
    with ScriptedLLM() as llm:
        yield llm


@pytest.fixture
def llm(voice):
    voice.reset()
    return voice


@pytest.fixture(scope="package")
def site(database, tmp_path_factory, voice):
    """An installation of its own, since the console shows every persona."""
    home = tmp_path_factory.mktemp("console")
    with psycopg.connect(database.url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {home.name}")
        url = f"{database.url.rpartition('/')[0]}/{home.name}"
        with memory_platform.connect(home, database_url=url, llm_url=voice.url) as platform:
            yield platform
        admin.execute(f"DROP DATABASE {home.name} WITH (FORCE)")


@pytest.fixture(scope="package")
def server(site):
    with serving(CommandLine.of(site)) as server:
        yield server
        assert " ERROR " not in server.log()


@pytest.fixture(scope="package")
def mira(site, voice):
    """Tests only read this one."""
    return staging.english_life(site, voice)


@pytest.fixture
def persona(site, request):
    return site.create_persona(re.sub(r"\W", "-", request.node.name)[-60:])


@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def admins_tab(site, server, browser):
    with closing(Console(browser, server.url)) as console:
        console.visit(site.console().url)
        yield console


@pytest.fixture
def console(admins_tab):
    """Signed in as an admin. Any error in the browser's console fails the test."""
    yield admins_tab
    admins_tab.page.set_viewport_size({"width": 1280, "height": 800})
    assert admins_tab.take_errors() == []


@pytest.fixture
def stranger(server, browser):
    """Another browser, which is not signed in."""
    with closing(Console(browser, server.url)) as console:
        yield console
        assert console.take_errors() == []
