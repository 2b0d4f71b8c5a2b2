"""The embedded llama-servers, for the voice and the weather: started on demand, on loopback behind a random key."""

import json
import logging
import os
import secrets
import socket
import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, dataclass, field
from pathlib import Path

from memory_platform.config import Config
from memory_platform.errors import ServiceError
from memory_platform.services.daemon import Daemon
from memory_platform.services.programs import Program

logger = logging.getLogger(__name__)

LLAMA_CPP = Program(
    name="llama.cpp",
    # On Linux the solver would otherwise prefer a CUDA or Vulkan build. On macOS it picks Metal where there is one.
    packages=("llama.cpp >=9222 cpu*" if sys.platform == "linux" else "llama.cpp >=9222",),
    remedy="Check the network, or set MEMORY_PLATFORM_LLM_URL to an OpenAI-compatible server.",
)
WINDOW_TOKENS = 4096
# The names of the daemons. The guest is the lab's judge or control.
VOICE, WEATHER, GUEST = "model", "weather", "guest"
_IDLE_S = 600
_START_TIMEOUT_S = 300
_STOP_PATIENCE_S = 5
# Another program can take the free port before llama-server binds it.
_START_ATTEMPTS = 2


@dataclass(frozen=True)
class ModelFile:
    name: str
    path: Path


@dataclass(frozen=True)
class RunningServer:
    # The llm_model setting that it was started for. None stands for the default.
    choice: str | None
    model: str
    port: int
    api_key: str = field(repr=False)

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/v1"


def ensure_model_server(
    config: Config, choice: str | None, fetch: Callable[[str | None], ModelFile], part: str = VOICE
) -> RunningServer:
    """The server for `choice`, ready for requests. `fetch` is called only if one has to be started."""
    daemon = Daemon(config, part)
    if (server := _running(config, part)) and server.choice == choice:
        return server
    # Downloads come before the lock, so that `down` never waits for one and a bad choice stops nothing.
    model = fetch(choice)
    program = LLAMA_CPP.bin_folder() / "llama-server"
    with daemon.controlling():
        if (server := _running(config, part)) and server.choice == choice:
            return server
        logger.info("Starting the local language model %s", model.name)
        for _ in range(_START_ATTEMPTS - 1):
            try:
                return _start(config, daemon, program, choice, model)
            except ServiceError:
                if daemon.is_running():
                    raise
        return _start(config, daemon, program, choice, model)


def stop_model_server(config: Config, part: str = VOICE) -> bool:
    """Returns whether it was running."""
    return _stop(config, Daemon(config, part))


def running_model(config: Config) -> str | None:
    """The name of the model being served, if any. Starts nothing."""
    server = _running(config, VOICE)
    return server.model if server else None


def _record_path(config: Config, part: str) -> Path:
    return config.folder("run") / f"{part}.json"


def _running(config: Config, part: str) -> RunningServer | None:
    """The record is written once the server is ready, and removed before the next one starts."""
    if not Daemon(config, part).is_running():
        return None
    try:
        return RunningServer(**json.loads(_record_path(config, part).read_bytes()))
    except (FileNotFoundError, TypeError, ValueError):
        return None


def _stop(config: Config, daemon: Daemon) -> bool:
    with daemon.controlling():
        _record_path(config, daemon.name).unlink(missing_ok=True)
        return daemon.stop(patience_s=_STOP_PATIENCE_S)


def _start(config: Config, daemon: Daemon, program: Path, choice: str | None, model: ModelFile) -> RunningServer:
    _stop(config, daemon)
    server = RunningServer(choice, model.name, _free_port(), secrets.token_hex(24))
    daemon.start([program, *_arguments(model, server.port)], env=_environment(server.api_key))
    daemon.wait_until(lambda: _is_ready(server), _START_TIMEOUT_S)
    _record_path(config, daemon.name).touch(mode=0o600)
    _record_path(config, daemon.name).write_text(json.dumps(asdict(server)))
    return server


def _arguments(model: ModelFile, port: int) -> list[str]:
    options = {
        "--model": model.path,
        # A comma would separate two aliases.
        "--alias": model.name.replace(",", " "),
        "--host": "127.0.0.1",
        "--port": port,
        "--ctx-size": WINDOW_TOKENS,
        "--parallel": 1,
        # In MiB. Prompts of other conversations are kept in memory, by default up to 8 GiB.
        "--cache-ram": 256,
        "--sleep-idle-seconds": _IDLE_S,
        # Errors only: warnings can quote a request or a reply.
        "--log-verbosity": 1,
    }
    switches = ["--no-ui", "--no-slots", "--offline", "--no-warmup"]
    return [str(word) for option in options.items() for word in option] + switches


def _environment(api_key: str) -> dict[str, str]:
    # The user's own LLAMA_ variables could switch on tools, a log of prompts or a public address.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("LLAMA_")}
    # OpenMP threads that sleep instead of spinning generate faster when Postgres and workers share the cores.
    return {"KMP_BLOCKTIME": "0"} | inherited | {"LLAMA_API_KEY": api_key}


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _is_ready(server: RunningServer) -> bool:
    # Imported late, because `status` and `down` have no use for it.
    from http.client import HTTPConnection, HTTPException

    try:
        with closing(HTTPConnection("127.0.0.1", server.port, timeout=5)) as connection:
            connection.request("GET", "/props", headers={"Authorization": f"Bearer {server.api_key}"})
            return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False
