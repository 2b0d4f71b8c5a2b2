"""Reading what a turn could show beside its hits: the latest turns, facts and the long view."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from memory_platform.memory.facts.statements import StatementFinder
from memory_platform.memory.items import VISIBILITY, memory_of
from memory_platform.memory.messages import latest_talk
from memory_platform.memory.recall.query import Occasion
from memory_platform.memory.recall.talk import TALK_LINES
from memory_platform.schemas.axioms import AxiomProposed
from memory_platform.schemas.people import PersonNoted
from memory_platform.schemas.results import Memory
from memory_platform.turn.facts import gather_facts, speakers_facts, speakers_people
from memory_platform.turn.long_view import read_long_view
from memory_platform.turn.participant import OpenTurn
from memory_platform.turn.profile import successors_shown
from memory_platform.turn.prompt import ERASED
from memory_platform.turn.referents import with_people
from memory_platform.turn.relayed import Relayed
from memory_platform.turn.segments import GAP


def read_talk(turn: OpenTurn) -> list[int]:
    """Tells the turn what its message follows, before recall. Returns the seqs of the latest turns, newest first."""
    view, settings, message, relayed = turn.view, turn.settings, turn.message, turn.relayed
    assert message.conversation is not None
    view.catch_up(*VISIBILITY)
    with view.runtime.database.connection() as connection:
        latest = latest_talk(connection, view.persona, message.conversation, settings.history_turns, view.position)
    latest = [line for line in latest if line.seq != message.seq]
    turn.last_heard_at = next((line.at for line in latest if line.role == "user"), None)
    hidden = turn.left_alone - turn.raised_again
    latest = [line for line in latest if line.seq not in hidden]
    talk = _clients_talk(relayed, message) if relayed and relayed.has_turns else latest
    sitting_began = message.at - timedelta(minutes=settings.scene_quiet_minutes)
    turn.occasion = Occasion(message.speaker, talk[:TALK_LINES], sitting_began)
    if settings.recall and view.stream.latest([PersonNoted.TYPE]):
        turn.occasion = with_people(turn.occasion, message.text, speakers_people(turn), speakers_facts(turn))
    just_kept = (seq for seq in (relayed.just_kept if relayed else ()) if seq not in hidden)
    return [*just_kept, *(line.seq for line in latest)]


def _clients_talk(relayed: Relayed, message: Memory) -> list[Memory]:
    """A client's history is the talk even where none of it is logged."""
    talk = []
    for part in relayed.history[: -2 * TALK_LINES - 1 : -1]:
        if part.seq and (line := memory_of(relayed.events[part.seq])):
            talk.append(line)
        elif part.sent.role in ("user", "assistant") and part.sent.content not in (ERASED, GAP):
            talk.append(replace(message, seq=0, role=part.sent.role, text=part.sent.content))
    return talk


def gather(turn: OpenTurn, statements: StatementFinder, history: list[int]) -> None:
    view, relayed = turn.view, turn.relayed
    view.catch_up(*VISIBILITY)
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
