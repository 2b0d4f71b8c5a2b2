"""The log itself: by pages, and as a live stream."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Header, Query, Request
from fastapi.sse import format_sse_event
from pydantic import TypeAdapter
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from memory_platform import arguments
from memory_platform.api.persona import Persona
from memory_platform.errors import ConflictError, MemoryPlatformError, NotFoundError
from memory_platform.log import read
from memory_platform.log.settings import read_settings
from memory_platform.schemas.results import LoggedEvent
from memory_platform.schemas.values import storable
from memory_platform.server.admission import Caller
from memory_platform.server.dependencies import (
    PERSONA,
    After,
    Calling,
    Limit,
    Page,
    Readable,
    Shared,
    Sharing,
    When,
    page_of,
)
from memory_platform.server.failures import FailedRequest
from memory_platform.server.streaming import EVENT_STREAM, Places
from memory_platform.services.database import Connection

router = APIRouter(prefix=f"{PERSONA}/events", tags=["events"])

Types = Annotated[list[str] | None, Query(alias="type", description="Whole, or the part before the dot. Repeatable.")]

_POLL_S = 0.25
_QUIET_S = 15
_BATCH_EVENTS = 200
_CURSOR = r"^[0-9]{1,9}:[0-9]{1,18}$"
_EVENT = TypeAdapter(LoggedEvent)


@router.get("")
def list_events(
    caller: Calling,
    persona: Readable,
    types: Types = None,
    since: When = None,
    until: When = None,
    grep: Annotated[str | None, Query(description="Needs an auditor.")] = None,
    newest_first: bool = False,
    after: After = 0,
    limit: Limit = 100,
) -> Page[LoggedEvent]:
    """Unless the token is an auditor's, the bodies of prompts, settings and what was retracted are null."""
    caller.require(auditor=bool(grep))
    with caller.installation.database.connection() as connection:
        settings = read_settings(connection, persona.id)
        wanted = read.EventFilter(
            types=[*map(storable, types or ())],
            since=arguments.moment(since, settings),
            until=arguments.moment(until, settings, day_end=True),
            grep=storable(grep) if grep else None,
            after=0 if newest_first else after,
            through=after - 1 if newest_first and after else None,
        )
        events = _visible(connection, caller, persona, wanted, limit + 1, newest_first=newest_first)
    return page_of(events, limit, lambda event: event.seq)


@router.get("/stream", response_class=StreamingResponse, responses={200: {"content": {"text/event-stream": {}}}})
def follow_events(
    request: Request,
    caller: Calling,
    shared: Sharing,
    persona: Readable,
    types: Types = None,
    after: Annotated[int | None, Query(ge=0, description="The seq to start after. By default, the head.")] = None,
    last_id: Annotated[str | None, Header(alias="Last-Event-ID", pattern=_CURSOR)] = None,
) -> StreamingResponse:
    """Server-sent events, without end. To resume, send the last `id` as Last-Event-ID.

    After a restore that lost events, an old id gets a 409.
    """
    with caller.installation.database.connection() as connection:
        epoch, head = _standing(connection, persona)
    position = head if after is None else after
    if last_id:
        given_epoch, position = map(int, last_id.split(":"))
        _require_epoch(given_epoch, epoch)
    arguments.whole_number(position, "position", 0, head)
    follower = _Follower(shared, caller, request.headers["authorization"], persona, types or [], epoch, position)
    return _Following(follower.events(), shared.followers, caller.actor)


class _Following(StreamingResponse):
    def __init__(self, events: AsyncIterator[bytes], places: Places, holder: str | None) -> None:
        super().__init__(events, headers=EVENT_STREAM)
        self._places = places
        self._holder = holder

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._places.take(self._holder)
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._places.leave(self._holder)


@dataclass
class _Follower:
    shared: Shared
    caller: Caller
    authorization: str
    persona: Persona
    types: list[str]
    epoch: int
    position: int

    async def events(self) -> AsyncIterator[bytes]:
        """When there is nothing to say, it sends the position alone, so that a client can resume from there."""
        spoke_at = -float(_QUIET_S)
        while not self.shared.stopping.is_set():
            if time.monotonic() - spoke_at >= _QUIET_S:
                spoke_at = time.monotonic()
                yield format_sse_event(id=f"{self.epoch}:{self.position}")
            try:
                events = await to_thread.run_sync(self._next)
            except MemoryPlatformError as error:
                yield format_sse_event(event="error", data_str=json.dumps(FailedRequest.of(error).body))
                return
            for event in events:
                yield format_sse_event(id=f"{self.epoch}:{event.seq}", data_str=_EVENT.dump_json(event).decode())
            if len(events) < _BATCH_EVENTS:
                await asyncio.sleep(_POLL_S)

    def _next(self) -> list[LoggedEvent]:
        self.shared.admission.check_again(self.authorization)
        with self.caller.installation.database.connection() as connection:
            epoch, head = _standing(connection, self.persona)
            _require_epoch(self.epoch, epoch)
            wanted = read.EventFilter([*map(storable, self.types)], after=self.position, through=head)
            events = (
                _visible(connection, self.caller, self.persona, wanted, _BATCH_EVENTS) if head > self.position else []
            )
        self.position = events[-1].seq if len(events) == _BATCH_EVENTS else head
        return events


def _standing(connection: Connection, persona: Persona) -> tuple[int, int]:
    query = "SELECT epoch, head FROM log.stream WHERE persona = %s AND name IS NOT NULL"
    if row := connection.execute(query, [persona.id]).fetchone():
        return row[0], row[1]
    raise NotFoundError("This persona has been deleted.")


def _require_epoch(given: int, epoch: int) -> None:
    if given != epoch:
        raise ConflictError("A restore has lost events since then. Drop what you hold, and start again with after=0.")


def _visible(
    connection: Connection,
    caller: Caller,
    persona: Persona,
    wanted: read.EventFilter,
    most: int,
    *,
    newest_first: bool = False,
) -> list[LoggedEvent]:
    events = [each.for_callers() for each in read.page(connection, persona.id, wanted, most, newest_first=newest_first)]
    if caller.rights.is_auditor:
        return events
    rows = connection.execute(
        """
        SELECT wanted, b.body FROM unnest(%s::bigint[]) wanted,
            LATERAL (SELECT body FROM access.app_body WHERE (persona, seq) = (%s, wanted) OFFSET 0) b
        """,
        [[event.seq for event in events], persona.id],
    )
    bodies = {row[0]: row[1] for row in rows}
    return [replace(event, body=bodies.get(event.seq)) for event in events]
