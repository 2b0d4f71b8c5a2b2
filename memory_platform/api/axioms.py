"""One persona's axioms."""

import builtins
from collections.abc import Iterable
from uuid import UUID

from memory_platform import arguments
from memory_platform.errors import InvalidInputError
from memory_platform.installation import Installation
from memory_platform.log.idempotency import callers_key
from memory_platform.memory.axioms import AXIOMS, AxiomChanges, read_axioms
from memory_platform.memory.messages import MESSAGES
from memory_platform.memory.rings.projector import RINGS
from memory_platform.projection.runtime import READ_WAIT_S
from memory_platform.schemas.axioms import Axiom, AxiomProposed
from memory_platform.schemas.limits import MAX_AXIOM_CHARS
from memory_platform.schemas.values import checked_text


class Axioms:
    """Get it as `persona.axioms`. Proposing is for apps and the persona; `approve` and `reject` are for an admin."""

    def __init__(self, installation: Installation, persona: UUID) -> None:
        self._runtime = installation.runtime
        self._persona = persona
        self._changes = AxiomChanges(installation.runtime, persona)

    def propose(
        self, text: str, *, sources: Iterable[int] = (), replaces: int | None = None, idempotency_key: str | None = None
    ) -> Axiom:
        """It counts for nothing until it is approved, and the one that it replaces holds until then."""
        text = " ".join(checked_text(text, "axiom").split())
        if len(text) > MAX_AXIOM_CHARS:
            raise InvalidInputError(f"The axiom is over the limit of {MAX_AXIOM_CHARS:,} characters. Shorten it.")
        replaced = None if replaces is None else arguments.seqs([replaces])[0]
        return self._propose(text, sources, replaced, callers_key(idempotency_key))

    def propose_retiring(self, id: int, *, sources: Iterable[int] = ()) -> Axiom:
        return self._propose(None, sources, arguments.seqs([id])[0])

    def approve(self, id: int) -> Axiom:
        """From now on it is in every context. A new ring opens."""
        self._changes.approve(arguments.seqs([id])[0])
        self._runtime.settle(self._persona, (MESSAGES, RINGS), within_s=READ_WAIT_S, early=True)
        return self._one(id)

    def reject(self, id: int) -> Axiom:
        self._changes.reject(arguments.seqs([id])[0])
        return self._one(id)

    def list(self, *, past: bool = False) -> builtins.list[Axiom]:
        """Those that hold and those that wait; with `past`, also the rejected, replaced and retired."""
        self._runtime.advance(self._persona, [AXIOMS])
        with self._runtime.database.connection() as connection:
            axioms = read_axioms(connection, self._persona)
        return [axiom for axiom in axioms if past or axiom.status in ("proposed", "approved")]

    def _propose(self, text: str | None, sources: Iterable[int], replaces: int | None, key: str | None = None) -> Axiom:
        proposal = AxiomProposed(text=text, replaces=replaces, source_seqs=tuple(sorted(set(arguments.seqs(sources)))))
        return self._one(self._changes.propose(proposal, key))

    def _one(self, id: int) -> Axiom:
        return next(axiom for axiom in self.list(past=True) if axiom.id == id)
