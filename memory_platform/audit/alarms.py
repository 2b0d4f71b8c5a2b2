"""Which logs were last found damaged. It is kept in the audit store, where the database's owner can't clear it."""

from contextlib import suppress
from uuid import UUID

from pydantic import ValidationError

from memory_platform.schemas.events import Part
from memory_platform.services.storage import Store

_FOLDER = "alarms"
_FILE = "alarm.json"
_MAX_FILE_BYTES = 10_000


class Alarm(Part):
    """A log's first fault."""

    seq: int
    problem: str


def alarmed_logs(store: Store) -> set[UUID]:
    personas = set()
    for name in store.children(_FOLDER):
        with suppress(ValueError):
            personas.add(UUID(name))
    return personas


def read_alarm(store: Store, persona: UUID) -> Alarm:
    try:
        return Alarm.model_validate_json(store.read(f"{_FOLDER}/{persona}/{_FILE}", _MAX_FILE_BYTES) or b"")
    except ValidationError:
        return Alarm(seq=1, problem="It failed its last check.")


def raise_alarm(store: Store, persona: UUID, alarm: Alarm) -> None:
    store.write(f"{_FOLDER}/{persona}/{_FILE}", alarm.model_dump_json().encode())


def clear_alarm(store: Store, persona: UUID) -> None:
    # Another process may have cleared it meanwhile.
    with suppress(FileNotFoundError):
        store.remove_folder(f"{_FOLDER}/{persona}")
