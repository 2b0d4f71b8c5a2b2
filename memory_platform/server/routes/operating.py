"""For operators."""

from dataclasses import dataclass

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST

from memory_platform.errors import ServiceError
from memory_platform.server.dependencies import READS_ALL, Sharing

router = APIRouter(tags=["operating"])
open_router = APIRouter(tags=["operating"])


@dataclass(frozen=True)
class Health:
    ok: bool


@open_router.get("/healthz", responses={503: {"model": Health, "description": "The database is out of reach."}})
def check_health(shared: Sharing, response: Response) -> Health:
    """Needs no token, and so tells nothing more."""
    try:
        with shared.platform._database.connection() as connection:
            connection.execute("SELECT 1")
    except ServiceError:
        response.status_code = 503
        return Health(False)
    return Health(True)


@router.get(
    "/metrics", dependencies=[READS_ALL], response_class=Response, responses={200: {"content": {"text/plain": {}}}}
)
def show_metrics(shared: Sharing) -> Response:
    """For Prometheus. Needs a token for every persona."""
    return Response(shared.metrics.text(), media_type=CONTENT_TYPE_LATEST)
