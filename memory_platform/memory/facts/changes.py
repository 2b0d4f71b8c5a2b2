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
from memory_platform.memory.facts.queries import FactFilter, read_endings, read_facts, successors, with_predecessors
from memory_platform.memory.items import memory_of
from memory_platform.memory.text.terms import terms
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
            sources = [event.uid for event in read.require(connection, self._persona, fact.source_seqs)]
            pinned = pinned or any(each.pinned for each in earlier)
            return self._log(connection, fact, sources, (), pinned=pinned, key=key)

    def correct(self, fact_id: int, changes: dict[str, object]) -> int:
        """The old one was never true: it is retracted, and the new one takes its sources, its place and its pin."""
        with self._runtime.holding_still(self._persona, FACTS) as connection:
            fact = self._require(connection, fact_id)
            later = successors(connection, self._persona, fact_id)
            end = changes.get("valid_to", fact.valid_to)
            # A successor would go on ending it on the old day.
            if fact.valid_to and (not isinstance(end, datetime) or end > fact.valid_to):
                later = ()
            return self._replace(connection, fact, changes | {"superseded_by": later})

    def restore(self, fact_id: int) -> int:
        """A fact that was ended or corrected by mistake holds again, as a new one that has no end."""
        with self._runtime.holding_still(self._persona, FACTS) as connection:
            wronged = [each.fact for each in read_endings(connection, self._persona) if each.how == "corrected"]
            fact = next((each for each in wronged if each.id == fact_id), None)
            if fact is None:
                fact = self._require(connection, fact_id)
                if fact.valid_to is None:
                    raise InvalidInputError(
                        f"Fact {fact_id} has no end. See those that a model ended with: memory-platform fact review"
                    )
            return self._replace(connection, fact, {"valid_to": None, "superseded_by": ()})

    def _replace(self, connection: Connection, fact: Fact, changes: dict[str, object]) -> int:
        [event] = read.require(connection, self._persona, [fact.id])
        old = event.body(FactAdded)
        assert old is not None
        place = {
            "supersedes": tuple(set(with_predecessors(connection, self._persona, [fact.id])) - {fact.id}),
            "corrects": (*old.corrects, fact.id),
            "people": tuple(fact.people),
            "model": None,
        }
        new = old.model_copy(update=changes | place)
        if "valid_from" in changes or "text" in changes:
            new = new.model_copy(update={"said_at": None})
        retract(connection, self._persona, [fact.id], [FactAdded.TYPE], "Corrected.")
        # What says something new is the admin's own, and doesn't go when the line that was wrong is forgotten.
        sources = filter(None, map(memory_of, read.by_seq(connection, self._persona, old.source_seqs).values()))
        said = terms(" ".join([new.subject, old.text, *(source.text for source in sources)]))
        links = (event.sources, event.saw) if set(terms(new.text)) <= set(said) else ((), ())
        return self._log(connection, new, *links, pinned=fact.pinned, instead_of=fact.id)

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
        self,
        connection: Connection,
        fact: FactAdded,
        sources: Sequence[UUID],
        saw: Sequence[UUID],
        *,
        pinned: bool,
        instead_of: int = 0,
        key: str | None = None,
    ) -> int:
        if fact.valid_to and fact.valid_to <= fact.valid_from:
            raise InvalidInputError("The fact would end before it begins. Give a time that it was true from.")
        if pinned:
            self._require_room(connection, fact.subject + fact.text, (*fact.supersedes, instead_of))
        added: Appended = append_one(connection, self._persona, NewEvent(fact, fact.valid_from, key, sources, saw))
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
