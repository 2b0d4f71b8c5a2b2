"""What the facts add to a turn: the pinned ones, the speaker's profile, and which lines are outdated."""

from collections.abc import Sequence
from datetime import datetime

from memory_platform.log.retraction import retracted_by
from memory_platform.memory.facts.outdated import ends_in
from memory_platform.memory.facts.people import read_noted_people
from memory_platform.memory.facts.profile import ProfileLine, arrange, pinned_among
from memory_platform.memory.facts.projector import FACT_TYPES, FACTS
from memory_platform.memory.facts.queries import read_for_profile
from memory_platform.memory.facts.statements import StatementFinder
from memory_platform.projection.view import LastingRead
from memory_platform.schemas.events import EventRetracted, MessagePerceived
from memory_platform.schemas.facts import UNNAMED, ExtractionRequested, Fact
from memory_platform.schemas.people import Person
from memory_platform.turn.participant import OpenTurn

_PROFILE = LastingRead("profile", [FACTS], FACT_TYPES)
_PEOPLE = LastingRead("people", [FACTS], _PROFILE.types)
_RETRACTED = LastingRead("retracted", [], [EventRetracted.TYPE])


def gather_facts(turn: OpenTurn, statements: StatementFinder) -> list[int]:
    """Finds the speaker's profile and the outdated lines, and returns the pinned facts."""
    view, now, facts = turn.view, _now(turn), speakers_facts(turn)
    _, user = _speaker(turn)
    ends = ends_in(view)
    facts = [fact for fact in facts if fact.id not in turn.left_alone]
    turn.outdated = ends.outdated_at(now)
    if turn.left_alone:
        # A line stays outdated even if what overtook it is left alone. Its mark then doesn't say what that is.
        turn.outdated = {
            line: [fact for fact in holding if fact not in turn.left_alone] for line, holding in turn.outdated.items()
        }
    if turn.settings.profile:
        turn.profile_lines = _profile(turn, facts, statements, user, now)
    return pinned_among(facts, now)


def speakers_facts(turn: OpenTurn) -> list[Fact]:
    view, wanted = turn.view, (*_speaker(turn), _now(turn).date())
    return view.reuse(
        _PROFILE, lambda connection: read_for_profile(connection, view.persona, view.position, *wanted), wanted
    )


def speakers_people(turn: OpenTurn) -> list[Person]:
    view, wanted = turn.view, _speaker(turn)
    noted = view.reuse(_PEOPLE, lambda connection: read_noted_people(connection, view.persona, *wanted), wanted)
    return [each.person for each in noted]


def _now(turn: OpenTurn) -> datetime:
    return turn.message.at if turn.view.position < turn.message.seq else turn.settings.now()


def _speaker(turn: OpenTurn) -> tuple[list[str] | None, str | None]:
    """The subjects that stand for them, and their id as a user. With no speaker named, it is anyone."""
    said, name = turn.request.message.body(MessagePerceived), turn.message.speaker
    return [name, *UNNAMED.values()] if name else None, said.user if said else None


def _profile(
    turn: OpenTurn, facts: Sequence[Fact], statements: StatementFinder, user: str | None, now: datetime
) -> list[ProfileLine]:
    view, candidates = turn.view, statements.candidates(turn.view)
    read_through = view.stream.latest([ExtractionRequested.TYPE]) if any(fact.said_at for fact in facts) else None
    # A line that a fact rests on would only say it again.
    hidden = {turn.message.seq, *turn.left_alone, *turn.outdated, *(seq for fact in facts for seq in fact.source_seqs)}
    if candidates.groups:
        hidden |= view.reuse(_RETRACTED, lambda connection: retracted_by(connection, view.persona, view.position))
    lasting = candidates.lasting_statements(turn.message.speaker, user, hidden, view.position, read_through)
    current = [fact for fact in facts if fact.id not in turn.outdated or fact.importance == "vital"]
    return arrange(current, lasting, candidates.rated_facts, now)
