"""The engine's part in a turn: the field takes in what came before, draws recall towards itself, and is described."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from memory_platform.errors import ConflictError, ModelError
from memory_platform.faculties.engine.advancing import Advancer
from memory_platform.faculties.engine.field import unit
from memory_platform.faculties.engine.run import FieldRun
from memory_platform.faculties.engine.segments import InnerState, InnerStateWording, read_inner_state
from memory_platform.memory.built_in_vectors import built_in_vectors
from memory_platform.memory.recall.query import RecallQuery
from memory_platform.schemas.results import Memory, Recollection
from memory_platform.turn.budget import EVIDENCE
from memory_platform.turn.participant import OpenTurn, Participant, Search, Slot
from memory_platform.turn.segments import Candidates

# It chooses among the memories that are wanted, and up to so many more.
_MORE_CANDIDATES = 10


class EnginePart(Participant):
    """This exchange moves the field in its turn, so only what came before the message is taken in."""

    def __init__(self, advancer: Advancer, turn: OpenTurn) -> None:
        self._turn, self._database = turn, advancer.database
        self._run: FieldRun | None = None
        self._state: InnerState | None = None
        if not turn.settings.engine or turn.view.supposed:
            return
        try:
            bring_up = advancer.advance if turn.logs else advancer.look
            run = bring_up(turn.view.persona, turn.message.seq - 1, turn.view)
        except (ModelError, ConflictError) as error:
            turn.notes.append(f"The field took no part in this turn. {error}")
            return
        self._run = run if run and run.places else None

    def recall(self, search: Search) -> Search:
        return partial(self._reranked, search, self._run) if self._run and self._turn.settings.engine_pull else search

    def gather(self) -> Collection[int]:
        if self._run is None:
            return ()
        hits = [hit.seq for hit in self._turn.hits[:EVIDENCE]]
        self._state = read_inner_state(self._turn.view, self._run, hits, self._turn.message.seq)
        return self._state.seqs

    def segments(self) -> Mapping[Slot, Sequence[Candidates]]:
        turn = self._turn
        state = None
        if self._state and turn.settings.engine_in_context:
            # The field wanders over all that was ever said. Only what bears on this turn may be quoted.
            state = self._state.named_from(turn.sources.events)
            state = state.without(turn.vetoed | (state.steps - turn.evidence))
        wording = InnerStateWording(state, turn.sources, turn.language)
        # These lines are what a model most often reads out.
        figures = replace(wording, state=None).figures() if turn.was_recited else wording.figures()
        return {Slot.SELF: [wording.self_patches()], Slot.RELATED: [wording.episodes()], Slot.STATE: figures}

    def context_fields(self) -> Mapping[str, Any]:
        if self._state is None:
            return {}
        return {"tick": self._state.run.tick, "net_phi_thousandths": round(1000 * self._state.net_phi)}

    def _reranked(self, search: Search, run: FieldRun, query: RecallQuery) -> Recollection:
        """Of the memories that the message finds, those near the field move up."""

        def narrow(hits: list[Memory]) -> list[Memory]:
            # Without the embedder, recall has gone by words alone, and has said so.
            with suppress(ModelError):
                hits = self._reordered(run, hits) if hits else hits
            return query.narrow(hits[: query.k])

        found = search(replace(query, k=query.k + min(query.k, _MORE_CANDIDATES), narrow=narrow))
        # Lead-ins are added after the narrowing.
        del found[query.k :]
        return found

    def _reordered(self, run: FieldRun, hits: list[Memory]) -> list[Memory]:
        vectors = built_in_vectors(self._database, self._turn.view.persona, {hit.seq: hit.text for hit in hits})
        gains = self._turn.settings.engine_pull * run.affinity(
            unit(np.array([vectors[hit.seq].mean(axis=0) for hit in hits]))
        )
        leaned = (
            replace(hit, score=round(hit.score + gain, 3), why=hit.why | {"field": round(gain, 3)})
            for hit, gain in zip(hits, gains.tolist(), strict=True)
        )
        return sorted(leaned, key=lambda hit: -hit.score)
