"""The tables of logged states, episodes and self patches."""

from collections.abc import Sequence
from uuid import UUID

from memory_platform.log.event import Event
from memory_platform.projection.kinds import Projector
from memory_platform.projection.rows import delete_at, insert_rows
from memory_platform.schemas.engine import EpisodeNoted, SelfPatched, StateSaved
from memory_platform.schemas.engine_tables import EngineStateRow, EpisodeRow, SelfPatchRow
from memory_platform.schemas.events import EventRetracted
from memory_platform.services.database import Connection


def _fold(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    states, episodes, patches, retracted = [], [], [], []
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
        elif patch := event.body(SelfPatched):
            patches.append(vars(patch) | row | {"span_start": patch.start, "span_end": patch.end})
        elif retraction := event.body(EventRetracted):
            retracted.append(retraction.seq)
    insert_rows(connection, EngineStateRow, persona, states)
    insert_rows(connection, EpisodeRow, persona, episodes)
    insert_rows(connection, SelfPatchRow, persona, patches)
    if retracted:
        connection.execute("DELETE FROM self_patch WHERE persona = %s AND seq = ANY(%s)", [persona, retracted])


def _forget(connection: Connection, persona: UUID, erased: Sequence[Event], through: int) -> bool:
    delete_at(connection, persona, [event.seq for event in erased], *ENGINE.tables)
    return True


ENGINE = Projector(
    name="engine",
    version=1,
    types=frozenset(body.TYPE for body in (StateSaved, EpisodeNoted, SelfPatched, EventRetracted)),
    tables=(EngineStateRow, EpisodeRow, SelfPatchRow),
    fold=_fold,
    forget=_forget,
)
