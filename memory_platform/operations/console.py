"""Opening the console: a server, and a link that signs in."""

import math
import os
import sys
from urllib.parse import urlencode
from uuid import UUID

from memory_platform.access.listening import is_listening
from memory_platform.access.tokens import Rights, create_code
from memory_platform.config import DEFAULT_PORT, Config, as_environment
from memory_platform.errors import InvalidInputError
from memory_platform.installation import Installation
from memory_platform.schemas.overview import ConsoleLink
from memory_platform.services.addresses import advertised
from memory_platform.services.daemon import Daemon

_LONGEST_SESSION_HOURS = 168
_START_TIMEOUT_S = 60


def console_link(
    installation: Installation, persona: UUID | None, hours: float, url: str | None, *, read_only: bool
) -> ConsoleLink:
    if not (isinstance(hours, int | float) and 0 < hours <= _LONGEST_SESSION_HOURS):
        raise InvalidInputError(f"A session can't last {hours!r} hours. Give up to {_LONGEST_SESSION_HOURS}.")
    if url is not None and (not url.startswith(("http://", "https://")) or "#" in url or "?" in url):
        raise InvalidInputError(f'"{url}" is no server\'s address. Write it as https://memory.example.')
    rights = Rights(scope="read" if read_only else "admin", is_auditor=True, personas=None, templates=[])
    with installation.database.connection() as connection:
        address, started = (url, False) if url else _server(installation.config)
        code = create_code(connection, rights, math.ceil(hours * 3_600))
    assert code.expires_at
    page = f"/p/{persona}/life" if persona else "/"
    # A browser sends no fragment, so no proxy can log the code.
    return ConsoleLink(f"{address.rstrip('/')}/#{page}?{urlencode({'code': code.token})}", code.expires_at, started)


def _server(config: Config) -> tuple[str, bool]:
    """Its address, and whether it had to be started."""
    server = Daemon(config, "server")
    with server.controlling():
        if url := advertised(config):
            return url, False
        port = 0 if is_listening("127.0.0.1", DEFAULT_PORT) else DEFAULT_PORT
        command = [sys.executable, "-P", "-m", "memory_platform", "serve", "--port", str(port)]
        server.start(command, env=os.environ | as_environment(config))
        server.wait_until(lambda: bool(advertised(config)), _START_TIMEOUT_S)
        return advertised(config) or "", True
