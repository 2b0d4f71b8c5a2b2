"""Axioms: their events, and what callers get back. An axiom's id is the seq of its proposal."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from memory_platform.schemas.events import Body

Status = Literal["proposed", "approved", "rejected", "replaced", "retired"]


class AxiomProposed(Body):
    TYPE = "axiom.proposed"

    # None proposes to retire the one that it replaces.
    text: str | None
    replaces: int | None = None
    source_seqs: tuple[int, ...] = ()


class AxiomApproved(Body):
    """Its source is the proposal. Its `saw` is the axiom that ends here, which no erasure can then bring back."""

    TYPE = "axiom.approved"

    seq: int


class AxiomRejected(Body):
    TYPE = "axiom.rejected"

    seq: int


@dataclass(frozen=True)
class Axiom:
    id: int
    # None for a proposal to retire another.
    text: str | None
    status: Status
    replaces: int | None
    source_seqs: list[int]
    proposed_at: datetime
    proposed_by: str
