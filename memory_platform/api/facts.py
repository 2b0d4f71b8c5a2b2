"""One persona's facts."""

import builtins
from collections.abc import Iterable
from dataclasses import replace
from uuid import UUID

from memory_platform import arguments
from memory_platform.arguments import Position, Time
from memory_platform.errors import InvalidInputError
from memory_platform.importers.api import OnProgress
from memory_platform.installation import Installation
from memory_platform.log import read
from memory_platform.log.append import NewEvent, append_one
from memory_platform.log.idempotency import callers_key
from memory_platform.log.settings import read_settings
from memory_platform.memory.facts.changes import FactChanges
from memory_platform.memory.facts.extraction import UNNAMED
from memory_platform.memory.facts.projector import FACTS
from memory_platform.memory.facts.queries import FactFilter, count_unexamined, read_facts
from memory_platform.memory.language import language_for
from memory_platform.projection import deriving
from memory_platform.projection.runtime import READ_WAIT_S
from memory_platform.schemas.facts import Extracted, ExtractionRequested, Fact, FactAdded
from memory_platform.schemas.limits import MAX_FACT_BYTES
from memory_platform.schemas.settings import Settings
from memory_platform.schemas.values import checked_label, checked_text, shown_in


class Facts:
    """Get it as `persona.facts`."""

    def __init__(
        self, installation: Installation, persona: UUID, *, in_chat: bool = False, user: str | None = None
    ) -> None:
        self._in_chat = in_chat
        self._user = user
        self._installation = installation
        self._database = installation.database
        self._persona = persona
        self._changes = FactChanges(installation.runtime, persona)

    def add(
        self,
        text: str,
        *,
        subject: str | None = None,
        valid_from: Time | None = None,
        valid_to: Time | None = None,
        sources: Iterable[int] = (),
        supersedes: Iterable[int] = (),
        pinned: bool = False,
        idempotency_key: str | None = None,
    ) -> Fact:
        """It holds from now unless `valid_from` says otherwise. The facts that it supersedes end then."""
        text, settings = checked_text(text, "fact", MAX_FACT_BYTES).strip(), self._settings()
        fact = FactAdded(
            subject=checked_label(subject, "subject") or UNNAMED[language_for(settings, text)],
            text=text,
            valid_from=arguments.moment(valid_from, settings) or settings.now(),
            valid_to=arguments.moment(valid_to, settings, day_end=True),
            source_seqs=tuple(sorted(set(arguments.seqs(sources)))),
            supersedes=tuple(arguments.seqs(supersedes)),
            chat=self._in_chat or self._user is not None,
            user=self._user,
        )
        return self._one(self._changes.add(fact, pinned=pinned, key=callers_key(idempotency_key)))

    def correct(
        self,
        id: int,
        text: str | None = None,
        *,
        subject: str | None = None,
        valid_from: Time | None = None,
        valid_to: Time | None = None,
    ) -> Fact:
        """Replace a fact that was wrong. If it was right and things have changed, use `add` with `supersedes`."""
        settings = self._settings()
        given = {
            "text": None if text is None else checked_text(text, "fact", MAX_FACT_BYTES).strip(),
            "subject": checked_label(subject, "subject"),
            "valid_from": arguments.moment(valid_from, settings),
            "valid_to": arguments.moment(valid_to, settings, day_end=True),
        }
        changes: dict[str, object] = {name: value for name, value in given.items() if value is not None}
        if not changes:
            raise InvalidInputError("Say what to correct: the text, the subject or a time.")
        return self._one(self._changes.correct(arguments.seqs([id])[0], changes))

    def pin(self, id: int, pinned: bool = True) -> Fact:
        """A pinned fact is in every context."""
        self._changes.pin(arguments.seqs([id])[0], pinned=pinned)
        return self._one(id)

    def list(
        self,
        *,
        subject: str | None = None,
        as_of: Time | None = None,
        known_at: Position | None = None,
        any_time: bool = False,
    ) -> builtins.list[Fact]:
        """What is true now, or was at `as_of`, or with `any_time`, ever; as the log had it at `known_at`."""
        self._installation.runtime.advance(self._persona, [FACTS], within_s=READ_WAIT_S)
        settings, subject = self._settings(), checked_label(subject, "subject")
        with self._database.connection() as connection:
            position = arguments.position(connection, self._persona, known_at, settings)
            wanted = FactFilter(
                true_at=arguments.moment(as_of, settings, day_end=True) or (None if any_time else settings.now()),
                known_at=read.LAST_SEQ if position is None else position,
                subjects=[subject] if subject else None,
            )
            return [_on_its_clock(fact, settings) for fact in read_facts(connection, self._persona, wanted)]

    def extract(self, *, history: bool = False, calls: int = 100, on_progress: OnProgress | None = None) -> Extracted:
        """Have the model examine waiting messages now, at one call each and outside the daily budget.

        With `history`, the messages imported so far wait too, and workers take up whatever this call leaves.
        """
        arguments.whole_number(calls, "number of calls", 0, read.LAST_SEQ)
        runtime, deriver = self._installation.runtime, self._installation.fact_extraction
        with self._database.connection(self._persona) as connection:
            start = read.head(connection, self._persona)
            if history:
                append_one(connection, self._persona, NewEvent(ExtractionRequested()))
        runtime.advance(self._persona, [FACTS])
        total, examined = min(calls, self._pending()), 0
        while examined < total and deriving.derive_now(self._database, self._persona, deriver):
            examined += 1
            runtime.advance(self._persona, [FACTS])
            if on_progress:
                on_progress("facts", examined, total)
        found = [fact for fact in self.list(any_time=True) if fact.id > start and fact.model]
        return Extracted(examined, found, self._pending())

    def _pending(self) -> int:
        with self._database.connection() as connection:
            return count_unexamined(connection, self._persona)

    def _settings(self) -> Settings:
        with self._database.connection() as connection:
            return read_settings(connection, self._persona)

    def _one(self, id: int) -> Fact:
        with self._database.connection() as connection:
            [fact] = read_facts(connection, self._persona, FactFilter(ids=[id]))
            return _on_its_clock(fact, read_settings(connection, self._persona))


def _on_its_clock(fact: Fact, settings: Settings) -> Fact:
    valid_to = fact.valid_to and shown_in(fact.valid_to, settings.zone)
    return replace(fact, valid_from=shown_in(fact.valid_from, settings.zone), valid_to=valid_to)
