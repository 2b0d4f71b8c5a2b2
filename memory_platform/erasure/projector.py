"""The requests to leave something alone that wait for an answer, and the matters that wait for the model's review."""

from collections.abc import Sequence
from uuid import UUID

from memory_platform.erasure.pleas import plea_in
from memory_platform.log.event import Event
from memory_platform.projection.kinds import Projector
from memory_platform.projection.rows import delete_at, insert_rows
from memory_platform.schemas.events import MessagePerceived
from memory_platform.schemas.leaving_alone import MatterLeftAlone, MatterReopened, MatterReviewed
from memory_platform.schemas.leaving_alone_tables import PleaRow, UnreviewedRow
from memory_platform.services.database import Connection


def said_by_a_user(event: Event) -> MessagePerceived | None:
    """Hearsay has sources, and asks for nothing."""
    said = None if event.sources else event.body(MessagePerceived)
    return said if said and said.role == "user" else None


def _fold(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    pleas, answered, unreviewed, reviewed = [], [], [], []
    for event in events:
        if said := said_by_a_user(event):
            if plea_in(said.text, live=said.live):
                pleas.append({"subject": event.seq, "generation": 0, "live": said.live})
        elif matter := event.body(MatterLeftAlone):
            if matter.asked_in:
                answered.append(matter.asked_in)
            if (matter.asked_in or matter.told_in or matter.in_view) and not matter.is_for_a_user:
                unreviewed.append({"subject": event.seq, "generation": 0, "live": True})
        elif outcome := event.body(MatterReviewed) or event.body(MatterReopened):
            reviewed.append(outcome.matter)
    insert_rows(connection, PleaRow, persona, pleas)
    delete_at(connection, persona, answered, PleaRow)
    insert_rows(connection, UnreviewedRow, persona, unreviewed)
    delete_at(connection, persona, reviewed, UnreviewedRow)


def _forget(connection: Connection, persona: UUID, erased: Sequence[Event], through: int) -> bool:
    delete_at(connection, persona, [event.seq for event in erased], PleaRow)
    return all(event.type == MessagePerceived.TYPE for event in erased)


PLEAS = Projector(
    name="pleas",
    version=3,
    types=frozenset({MessagePerceived.TYPE, MatterLeftAlone.TYPE, MatterReviewed.TYPE, MatterReopened.TYPE}),
    tables=(PleaRow, UnreviewedRow),
    fold=_fold,
    forget=_forget,
)
