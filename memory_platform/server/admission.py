"""Checking a token, and holding it to its rate."""

import threading
import time
from dataclasses import dataclass

from memory_platform.access.tokens import StoredToken, digest_of, find_token
from memory_platform.errors import ServiceError
from memory_platform.installation import Installation
from memory_platform.server.callers import Caller
from memory_platform.server.failures import RefusedError

# For this long after its last check, a token can go on chatting while the database is out of reach.
_TRUSTED_S = 3_600
# After a failure, such tokens don't wait for the database again so soon.
_REST_S = 5


@dataclass
class _Seen:
    token: StoredToken
    checked_at: float
    # A minute's worth may come at once, and is then refilled evenly.
    allowance: float
    refilled_at: float


class Admission:
    """Each server process counts for itself."""

    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._lock = threading.Lock()
        self._seen: dict[str, _Seen] = {}
        self._rests_until = 0.0

    def admit(self, authorization: str | None, *, even_unchecked: bool = False) -> Caller:
        secret = _secret_in(authorization)
        seen, now = self._seen.get(digest_of(secret)), time.monotonic()
        is_trusted = even_unchecked and seen and now - seen.checked_at < _TRUSTED_S and not seen.token.is_expired
        is_unchecked = bool(is_trusted) and now < self._rests_until
        try:
            seen = seen if is_unchecked else self._check(secret)
        except ServiceError:
            self._rests_until, is_unchecked = time.monotonic() + _REST_S, True
            if not is_trusted:
                raise
        assert seen is not None
        self._spend(seen)
        return Caller(self._installation, seen.token, f"token:{seen.token.id}", is_unchecked)

    def check_again(self, authorization: str | None) -> None:
        """For a stream that is open already, and so costs nothing."""
        self._check(_secret_in(authorization))

    def _check(self, secret: str) -> _Seen:
        with self._installation.database.connection() as connection:
            token = find_token(connection, secret)
        if token is None or token.is_expired:
            self._seen.pop(digest_of(secret), None)
            raise _unauthorised("This token has expired" if token else "This token is unknown or revoked")
        now = time.monotonic()
        seen = self._seen.setdefault(token.digest, _Seen(token, now, token.requests_per_minute, now))
        seen.checked_at = now
        return seen

    def _spend(self, seen: _Seen) -> None:
        most = seen.token.requests_per_minute
        with self._lock:
            now = time.monotonic()
            seen.allowance = min(most, seen.allowance + (now - seen.refilled_at) * most / 60)
            seen.refilled_at = now
            if seen.allowance < 1:
                raise RefusedError(
                    429,
                    "rate_limit_exceeded",
                    f"This token may make {most:,} request(s) a minute. Wait, or make one with a higher --rate.",
                    (1 - seen.allowance) * 60 / most,
                )
            seen.allowance -= 1


def _secret_in(authorization: str | None) -> str:
    scheme, _, secret = (authorization or "").strip().partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        raise _unauthorised("Send a token, as Authorization: Bearer TOKEN")
    return secret.strip()


def _unauthorised(cause: str) -> RefusedError:
    return RefusedError(401, "invalid_api_key", f"{cause}. Make one with: memory-platform token create")
