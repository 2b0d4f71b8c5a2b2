"""Gathering what a turn could show the model."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from uuid import UUID

from memory_platform.faculties.engine.projector import ENGINE
from memory_platform.faculties.engine.run import Run
from memory_platform.faculties.forecasts.evidence import OUTCOME_TOPIC
from memory_platform.faculties.identity.anchors import ANCHORS
from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.log.settings import settings_with_sources
from memory_platform.memory.axioms import AXIOMS
from memory_platform.memory.background import Background
from memory_platform.memory.facts.extraction import UNNAMED
from memory_platform.memory.facts.queries import FactFilter, read_facts
from memory_platform.memory.items import VISIBILITY, memory_of
from memory_platform.memory.messages import latest_in_conversation
from memory_platform.projection.runtime import READ_WAIT_S, Runtime
from memory_platform.schemas.results import Memory
from memory_platform.schemas.settings import Settings
from memory_platform.services.database import Connection
from memory_platform.turn.character import Character, read_character
from memory_platform.turn.inner_state import InnerState, read_inner_state
from memory_platform.turn.long_view import LongView, read_long_view
from memory_platform.turn.prompt import Sources
from memory_platform.turn.relayed import Relayed
from memory_platform.turn.steering import Steered

_PROFILE_FACTS = 12


@dataclass(frozen=True)
class Asked:
    """A message that wants an answer."""

    persona: UUID
    name: str
    settings: Settings
    message: Event
    supplement: Event | None = None
    # For a message that has had a turn before: the head of the log now.
    again_at: int | None = None
    relayed: Relayed | None = None

    @property
    def known_at(self) -> int:
        return self.again_at or self.message.seq - 1


@dataclass(frozen=True)
class Material:
    name: str
    message: Memory
    settings: Settings
    identity_seq: int | None
    steered: Steered
    # Newest first.
    history: list[Memory]
    pinned: list[Memory]
    profile: list[Memory]
    bearings: LongView
    inner: InnerState | None
    character: Character
    supplement_seq: int | None
    sources: Sources
    # The position at which it was read.
    known_at: int
    relayed: Relayed | None = None
    # Set for the persona of another persona's user.
    background: Background | None = None

    @property
    def supplement(self) -> str:
        return (self.supplement_seq and self.sources.field(self.supplement_seq, "text")) or ""

    def having(self, steered: Steered, events: Iterable[Event]) -> "Material":
        """With what the turn itself has logged since."""
        sources = Sources(self.sources.events | {event.seq: event for event in events})
        return replace(self, steered=steered, sources=sources)


def gather(runtime: Runtime, asked: Asked, steered: Steered, run: Run | None) -> Material:
    persona, event, supplement, relayed = asked.persona, asked.message, asked.supplement, asked.relayed
    message, known_at = memory_of(event), asked.known_at
    assert message is not None
    assert message.conversation is not None
    runtime.advance(persona, (*VISIBILITY, AXIOMS, ANCHORS, ENGINE), through=known_at, within_s=READ_WAIT_S)
    with runtime.database.connection() as connection:
        settings, setting_seqs = settings_with_sources(connection, persona, known_at)
        turns = latest_in_conversation(connection, persona, message.conversation, settings.history_turns, known_at)
        turns = [seq for seq in (*(relayed.just_kept if relayed else ()), *turns) if seq != event.seq]
        pinned, profile = _facts_for(connection, persona, message, settings, known_at)
        bearings = read_long_view(connection, persona, settings, known_at, turns, with_rings=settings.rings_in_context)
        hits = steered.hits
        wanted = {*turns, *pinned, *profile, *bearings.seqs, *(hit.seq for hit in hits), *setting_seqs.values()}
        inner = read_inner_state(connection, persona, run, [hit.seq for hit in hits], event.seq) if run else None
        character = read_character(connection, persona, settings, message.text)
        wanted.update(inner.seqs if inner else (), (anchor.seq for anchor in character.anchors))
        wanted.update(filter(None, [steered.narrative_seq]))
        events = dict(relayed.events) if relayed else {}
        events |= read.by_seq(connection, persona, wanted - events.keys())
    # Something may have been erased since it was found.
    hits[:] = [hit for hit in hits if events[hit.seq].json is not None]
    history, pinned_facts, profile_facts = (
        [memory for seq in seqs if (memory := memory_of(events[seq]))] for seqs in (turns, pinned, profile)
    )
    sources = Sources(events | {each.seq: each for each in (event, supplement) if each})
    return Material(
        settings.own_name or asked.name,
        message,
        settings,
        setting_seqs.get("identity"),
        steered,
        history,
        pinned_facts,
        profile_facts,
        bearings,
        inner,
        character,
        supplement and supplement.seq,
        sources,
        known_at,
        relayed,
    )


def _facts_for(
    connection: Connection, persona: UUID, message: Memory, settings: Settings, known_at: int
) -> tuple[list[int], list[int]]:
    """The pinned facts, and the latest others about the speaker. With no speaker named, about anyone."""
    current = FactFilter(true_at=message.at if known_at < message.seq else settings.now(), known_at=known_at)
    pinned = [fact.id for fact in read_facts(connection, persona, replace(current, only_pinned=True))]
    subjects = [message.speaker, *UNNAMED.values()] if message.speaker else None
    # The outcomes of an imported track record would crowd out all else.
    latest = replace(current, subjects=subjects, without_topic=OUTCOME_TOPIC, latest=_PROFILE_FACTS * settings.profile)
    return pinned, [fact.id for fact in reversed(read_facts(connection, persona, latest)) if not fact.pinned]
