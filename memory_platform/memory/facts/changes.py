"""An admin's or app's changes to facts."""

from collections.abc import Sequence
from datetime import UTC, datetime
from uuid import UUID

from memory_platform.errors import ConflictError, InvalidInputError, NotFoundError
from memory_platform.log import read
from memory_platform.log.append import Appended, NewEvent, append_one
from memory_platform.log.idempotency import written_before
from memory_platform.log.retraction import retract
from memory_platform.memory.facts.projector import FACTS
from memory_platform.memory.facts.queries import FactFilter, read_facts, successors, with_predecessors
from memory_platform.projection.runtime import Runtime
from memory_platform.schemas.facts import Fact, FactAdded, FactPinned
from memory_platform.schemas.limits import MAX_PINNED_CHARS
from memory_platform.services.database import Connection


class FactChanges:
    def __init__(self, runtime: Runtime, persona: UUID) -> None:
        self._runtime = runtime
        self._persona = persona

    def add(self, fact: FactAdded, *, pinned: bool, key: str | None = None) -> int:
        """It takes over the pin of a fact that it supersedes."""
        with self._runtime.holding_still(self._persona, FACTS) as connection:
            if seq := written_before(connection, self._persona, key, fact):
                return self._require(connection, seq).id
            earlier = [self._require(connection, each) for each in fact.supersedes]
            for each in earlier:
                if each.valid_from > fact.valid_from:
                    raise InvalidInputError(
                        f"Fact {each.id} begins at {each.valid_from.isoformat()}, after the one that would supersede "
                        "it. Give a later time, or correct that fact's time first."
                    )
            fact = fact.model_copy(update={"supersedes": with_predecessors(connection, self._persona, fact.supersedes)})
            return self._log(connection, fact, pinned=pinned or any(each.pinned for each in earlier), key=key)

    def correct(self, fact_id: int, changes: dict[str, object]) -> int:
        """The old one was never true: it is retracted, and the new one takes its sources, its place and its pin."""
        with self._runtime.holding_still(self._persona, FACTS) as connection:
            pinned = self._require(connection, fact_id).pinned
            old = read.require(connection, self._persona, [fact_id])[0].body(FactAdded)
            assert old is not None
            place = {
                "supersedes": tuple(
                    each for each in with_predecessors(connection, self._persona, [fact_id]) if each != fact_id
                ),
                "corrects": (*old.corrects, fact_id),
                "superseded_by": successors(connection, self._persona, fact_id),
            }
            retract(connection, self._persona, [fact_id], [FactAdded.TYPE], "Corrected.")
            return self._log(
                connection, old.model_copy(update=changes | place | {"model": None}), pinned=pinned, instead_of=fact_id
            )

    def pin(self, fact_id: int, *, pinned: bool) -> None:
        with self._runtime.holding_still(self._persona, FACTS) as connection:
            fact = self._require(connection, fact_id)
            if pinned and fact.valid_to and fact.valid_to <= datetime.now(UTC):
                raise InvalidInputError(
                    f"Fact {fact_id} no longer holds, so no context would show it. Pin a current one."
                )
            if pinned != fact.pinned:
                if pinned:
                    self._require_room(connection, fact.subject + fact.text, ())
                [event] = read.require(connection, self._persona, [fact_id])
                append_one(
                    connection, self._persona, NewEvent(FactPinned(seq=fact_id, pinned=pinned), sources=[event.uid])
                )

    def _require(self, connection: Connection, fact_id: int) -> Fact:
        for fact in read_facts(connection, self._persona, FactFilter(ids=[fact_id])):
            return fact
        raise NotFoundError(f"There is no fact {fact_id}. List them with: memory-platform fact list --all")

    def _log(
        self, connection: Connection, fact: FactAdded, *, pinned: bool, instead_of: int = 0, key: str | None = None
    ) -> int:
        if fact.valid_to and fact.valid_to <= fact.valid_from:
            raise InvalidInputError("The fact would end before it begins. Give a time that it was true from.")
        if pinned:
            self._require_room(connection, fact.subject + fact.text, (*fact.supersedes, instead_of))
        sources = [event.uid for event in read.require(connection, self._persona, fact.source_seqs)]
        added: Appended = append_one(connection, self._persona, NewEvent(fact, fact.valid_from, key, sources))
        if pinned:
            append_one(connection, self._persona, NewEvent(FactPinned(seq=added.seq, pinned=True), sources=[added.uid]))
        return added.seq

    def _require_room(self, connection: Connection, text: str, leaving: Sequence[int]) -> None:
        now = datetime.now(UTC)
        pinned = read_facts(connection, self._persona, FactFilter(only_pinned=True))
        staying = [each for each in pinned if each.id not in leaving and (each.valid_to is None or each.valid_to > now)]
        if (chars := len(text) + sum(len(each.subject + each.text) for each in staying)) > MAX_PINNED_CHARS:
            raise ConflictError(
                f"Pinned facts would take {chars:,} characters, and the limit is {MAX_PINNED_CHARS:,}. "
                "Shorten it, or unpin another with: memory-platform fact pin ID --off"
            )
