"""The language model's second look at what is left alone.

A request is honoured at once, by small models that know little of the world. The review hides the allusions that those
missed, and gives back what they took by mistake. It erases nothing, and is never shown what has been erased.
"""

import logging
import math
import threading
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING
from uuid import UUID

from memory_platform.erasure import matters
from memory_platform.erasure.matters import StandingMatter
from memory_platform.erasure.projector import PLEAS
from memory_platform.erasure.review_cases import case_of_a_matter, case_of_what_is_gone
from memory_platform.erasure.review_prompt import (
    Case,
    Review,
    Verdicts,
    passes_trial,
    review_request,
    trial,
    verdicts_of,
)
from memory_platform.erasure.subjects import Searcher
from memory_platform.errors import ModelError, ServiceError
from memory_platform.log.append import NewEvent
from memory_platform.log.settings import read_settings
from memory_platform.memory.items import VISIBILITY
from memory_platform.models.chat import PromptTooLongError
from memory_platform.projection import deriving
from memory_platform.projection.kinds import Deriver, Subject
from memory_platform.projection.runtime import Runtime
from memory_platform.schemas.leaving_alone import MatterReviewed
from memory_platform.schemas.leaving_alone_tables import UnreviewedRow
from memory_platform.schemas.values import storable
from memory_platform.services.database import Connection

if TYPE_CHECKING:
    from memory_platform.memory.recall.search import Recall
    from memory_platform.models.language_model import LanguageModel

logger = logging.getLogger(__name__)

# For the lines of one call. It is halved while the model's window is too small.
_ROOM_BYTES, _LEAST_ROOM_BYTES = 24_000, 3_000
# The model behind a name may change.
_TRIAL_HOLDS_S = 3_600
_UNFIT = (
    "The language model got a trial case wrong, so it isn't trusted to review what is left alone. What is hidden stays "
    "so. Use a larger model, or switch reviews off: memory-platform persona set review_matters false"
)


class Reviewing:
    def __init__(
        self,
        open_runtime: Callable[[], Runtime],
        open_recall: Callable[[], "Recall"],
        open_model: Callable[[], "LanguageModel"],
        answering_requests: Deriver,
    ) -> None:
        self._open_runtime = open_runtime
        self._open_recall = open_recall
        self._open_model = open_model
        # By the model's name: until when its trial holds, and whether it passed.
        self._trials: dict[str | None, tuple[float, bool]] = {}
        self._trying = threading.Lock()
        self.deriver = Deriver(
            "reviews",
            UnreviewedRow,
            self._derive,
            uses_llm=True,
            is_on=lambda settings: settings.review_matters,
            # Or it could be shown what a request that still waits is about to hide.
            after=(answering_requests,),
        )

    def review_waiting(self, persona: UUID) -> int:
        """Now, and outside the daily budget. Returns the number of matters."""
        runtime, count = self._open_runtime(), 0
        runtime.advance(persona, [PLEAS])
        with runtime.database.connection() as connection:
            query = "SELECT FROM projection.unreviewed WHERE persona = %s LIMIT 1"
            is_waiting = connection.execute(query, [persona]).rowcount
            name = read_settings(connection, persona).model or None
        if is_waiting and not self._is_fit(name):
            raise ModelError(_UNFIT)
        while deriving.derive_now(runtime.database, persona, self.deriver):
            count += 1
        return count

    def _derive(self, persona: UUID, subjects: Sequence[Subject]) -> None:
        runtime = self._open_runtime()
        runtime.advance(persona, VISIBILITY)
        for subject in subjects:
            with runtime.database.connection() as connection:
                matter = matters.standing_matters(connection, persona).get(subject.seq)
                name = read_settings(connection, persona).model or None
            if matter and not matter.is_reviewed:
                self._review(persona, matter, name)
        standing = runtime.advance(persona, [PLEAS])
        if standing.lag([PLEAS]) and not standing.has_work(PLEAS):
            # The matter would go on waiting, and be taken up again at once.
            raise ServiceError(f"The projection of {PLEAS.name} is halted. See: memory-platform status")

    def _review(self, persona: UUID, matter: StandingMatter, name: str | None) -> None:
        database = self._open_runtime().database
        outcome, is_request = MatterReviewed(matter=matter.id, told_in=matter.told_in), True
        if self._is_fit(name) and (answer := self._ask(persona, matter, name, _ROOM_BYTES)):
            case, verdicts, model = answer
            with database.connection() as connection:
                outcome = _outcome(connection, persona, matter, case, verdicts).model_copy(update={"model": model})
            is_request = verdicts.is_request
        with database.connection(persona) as connection, connection.transaction() as attempt:
            if not is_request:
                matters.reopen(connection, persona, matter.id)
            answers = [(Subject(matter.id, 0), [NewEvent(outcome)])]
            if deriving.append_answers(connection, persona, self.deriver, answers):
                matters.summarise_without(connection, persona, outcome.seqs)
                matters.summarise_with(connection, persona, outcome.released)
            else:
                attempt.force_rollback = True

    def _ask(
        self, persona: UUID, matter: StandingMatter, name: str | None, room_bytes: int
    ) -> tuple[Case, Verdicts, str] | None:
        """None if nothing is left to read."""
        database = self._open_runtime().database
        if matter.first.origin == "doubt":
            with database.connection() as connection:
                case = case_of_what_is_gone(connection, persona, matter, room_bytes)
        else:
            case = case_of_a_matter(Searcher(database, self._open_recall(), persona), matter, room_bytes)
        if case is None:
            return None
        try:
            review, completion = self._open_model().complete_json(review_request(case, persona.hex, name), Review)
        except PromptTooLongError:
            if room_bytes <= _LEAST_ROOM_BYTES:
                raise
            return self._ask(persona, matter, name, room_bytes // 2)
        return case, verdicts_of(case, review), storable(completion.model)

    def _is_fit(self, name: str | None) -> bool:
        with self._trying:
            holds_until, has_passed = self._trials.get(name, (-math.inf, False))
            if time.monotonic() > holds_until:
                case = trial()
                review, _ = self._open_model().complete_json(review_request(case, model=name), Review)
                has_passed = passes_trial(verdicts_of(case, review))
                self._trials[name] = time.monotonic() + _TRIAL_HOLDS_S, has_passed
                if not has_passed:
                    logger.warning(_UNFIT)
        return has_passed


def _outcome(
    connection: Connection, persona: UUID, matter: StandingMatter, case: Case, verdicts: Verdicts
) -> MatterReviewed:
    hidden, asked_in = matter.seqs | matter.raised, matter.first.asked_in
    if not verdicts.is_request:
        return MatterReviewed(matter=matter.id, told_in=(), released=tuple(sorted(hidden)))
    # A user who comes back to the matter later needs those lines for their talk, so a review hides none of them.
    later = {line.seq for line in case.lines if line.seq > matter.id and line.kind == "message"}
    tells, hints = verdicts.tells - later - {asked_in}, verdicts.hints - later - {asked_in}
    # A model that hasn't seen the secret can't tell what goes with it.
    is_informed = bool(tells) or (case.read_whole.issuperset(matter.told_in) and not matter.first.in_parent)
    cleared = verdicts.other if is_informed else set()
    told = tells.union(matter.told_in) - cleared

    wanted = tells | hints
    if told or case.is_gone or not is_informed:
        wanted |= hidden
    if tells.difference(matter.told_in):
        wanted.update(matters.matter_of(connection, persona, matter.first.origin, told).seqs)
    # Each line that it has read needs clearing, even a reply that was hidden only with its question.
    wanted |= matters.hidden_by(connection, persona, matter.id).intersection(case.judged) - (later - hidden)
    wanted -= cleared
    # A request that hides nothing stays in view, so that the model can heed its words.
    if asked_in and (wanted or asked_in in verdicts.tells or matter.first.in_parent):
        wanted.add(asked_in)
    return MatterReviewed(
        matter=matter.id,
        told_in=tuple(sorted(told)),
        seqs=tuple(sorted(wanted - hidden)),
        released=tuple(sorted(hidden - wanted)),
    )
