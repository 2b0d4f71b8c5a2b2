"""The models of a run, the meter that counts, bounds and seeds their calls, and the installations that use them."""

import hashlib
from collections import Counter
from dataclasses import replace
from functools import partial

from memory_platform.config import Config
from memory_platform.installation import Installation
from memory_platform.models.chat import ChatRequest, Completion
from memory_platform.models.language_model import LanguageModel, RetryPolicy, Send, in_the_voices_place
from memory_platform.services.database import Database
from memory_platform.services.model_server import GUEST, VOICE, WEATHER, stop_model_server
from memory_platform.wiring import open_installation


class OutOfCallsError(Exception):
    """No ModelError, because a turn would go on without the call, and be measured as if it were whole."""


def seed_of(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:4]) >> 1


class Meter:
    def __init__(self, calls: int, most_calls: int | None) -> None:
        self.calls = calls
        self._most_calls = most_calls
        self.begin(0)

    def begin(self, seed: int, alternatives: int = 0) -> None:
        """Turns that begin with one seed get the same chance, so that what differs is due to their prompts."""
        self._seed, self._alternatives = seed, alternatives
        self._made = Counter[str]()
        self.last: Completion | None = None

    def watch(self, model: LanguageModel, part: str) -> LanguageModel:
        model.around = partial(self._call, part)
        return model

    def _call(self, part: str, request: ChatRequest, send: Send) -> Completion:
        if self._most_calls is not None and self.calls >= self._most_calls:
            raise OutOfCallsError
        self.calls += 1
        self._made[part] += 1
        alternatives = self._alternatives if part == "voice" else 0
        self.last = send(replace(request, seed=seed_of(self._seed, part, self._made[part]), alternatives=alternatives))
        return self.last


class Cast:
    """They are apart from the caller's own, whose turns stay unseeded and off the meter. All share the seats."""

    def __init__(self, config: Config, database: Database, meter: Meter, control_model: str | None) -> None:
        self._config, self._database, self._meter = config, database, meter
        self._models: dict[str, LanguageModel] = {}
        self._has_embedded_guest = False
        self.own = self._speaking_through(self._open("voice", config, VOICE))
        if config.weather_url or config.weather_model:
            # As patient as the voice: a card that came too late would be replaced by a computed one.
            weather = in_the_voices_place(config, config.weather_model, config.weather_url, config.weather_api_key)
            self.own.weather_model = self._open("weather", weather, WEATHER)
        self.control = None
        if control_model:
            self.control = self._speaking_through(self._open("control", replace(config, llm_model=control_model)))
        self.voice_is_judge = not (config.judge_url or config.judge_model)
        judge = in_the_voices_place(config, config.judge_model, config.judge_url, config.judge_api_key)
        self.judge = self.own.language_model if self.voice_is_judge else self._open("judge", judge)

    def describe(self, part: str) -> str | None:
        return self._models[part].describe() if part in self._models else None

    def close(self) -> None:
        for model in self._models.values():
            model.close()
        for installation in filter(None, (self.own, self.control)):
            installation.close()
        if self._has_embedded_guest:
            stop_model_server(self._config, GUEST)

    def _open(self, part: str, config: Config, daemon: str = GUEST) -> LanguageModel:
        self._has_embedded_guest |= daemon == GUEST and not config.llm_url
        self._models[part] = LanguageModel(config, RetryPolicy(), daemon, self._database)
        return self._meter.watch(self._models[part], "voice" if part == "control" else part)

    def _speaking_through(self, voice: LanguageModel) -> Installation:
        installation = open_installation(self._config)
        installation.language_model, installation.weather_model = voice, None
        return installation
