"""What every request passes before any route sees it. A route is closed unless it is listed here.

The guard also knows which names the server answers to, and which web pages may call it.
"""

import ipaddress
import socket
from contextlib import suppress
from functools import partial
from urllib.parse import urlsplit

from anyio import to_thread
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memory_platform.config import Config
from memory_platform.errors import InvalidInputError
from memory_platform.log.append import ACTING_FOR
from memory_platform.schemas.limits import MAX_BODY_BYTES, MAX_CHAT_BODY_BYTES
from memory_platform.server.admission import Admission
from memory_platform.server.console.files import FILES, lost_page
from memory_platform.server.console.session import refuse_stray_code
from memory_platform.server.failures import FailedRequest, RefusedError

# No outsider can point these at us. The last two are how a container reaches its host.
_LOCAL_NAMES = ("localhost", "host.docker.internal", "host.containers.internal")


class Origins:
    def __init__(self, config: Config, bound_host: str) -> None:
        named = (_host_in(each.rpartition("://")[2]) for each in _listed(config.allowed_hosts))
        self._hosts = {*_LOCAL_NAMES, socket.gethostname().lower(), bound_host.lower(), *named} - {""}
        self.allowed = [each.rstrip("/") for each in _listed(config.allowed_origins)]
        if wrong := [each for each in self.allowed if "://" not in each]:
            raise InvalidInputError(f'"{wrong[0]}" in allowed_origins is no origin. Write it as https://chat.example.')

    def check(self, host: str, origin: str | None) -> None:
        """The first check stops a page that points its own name at this machine, and the second any other."""
        name = _host_in(host)
        if name not in self._hosts and "*" not in self._hosts and not _is_address(name):
            raise RefusedError(
                421, "unknown_host", "The server doesn't go by that name. Add it to MEMORY_PLATFORM_ALLOWED_HOSTS."
            )
        own = (f"{scheme}://{host.lower()}" for scheme in ("http", "https"))
        if origin is not None and origin.lower() not in (*own, *self.allowed):
            raise RefusedError(
                403, "foreign_origin", "That page may not call this server. Add it to MEMORY_PLATFORM_ALLOWED_ORIGINS."
            )


def _listed(names: str | None) -> list[str]:
    return (names or "").lower().replace(",", " ").split()


def _host_in(authority: str) -> str:
    with suppress(ValueError):
        return (urlsplit(f"//{authority}").hostname or "").rstrip(".")
    return ""


def _is_address(name: str) -> bool:
    with suppress(ValueError):
        return bool(ipaddress.ip_address(name).version)
    return False


CHAT_PATHS = ("/v1/chat/completions", "/v1/responses")

_OPEN_PATHS = {"/healthz", *FILES}
_WITHOUT_DATABASE = (*CHAT_PATHS, "/metrics")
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
            failure = FailedRequest.of(error)
            if not has_begun:
                # A browser that opens an address sends no token, so it can only have strayed from the console.
                is_lost = failure.status == 401 and "text/html" in Headers(scope=scope).get("accept", "")
                await (lost_page() if is_lost else failure.response())(scope, receive, send_guarded)

    async def _admit(self, scope: Scope, receive: Receive) -> Receive:
        headers, is_chat = Headers(scope=scope), scope["path"] in CHAT_PATHS
        self._origins.check(headers.get("host", ""), headers.get("origin"))
        if scope["path"] not in _OPEN_PATHS:
            refuse_stray_code(scope["method"], scope["path"], headers.get("authorization"))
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
