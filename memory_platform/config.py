"""An installation's settings: arguments over the environment over config.toml."""

import difflib
import json
import os
import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import platformdirs

from memory_platform.errors import InvalidInputError

_APP_NAME = "memory-platform"
_ENV_PREFIX = "MEMORY_PLATFORM_"
DEFAULT_PORT = 8765


@dataclass(frozen=True)
class Config:
    """Where things run. What a persona does is a persona setting, and lives in its log."""

    home: Path
    database_url: str | None = field(default=None, repr=False)
    broker_url: str | None = field(default=None, repr=False)
    llm_url: str | None = field(default=None, repr=False)
    llm_model: str | None = None
    llm_api_key: str | None = field(default=None, repr=False)
    # A JSON object, whose fields are sent with every call.
    llm_extra_body: str | None = field(default=None, repr=False)
    llm_timeout_s: int = 120
    # The most model calls at once, over the whole installation. 0 leaves it to the kind of server.
    llm_concurrency: int = 0
    llm_queue_s: int = 30
    # The most calls that workers make in a day (UTC), for all personas together.
    background_calls_per_day: int = 2_000
    weather_url: str | None = field(default=None, repr=False)
    weather_model: str | None = None
    weather_api_key: str | None = field(default=None, repr=False)
    judge_url: str | None = field(default=None, repr=False)
    judge_model: str | None = None
    judge_api_key: str | None = field(default=None, repr=False)
    embedder_url: str | None = field(default=None, repr=False)
    embedder_model: str | None = None
    embedder_api_key: str | None = field(default=None, repr=False)
    persona: str | None = None
    audit_store: str | None = None
    backup_store: str | None = None
    backup_passphrase: str | None = field(default=None, repr=False)
    backups_kept: int = 14
    backup_every_hours: int = 24
    audit_every_hours: int = 24
    drill_every_hours: int = 168
    # How long an erasure may go on clearing files before it leaves the rest to the workers.
    clearing_wait_s: int = 10
    # Lists with commas: other names that the server is reached by, and web pages that may call it.
    allowed_hosts: str | None = None
    allowed_origins: str | None = None
    # The processes of one `serve`. With 0 it starts as one, and adds more when it is busy and the machine has room.
    server_processes: int = 0
    log_format: str | None = None

    @property
    def schedule(self) -> dict[str, int]:
        """The hours between the runs of each job; 0 if it is off."""
        return {"backup": self.backup_every_hours, "audit": self.audit_every_hours, "drill": self.drill_every_hours}

    def folder(self, name: str) -> Path:
        """A private folder inside the home, created if need be."""
        folder = self.home / name
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise InvalidInputError(
                f"Cannot use {self.home} as the home folder: {error.strerror}. "
                f"Set {_ENV_PREFIX}HOME to a folder that you can write to."
            ) from error
        return folder


# Of the installations that this process has open, by id. Code that is given no installation may go by what all share.
open_configs: WeakValueDictionary[int, Config] = WeakValueDictionary()


def cache_folder() -> Path:
    """Where downloaded programs and converted models go. All of a user's homes share it."""
    return platformdirs.user_cache_path(_APP_NAME, ensure_exists=True)


def load_config(**arguments: Any) -> Config:
    """Arguments that are None, and variables that are empty, count as not given."""
    home = arguments.pop("home", None) or os.environ.get(f"{_ENV_PREFIX}HOME") or platformdirs.user_data_path(_APP_NAME)
    home = Path(home).expanduser().absolute()
    path = home / "config.toml"
    values: dict[str, Any] = {key: _checked(key, value, str(path)) for key, value in _read_file(path).items()}
    for key in _defaults():
        variable = _ENV_PREFIX + key.upper()
        if value := os.environ.get(variable, "").strip():
            values[key] = _checked(key, value, variable)
    values |= {key: _checked(key, value, "the arguments") for key, value in arguments.items() if value is not None}
    for key in ("audit_store", "backup_store"):
        # From the home, since the workers don't run where the command was typed.
        if key in values and "://" not in values[key]:
            values[key] = str(home / Path(values[key]).expanduser())
    return Config(home=home, **values)


def as_environment(config: Config) -> dict[str, str]:
    """The variables under which a child process loads this same configuration."""
    values = {each.name: getattr(config, each.name) for each in fields(config)}
    return {_ENV_PREFIX + key.upper(): str(value) for key, value in values.items() if value is not None}


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _defaults() -> dict[str, Any]:
    return {each.name: each.default for each in fields(Config) if each.name != "home"}


def _read_file(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        raise InvalidInputError(
            f'Cannot read {path}: {error}. It must be TOML in UTF-8, with lines such as: llm_model = "name"'
        ) from error
    return {key.lower().replace("-", "_"): value for key, value in values.items() if value != ""}


def _checked(key: str, value: object, origin: str) -> str | int:
    defaults = _defaults()
    if key not in defaults:
        close = difflib.get_close_matches(key, defaults, n=1)
        remedy = f'Did you mean "{close[0]}"?' if close else f"The settings are: {', '.join(defaults)}."
        raise InvalidInputError(f'Unknown setting "{key}" in {origin}. {remedy}')
    if isinstance(defaults[key], int):
        if not str(value).isdecimal():
            raise InvalidInputError(f'"{key}" in {origin} is {value!r}. Give a whole number, 0 or more.')
        return int(str(value))
    if key == "llm_extra_body":
        return _checked_extra_body(value, origin)
    if key.startswith("allowed_") and isinstance(value, list):
        return ",".join(map(str, value))
    if not isinstance(value, str | Path):
        raise InvalidInputError(f'"{key}" in {origin} is {value!r}. Give it as text, in quotes.')
    return str(value)


def _checked_extra_body(value: object, origin: str) -> str:
    """JSON text, a TOML table or a dict."""
    try:
        body = json.loads(value) if isinstance(value, str) else value
        text = json.dumps(body, allow_nan=False)
    except (RecursionError, TypeError, ValueError):
        body = None
    if not isinstance(body, dict):
        example = '{"reasoning_effort": "none"}'
        raise InvalidInputError(f'"llm_extra_body" in {origin} is not a JSON object. Write it like this: {example}')
    for name in ("model", "messages", "prompt"):
        if name in body:
            raise InvalidInputError(f'"llm_extra_body" in {origin} has "{name}", which each call sets. Leave it out.')
    return text
