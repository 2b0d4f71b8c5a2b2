"""Reading what a turn could show beside its hits: the latest turns, facts and the long view."""

from collections.abc import Sequence

from memory_platform.memory.facts.statements import StatementFinder
from memory_platform.memory.items import VISIBILITY, memory_of
from memory_platform.memory.messages import latest_in_conversation
from memory_platform.schemas.axioms import AxiomProposed
from memory_platform.schemas.results import Memory
from memory_platform.turn.facts import gather_facts
from memory_platform.turn.long_view import read_long_view
from memory_platform.turn.participant import OpenTurn
from memory_platform.turn.profile import successors_shown


def gather(turn: OpenTurn, statements: StatementFinder) -> None:
    view, settings, message, relayed = turn.view, turn.settings, turn.message, turn.relayed
    assert message.conversation is not None
    view.catch_up(*VISIBILITY)
    with view.runtime.database.connection() as connection:
        latest = latest_in_conversation(
            connection, view.persona, message.conversation, settings.history_turns, view.position
        )
        history = [seq for seq in (*(relayed.just_kept if relayed else ()), *latest) if seq != message.seq]
    turn.long_view = read_long_view(view, history)
    pinned = gather_facts(turn, statements)
    profile = [line.seq for line in turn.profile_lines]
    turn.long_view.axioms.extend(event.seq for event in view.supposed if event.type == AxiomProposed.TYPE)

    wanted = {*history, *pinned, *profile, *turn.long_view.seqs, *view.setting_seqs.values()}
    wanted.update(hit.seq for hit in turn.hits)
    for participant in turn.participants:
        wanted.update(participant.gather())
    wanted |= successors_shown(turn.outdated, wanted)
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
