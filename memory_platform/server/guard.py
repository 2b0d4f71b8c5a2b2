"""What every request passes before any route sees it. A route is closed unless it is listed here."""

from functools import partial

from anyio import to_thread
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memory_platform.log.append import ACTING_FOR
from memory_platform.schemas.limits import MAX_BODY_BYTES, MAX_CHAT_BODY_BYTES
from memory_platform.server.admission import Admission
from memory_platform.server.failures import Failure
from memory_platform.server.origins import Origins

CHAT_PATH = "/v1/chat/completions"

_OPEN_PATHS = ("/healthz",)
_WITHOUT_DATABASE = (CHAT_PATH, "/metrics")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, admission: Admission, origins: Origins) -> None:
        self._app = app
        self._admission = admission
        self._origins = origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        has_begun = False

        async def send_guarded(message: Message) -> None:
            nonlocal has_begun
            if message["type"] == "http.response.start":
                has_begun, headers = True, MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            await self._app(scope, await self._admit(scope, receive), send_guarded)
        except ClientDisconnect:
            pass
        except Exception as error:
            failure = Failure.of(error)
            if not has_begun:
                await failure.response()(scope, receive, send_guarded)

    async def _admit(self, scope: Scope, receive: Receive) -> Receive:
        headers, is_chat = Headers(scope=scope), scope["path"] == CHAT_PATH
        self._origins.check(headers.get("host", ""), headers.get("origin"))
        if scope["path"] not in _OPEN_PATHS:
            admit = partial(
                self._admission.admit, headers.get("authorization"), even_unchecked=scope["path"] in _WITHOUT_DATABASE
            )
            scope["caller"] = caller = await to_thread.run_sync(admit)
            ACTING_FOR.set(caller.actor)
        return _bounded(receive, headers, MAX_CHAT_BODY_BYTES if is_chat else MAX_BODY_BYTES)


def _bounded(receive: Receive, headers: Headers, most_bytes: int) -> Receive:
    too_large = HTTPException(413, f"The body is over the limit of {most_bytes:,} bytes. Send less at a time")
    if int(headers.get("content-length", 0)) > most_bytes:
        raise too_large
    received_bytes = 0

    async def receive_bounded() -> Message:
        nonlocal received_bytes
        message = await receive()
        if (received_bytes := received_bytes + len(message.get("body", b""))) > most_bytes:
            raise too_large
        return message

    return receive_bounded
