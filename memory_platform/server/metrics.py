"""Figures for Prometheus. No label holds a persona's name or a user's text."""

import json
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memory_platform.errors import ServiceError
from memory_platform.installation import Installation
from memory_platform.models.usage import read_use
from memory_platform.operations import processes
from memory_platform.server.siblings import Siblings
from memory_platform.services.database import one_row

_OURS = "memory_platform"
_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120)
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
_OF_STATUS = {
    "personas": "Personas.",
    "lag": "Events that the slowest projection of each persona has yet to take in, summed.",
    "workers": "Workers that are alive.",
    "engines": "Engine workers that are alive.",
    "failed_derivations": "Subjects on which a deriver has failed.",
    "unexamined": "Users' messages that wait for the model to read them for facts.",
    "background_calls": "The workers' calls to the model today (UTC).",
    "background_calls_per_day": "The installation's daily cap on those.",
}
_COUNTED = {
    "events": ("Events in all logs.", "SELECT sum(head) FROM log.stream"),
    "halted_projections": (
        "Projections that wait for an admin.",
        "SELECT count(*) FROM projection.checkpoint WHERE halted",
    ),
    "database_bytes": ("The size of the database.", "SELECT pg_database_size(current_database())"),
    "model_calls_open": (
        "Model calls that run or wait.",
        "SELECT count(*) FROM projection.seat WHERE lapses_at > now()",
    ),
}
_OF_USE = {
    "calls": "Model calls.",
    "unfinished": "Model calls that failed or were broken off.",
    "prompt_tokens": "Prompt tokens, as the model's server counts them.",
    "completion_tokens": "Generated tokens, as the model's server counts them.",
}


class Metrics:
    def __init__(self, installation: Installation, siblings: Siblings | None) -> None:
        registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._server = _WholeServer(registry, siblings)
        self._registry = CollectorRegistry()
        self._registry.register(self._server)
        self._registry.register(_WholeInstallation(installation))
        self.responses = Histogram(
            "response_seconds",
            "The time until a response begins. For a streamed turn, that is its first token.",
            ["method", "route", "status"],
            _OURS,
            registry=registry,
            buckets=_SECONDS,
        )
        self.chats = Counter("chats", "Gateway requests, by how they were served.", ["mode"], _OURS, registry=registry)
        self.open = Gauge("open", "Turns and event streams under way.", ["kind"], _OURS, registry=registry)

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def tell_siblings(self) -> None:
        self._server.publish()


class _WholeServer(Collector):
    """A scrape reaches any one of a server's processes, so each leaves its figures for the others to add up."""

    def __init__(self, own: CollectorRegistry, siblings: Siblings | None) -> None:
        self._own = own
        self._siblings = siblings
        self._publishing = threading.Lock()
        # What a dead process at this place had counted. Without it, the sums would fall.
        earlier = _parsed(siblings.read_notes().get(siblings.place, b"[]")) if siblings else []
        self._inherited = [each for each in earlier if each.name.startswith(_OURS) and each.type != "gauge"]

    def collect(self) -> Iterator[Metric]:
        if not (self._siblings and self._siblings.has_had_company()):
            yield from self._own.collect()
            return
        self.publish()
        yield from _summed(family for note in self._siblings.read_notes().values() for family in _parsed(note))

    def publish(self) -> None:
        if not (self._siblings and self._siblings.has_had_company()):
            return
        with self._publishing:
            place, note = self._siblings.place, []
            for family in _summed([*self._inherited, *self._own.collect()]):
                apart = {"process": str(place)} if place and not family.name.startswith(_OURS) else {}
                samples = [(each.name, each.labels | apart, each.value) for each in family.samples]
                note.append((family.name, family.documentation, family.type, samples))
            self._siblings.write_note(json.dumps(note).encode())


def _parsed(note: bytes) -> list[Metric]:
    families = []
    # A process may be killed while it writes.
    with suppress(ValueError):
        for name, documentation, kind, samples in json.loads(note):
            families.append(Metric(name, documentation, kind))
            for sample in samples:
                families[-1].add_sample(*sample)
    return families


def _summed(families: Iterable[Metric]) -> Iterable[Metric]:
    summed: dict[str, Metric] = {}
    places: dict[tuple[str, frozenset[tuple[str, str]]], int] = {}
    for family in families:
        samples = summed.setdefault(family.name, Metric(family.name, family.documentation, family.type)).samples
        for sample in family.samples:
            place = places.setdefault((sample.name, frozenset(sample.labels.items())), len(samples))
            if place == len(samples):
                samples.append(sample)
            elif not sample.name.endswith("_created"):
                samples[place] = sample._replace(value=samples[place].value + sample.value)
    return summed.values()


class _WholeInstallation(Collector):
    """Every server reports the same values for these."""

    def __init__(self, installation: Installation) -> None:
        self._installation = installation

    def collect(self) -> Iterator[Metric]:
        try:
            found = list(self._read())
        except ServiceError:
            found = []
        yield GaugeMetricFamily(f"{_OURS}_database_up", "Whether the database answers.", bool(found))
        yield from found

    def _read(self) -> Iterator[Metric]:
        status = processes.status(self._installation)
        for name, text in _OF_STATUS.items():
            yield GaugeMetricFamily(f"{_OURS}_{name}", text, getattr(status, name))
        yield GaugeMetricFamily(f"{_OURS}_damaged_logs", "Logs that are known to be damaged.", len(status.damage))
        passed = GaugeMetricFamily(f"{_OURS}_upkeep_ok", "Whether the job's latest run passed.", labels=["job_name"])
        ran = GaugeMetricFamily(f"{_OURS}_upkeep_timestamp_seconds", "When it last ran.", labels=["job_name"])
        for job, outcome in status.upkeep.items():
            passed.add_metric([job], outcome.ok)
            ran.add_metric([job], outcome.at.timestamp())
        yield from (passed, ran)
        with self._installation.database.connection() as connection:
            for name, (text, query) in _COUNTED.items():
                yield GaugeMetricFamily(f"{_OURS}_{name}", text, float(one_row(connection, query)[0]))
            uses = read_use(connection, only_today=False)
        for name, text in _OF_USE.items():
            counter = CounterMetricFamily(f"{_OURS}_model_{name}", text, labels=["purpose"])
            for use in uses:
                counter.add_metric([use.purpose], getattr(use, name))
            yield counter


class Timing:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.monotonic()

        async def send_timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                method = scope["method"] if scope["method"] in _METHODS else "other"
                route = getattr(scope.get("route"), "name", "none")
                self._metrics.responses.labels(method, route, message["status"]).observe(time.monotonic() - started)
            await send(message)

        await self._app(scope, receive, send_timed)
