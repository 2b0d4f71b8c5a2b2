"""Signing a browser in. A link holds a one-time code, which the page exchanges for a token that no URL ever held.

A code is stored as a token. Its text says what it is and how long the session lasts, and the stored hash covers both.
"""

import secrets
from datetime import UTC, datetime, timedelta

from memory_platform.access.tokens import Rights, create_token, digest_of
from memory_platform.schemas.limits import DEFAULT_REQUESTS_PER_MINUTE
from memory_platform.schemas.tokens import Token
from memory_platform.services.database import Connection

CODE_PREFIX = "mp_once_"
SESSION_PREFIX = "mp_session_"
_CODE_LIFE = timedelta(minutes=5)


def create_code(connection: Connection, rights: Rights, session_s: int) -> Token:
    expires_at, prefix = datetime.now(UTC) + _CODE_LIFE, f"{CODE_PREFIX}{session_s}_"
    return create_token(connection, None, rights, DEFAULT_REQUESTS_PER_MINUTE, expires_at, prefix)


def exchange_code(connection: Connection, code: str) -> str | None:
    """The session's secret. One statement both spends the code and makes that, so only one caller can get it."""
    if not code.startswith(CODE_PREFIX) or not (session_s := code.split("_")[2]).isdecimal():
        return None
    secret = f"{SESSION_PREFIX}{secrets.token_hex(24)}"
    spent = connection.execute(
        "UPDATE access.token SET digest = %s, expires_at = now() + %s WHERE digest = %s AND expires_at > now()",
        [digest_of(secret), timedelta(seconds=int(session_s)), digest_of(code)],
    )
    return secret if spent.rowcount else None
