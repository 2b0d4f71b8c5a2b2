"""Tries each service, and says what to do about any that fails."""

import shutil
from collections.abc import Callable

from memory_platform.api import operations
from memory_platform.api.installation import Installation
from memory_platform.config import cache_folder
from memory_platform.errors import MemoryPlatformError, ServiceError
from memory_platform.migrations import HEAD
from memory_platform.models.chat import ChatMessage, ChatRequest, Sampling
from memory_platform.schemas.results import Check
from memory_platform.services.broker import open_broker
from memory_platform.services.database import one_row
from memory_platform.services.model_server import running_model

_LEAST_FREE_BYTES = 500_000_000


class _NotTriedError(Exception):
    pass


def examine(installation: Installation) -> list[Check]:
    trials: dict[str, Callable[[Installation], str]] = {
        "disk": _disk,
        "database": _database,
        "broker": _broker,
        "projections": _projections,
        "upkeep": _upkeep,
        "embedder": _embedder,
        "language model": _language_model,
    }
    checks = []
    for name, trial in trials.items():
        try:
            checks.append(Check(name, True, trial(installation)))
        except _NotTriedError as reason:
            checks.append(Check(name, None, str(reason)))
        except MemoryPlatformError as error:
            checks.append(Check(name, False, str(error)))
    return checks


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
                current_setting('fsync') = 'on' AND current_setting('synchronous_commit') <> 'off'
            """,
        )
    if not is_durable:
        raise ServiceError("A crash can lose acknowledged events. Turn fsync and synchronous_commit on in Postgres.")
    place = "outside" if installation.config.database_url else "embedded"
    return f"{place} PostgreSQL {server}, pgvector {vector}, schema {HEAD}"


def _broker(installation: Installation) -> str:
    open_broker(installation.config, installation.database.url).close()
    return "Redis" if installation.config.broker_url else "the database"


def _projections(installation: Installation) -> str:
    status = operations.status(installation)
    for each in status.behind:
        if each.halted:
            raise ServiceError(
                f'"{each.projection}" of "{each.persona}" is halted at event {each.failed_seq} ({each.error}). '
                "See: memory-platform projection --help"
            )
    hint = "" if status.workers else ". Reads catch up by themselves; for SQL apps, run: memory-platform up"
    return f"lag {status.lag:,}, {status.workers} worker(s){hint}"


def _upkeep(installation: Installation) -> str:
    outcomes = operations.status(installation).upkeep
    for job, outcome in outcomes.items():
        if not outcome.ok:
            raise ServiceError(f"The latest {job} failed. {outcome.detail}")
    if "backup" not in outcomes:
        raise _NotTriedError("There is no backup yet. Run memory-platform backup, or have them made nightly with up.")
    return ", ".join(f"{job} on {outcome.at:%Y-%m-%d}" for job, outcome in outcomes.items())


def _embedder(installation: Installation) -> str:
    embedder = installation.embeddings.embedder
    return f"{embedder.name}, {embedder.embed(['A trial sentence.']).shape[1]} dimensions"


def _language_model(installation: Installation) -> str:
    if not installation.config.llm_url and not running_model(installation.config):
        raise _NotTriedError("The embedded model isn't running. The first chat fetches and starts it.")
    model = installation.language_model
    model.complete(ChatRequest((ChatMessage("user", "Say hello."),), Sampling(max_tokens=200)))
    return model.describe()
