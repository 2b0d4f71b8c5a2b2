"""What emotion adds to a persona."""

from __future__ import annotations

from typing import TYPE_CHECKING

from memory_platform.faculties.emotion.derivers import appraising
from memory_platform.faculties.emotion.keeping import keep
from memory_platform.faculties.emotion.projector import EMOTION
from memory_platform.faculties.emotion.queries import explain
from memory_platform.faculties.emotion.sensing import foresee
from memory_platform.faculty import Faculty, Services, service
from memory_platform.projection.kinds import Deriver

if TYPE_CHECKING:
    from memory_platform.faculties.emotion.card import Weather
    from memory_platform.turn.participant import OpenTurn, Participant


@service
def appraiser_of(services: Services) -> Deriver:
    return appraising(services.database, services.embeddings)


@service
def _weather_of(services: Services) -> Weather:
    from memory_platform.faculties.emotion.card import Weather

    return Weather(services.language_model, services.weather_model)


def _derivers(services: Services) -> list[Deriver]:
    from memory_platform.faculties.emotion.narrative_writing import narrative_writing

    return [appraiser_of(services), narrative_writing(services.database, lambda: services.language_model)]


def _join(services: Services, turn: OpenTurn) -> Participant:
    from memory_platform.faculties.emotion.turn import EmotionPart

    return EmotionPart(turn, appraiser_of(services), _weather_of(services), services.language_model)


EMOTION_FACULTY = Faculty(
    "emotion",
    [EMOTION],
    derivers=_derivers,
    prefetch=foresee,
    join=_join,
    keep=keep,
    explain=explain,
)
