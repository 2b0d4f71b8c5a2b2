"""Tries each service and language model, and says what to do about any that fails."""

import shutil
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

import psycopg
from pydantic import BaseModel, ConfigDict, ValidationError

from memory_platform.config import cache_folder
from memory_platform.errors import MemoryPlatformError, ModelError, ServiceError
from memory_platform.faculties.emotion.card import Situation, Weather, computed_card
from memory_platform.installation import Installation
from memory_platform.memory.facts.prompt import sample_call
from memory_platform.memory.rings.prompts import SceneSummaries, sample_scene
from memory_platform.migrations import HEAD
from memory_platform.models.chat import ChatMessage, ChatRequest, Sampling
from memory_platform.models.embedding_server import TEXTS_PER_REQUEST
from memory_platform.models.language_model import LanguageModel
from memory_platform.operations import processes
from memory_platform.schemas.emotion import Affect
from memory_platform.schemas.results import Check
from memory_platform.schemas.settings import Settings
from memory_platform.services.broker import open_broker
from memory_platform.services.database import is_neon, one_row
from memory_platform.services.model_server import running_model
from memory_platform.turn.voice import sampling_for

_COUNTING = "Count from one to twenty, in words: one, two,"


class NotTriedError(Exception):
    """Also for what is absent, and can be done without."""


class _Unguessable(BaseModel):
    """The prompt doesn't mention it, so only a server that enforces the schema gives it."""

    model_config = ConfigDict(extra="forbid")

    colour: Literal["ultramarine"]


def trials_of(model: LanguageModel, *, as_text: bool) -> dict[str, Callable[[], str]]:
    # As a turn asks. The embedded model is slow, and would count on to any limit.
    sampling = Sampling(0, 1, 30) if model.is_embedded else sampling_for(Settings(), None)
    messages = (ChatMessage("system", "You count well.\n"), ChatMessage("user", _COUNTING))
    request = ChatRequest(messages, sampling, "doctor", as_text=as_text, purpose="doctor")

    def answer() -> str:
        pieces: list[str] = []
        completion = model.complete(request, pieces.append)
        streamed = "it streams" if len(pieces) > 1 else "it doesn't stream, so each reply will come whole"
        thinking = "it thinks before it answers, which LLM_EXTRA_BODY can switch off; " if completion.reasoning else ""
        return f"{model.describe()}; {thinking}{streamed}"

    def guide() -> str:
        try:
            _Unguessable.model_validate_json(model.complete_guided(request, _Unguessable).text)
        except ValidationError:
            raise NotTriedError("The server ignores JSON schemas. Answers are checked, and asked for again.") from None
        return "the server enforces a schema"

    def tokenize() -> str:
        window = model.context_tokens()
        in_window = f", in a window of {window:,} tokens" if window else ""
        if (tokens := model.tokenize(request.messages)) is None:
            raise NotTriedError(f"The server has no /tokenize that we know. Prompts get a high estimate{in_window}.")
        if not len(_COUNTING.split()) <= tokens <= 1_000:
            raise ModelError(f"The server counts {tokens:,} tokens in a short sentence. Check its chat template.")
        return f"counts are exact{in_window}"

    return {"": answer, "guided JSON": guide, "/tokenize": tokenize}


def _facts(model: LanguageModel) -> str:
    decisions, _ = model.complete_json(*sample_call(model.context_tokens()))
    if not decisions.facts:
        raise ModelError("The model found no fact in a line that plainly states one. Use a larger model.")
    return "it finds a fact in a sample line"


def _summaries(model: LanguageModel) -> str:
    answer, _ = model.complete_json(sample_scene(), SceneSummaries)
    if not any(sentence.text and sentence.lines for scene in answer.scenes for sentence in scene.sentences):
        raise ModelError("The model wrote no summary of a scene that tells of a move. Use a larger model.")
    return "it summarises a sample scene"


def _card(installation: Installation) -> str:
    state = Affect(0, 0.4)
    weather = Weather(installation.language_model, installation.weather_model)
    situation = Situation(state, "The ferry was late again.", "", "en")
    made = weather.card(Settings(), situation, "doctor", computed_card(state, situation.heard))
    if made.fault:
        raise ModelError(f"{made.fault} Turns will go on with computed cards.")
    return "it writes a card"


_LEAST_FREE_BYTES = 500_000_000


def examine(installation: Installation) -> list[Check]:
    trials: dict[str, Callable[[Installation], str]] = {
        "disk": _disk,
        "database": _database,
        "broker": _broker,
        "projections": _projections,
        "backlog": _backlog,
        "logs": _logs,
        "upkeep": _upkeep,
        "embedder": _embedder,
    }
    checks = [_checked(name, partial(trial, installation)) for name, trial in trials.items()]
    config, weather = installation.config, installation.weather_model
    if config.llm_url or running_model(config):
        model = installation.language_model
        # The embedded model would take minutes over these.
        facts = {} if model.is_embedded else {"facts": partial(_facts, model), "summaries": partial(_summaries, model)}
        checks += _model_checks("language model", trials_of(model, as_text=False) | facts)
    else:
        checks.append(Check("language model", None, "The embedded model isn't running. The first chat starts it."))
    if weather and not weather.is_embedded:
        checks += _model_checks(
            "weather model", trials_of(weather, as_text=True) | {"card": partial(_card, installation)}
        )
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


def _model_checks(name: str, trials: dict[str, Callable[[], str]]) -> Iterator[Check]:
    for what, trial in trials.items():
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


def _backlog(installation: Installation) -> str:
    status = processes.status(installation)
    waiting = f"{status.unexamined:,} message(s) wait to be read for facts"
    if status.unexamined and not installation.config.llm_url:
        raise NotTriedError(f"{waiting}, which takes a language model. Set MEMORY_PLATFORM_LLM_URL.")
    if status.unexamined and status.background_calls >= status.background_calls_per_day:
        raise NotTriedError(
            f"{waiting}, and today's {status.background_calls_per_day:,} calls are spent. "
            "To allow more, raise MEMORY_PLATFORM_BACKGROUND_CALLS_PER_DAY."
        )
    if status.unexamined and not status.workers:
        raise NotTriedError(f"{waiting}, and no worker runs. Run: memory-platform up")
    return f"{waiting}; {status.background_calls:,} of {status.background_calls_per_day:,} calls made today"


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
    # A whole batch, and a text as long as any, since a server's limits don't show on one short line.
    texts = [f"Note {number}: the ferry was late." for number in range(TEXTS_PER_REQUEST - 2)]
    texts += ["渡船又晚点了，我们在码头等了很久。" * 100, "My cat sleeps on the piano."]
    vectors, [alone] = embedder.embed(texts), embedder.embed(texts[-1:])
    similarities = vectors @ alone if len(alone) == vectors.shape[1] else None
    if similarities is None or similarities[-1] <= similarities[:-1].max():
        raise ModelError(f"The embedder {embedder.name} mixes up the texts of a batch. Use another server or model.")
    return f"{embedder.name}, {len(alone)} dimensions"
