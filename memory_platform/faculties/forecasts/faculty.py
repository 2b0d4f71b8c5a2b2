"""What forecasts add to a persona."""

from __future__ import annotations

from typing import TYPE_CHECKING
from uuid import UUID

from memory_platform.faculties.forecasts.derivers import ForecastDerivers, forecast_derivers
from memory_platform.faculties.forecasts.projector import FORECASTS
from memory_platform.faculty import Faculty, Services, service

if TYPE_CHECKING:
    from memory_platform.schemas.settings import Settings
    from memory_platform.services.database import Connection
    from memory_platform.turn.waking import Briefing


@service
def derivers_of(services: Services) -> ForecastDerivers:
    return forecast_derivers(services.database, lambda: services.language_model, lambda: services.recall)


def _brief(connection: Connection, persona: UUID, settings: Settings) -> Briefing:
    from memory_platform.faculties.forecasts.pending import read_outlook
    from memory_platform.turn.waking import Briefing

    outlook = read_outlook(connection, persona, settings)
    return Briefing([forecast.conclusion or "" for forecast in outlook.forecasts], outlook.sections)


FORECASTS_FACULTY = Faculty("forecasts", [FORECASTS], derivers=derivers_of, brief=_brief, derives_for_brief=True)
