"""The server's routes and guards, put together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from threading import Event
from typing import Any

from anyio import to_thread
from fastapi import Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response

from memory_platform.api.platform import Platform
from memory_platform.schemas.limits import MAX_HELD_UP_REQUESTS
from memory_platform.server import mcp
from memory_platform.server.admission import Admission
from memory_platform.server.balancing import Balancing
from memory_platform.server.console import chat, decisions, files, session, views
from memory_platform.server.console.replies import Replies
from memory_platform.server.dependencies import Shared, only_declared_parameters
from memory_platform.server.failures import Error, FailedRequest
from memory_platform.server.gateway import routes as gateway
from memory_platform.server.guard import Guard, Origins
from memory_platform.server.metrics import Metrics, Timing
from memory_platform.server.responses import routes as responses
from memory_platform.server.routes import (
    auditing,
    beliefs,
    damage,
    events,
    faculties,
    forecasts,
    imports,
    leaving_alone,
    memories,
    operating,
    people,
    personas,
    rings,
    turns,
)
from memory_platform.server.siblings import Siblings

_API = (
    personas,
    memories,
    imports,
    turns,
    events,
    rings,
    beliefs,
    people,
    leaving_alone,
    forecasts,
    faculties,
    session,
    views,
    chat,
    decisions,
    damage,
    auditing,
)
_ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Error, "description": "Refused. The message names the cause and the remedy."},
    "5XX": {"model": Error, "description": "The model (502) or the database (503) failed."},
}


def create_app(platform: Platform, bound_host: str, stopping: Event, siblings: Siblings | None = None) -> FastAPI:
    installation = platform._installation
    metrics = Metrics(installation, siblings)
    shared = Shared(platform, Admission(installation), metrics, Replies(installation.database), stopping)
    metrics.open.labels("turn").set_function(lambda: shared.turns.taken)
    metrics.open.labels("event_stream").set_function(lambda: shared.followers.taken)
    origins, tools = Origins(installation.config, bound_host), mcp.over_http()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # Requests that wait for a locked persona must leave the usual threads to all the others.
        to_thread.current_default_thread_limiter().total_tokens += MAX_HELD_UP_REQUESTS
        async with tools.running():
            yield

    app = FastAPI(
        title="memory-platform",
        version=version("memory-platform"),
        lifespan=lifespan,
        # Those pages load their scripts from outside.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={RequestValidationError: _respond, HTTPException: _respond},
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.shared = shared
    # The guard has checked the token by then. This only declares it.
    bearer, strict = Depends(HTTPBearer(auto_error=False)), Depends(only_declared_parameters)
    declared: dict[str, Any] = {"dependencies": [bearer], "responses": _ERRORS}
    app.include_router(gateway.router, prefix="/v1", **declared)
    app.include_router(responses.router, prefix="/v1", **declared)
    for module in _API:
        app.include_router(module.router, prefix="/api", responses=_ERRORS, dependencies=[bearer, strict])
    app.include_router(operating.router, **declared)
    app.include_router(operating.open_router)
    app.include_router(files.router)
    app.router.add_route("/mcp", tools, name="mcp", include_in_schema=False)  # type: ignore[arg-type]
    app.state.query_parameters = _query_parameters(app)
    app.add_middleware(Guard, admission=shared.admission, origins=origins)
    if origins.allowed:
        app.add_middleware(CORSMiddleware, allow_origins=origins.allowed, allow_methods=["*"], allow_headers=["*"])
    app.add_middleware(Timing, metrics=metrics)
    if siblings:
        app.add_middleware(Balancing, siblings=siblings)
    return app


def _query_parameters(app: FastAPI) -> dict[str, list[str]]:
    """By the name of each route."""
    routes = (route for methods in app.openapi()["paths"].values() for route in methods.values())
    return {
        route["operationId"]: [each["name"] for each in route.get("parameters", ()) if each["in"] == "query"]
        for route in routes
    }


async def _respond(_: Request, error: Exception) -> Response:
    return FailedRequest.of(error).response()
