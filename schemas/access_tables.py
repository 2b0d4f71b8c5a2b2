"""The tables of SQL logins and of tokens."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import ARRAY, CheckConstraint, Text, Uuid
from sqlmodel import Field

from memory_platform.schemas.tables import BaseRow, moment, words


class LoginRow(BaseRow, table=True):
    __tablename__ = "login"
    __table_args__ = ({"schema": "access"},)

    # The Postgres role.
    name: str = words(key=True)
    # What the admin called it.
    label: str = Field(sa_type=Text, unique=True)
    is_auditor: bool
    can_write: bool
    # Null stands for every persona, present and future.
    personas: list[UUID] | None = Field(sa_type=ARRAY(Uuid))
    # It also sees the personas of these, present and future.
    templates: list[UUID] = Field(sa_type=ARRAY(Uuid))
    # The SCRAM verifier, from which a restore creates the login again.
    verifier: str = words()


class OwnReaderRow(BaseRow, table=True):
    """The login of the `sql` command. Unlike the others, its password has to be kept."""

    __tablename__ = "own_reader"
    __table_args__ = ({"schema": "access"},)

    name: str = words(key=True)
    password: str = words()


class TokenRow(BaseRow, table=True):
    __tablename__ = "token"
    __table_args__ = (
        CheckConstraint("scope IN ('read', 'write', 'admin')", name="token_scope_check"),
        {"schema": "access"},
    )

    id: str = words(key=True)
    name: str | None = Field(sa_type=Text, unique=True)
    # The SHA-256 of the secret, which is random and too long to guess.
    digest: str = Field(sa_type=Text, unique=True)
    scope: str = words()
    is_auditor: bool
    # Null stands for every persona, present and future.
    personas: list[UUID] | None = Field(sa_type=ARRAY(Uuid))
    templates: list[UUID] = Field(sa_type=ARRAY(Uuid))
    requests_per_minute: int
    created_at: datetime = moment()
    expires_at: datetime | None = moment()


class AllowanceRow(BaseRow, table=True):
    """How much of its rate a token has used, over all server processes."""

    __tablename__ = "allowance"
    __table_args__ = ({"schema": "access", "prefixes": ["UNLOGGED"]},)

    token: str = words(key=True)
    # Each request puts it off by a minute divided by the rate.
    full_at: datetime = moment()
