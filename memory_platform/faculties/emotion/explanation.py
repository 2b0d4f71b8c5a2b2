"""How emotion steered a turn, read back from the log."""

from uuid import UUID

from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.schemas.emotion import Attention, Card, CardWritten, Fragment, MonologueWritten
from memory_platform.schemas.events import MessagePerceived
from memory_platform.services.database import Connection
from memory_platform.turn.explanation import Explained, LoggedTurn
from memory_platform.turn.prompt import ERASED


def explain(connection: Connection, persona: UUID, turn: LoggedTurn) -> Explained:
    return Explained({"attention": _attention_in(connection, persona, turn.message, turn.context.seq)})


def _attention_in(connection: Connection, persona: UUID, event: Event, context_seq: int) -> Attention | None:
    """None if the turn had no card, or that has been erased. A message may have had other turns."""
    cards = [each for each in read.made_from(connection, persona, event, CardWritten.TYPE) if each.seq < context_seq]
    card, message = cards[-1].body(CardWritten) if cards else None, event.body(MessagePerceived)
    if card is None or message is None:
        return None
    monologues = read.made_from(connection, persona, event, MonologueWritten.TYPE)
    monologues = [each for each in monologues if cards[-1].seq < each.seq < context_seq]
    monologue = monologues[-1].body(MonologueWritten) if monologues else None
    slots = dict(line.partition(": ")[::2] for line in monologue.text.split("\n")) if monologue else {}
    direction, _, image = card.text.partition("\n")
    return Attention(
        valence=card.valence / 1000,
        arousal=card.arousal / 1000,
        openness=card.openness / 1000,
        hops=card.hops,
        fragments=[
            Fragment(message.text[each.start : each.end], each.salience / 1000, each.kept) for each in card.fragments
        ],
        card=Card(card.v / 1000, card.a / 1000, direction, image, card.breadth / 1000, card.mode),
        card_origin=card.origin,
        card_model=card.model,
        card_fault=card.fault,
        by_direction=list(card.by_direction),
        by_edges=list(card.by_edges),
        ruminating=list(card.ruminating),
        vetoed=list(monologue.vetoed) if monologue else [],
        monologue={ERASED: ERASED} if monologues and not monologue else slots,
    )
