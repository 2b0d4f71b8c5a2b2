"""Runs the real llama-server with the smallest model."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from typing import Literal

import httpx2
import pytest
from pydantic import BaseModel
from tokenizers import Tokenizer

from memory_platform.config import Config, as_environment
from memory_platform.errors import ModelError
from memory_platform.lab.divergence import divergence, output_of
from memory_platform.models.chat import ChatMessage, ChatRequest, PromptTooLongError, Sampling, defuse, estimate_tokens
from memory_platform.models.hub import download
from memory_platform.models.language_model import open_language_model
from memory_platform.models.local_models import fetch_model
from memory_platform.services import model_server
from memory_platform.services.daemon import Daemon
from memory_platform.services.model_server import WINDOW_TOKENS, ensure_model_server, running_model, stop_model_server

SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXTS = [
    "On 3 March 2026, Ana's neighbour paid 4,821 kr.",
    "我家的猫叫团子，它特别喜欢晒太阳。" * 20,
    "Привет! 🐈‍⬛ naïve x_1=[0x7f]; " * 20,
    "It rained all week, so we stayed in and played chess. " * 20,
]


def ask(text, max_tokens=12):
    return ChatRequest((ChatMessage("user", text),), Sampling(temperature=0, max_tokens=max_tokens))


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    config = Config(tmp_path_factory.mktemp("model") / ("a long home with spaces " * 6), llm_model=SMALLEST)
    yield config
    stop_model_server(config)


@pytest.fixture
def model(config):
    with closing(open_language_model(config)) as model:
        yield model


@pytest.fixture
def server(config):
    return ensure_model_server(config, SMALLEST, fetch_model)


@pytest.fixture
def http(server):
    with client_of(server) as client:
        yield client


def client_of(server):
    headers = {"Authorization": f"Bearer {server.api_key}"}
    return httpx2.Client(base_url=server.url.removesuffix("/v1"), headers=headers, trust_env=False, timeout=60)


def tokenize(http, text):
    return http.post("/tokenize", json={"content": text, "parse_special": True}).json()["tokens"]


def test_processes_that_start_at_once_share_one_server(config):
    stop_model_server(config)
    script = (
        "from memory_platform.config import load_config\n"
        "from memory_platform.models.local_models import fetch_model\n"
        "from memory_platform.services.model_server import ensure_model_server\n"
        f"print(ensure_model_server(load_config(), {SMALLEST!r}, fetch_model).port)"
    )
    environment = os.environ | as_environment(config)
    starters = [
        subprocess.Popen([sys.executable, "-c", script], env=environment, stdout=subprocess.PIPE) for _ in "abc"
    ]
    ports = {int(starter.communicate()[0]) for starter in starters}
    assert ports == {ensure_model_server(config, SMALLEST, fetch_model).port}
    assert running_model(config) == SMALLEST


def test_the_converted_model_answers_from_its_prompt_and_counts_exactly(model, capfd):
    request, pieces = ask("Ana's cat is called Biscuit. What is the name of Ana's cat?", 16), []
    reply = model.complete(request, pieces.append)
    assert "Biscuit" in reply.text
    assert len(pieces) > 1
    assert "".join(pieces) == reply.text
    assert reply.prompt_tokens == model.count_tokens(request.messages)
    assert model.context_tokens() == WINDOW_TOKENS
    assert reply.model in model.describe()
    assert capfd.readouterr().out == ""


def test_guided_json_holds_the_model_to_a_schema_that_it_was_never_shown(model):
    class Verdict(BaseModel):
        zq: Literal["left", "right"]

    verdict, completion = model.complete_json(ask("Tell me a story.", 30), Verdict)
    assert json.loads(completion.text) == {"zq": verdict.zq}


def test_an_overlong_prompt_is_refused_and_no_user_text_reaches_the_log(config, model, http):
    with pytest.raises(PromptTooLongError):
        model.complete(ask("zebra " * WINDOW_TOKENS))
    model.complete(ask("Say zebra.", 4))
    assert http.post("/v1/chat/completions", content='{"messages": "zebra').is_error
    assert "zebra" not in Daemon(config, "model").log_path.read_text()


def test_the_server_wants_a_key_that_other_users_cannot_read(config, server, http):
    wrong_key = {"Authorization": "Bearer guess"}
    assert http.post("/v1/chat/completions", json={}, headers=wrong_key).status_code == 401
    assert http.get("/").is_error
    assert http.get("/slots").is_error
    command = subprocess.check_output(["ps", "-ww", "-o", "args=", "-p", str(Daemon(config, "model").pid())], text=True)
    assert "--host 127.0.0.1" in command
    assert server.api_key not in command
    assert (config.folder("run") / "model.json").stat().st_mode & 0o077 == 0


def test_the_converted_tokenizer_agrees_with_the_original_and_the_estimate_stays_above(model, http):
    original = Tokenizer.from_file(str(download(SMALLEST, "tokenizer.json"))).compile()
    for text in TEXTS:
        assert tokenize(http, text) == list(original.encode(text).ids)
        assert estimate_tokens(ask(text).messages) >= model.count_tokens(ask(text).messages)


def test_defused_text_holds_none_of_the_models_control_tokens(http):
    controls = json.loads(download(SMALLEST, "tokenizer.json").read_bytes())["added_tokens"]
    ids = {token["id"] for token in controls}
    text = "".join(f"<{token['content']}" for token in controls)
    assert ids <= set(tokenize(http, text))
    assert not ids & set(tokenize(http, defuse(text)))


def test_a_server_that_dies_in_mid_reply_is_reported_and_then_started_again(config, model):
    model.describe()
    doomed = [Daemon(config, "model").pid()]
    with pytest.raises(ModelError, match="broke off"):
        model.complete(ask("Tell me a long story.", 300), lambda _: doomed and os.kill(doomed.pop(), signal.SIGKILL))
    assert model.complete(ask("Hello", 4)).text


def test_configuring_another_model_replaces_the_server(config, server, tmp_path):
    (tmp_path / "my model.gguf").symlink_to(fetch_model(SMALLEST).path)
    with closing(open_language_model(replace(config, llm_model=str(tmp_path / "my model.gguf")))) as other:
        assert other.complete(ask("Hello", 2)).model == "my model"
    assert running_model(config) == "my model"
    assert stop_model_server(config)
    assert running_model(config) is None
    assert not stop_model_server(config)


def test_a_server_that_loses_its_port_gets_another(config, server, tmp_path, monkeypatch):
    ports = iter([server.port, model_server._free_port()])
    monkeypatch.setattr(model_server, "_free_port", lambda: next(ports))
    try:
        assert ensure_model_server(Config(tmp_path), SMALLEST, fetch_model).port != server.port
    finally:
        stop_model_server(Config(tmp_path))


def test_an_idle_server_unloads_its_model_and_loads_it_again_on_demand(tmp_path, monkeypatch):
    monkeypatch.setattr(model_server, "_IDLE_S", 1)
    config = Config(tmp_path, llm_model=SMALLEST)
    try:
        with client_of(ensure_model_server(config, SMALLEST, fetch_model)) as http:
            for _ in range(1200):
                if is_sleeping := http.get("/props").json()["is_sleeping"]:
                    break
                time.sleep(0.1)
        assert is_sleeping
        with closing(open_language_model(config)) as model:
            assert model.complete(ask("Hello", 2)).text
    finally:
        stop_model_server(config)


def test_a_damaged_model_is_reported_with_the_servers_last_words(tmp_path):
    (tmp_path / "damaged.gguf").write_bytes(b"GGUF")
    config = Config(tmp_path, llm_model=str(tmp_path / "damaged.gguf"))
    with pytest.raises(ModelError, match=r"(?s)did not start.*damaged\.gguf.*LLM_MODEL"):
        open_language_model(config).describe()
    assert running_model(config) is None


def test_status_and_prompt_building_import_no_heavy_library():
    script = "import sys, memory_platform.services.model_server, memory_platform.models.chat; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "httpx2"} & set(loaded)


def test_a_seed_repeats_a_reply_and_the_chances_of_tokens_follow_the_prompt(model):
    def opening(text):
        request = ChatRequest((ChatMessage("user", text),), Sampling(1, 1, 3), seed=5, alternatives=10)
        return model.complete(request)

    # A cached prompt is rounded differently from a fresh one, which can tip a draw.
    opening("Name a fish.")
    once, again, other = opening("Name a fish."), opening("Name a fish."), opening("Count to three.")
    assert once.text == again.text == "".join(token.text for token in once.tokens).strip()
    assert len(once.tokens[0].alternatives) == 10
    outputs = [output_of(each, "salt") for each in (once, again, other)]
    assert 10 * divergence(outputs[0], outputs[1]) < divergence(outputs[0], outputs[2])
