"""Which names the server answers to, and which web pages may call it."""

import ipaddress
import socket
from contextlib import suppress
from urllib.parse import urlsplit

from memory_platform.config import Config
from memory_platform.errors import InvalidInputError
from memory_platform.server.failures import RefusedError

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
