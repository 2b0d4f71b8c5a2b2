"""What identity adds to a persona."""

from __future__ import annotations

from typing import TYPE_CHECKING
from uuid import UUID

from memory_platform.faculties.identity.derivers import scoring_derivers
from memory_platform.faculties.identity.projector import ANCHORS, read_anchors
from memory_platform.faculties.identity.queries import explain
from memory_platform.faculty import Faculty, Services

if TYPE_CHECKING:
    from memory_platform.schemas.settings import Settings
    from memory_platform.services.database import Connection
    from memory_platform.turn.participant import OpenTurn, Participant
    from memory_platform.turn.waking import Briefing

_ANCHORS_AT_WAKING = 12


def _join(services: Services, turn: OpenTurn) -> Participant:
    from memory_platform.faculties.identity.turn import IdentityPart

    return IdentityPart(turn, services.language_model)


def _brief(connection: Connection, persona: UUID, settings: Settings) -> Briefing:
    from memory_platform.turn.waking import Briefing, as_one_line

    anchors = [anchor.content for anchor in read_anchors(connection, persona)[:_ANCHORS_AT_WAKING]]
    lines = [f"\n{as_one_line(anchor)}" for anchor in anchors]
    return Briefing(anchors, lambda _: [("\n", lines)], is_about_self=True)


IDENTITY_FACULTY = Faculty("identity", [ANCHORS], derivers=scoring_derivers, join=_join, explain=explain, brief=_brief)
