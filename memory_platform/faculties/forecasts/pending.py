"""The pending forecasts that a persona wakes to."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from uuid import UUID

from memory_platform.faculties.forecasts.evidence import quoted
from memory_platform.faculties.forecasts.phrases import WORDINGS
from memory_platform.faculties.forecasts.queries import ForecastFilter, read_forecasts, waiting_evidence
from memory_platform.log.left_alone import left_alone
from memory_platform.memory.language import Language
from memory_platform.schemas.forecasts import Forecast
from memory_platform.schemas.settings import Settings
from memory_platform.services.database import Connection, one_row

_SHOWN = 8


@dataclass(frozen=True)
class Outlook:
    today: date
    # The earliest due first.
    forecasts: Sequence[Forecast] = ()
    with_news: Collection[int] = ()
    left_out: int = 0

    def sections(self, language: Language) -> list[tuple[str, list[str]]]:
        """Headings with their lines. Each line gives the corrected probability."""
        wording = WORDINGS[language]
        due: list[str] = []
        later: list[str] = []
        for each in self.forecasts:
            line = wording.line.format(
                id=each.id,
                due=each.due_at,
                probability=each.corrected_probability,
                conclusion=quoted(each.conclusion or ""),
            )
            if each.seq in self.with_news:
                line += wording.has_news
            is_due = each.due_at and each.due_at.date() <= self.today
            (due if is_due else later).append(line)
        if self.left_out:
            (later or due).append(wording.more.format(count=self.left_out))
        return [(wording.due, due), (wording.pending, later)]


def read_outlook(connection: Connection, persona: UUID, settings: Settings) -> Outlook:
    today, wanted = settings.now().date(), ForecastFilter(status="pending", first_due=_SHOWN)
    if not settings.forecasts or not (forecasts := read_forecasts(connection, persona, settings, wanted)):
        return Outlook(today)
    query = "SELECT count(*) FROM projection.forecast WHERE persona = %s AND status = 'pending'"
    [pending] = one_row(connection, query, [persona])
    hidden = left_alone(connection, persona)
    pending -= sum(each.seq in hidden for each in forecasts)
    forecasts = [each for each in forecasts if each.seq not in hidden]
    with_news = waiting_evidence(connection, persona, [each.seq for each in forecasts])
    return Outlook(today, forecasts, with_news, pending - len(forecasts))
