"""The standing of many personas at once, and the way into the console."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal, get_args
from uuid import UUID

from memory_platform.schemas.results import ModelUse, Outcome, Progress

Concern = Literal["halted", "drifting", "waiting", "due", "lagging"]
CONCERNS: tuple[Concern, ...] = get_args(Concern)


@dataclass(frozen=True)
class Standing:
    id: UUID
    name: str
    template: str | None
    head: int
    active_at: datetime
    # The events that its slowest projection has yet to take in.
    lag: int
    # None with too few replies for a verdict.
    drifting: bool | None
    mean_score: float | None
    # What waits for an admin: proposed axioms and roles, and forecasts with evidence.
    axioms: int
    roles: int
    reviews: int
    # Pending forecasts that are past their date.
    due: int
    # Subjects on which a deriver has failed, and which wait for another attempt.
    failed_derivations: int
    halted: list[Progress]


@dataclass(frozen=True)
class Overview:
    # These two count every persona, whatever was searched for.
    total: int
    concerns: dict[Concern, int]
    matching: int
    personas: list[Standing]
    # Pass it as `after` for the next page. None on the last.
    next: str | None
    workers: int
    # The latest backup, restore, drill and audit. None for a caller who covers only some personas.
    upkeep: dict[str, Outcome] | None


@dataclass(frozen=True)
class DayOfUse:
    day: date
    calls: int
    tokens: int


@dataclass(frozen=True)
class InstallationSpending:
    """Its days are UTC's."""

    today: list[ModelUse]
    days: list[DayOfUse]
    background_calls: int
    background_calls_per_day: int


@dataclass(frozen=True)
class PersonaSpending:
    id: UUID
    name: str
    # The workers' calls for it today, and its daily budget.
    calls: int
    budget: int
    # What waits for the model, by the name of the deriver.
    backlog: dict[str, int]


@dataclass(frozen=True)
class Spending:
    # None for a caller who covers only some personas.
    installation: InstallationSpending | None
    backlog: dict[str, int]
    # Those with the most waiting, and then with the most calls, out of so many that have either.
    personas: list[PersonaSpending]
    busy_personas: int
    workers: int


@dataclass(frozen=True)
class ConsoleLink:
    # It signs one browser in, once.
    url: str
    expires_at: datetime
    # Whether a server had to be started.
    started: bool
