"""Tries each service and language model, and says what to do about any that fails."""

import shutil
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

import psycopg
from pydantic import BaseModel, ConfigDict, ValidationError

from memory_platform.config import cache_folder
from memory_platform.errors import MemoryPlatformError, ModelError, ServiceError
from memory_platform.installation import Installation
from memory_platform.migrations import HEAD
from memory_platform.models.chat import ChatMessage, ChatRequest, Sampling
from memory_platform.models.language_model import LanguageModel
from memory_platform.operations import processes
from memory_platform.schemas.results import Check
from memory_platform.services.broker import open_broker
from memory_platform.services.database import is_neon, one_row
from memory_platform.services.model_server import running_model

_COUNTING = "Count from one to twenty, in words: one, two,"


class NotTriedError(Exception):
    """Also for what is absent, and can be done without."""


class _Unguessable(BaseModel):
    """The prompt doesn't mention it, so only a server that enforces the schema gives it."""

    model_config = ConfigDict(extra="forbid")

    colour: Literal["ultramarine"]


def trials_of(model: LanguageModel, *, as_text: bool) -> dict[str, Callable[[], str]]:
    # One behind a URL gets room to think first.
    sampling = Sampling(0, 1, 30 if model.is_embedded else 500)
    request = ChatRequest((ChatMessage("user", _COUNTING),), sampling, as_text=as_text, purpose="doctor")

    def answer() -> str:
        pieces: list[str] = []
        model.complete(request, pieces.append)
        streamed = "it streams" if len(pieces) > 1 else "it doesn't stream, so each reply will come whole"
        return f"{model.describe()}; {streamed}"

    def guide() -> str:
        try:
            _Unguessable.model_validate_json(model.complete_guided(request, _Unguessable).text)
        except ValidationError:
            raise NotTriedError("The server ignores JSON schemas. Answers are checked, and asked for again.") from None
        return "the server enforces a schema"

    def tokenize() -> str:
        if (tokens := model.tokenize(request.messages)) is None:
            raise NotTriedError("The server has no /tokenize that we know. Prompts are measured by a high estimate.")
        if not len(_COUNTING.split()) <= tokens <= 1_000:
            raise ModelError(f"The server counts {tokens:,} tokens in a short sentence. Check its chat template.")
        window = model.context_tokens()
        return f"counts are exact, in a window of {window:,} tokens" if window else "counts are exact"

    return {"": answer, "guided JSON": guide, "/tokenize": tokenize}


_LEAST_FREE_BYTES = 500_000_000


def examine(installation: Installation) -> list[Check]:
    trials: dict[str, Callable[[Installation], str]] = {
        "disk": _disk,
        "database": _database,
        "broker": _broker,
        "projections": _projections,
        "logs": _logs,
        "upkeep": _upkeep,
        "embedder": _embedder,
    }
    checks = [_checked(name, partial(trial, installation)) for name, trial in trials.items()]
    config, weather = installation.config, installation.weather_model
    if config.llm_url or running_model(config):
        checks += _model_checks("language model", installation.language_model, as_text=False)
    else:
        checks.append(Check("language model", None, "The embedded model isn't running. The first chat starts it."))
    if weather and not weather.is_embedded:
        checks += _model_checks("weather model", weather, as_text=True)
    elif weather:
        checks.append(Check("weather model", None, "It is embedded. The first chat starts it."))
    return checks


def _checked(name: str, trial: Callable[[], str]) -> Check:
    try:
        return Check(name, True, trial())
    except NotTriedError as reason:
        return Check(name, None, str(reason))
    except MemoryPlatformError as error:
        return Check(name, False, str(error))
    except psycopg.Error as error:
        return Check(name, False, f"The database failed: {error.diag.message_primary or type(error).__name__}.")


def _model_checks(name: str, model: LanguageModel, *, as_text: bool) -> Iterator[Check]:
    for what, trial in trials_of(model, as_text=as_text).items():
        check = _checked(f"{name}: {what}" if what else name, trial)
        yield check
        if check.passed is False:
            return


def _disk(installation: Installation) -> str:
    folders = (installation.config.folder("scratch").parent, cache_folder())
    free = {folder: shutil.disk_usage(folder).free for folder in folders}
    for folder, size in free.items():
        if size < _LEAST_FREE_BYTES:
            raise ServiceError(f"Only {size // 10**6} MB is free for {folder}. Make room there.")
    return ", ".join(f"{size / 10**9:.0f} GB free for {folder}" for folder, size in free.items())


def _database(installation: Installation) -> str:
    with installation.database.connection() as connection:
        server, vector, is_durable = one_row(
            connection,
            """
            SELECT current_setting('server_version'), (SELECT extversion FROM pg_extension WHERE extname = 'vector'),
                (current_setting('fsync') = 'on' OR %s) AND current_setting('synchronous_commit') <> 'off'
            """,
            # There fsync is always off, and a commit waits for the storage servers instead.
            [is_neon(connection)],
        )
    if not is_durable:
        raise ServiceError("A crash can lose acknowledged events. Turn fsync and synchronous_commit on in Postgres.")
    place = "outside" if installation.config.database_url else "embedded"
    return f"{place} PostgreSQL {server}, pgvector {vector}, schema {HEAD}"


def _broker(installation: Installation) -> str:
    open_broker(installation.config, installation.database.url).close()
    return "Redis" if installation.config.broker_url else "the database"


def _projections(installation: Installation) -> str:
    status = processes.status(installation)
    for each in status.behind:
        if each.halted:
            raise ServiceError(
                f'"{each.projection}" of "{each.persona}" is halted at event {each.failed_seq} ({each.error}). '
                "See: memory-platform projection --help"
            )
    hint = "" if status.workers else ". Reads catch up by themselves; for SQL apps, run: memory-platform up"
    return f"lag {status.lag:,}, {status.workers} worker(s){hint}"


def _logs(installation: Installation) -> str:
    for each in processes.status(installation).damage:
        raise ServiceError(f"Event {each.seq} of {each.persona}: {each.problem} See: memory-platform verify")
    return "no damage is known; to check every event, run: memory-platform verify"


def _upkeep(installation: Installation) -> str:
    outcomes = processes.status(installation).upkeep
    for job, outcome in outcomes.items():
        if not outcome.ok:
            raise ServiceError(f"The latest {job} failed. {outcome.detail}")
    if "backup" not in outcomes:
        raise NotTriedError("There is no backup yet. Run memory-platform backup, or have them made nightly with up.")
    return ", ".join(f"{job} on {outcome.at:%Y-%m-%d}" for job, outcome in outcomes.items())


def _embedder(installation: Installation) -> str:
    embedder = installation.embeddings.embedder
    return f"{embedder.name}, {embedder.embed(['A trial sentence.']).shape[1]} dimensions"
