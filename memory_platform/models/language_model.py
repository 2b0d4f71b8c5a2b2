"""The language model, embedded or behind a URL, with bounded waits and retries."""

import json
import math
import re
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import tenacity
from pydantic import BaseModel

from memory_platform.config import Config
from memory_platform.errors import ModelError, ServiceError
from memory_platform.models import seats
from memory_platform.models.cancellation import Cancellation, CancelledError
from memory_platform.models.chat import ChatMessage, ChatRequest, Completion, estimate_tokens
from memory_platform.models.json_reply import CutOffError, parse_json_reply, response_format, with_schema_in_prompt
from memory_platform.models.llm_call import Call
from memory_platform.models.llm_connection import Connection
from memory_platform.models.llm_failures import RefusalError, TransientError, answer_behind
from memory_platform.models.llm_server import ExtraBody, LLMServer
from memory_platform.models.local_models import absolute_choice, fetch_model
from memory_platform.models.usage import count_call
from memory_platform.services.database import Database
from memory_platform.services.model_server import VOICE, WEATHER, RunningServer, ensure_model_server

T = TypeVar("T", bound=BaseModel)
Result = TypeVar("Result")
Shown = TypeVar("Shown")
Send = Callable[[ChatRequest], Completion]

_JSON_ATTEMPTS = 3
# As many as vLLM takes by default.
_SEATS_OUTSIDE = 256
_WEATHER_TIMEOUT_S = 30
_ABOUT_THE_FORMAT = re.compile(r"response.format|schema|grammar|guided|structured", re.IGNORECASE)


@dataclass(frozen=True)
class RetryPolicy:
    attempts: int = 3
    # Doubles after each attempt.
    first_pause_s: float = 0.5
    # A server that asks for a longer pause gets no retry.
    longest_pause_s: float = 30
    # The bound on a whole call, as a multiple of llm_timeout_s.
    timeouts_per_call: float = 5

    def retrying(self, deadline: float, may_repeat: Callable[[ModelError], bool]) -> tenacity.Retrying:
        backoff = tenacity.wait_exponential(self.first_pause_s) + tenacity.wait_random(0, self.first_pause_s / 2)
        asked_for = tenacity.wait_exception(lambda error: getattr(error, "retry_after_s", None) or 0)

        def is_over(state: tenacity.RetryCallState) -> bool:
            longest_s = min(self.longest_pause_s, deadline - time.monotonic())
            return state.attempt_number >= self.attempts or state.upcoming_sleep > longest_s

        return tenacity.Retrying(
            retry=tenacity.retry_if_exception(lambda error: isinstance(error, TransientError) and may_repeat(error)),
            wait=lambda state: max(backoff(state), asked_for(state)),
            stop=is_over,
            reraise=True,
        )


_WINDOW_KNOWN_S = 60
_WINDOW_WAIT_S = 2


class LanguageModel:
    """Safe to share between threads. Every failure is a ModelError."""

    def __init__(
        self, config: Config, retries: RetryPolicy, part: str = VOICE, database: Database | None = None
    ) -> None:
        """With a database, calls are limited and counted over all the processes that share it."""
        self._database = database
        self._seats = seats.Seats(database, _limit_for(config)) if database else None
        self._part = part
        self.is_embedded = not config.llm_url
        self._config = config
        self._retries = retries
        self._lock = threading.Lock()
        self._known_window: tuple[float, int | None] = -math.inf, None
        self._server: LLMServer | None = None
        self._embedded: RunningServer | None = None
        self._superseded: LLMServer | None = None
        # Every attempt passes through this. The lab counts and seeds them here.
        self.around: Callable[[ChatRequest, Send], Completion] = lambda request, send: send(request)

    @contextmanager
    def seated(self, cancellation: Cancellation | None = None) -> Iterator[None]:
        """One seat for all the calls that this thread makes meanwhile. It raises OverloadedError or GaveWayError."""
        if self._seats is None or seats.current_standing() == "unrecorded":
            yield
        elif seat := seats.held_seat():
            self._seats.take_again(seat)
            yield
        elif seats.current_standing() == "live":
            with self._seats.live(cancellation):
                yield
        else:
            shares = bool(self._config.llm_concurrency) or (not self.is_embedded and self._retrying(LLMServer.batches))
            with self._seats.background(shares=shares):
                yield

    def complete(self, request: ChatRequest, on_text: Callable[[str], None] | None = None) -> Completion:
        """`on_text` gets the reply piece by piece. Once it has had one, a failure is no longer retried."""
        return self._complete(request, {}, on_text)

    def complete_json(self, request: ChatRequest, schema: type[T]) -> tuple[T, Completion]:
        """The first attempt sends the messages as they are. Later ones add the schema to the last message."""
        asked, extra = request, {"response_format": response_format(schema)}
        for _ in range(_JSON_ATTEMPTS):
            try:
                completion = self._complete(asked, extra, None)
            except RefusalError as refusal:
                if not extra or not _is_about_the_format(refusal):
                    raise
                asked, extra = with_schema_in_prompt(request, schema), {}
                completion = self._complete(asked, extra, None)
            try:
                return parse_json_reply(completion.text, schema), completion
            except ValueError as error:
                fault = "it was cut off at max_tokens" if completion.finish_reason == "length" else str(error)
            if self._deserves_more_tokens(completion):
                request = _with_twice_the_tokens(request)
            asked = with_schema_in_prompt(request, schema, fault)
        kind = CutOffError if completion.finish_reason == "length" else ModelError
        raise kind(
            f"{completion.model} gave no valid {schema.__name__} in {_JSON_ATTEMPTS} attempts ({fault}). "
            "Allow more tokens, or use a larger model or a server with guided JSON, such as vLLM."
        )

    def complete_guided(
        self, request: ChatRequest, schema: type[BaseModel], on_text: Callable[[str], None] | None = None
    ) -> Completion:
        """Held to the schema if the server can do that. The caller checks the text."""
        extra = {"response_format": response_format(schema)}
        try:
            completion = self._complete(request, extra, on_text)
        except RefusalError as refusal:
            if not _is_about_the_format(refusal):
                raise
            request, extra = request if request.as_text else with_schema_in_prompt(request, schema), {}
            completion = self._complete(request, extra, on_text)
        if self._deserves_more_tokens(completion) and not on_text:
            return self._complete(_with_twice_the_tokens(request), extra, None)
        return completion

    def context_tokens(self) -> int | None:
        """The window that prompt and reply share, if the server tells."""
        return self._retrying(LLMServer.context_tokens)

    def known_window(self) -> int | None:
        """The same for one who can do without: it starts no server, hardly waits, and asks only once a minute."""
        asked_at, window = self._known_window
        if not self.is_embedded and time.monotonic() > asked_at + _WINDOW_KNOWN_S:
            with suppress(ModelError):
                window = self._current_server().context_tokens(time.monotonic() + _WINDOW_WAIT_S)
            self._known_window = time.monotonic(), window
        return window

    def count_tokens(self, messages: Sequence[ChatMessage], tools: Any = None) -> int:
        """The length of the templated prompt: exact on vLLM and llama.cpp, elsewhere a high estimate."""
        listed = [ChatMessage("system", json.dumps(tools, ensure_ascii=False))] if tools else []
        return self.tokenize(messages, tools) or estimate_tokens([*listed, *messages])

    def tokenize(self, messages: Sequence[ChatMessage], tools: Any = None) -> int | None:
        return self._retrying(lambda server, deadline: server.count_tokens(messages, tools, deadline))

    def describe(self) -> str:
        """The model's name and where it runs. Starts the embedded server if need be."""

        def ask(server: LLMServer, deadline: float) -> str:
            place = "on this machine (llama.cpp)" if self.is_embedded else f"at {server.connection.shown_url}"
            return f"{server.model_name(deadline)} {place}"

        return self._retrying(ask)

    def close(self) -> None:
        """Closes the connections. The embedded server stays up for the next command."""
        with self._lock:
            for server in (self._server, self._superseded):
                if server:
                    server.connection.close()
            self._server = self._superseded = self._embedded = None

    def _deserves_more_tokens(self, completion: Completion) -> bool:
        """A large model's JSON is cut off by its indentation or its tokenizer. A tiny one's is cut off by rambling."""
        return completion.finish_reason == "length" and not self.is_embedded

    def _complete(
        self, request: ChatRequest, extra: dict[str, Any], on_text: Callable[[str], None] | None
    ) -> Completion:
        relay, completion = request.relay, None
        with self.seated(relay.cancellation if relay else None):
            seat = seats.held_seat()
            try:
                completion = self._attempts(
                    request, extra, on_text, relay.cancellation if relay else seat.cancellation if seat else None
                )
            except CancelledError:
                if seats.current_standing() == "background":
                    raise seats.GaveWayError from None
                raise
            finally:
                if self._database and seats.current_standing() != "unrecorded":
                    count_call(self._database, request.purpose, completion)
        return completion

    def _attempts(
        self,
        request: ChatRequest,
        extra: dict[str, Any],
        on_text: Callable[[str], None] | None,
        cancellation: Cancellation | None,
    ) -> Completion:
        has_shown, relay = False, request.relay

        def showing(pass_on: Callable[[Shown], None]) -> Callable[[Shown], None]:
            def show(piece: Shown) -> None:
                nonlocal has_shown
                has_shown = True
                pass_on(piece)

            return show

        def attempt(server: LLMServer, deadline: float) -> Completion:
            if cancellation:
                cancellation.check()
            try:
                show = showing(on_text) if on_text else None
                return self.around(request, lambda sent: Call(server, sent, extra, deadline, cancellation).run(show))
            except ModelError:
                if cancellation:
                    cancellation.check()
                raise

        if relay:
            request = replace(request, relay=replace(relay, on_extras=showing(relay.on_extras)))
        # A chat client gets the server's own refusal at once, and has retries of its own.
        return self._retrying(attempt, lambda error: not has_shown and not (relay and answer_behind(error)))

    def _retrying(
        self,
        attempt: Callable[[LLMServer, float], Result],
        may_repeat: Callable[[ModelError], bool] = lambda _: True,
    ) -> Result:
        # The clock starts after the server does, since a first start includes downloads.
        server = self._current_server()
        deadline = time.monotonic() + self._config.llm_timeout_s * self._retries.timeouts_per_call
        for trial in self._retries.retrying(deadline, may_repeat):
            if trial.retry_state.attempt_number > 1:
                server = self._current_server()
            with trial:
                result = attempt(server, deadline)
        return result

    def _current_server(self) -> LLMServer:
        config = self._config
        with self._lock:
            if config.llm_url:
                self._server = self._server or self._connect(config.llm_url, config.llm_api_key, config.llm_model)
                return self._server
            # Checked before every request: the server may have died, or come back on another port.
            running = _start_embedded(config, self._part)
            if self._server is None or running != self._embedded:
                # Other threads may still be using the previous connection, so it is closed one restart later.
                if self._superseded:
                    self._superseded.connection.close()
                self._superseded, self._embedded = self._server, running
                self._server = self._connect(running.url, running.api_key, running.model)
            return self._server

    def _connect(self, url: str, api_key: str | None, model: str | None) -> LLMServer:
        extra_body = ExtraBody(json.loads(self._config.llm_extra_body or "{}"), is_optional=self._part != VOICE)
        return LLMServer(Connection(url, api_key, self._config.llm_timeout_s), model, extra_body)


def open_language_model(
    config: Config, retries: RetryPolicy | None = None, database: Database | None = None
) -> LanguageModel:
    """Does no I/O. The first call connects, or starts the embedded server."""
    return LanguageModel(config, retries or RetryPolicy(), VOICE, database)


def in_the_voices_place(config: Config, model: str | None, url: str | None, api_key: str | None) -> Config:
    """Another model is at its own URL, or else on the voice's server. With neither, it is embedded too."""
    config = replace(config, llm_url=url, llm_api_key=api_key) if url else config
    return replace(config, llm_model=model)


def open_weather_model(config: Config, database: Database | None = None) -> LanguageModel:
    config = in_the_voices_place(config, config.weather_model, config.weather_url, config.weather_api_key)
    # A turn can do without a card, so it waits less for one.
    config = replace(config, llm_timeout_s=min(config.llm_timeout_s, _WEATHER_TIMEOUT_S))
    return LanguageModel(config, RetryPolicy(attempts=2, longest_pause_s=2, timeouts_per_call=2), WEATHER, database)


def _limit_for(config: Config) -> seats.Limit:
    if config.llm_url:
        return seats.Limit("", config.llm_concurrency or _SEATS_OUTSIDE, config.llm_queue_s)
    # The embedded server answers one request at a time, and each home has its own.
    return seats.Limit(f"{socket.gethostname()}:{config.home}", 1, config.llm_queue_s)


def _with_twice_the_tokens(request: ChatRequest) -> ChatRequest:
    limit = request.sampling.max_tokens
    return replace(request, sampling=replace(request.sampling, max_tokens=limit and 2 * limit))


def _is_about_the_format(refusal: RefusalError) -> bool:
    return refusal.status in (400, 422) or bool(_ABOUT_THE_FORMAT.search(refusal.complaint))


def _start_embedded(config: Config, part: str) -> RunningServer:
    try:
        return ensure_model_server(config, absolute_choice(config.llm_model), fetch_model, part)
    except (OSError, ServiceError) as error:
        raise ModelError(
            f"The local language model did not start: {error}\n"
            "Choose another with MEMORY_PLATFORM_LLM_MODEL, or use a server through MEMORY_PLATFORM_LLM_URL."
        ) from error
