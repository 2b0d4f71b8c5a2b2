"""One persona's facts."""

import builtins
from collections.abc import Iterable, Sequence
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
from memory_platform.log.users import parent_of
from memory_platform.memory.facts.changes import FactChanges
from memory_platform.memory.facts.projector import FACTS
from memory_platform.memory.facts.queries import FactFilter, read_endings, read_facts
from memory_platform.memory.facts.stretches import Stretch, read_stretches, stretches_after
from memory_platform.memory.language import language_for
from memory_platform.memory.perceptions import CheckedPerception
from memory_platform.projection import deriving
from memory_platform.projection.runtime import READ_WAIT_S
from memory_platform.schemas.facts import (
    IMPORTANCES,
    UNNAMED,
    Ending,
    Extracted,
    ExtractionRequested,
    Fact,
    FactAdded,
    FactRefused,
    Importance,
    Profile,
    Refusal,
)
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
        importance: str | None = None,
        idempotency_key: str | None = None,
    ) -> Fact:
        """It holds from now unless `valid_from` says otherwise. The facts that it supersedes end then.

        `importance` is vital, major, ordinary or minor, and decides its place in the profile.
        """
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
            importance=_checked_importance(importance),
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
        importance: str | None = None,
        no_end: bool = False,
    ) -> Fact:
        """Replace a fact that was wrong. If it was right and things have changed, use `add` with `supersedes`.

        With `no_end`, it goes on holding. That, or a later `valid_to`, frees it from the fact that superseded it.
        """
        if no_end and valid_to is not None:
            raise InvalidInputError("A fact can't both have an end and have none. Give only one of the two.")
        settings = self._settings()
        given = {
            "text": None if text is None else checked_text(text, "fact", MAX_FACT_BYTES).strip(),
            "subject": checked_label(subject, "subject"),
            "valid_from": arguments.moment(valid_from, settings),
            "valid_to": arguments.moment(valid_to, settings, day_end=True),
            "importance": _checked_importance(importance),
        }
        changes: dict[str, object] = {name: value for name, value in given.items() if value is not None}
        if no_end:
            changes["valid_to"] = None
        if not changes:
            raise InvalidInputError("Say what to correct: the text, the subject, a time or the importance.")
        return self._one(self._changes.correct(arguments.seqs([id])[0], changes))

    def restore(self, id: int) -> Fact:
        """Have a fact that was ended or corrected by mistake hold again. It gets a new id."""
        return self._one(self._changes.restore(arguments.seqs([id])[0]))

    def review(self, *, only_rules: bool = False) -> builtins.list[Ending]:
        """The facts that a model ended or corrected; or only those that the word rules of version 0.1.0 ended."""
        self._installation.runtime.advance(self._persona, [FACTS], within_s=READ_WAIT_S)
        with self._database.connection() as connection:
            settings, endings = read_settings(connection, self._persona), read_endings(connection, self._persona)
        return [
            Ending(on_its_clock(each.fact, settings), on_its_clock(each.by, settings), each.how)
            for each in endings
            if each.how == "rules" or not only_rules
        ]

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
            return [on_its_clock(fact, settings) for fact in read_facts(connection, self._persona, wanted)]

    def extract(
        self,
        *,
        history: bool = False,
        again: bool = False,
        calls: int = 100,
        preview: bool = False,
        on_progress: OnProgress | None = None,
    ) -> Extracted:
        """Have the model examine what waits now, even in an open scene, and outside the daily budget.

        With `history`, the messages imported so far wait too, and with `again`, so do all that were examined before.
        It takes the newest stretches that `calls` allows, and workers take up the rest. `preview` only counts.
        """
        arguments.whole_number(calls, "number of calls", 0, read.LAST_SEQ)
        runtime, consolidation = self._installation.runtime, self._installation.consolidation
        request = ExtractionRequested(again=again) if history or again else None
        if preview:
            return _with_waiting(Extracted(0, [], 0), self._would_wait(request))
        with self._database.connection(self._persona) as connection:
            start = read.head(connection, self._persona)
            if request:
                append_one(connection, self._persona, NewEvent(request))
        runtime.advance(self._persona, [FACTS])
        # In the order of the talk, so that each call knows what came before.
        chosen = sorted(self._waiting()[-calls:] if calls else [], key=lambda stretch: stretch[-1][1:])
        made = 0
        for done, stretch in enumerate(chosen, start=1):
            subjects = [line.subject for line in stretch]
            with deriving.claimed(self._database, self._persona, consolidation.deriver, subjects):
                made += consolidation.examine_waiting(self._persona, subjects)
            if on_progress:
                on_progress("facts", done, len(chosen))
        with self._database.connection() as connection:
            refusals = read.of_types(connection, self._persona, [FactRefused.TYPE], after=start)
        refused = [Refusal(**vars(body)) for event in refusals if (body := event.body(FactRefused))]
        found = [fact for fact in self.list(any_time=True) if fact.id > start and fact.model]
        waiting = self._waiting()
        examined = len(_messages_in(chosen) - _messages_in(waiting))
        return _with_waiting(Extracted(examined, found, 0, made, refused=refused), waiting)

    def _waiting(self) -> builtins.list[Stretch]:
        with self._database.connection() as connection:
            return read_stretches(connection, self._persona, read_settings(connection, self._persona))

    def _would_wait(self, request: ExtractionRequested | None) -> builtins.list[Stretch]:
        self._installation.runtime.advance(self._persona, [FACTS])
        with self._database.snapshot() as connection:
            return stretches_after(connection, self._persona, read_settings(connection, self._persona), request)

    def _settings(self) -> Settings:
        with self._database.connection() as connection:
            return read_settings(connection, self._persona)

    def _one(self, id: int) -> Fact:
        with self._database.connection() as connection:
            [fact] = read_facts(connection, self._persona, FactFilter(ids=[id]))
            return on_its_clock(fact, read_settings(connection, self._persona))


def read_profile(installation: Installation, persona: UUID, said: CheckedPerception) -> Profile:
    """Of whoever would say this."""
    text, quoted = installation.pipeline.profile(persona, said)
    ids = [memory.seq for memory in quoted if memory.kind == "fact"]
    with installation.database.connection() as connection:
        settings, parent = read_settings(connection, persona), parent_of(connection, persona)
        facts = {fact.id: fact for fact in read_facts(connection, persona, FactFilter(ids=ids))}
        # As in recall, a parent's fact has its id there with a minus sign.
        for fact in read_facts(connection, parent.id, FactFilter(ids=[-id for id in ids])) if parent else ():
            facts[-fact.id] = replace(fact, id=-fact.id, source_seqs=[], people=[])
    behind = [on_its_clock(facts[id], settings) for id in ids if id in facts]
    return Profile(text, behind, [memory.seq for memory in quoted if memory.kind == "message"])


def on_its_clock(fact: Fact, settings: Settings) -> Fact:
    zone = settings.zone
    return replace(
        fact,
        valid_from=shown_in(fact.valid_from, zone),
        valid_to=fact.valid_to and shown_in(fact.valid_to, zone),
        said_at=fact.said_at and shown_in(fact.said_at, zone),
        happens_at=fact.happens_at and shown_in(fact.happens_at, zone),
    )


def _checked_importance(importance: str | None) -> Importance | None:
    for known in (None, *IMPORTANCES):
        if importance == known:
            return known
    raise InvalidInputError(f"Unknown importance {importance!r}. Give one of: {', '.join(IMPORTANCES)}.")


def _messages_in(stretches: Iterable[Stretch]) -> set[int]:
    return {line.seq for stretch in stretches for line in stretch}


def _with_waiting(result: Extracted, waiting: Sequence[Stretch]) -> Extracted:
    return replace(result, pending=len(_messages_in(waiting)), pending_calls=len(waiting))
