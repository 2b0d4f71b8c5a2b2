"""What the engine adds to a persona."""

from __future__ import annotations

from typing import TYPE_CHECKING
from uuid import UUID

from memory_platform.faculties.engine.projector import ENGINE
from memory_platform.faculty import Faculty, Services, service
from memory_platform.schemas.events import ContextBuilt
from memory_platform.services.database import Connection
from memory_platform.turn.explanation import Explained, LoggedTurn

if TYPE_CHECKING:
    from memory_platform.faculties.engine.advancing import Advancer
    from memory_platform.faculties.engine.self_patches import Detector
    from memory_platform.turn.participant import OpenTurn, Participant


@service
def advancer_of(services: Services) -> Advancer:
    """The field takes in the mood and the anchors, so this is where it meets two other faculties."""
    from memory_platform.faculties.emotion.mood import read_felt
    from memory_platform.faculties.emotion.projector import EMOTION
    from memory_platform.faculties.engine.advancing import Advancer
    from memory_platform.faculties.identity.projector import ANCHOR_CHANGES, ANCHORS, read_anchors
    from memory_platform.memory.messages import MESSAGES
    from memory_platform.memory.rings.projector import LAYER_TYPES, RINGS
    from memory_platform.projection.view import LastingRead

    def open_detector(persona: UUID) -> Detector:
        from memory_platform.faculties.identity.verifier import contradictions

        with services.database.connection() as connection:
            anchors = read_anchors(connection, persona)
        return lambda statement, message: contradictions(statement, anchors, message=message)

    wells = LastingRead("wells", [ANCHORS, RINGS], ANCHOR_CHANGES | LAYER_TYPES)
    return Advancer(services.runtime, (MESSAGES, RINGS, ANCHORS, EMOTION), read_felt, wells, open_detector)


def _join(services: Services, turn: OpenTurn) -> Participant:
    from memory_platform.faculties.engine.turn import EnginePart

    return EnginePart(advancer_of(services), turn)


def _get_ahead(services: Services, persona: UUID) -> None:
    advancer_of(services).advance(persona)


def _explain(connection: Connection, persona: UUID, turn: LoggedTurn) -> Explained:
    context = turn.context.body(ContextBuilt)
    if context is None or context.net_phi_thousandths is None:
        return Explained({})
    return Explained({"tick": context.tick, "net_phi": context.net_phi_thousandths / 1000})


ENGINE_FACULTY = Faculty("engine", [ENGINE], join=_join, get_ahead=_get_ahead, explain=_explain)
