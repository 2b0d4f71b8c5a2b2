"""Reading what a turn could show beside its hits: the latest turns, facts and the long view."""

from collections.abc import Sequence
from dataclasses import replace

from memory_platform.memory.facts.extraction import UNNAMED
from memory_platform.memory.facts.queries import FactFilter, read_facts
from memory_platform.memory.items import VISIBILITY, memory_of
from memory_platform.memory.messages import latest_in_conversation
from memory_platform.schemas.axioms import AxiomProposed
from memory_platform.schemas.facts import OUTCOME_TOPIC
from memory_platform.schemas.results import Memory
from memory_platform.services.database import Connection
from memory_platform.turn.long_view import read_long_view
from memory_platform.turn.participant import OpenTurn

_PROFILE_FACTS = 12


def gather(turn: OpenTurn) -> None:
    view, settings, message, relayed = turn.view, turn.settings, turn.message, turn.relayed
    assert message.conversation is not None
    view.catch_up(*VISIBILITY)
    with view.runtime.database.connection() as connection:
        latest = latest_in_conversation(
            connection, view.persona, message.conversation, settings.history_turns, view.position
        )
        history = [seq for seq in (*(relayed.just_kept if relayed else ()), *latest) if seq != message.seq]
        pinned, profile = _facts_for(connection, turn)
    turn.long_view = read_long_view(view, history)
    turn.long_view.axioms.extend(event.seq for event in view.supposed if event.type == AxiomProposed.TYPE)

    wanted = {*history, *pinned, *profile, *turn.long_view.seqs, *view.setting_seqs.values()}
    wanted.update(hit.seq for hit in turn.hits)
    for participant in turn.participants:
        wanted.update(participant.gather())
    given = [*(relayed.events.values() if relayed else ()), turn.request.message]
    if turn.request.supplement:
        given.append(turn.request.supplement)
    view.remember(given)
    events = view.events(wanted)
    turn.quote_from([*events.values(), *given])

    def memories(seqs: Sequence[int]) -> list[Memory]:
        return [memory for seq in seqs if (memory := memory_of(events[seq]))]

    # Something may have been erased since it was found.
    turn.hits[:] = [hit for hit in turn.hits if events[hit.seq].json is not None]
    turn.history, turn.pinned, turn.profile = memories(history), memories(pinned), memories(profile)


def _facts_for(connection: Connection, turn: OpenTurn) -> tuple[list[int], list[int]]:
    """The pinned facts, and the latest others about the speaker. With no speaker named, about anyone."""
    view, message = turn.view, turn.message
    true_at = message.at if view.position < message.seq else turn.settings.now()
    current = FactFilter(true_at=true_at, known_at=view.position)
    pinned = [fact.id for fact in read_facts(connection, view.persona, replace(current, only_pinned=True))]
    if not turn.settings.profile:
        return pinned, []
    subjects = [message.speaker, *UNNAMED.values()] if message.speaker else None
    # The outcomes of an imported track record would crowd out all else.
    latest = replace(current, subjects=subjects, without_topic=OUTCOME_TOPIC, latest=_PROFILE_FACTS)
    return pinned, [fact.id for fact in reversed(read_facts(connection, view.persona, latest)) if not fact.pinned]
