"""One persona's forecasts."""

import builtins
from collections.abc import Iterable
from dataclasses import replace
from uuid import UUID

from memory_platform import arguments
from memory_platform.arguments import Time
from memory_platform.errors import ConflictError, InvalidInputError
from memory_platform.faculties.forecasts import queries, verification
from memory_platform.faculties.forecasts.changes import ForecastChanges, forecast_drafts, known_uids, require_forecast
from memory_platform.faculties.forecasts.faculty import derivers_of
from memory_platform.faculties.forecasts.projector import FORECASTS
from memory_platform.faculties.forecasts.proposals import propose
from memory_platform.faculties.forecasts.queries import ForecastFilter
from memory_platform.installation import Installation
from memory_platform.log import read
from memory_platform.log.append import append, lock_stream
from memory_platform.log.idempotency import callers_key, written_before
from memory_platform.log.settings import read_settings
from memory_platform.memory.facts.projector import FACTS
from memory_platform.memory.items import VISIBILITY
from memory_platform.projection import deriving
from memory_platform.projection.runtime import READ_WAIT_S
from memory_platform.schemas import forecast_values as values
from memory_platform.schemas.forecasts import (
    Calibration,
    Checked,
    Forecast,
    ForecastMade,
    Proposed,
    Review,
)
from memory_platform.schemas.limits import MAX_FORECAST_BYTES, MAX_FORECAST_LINKS
from memory_platform.schemas.settings import Settings
from memory_platform.schemas.values import checked_label, checked_text

_SUMMARY_WAIT_S = 60
# Each with its field in the log.
_CLEARABLE = {"happened": "text", "deviation": "deviation", "lesson": "lesson"}


class Forecasts:
    """Get it as `persona.forecasts`."""

    def __init__(self, installation: Installation, persona: UUID) -> None:
        self._installation = installation
        self._database = installation.database
        self._runtime = installation.runtime
        self._persona = persona
        self._changes = ForecastChanges(installation.runtime, persona)

    def add(
        self,
        conclusion: str,
        probability: float | str,
        due: Time,
        *,
        type: str = "stated",
        steps: Iterable[str] = (),
        sources: Iterable[int] = (),
        tags: Iterable[str] = (),
        subject: str | None = None,
        created: Time | None = None,
        idempotency_key: str | None = None,
    ) -> Forecast:
        """The probability is a number, a percentage or a band. The forecast is void if any of its `sources` falls."""
        settings = self._settings()
        if (due_at := arguments.moment(due, settings, day_end=True)) is None:
            raise InvalidInputError("A forecast needs a due date. Give one such as 2027-03-01.")
        lines = [values.checked_note(step, "step") for step in ([steps] if isinstance(steps, str) else steps)]
        reasoning = "\n".join(filter(None, lines))
        forecast = ForecastMade(
            type=values.checked_type(type),
            text=values.checked_note(checked_text(conclusion, "conclusion"), "conclusion") or "",
            reasoning=reasoning and checked_text(reasoning, "reasoning", MAX_FORECAST_BYTES),
            probability=values.checked_probability(probability),
            created_at=arguments.moment(created, settings) or settings.now(),
            due_at=due_at,
            subject=checked_label(subject, "subject"),
            tags=values.checked_tags(tags),
            source_seqs=tuple(sorted(set(arguments.seqs(sources)))),
        )
        values.checked_forecast(forecast, settings.now())
        key = callers_key(idempotency_key)
        with self._database.transaction(self._persona) as connection:
            lock_stream(connection, self._persona)
            if not (seq := written_before(connection, self._persona, key, forecast)):
                uids = known_uids(connection, self._persona, forecast.source_seqs)
                seq = append(connection, self._persona, forecast_drafts(forecast, sources=uids, key=key))[-1].seq
        return self._just_made(seq)

    def propose(self, type: str = "causal") -> Proposed:
        """Have the model propose one now, outside the daily budget. If it doesn't know, nothing is logged."""
        if (proposer := values.checked_type(type)) == "stated":
            raise InvalidInputError("The persona proposes causal and conditional forecasts. Add a stated one yourself.")
        self._require_on()
        self._runtime.settle(self._persona, (*VISIBILITY, FORECASTS), within_s=_SUMMARY_WAIT_S, early=True)
        attempt = propose(self._database, lambda: self._installation.language_model, self._persona, proposer)
        if not attempt.drafts:
            return Proposed(None, attempt.text)
        with self._database.connection(self._persona) as connection:
            seq = append(connection, self._persona, attempt.drafts)[-1].seq
        return Proposed(self._just_made(seq), attempt.text)

    def get(self, id: str) -> Forecast:
        self._level()
        with self._database.connection() as connection:
            return require_forecast(connection, self._persona, _checked_id(id))

    def list(
        self, *, status: str | None = None, type: str | None = None, tag: str | None = None, overdue: bool = False
    ) -> builtins.list[Forecast]:
        """In the order of their creation."""
        settings = self._level()
        wanted = replace(_filter(type, tag), status=None if status is None else values.checked_status(status))
        with self._database.connection() as connection:
            found = queries.read_forecasts(connection, self._persona, settings, wanted)
        return [forecast for forecast in found if forecast.overdue or not overdue]

    def resolve(
        self,
        id: str,
        status: str,
        *,
        happened: str | None = None,
        came_true: str | None = None,
        deviation: str | None = None,
        lesson: str | None = None,
        evidence: Iterable[int] = (),
        at: Time | None = None,
        clear: Iterable[str] = (),
    ) -> Forecast:
        """Give a verdict, or correct one; `pending` withdraws it. `came_true` is the wording of the fact it leaves.

        `clear` names the notes to empty, of `happened`, `deviation` and `lesson`.
        """
        outcome, settings = values.checked_status(status), self._settings()
        given = {"text": happened, "came_true": came_true, "deviation": deviation, "lesson": lesson}
        notes = {name: values.checked_note(note, "note on the outcome") for name, note in given.items()}
        for name in [clear] if isinstance(clear, str) else clear:
            if name not in _CLEARABLE or notes[_CLEARABLE[name]]:
                raise InvalidInputError(
                    f"Cannot clear {name!r}. Name one that isn't given, of: {', '.join(_CLEARABLE)}."
                )
            notes[_CLEARABLE[name]] = ""
        if notes["came_true"] and outcome not in ("verified", "partial"):
            raise InvalidInputError(f"Nothing came true of a forecast that is {outcome}. Say what happened instead.")
        seqs = sorted(set(arguments.seqs(evidence)))
        if outcome == "pending" and (seqs or at or any(notes.values())):
            raise InvalidInputError("A pending forecast has no verdict to take notes. Leave them out, or give one.")
        arguments.whole_number(len(seqs), "count of evidence", 0, MAX_FORECAST_LINKS)
        when = arguments.moment(at, settings, day_end=True)
        if when and when.date() > settings.now().astimezone(when.tzinfo).date():
            raise InvalidInputError(f"{when:%Y-%m-%d} is in the future. Give the day on which the outcome was known.")
        self._changes.resolve(_checked_id(id), outcome, when and min(when, settings.now()), seqs, notes)
        write_back(self._installation, self._persona)
        return self.get(id)

    def void(self, id: str, reason: str | None = None) -> Forecast:
        """It no longer counts in any score, and any fact that it left is withdrawn."""
        return self.resolve(id, "void", happened=reason)

    def verify(self, *, calls: int = 20) -> Checked:
        """Search for evidence now, and have the model judge it, at one call a forecast and outside the daily budget."""
        arguments.whole_number(calls, "number of calls", 0, read.LAST_SEQ)
        self._require_on()
        pending = [forecast.seq for forecast in self.list(status="pending")]
        if pending:
            self._runtime.advance(self._persona)
        searches = [
            verification.search(self._database, self._installation.recall, self._persona, seq, None) for seq in pending
        ]
        with self._database.connection(self._persona) as connection:
            if found := [draft for draft in searches if draft.saw]:
                append(connection, self._persona, found)
        for _ in range(calls):
            self._runtime.advance(self._persona, [FORECASTS])
            if not deriving.derive_now(self._database, self._persona, derivers_of(self._installation).judging):
                break
        write_back(self._installation, self._persona)
        resolved = [each for each in self.list() if each.verdict and each.seq in set(pending)]
        return Checked(resolved, self.review())

    def review(self) -> builtins.list[Review]:
        """The pending forecasts that have evidence, each with the model's verdict if it gave one."""
        settings = self._level()
        with self._database.snapshot() as connection:
            return queries.read_reviews(connection, self._persona, settings)

    def approve(self, id: str) -> Forecast:
        """Let the model's verdict stand."""
        self._changes.approve(_checked_id(id))
        write_back(self._installation, self._persona)
        return self.get(id)

    def dismiss(self, id: str) -> Forecast:
        """Set the waiting evidence and the model's verdict aside. The forecast stays pending."""
        self._changes.dismiss(_checked_id(id))
        return self.get(id)

    def score(self, *, type: str | None = None, tag: str | None = None) -> Calibration:
        settings = self._level()
        with self._database.connection() as connection:
            return queries.read_calibration(connection, self._persona, settings, _filter(type, tag))

    def _just_made(self, seq: int) -> Forecast:
        self._runtime.advance(self._persona, [FORECASTS])
        with self._database.connection() as connection:
            settings = read_settings(connection, self._persona)
            for forecast in queries.read_forecasts(connection, self._persona, settings, ForecastFilter(seqs=[seq])):
                return forecast
        raise ConflictError(f"It is logged as event {seq}, but its projection is halted. See: memory-platform status")

    def _level(self) -> Settings:
        self._runtime.advance(self._persona, [FORECASTS], within_s=READ_WAIT_S)
        return self._settings()

    def _settings(self) -> Settings:
        with self._database.connection() as connection:
            return read_settings(connection, self._persona)

    def _require_on(self) -> None:
        if not self._settings().forecasts:
            raise ConflictError(
                "Forecasts are switched off for this persona. "
                "Switch them on with: memory-platform persona set forecasts on"
            )


def write_back(installation: Installation, persona: UUID) -> None:
    """Log the facts that new verdicts leave, without waiting for a worker."""
    installation.runtime.advance(persona, [FORECASTS])
    while deriving.derive_now(installation.database, persona, derivers_of(installation).recording):
        installation.runtime.advance(persona, [FORECASTS])
    installation.runtime.advance(persona, [FACTS], within_s=READ_WAIT_S)


def _checked_id(id: str) -> str:
    return (checked_label(id, "forecast's id") or "").upper()


def _filter(type: str | None, tag: str | None) -> ForecastFilter:
    tags = values.checked_tags([tag or ""])
    return ForecastFilter(type=None if type is None else values.checked_type(type), tag=tags[0] if tags else None)
