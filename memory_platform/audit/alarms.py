"""Which logs were last found damaged, and the damage that can be told at a glance, with no check of every log.

Alarms are kept in the audit store, where the database's owner can't clear them.
"""

from contextlib import suppress
from uuid import UUID

from pydantic import ValidationError

from memory_platform.log.records import read_streams
from memory_platform.schemas.audit import Problem, label
from memory_platform.schemas.events import LogErased, Part, PersonaDeleted, PersonaForked
from memory_platform.services.database import Connection, Database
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


_UNSIGNED_WITH_ERASURES = f"""
    SELECT s.persona FROM log.stream s
    LEFT JOIN projection.signed known USING (persona)
    WHERE known.hash IS DISTINCT FROM s.hash AND EXISTS (
        SELECT FROM log.event e
        WHERE e.persona = s.persona AND e.type IN ('{LogErased.TYPE}', '{PersonaDeleted.TYPE}', '{PersonaForked.TYPE}')
    )
"""


def known_damage(database: Database, store: Store) -> list[Problem]:
    """What a check has found, and any forged erasure that was appended since. It writes nothing."""
    alarmed, problems = alarmed_logs(store), []
    with database.connection() as connection:
        for persona in alarmed:
            alarm = read_alarm(store, persona)
            problems.append(Problem(_label(connection, persona), alarm.seq, alarm.problem))
        unsigned = [persona for (persona,) in connection.execute(_UNSIGNED_WITH_ERASURES) if persona not in alarmed]
    if unsigned:
        problems += _forgeries_among(database, store, unsigned)
    return sorted(problems, key=lambda problem: problem.persona)


def _label(connection: Connection, persona: UUID) -> str:
    names = (stream.name or stream.template_name for stream in read_streams(connection, persona))
    return label(next(names, None), persona)


def _forgeries_among(database: Database, store: Store, personas: list[UUID]) -> list[Problem]:
    # Imported here, since `status` is a quick command and seldom gets this far.
    from memory_platform.audit.heads import DamagedHeadError, read_head
    from memory_platform.audit.signing import TailCheck
    from memory_platform.audit.verifying import examining

    in_doubt = set(personas)
    with database.connection() as connection:
        tails = TailCheck(connection, store)
        for persona in personas:
            with suppress(DamagedHeadError):
                if tails.claims_are_plain(persona, read_head(store, persona)):
                    in_doubt.remove(persona)
    if not in_doubt:
        return []
    with examining(database, store, in_doubt) as (_, findings):
        return [problem for finding in findings if (problem := finding.problem())]
