"""A persona's settings, read straight from its log."""

from collections.abc import Iterable, Sequence
from uuid import UUID

from pydantic import JsonValue

from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.schemas.events import SettingChanged
from memory_platform.schemas.settings import Settings
from memory_platform.services.database import Connection


def read_settings(connection: Connection, persona: UUID, known_at: int | None = None) -> Settings:
    return settings_with_sources(connection, persona, known_at)[0]


def settings_with_sources(
    connection: Connection, persona: UUID, known_at: int | None = None
) -> tuple[Settings, dict[str, int]]:
    """The settings, and the seq of the event behind each one that isn't at its default."""
    return settings_in(read.of_types(connection, persona, [SettingChanged.TYPE], known_at))


def settings_in(events: Iterable[Event]) -> tuple[Settings, dict[str, int]]:
    latest: dict[str, tuple[JsonValue, int]] = {}
    for event in events:
        if change := event.body(SettingChanged):
            latest[change.key] = (change.value, event.seq)
    chosen = {key: pair for key, pair in latest.items() if pair[0] is not None}
    settings = Settings.model_validate({key: value for key, (value, _) in chosen.items()})
    return settings, {key: seq for key, (_, seq) in chosen.items()}


def zones_at(connection: Connection, persona: UUID, seqs: Sequence[int]) -> dict[int, str]:
    """The time zone that the persona had at each of these positions."""
    query = "SELECT seq, coalesce(log.zone_at(%s, seq), 'UTC') FROM unnest(%s::bigint[]) seq"
    return dict(connection.execute(query, [persona, list(seqs)]).fetchall()) if seqs else {}
