"""The server's socket. It opens beyond loopback only once there are tokens."""

import ipaddress
import socket

from memory_platform.errors import InvalidInputError, ServiceError
from memory_platform.services.database import Connection

_BACKLOG = 1_024


def listen(connection: Connection, host: str, port: int) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except (OSError, UnicodeError):
        raise InvalidInputError(f'"{host}" is no address. Give one such as 127.0.0.1, or 0.0.0.0 for all.') from None
    if not ipaddress.ip_address(address[0]).is_loopback and not has_tokens(connection):
        raise InvalidInputError(
            f"The server won't listen on {host} without tokens. First run: memory-platform token create"
        )
    try:
        listener = socket.create_server(address[:2], family=family, backlog=_BACKLOG)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise ServiceError(f"Cannot listen on {host}, port {port}: {cause}. Choose another with --port.") from None
    # Each token of a stream goes out at once. Accepted sockets inherit this.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def has_tokens(connection: Connection) -> bool:
    return bool(connection.execute("SELECT FROM access.token WHERE coalesce(expires_at > now(), true)").rowcount)


def is_listening(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), timeout=1).close()
    except OSError:
        return False
    return True
