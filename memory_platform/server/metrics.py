"""Figures for Prometheus. No label holds a persona's name or a user's text."""

import time

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memory_platform.schemas.results import Status

_NAMESPACE = "memory_platform"
_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120)
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
_OF_STATUS = {
    "personas": "Personas.",
    "lag": "Events that the slowest projection of each persona has yet to take in, summed.",
    "workers": "Workers that are alive, on all hosts.",
    "engines": "Engine workers that are alive, on all hosts.",
    "failed_derivations": "Subjects on which a deriver has failed.",
}


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.responses = Histogram(
            "response_seconds",
            "The time until a response begins. For a streamed turn, that is its first token.",
            ["method", "route", "status"],
            _NAMESPACE,
            registry=registry,
            buckets=_SECONDS,
        )
        self.chats = Counter(
            "chats", "Gateway requests, by how they were served.", ["mode"], _NAMESPACE, registry=registry
        )
        self.open = Gauge("open", "Turns and event streams under way.", ["kind"], _NAMESPACE, registry=registry)
        self._status = {name: Gauge(name, text, (), _NAMESPACE, registry=registry) for name, text in _OF_STATUS.items()}

    def text(self, status: Status) -> bytes:
        for name, gauge in self._status.items():
            gauge.set(getattr(status, name))
        return generate_latest(self._registry)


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
