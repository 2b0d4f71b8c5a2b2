"""What the thought stream adds to a persona."""

from __future__ import annotations

from typing import TYPE_CHECKING

from memory_platform.faculties.thoughts.derivers import Attending
from memory_platform.faculties.thoughts.projector import THOUGHTS
from memory_platform.faculty import Faculty, Services, service

if TYPE_CHECKING:
    from memory_platform.faculties.thoughts.thinker import Thinker
    from memory_platform.turn.participant import OpenTurn, Participant


@service
def attending_of(services: Services) -> Attending:
    return Attending(services.database, services.embeddings)


@service
def thinker_of(services: Services) -> Thinker:
    from memory_platform.faculties.thoughts.thinker import Thinker

    return Thinker(services.runtime, attending_of(services), lambda: services.language_model, lambda: services.recall)


def _join(_: Services, turn: OpenTurn) -> Participant:
    from memory_platform.faculties.thoughts.turn import ThoughtsPart

    return ThoughtsPart(turn)


THOUGHTS_FACULTY = Faculty(
    "thoughts", [THOUGHTS], derivers=lambda services: [attending_of(services).deriver], join=_join
)
