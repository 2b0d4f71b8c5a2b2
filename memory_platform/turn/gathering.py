"""Reading what a turn could show beside its hits: the latest turns, facts and the long view."""

from collections.abc import Sequence

from memory_platform.memory.facts.outdated import outdated_lines, read_ends
from memory_platform.memory.facts.profile import arrange, pinned_among
from memory_platform.memory.facts.projector import FACT_TYPES, FACTS
from memory_platform.memory.facts.queries import read_for_profile
from memory_platform.memory.items import VISIBILITY, memory_of
from memory_platform.memory.messages import latest_in_conversation
from memory_platform.projection.view import LastingRead
from memory_platform.schemas.axioms import AxiomProposed
from memory_platform.schemas.events import MessagePerceived
from memory_platform.schemas.facts import UNNAMED
from memory_platform.schemas.results import Memory
from memory_platform.turn.long_view import read_long_view
from memory_platform.turn.participant import OpenTurn
from memory_platform.turn.profile import successors_shown

_PROFILE = LastingRead("profile", [FACTS], FACT_TYPES)
_ENDS = LastingRead("ends of facts", [FACTS], FACT_TYPES)


def gather(turn: OpenTurn) -> None:
    view, settings, message, relayed = turn.view, turn.settings, turn.message, turn.relayed
    assert message.conversation is not None
    view.catch_up(*VISIBILITY)
    with view.runtime.database.connection() as connection:
        latest = latest_in_conversation(
            connection, view.persona, message.conversation, settings.history_turns, view.position
        )
        history = [seq for seq in (*(relayed.just_kept if relayed else ()), *latest) if seq != message.seq]
    turn.long_view = read_long_view(view, history)
    pinned = gather_facts(turn)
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


def gather_facts(turn: OpenTurn) -> list[int]:
    """Finds the speaker's profile and the outdated lines, and returns the pinned facts."""
    view, message = turn.view, turn.message
    now = message.at if view.position < message.seq else turn.settings.now()
    said = turn.request.message.body(MessagePerceived)
    user = said.user if said else None
    # With no speaker named, it is about anyone.
    subjects = [message.speaker, *UNNAMED.values()] if message.speaker else None
    wanted = subjects, user, now.date()
    facts = view.reuse(
        _PROFILE, lambda connection: read_for_profile(connection, view.persona, view.position, *wanted), wanted
    )
    ends = view.reuse(_ENDS, lambda connection: read_ends(connection, view.persona, view.position))
    turn.outdated = outdated_lines(ends, now)
    if turn.settings.profile:
        current = [fact for fact in facts if fact.id not in turn.outdated or fact.importance == "vital"]
        turn.profile_lines = arrange(current, [], {}, now)
    return pinned_among(facts, now)
