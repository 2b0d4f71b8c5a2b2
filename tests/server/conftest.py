"""One server, speaking through a scripted model, serves the tests of each process."""

import pytest

from tests.support.command_line import CommandLine
from tests.support.scripted_llm import ScriptedLLM
from tests.support.serving import Chat, serving


@pytest.fixture(scope="session")
def served_llm():
    with ScriptedLLM(api_key="the-model-key") as llm:
        yield llm


@pytest.fixture(scope="session")
def server(platform, served_llm):
    settings = {
        "MEMORY_PLATFORM_LLM_URL": served_llm.url,
        "MEMORY_PLATFORM_LLM_MODEL": "scripted",
        "MEMORY_PLATFORM_LLM_API_KEY": "the-model-key",
        "MEMORY_PLATFORM_ALLOWED_HOSTS": "memory.example",
        "MEMORY_PLATFORM_ALLOWED_ORIGINS": "https://chat.example",
    }
    with serving(CommandLine.of(platform).with_environment(**settings)) as server:
        yield server


@pytest.fixture
def llm(served_llm):
    served_llm.reset()
    return served_llm


@pytest.fixture(scope="session")
def admin_token(platform):
    return platform.tokens.create(scope="admin", requests_per_minute=1_000_000).token


@pytest.fixture(scope="session")
def admin(server, admin_token):
    with server.http(admin_token) as client:
        yield client


@pytest.fixture
def as_token(platform, server):
    """Makes a token, and returns a client that carries it."""
    clients = []

    def create(**rights):
        clients.append(server.http(platform.tokens.create(**rights).token))
        return clients[-1]

    yield create
    for client in clients:
        client.close()


@pytest.fixture(scope="session")
def client(platform, server):
    """The official one, with a token that may write."""
    with server.openai(platform.tokens.create(requests_per_minute=1_000_000).token) as client:
        yield client


@pytest.fixture
def new_chat(client, persona, llm):
    """The verifier would ask the scripted model for drafts that no test has queued."""
    persona.set("verifier", "relaxed")
    return lambda headers=None, messages=(), **options: Chat(client, persona.name, headers, messages, **options)


@pytest.fixture
def chat(new_chat):
    return new_chat()


@pytest.fixture(autouse=True)
def _the_server_logs_no_error(request):
    server = request.getfixturevalue("server") if "server" in request.fixturenames else None
    before = server and len(server.log())
    yield
    assert not server or not server.errors(before)
