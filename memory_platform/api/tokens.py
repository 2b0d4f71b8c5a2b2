"""An installation's tokens."""

import builtins
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from memory_platform import arguments
from memory_platform.access import tokens
from memory_platform.errors import InvalidInputError
from memory_platform.installation import Installation
from memory_platform.log import personas as named_personas
from memory_platform.log import templates as named_templates
from memory_platform.schemas.limits import DEFAULT_REQUESTS_PER_MINUTE, MAX_NAME_CHARS
from memory_platform.schemas.tokens import SCOPES, Scope, Token
from memory_platform.schemas.values import checked_label

_LONGEST_LIFE_DAYS = 36_500
_MOST_REQUESTS_PER_MINUTE = 100_000_000


class Tokens:
    """Get it as `platform.tokens`."""

    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._database = installation.database

    def create(
        self,
        name: str | None = None,
        *,
        scope: Scope = "write",
        personas: Sequence[str] | None = None,
        templates: Sequence[str] | None = None,
        auditor: bool = False,
        requests_per_minute: int = DEFAULT_REQUESTS_PER_MINUTE,
        days: float | None = None,
    ) -> Token:
        """The result holds the secret, which is never shown again. With `days`, it expires.

        It covers `personas`, and the present and future personas of `templates`; with neither given, every persona.
        An auditor, as every admin is, also sees prompts, rejected drafts and retracted text.
        """
        if scope not in SCOPES:
            raise InvalidInputError(f"Unknown scope {scope!r}. The scopes are: {', '.join(SCOPES)}.")
        is_for_all = personas is None and templates is None
        if isinstance(personas, str) or isinstance(templates, str) or not (is_for_all or personas or templates):
            raise InvalidInputError("Give a list of personas or of templates, or neither for every persona.")
        if days is not None and not (isinstance(days, int | float) and 0 < days <= _LONGEST_LIFE_DAYS):
            raise InvalidInputError(f"A token can't last {days!r} days. Give a number above 0, or none for no end.")
        arguments.whole_number(requests_per_minute, "number of requests a minute", 1, _MOST_REQUESTS_PER_MINUTE)
        name = checked_label(name, "token's name", MAX_NAME_CHARS)
        with self._database.connection() as connection:
            ids = [named_personas.require(connection, named_personas.checked_name(each)) for each in personas or ()]
            rights = tokens.Rights(
                scope=scope,
                is_auditor=auditor or scope == "admin",
                personas=None if is_for_all else ids,
                templates=[named_templates.require(connection, each) for each in templates or ()],
            )
            expires_at = datetime.now(UTC) + timedelta(days=days) if days else None
            return tokens.create_token(connection, name, rights, requests_per_minute, expires_at)

    def list(self) -> builtins.list[Token]:
        """Those that are neither revoked nor expired."""
        with self._database.connection() as connection:
            return [tokens.described(connection, token) for token in tokens.read_tokens(connection)]

    def revoke(self, token: str) -> Token:
        """By its id, its name or its secret. It fails from its next request on, and no restore brings it back."""
        with self._database.connection() as connection:
            which = checked_label(token, "token") or ""
            revoked = tokens.revoke_token(connection, self._installation.audit_store, which)
        self._installation.copy_ledger_to_backups()
        return revoked
