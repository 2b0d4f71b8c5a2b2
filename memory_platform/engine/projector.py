"""The tables of logged states and episodes."""

from collections.abc import Sequence
from uuid import UUID

from memory_platform.log.event import Event
from memory_platform.projection.kinds import Projector
from memory_platform.projection.rows import insert_rows
from memory_platform.schemas.engine import EpisodeNoted, StateSaved
from memory_platform.schemas.engine_tables import EngineStateRow, EpisodeRow
from memory_platform.services.database import Connection


def _fold(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    states, episodes = [], []
    for event in events:
        row = {"seq": event.seq, "at": event.at}
        if state := event.body(StateSaved):
            states.append(
                vars(state)
                | row
                | {"dimensions": state.tuning.dimensions, "chain": list(state.chain)}
                | {f"{name}_thousandths": value for name, value in state.net_phi_thousandths.items()}
            )
        elif episode := event.body(EpisodeNoted):
            episodes += [
                row | {"tick": episode.tick, "place": place, "step": step} for place, step in enumerate(episode.seqs)
            ]
    insert_rows(connection, EngineStateRow, persona, states)
    insert_rows(connection, EpisodeRow, persona, episodes)


ENGINE = Projector(
    name="engine",
    version=1,
    types=frozenset({StateSaved.TYPE, EpisodeNoted.TYPE}),
    tables=(EngineStateRow, EpisodeRow),
    fold=_fold,
)
