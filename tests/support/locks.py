"""Holding a persona, as an app or as the platform's own long work would."""

from contextlib import closing, contextmanager
from uuid import uuid4

import psycopg

from memory_platform.log.append import lock_stream


def app_url(platform, persona):
    return platform.grant(f"app-{uuid4().hex[:8]}", [persona.name], write=True).database_url


@contextmanager
def holding(platform, persona):
    """An app writes inside a savepoint, as web frameworks do, switches its time-out off, and never commits."""
    with closing(psycopg.connect(app_url(platform, persona), prepare_threshold=None)) as app:
        app.execute("SELECT 1")
        with app.transaction():
            app.execute("SELECT memory.perceive(%s, 'The parcel is packed.')", [persona.name])
        app.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        yield app


@contextmanager
def working_on(persona):
    with persona._database.transaction() as connection:
        lock_stream(connection, persona.id)
        yield


def blocked_connections(platform):
    query = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
    with platform._database.connection() as connection:
        return connection.execute(query).rowcount


def is_held_up(persona):
    share = persona._database._shares._shares.get(persona.id)
    return bool(share and share.is_held_up)


def said_to(persona):
    return [event.body["text"] for event in persona.log(types=["message.perceived"])]
