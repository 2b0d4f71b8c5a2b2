"""Gathering what a turn could show the model, and composing a prompt from it within a budget."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.log.settings import settings_with_sources
from memory_platform.memory.axioms import AXIOMS
from memory_platform.memory.facts.extraction import UNNAMED
from memory_platform.memory.facts.queries import FactFilter, read_facts
from memory_platform.memory.items import VISIBILITY, memory_of
from memory_platform.memory.language import language_for
from memory_platform.memory.messages import latest_in_conversation
from memory_platform.projection.runtime import READ_WAIT_S, Runtime
from memory_platform.responder.bearings import Bearings, BearingsWording, read_bearings
from memory_platform.responder.budget import Allocation, Priority
from memory_platform.responder.phrases import PHRASES
from memory_platform.responder.prompt import Piece, Sources, prompt_of
from memory_platform.responder.segments import Candidates, Wording
from memory_platform.responder.stance import StanceWording
from memory_platform.responder.steering import Steered
from memory_platform.schemas.events import PromptMessage
from memory_platform.schemas.results import Memory, Segment
from memory_platform.schemas.settings import Settings
from memory_platform.services.database import Connection

_PROFILE_FACTS = 12

Kept = list[tuple[Memory | None, list[Piece]]]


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
    bearings: Bearings
    sources: Sources

    def having(self, steered: Steered, events: Iterable[Event]) -> "Material":
        """With what the turn itself has logged since."""
        sources = Sources(self.sources.events | {event.seq: event for event in events})
        return replace(self, steered=steered, sources=sources)


@dataclass(frozen=True)
class Composition:
    prompt: tuple[PromptMessage, ...]
    # The hits that are in the prompt, whether as memories, as facts or as recent turns.
    memories: list[Memory]
    segments: list[Segment]


def gather(runtime: Runtime, persona: UUID, name: str, event: Event, steered: Steered) -> Material:
    """Everything is read as the log stood just before this message."""
    message, known_at = memory_of(event), event.seq - 1
    assert message is not None
    assert message.conversation is not None
    runtime.advance(persona, (*VISIBILITY, AXIOMS), within_s=READ_WAIT_S)
    with runtime.database.connection() as connection:
        settings, setting_seqs = settings_with_sources(connection, persona, known_at)
        turns = latest_in_conversation(connection, persona, message.conversation, settings.history_turns, known_at)
        pinned, profile = _facts_for(connection, persona, message, settings)
        bearings = read_bearings(connection, persona, settings, known_at, turns, with_rings=settings.rings_in_context)
        hits = steered.hits
        wanted = {*turns, *pinned, *profile, *bearings.seqs, *(hit.seq for hit in hits), *setting_seqs.values()}
        events = read.by_seq(connection, persona, wanted | set(filter(None, [steered.narrative_seq])))
    # Something may have been erased since it was found.
    hits[:] = [hit for hit in hits if events[hit.seq].json is not None]
    history, pinned_facts, profile_facts = (
        [memory for seq in seqs if (memory := memory_of(events[seq]))] for seqs in (turns, pinned, profile)
    )
    sources = Sources(events | {event.seq: event})
    return Material(
        name,
        message,
        settings,
        setting_seqs.get("identity"),
        steered,
        history,
        pinned_facts,
        profile_facts,
        bearings,
        sources,
    )


def _facts_for(
    connection: Connection, persona: UUID, message: Memory, settings: Settings
) -> tuple[list[int], list[int]]:
    """The pinned facts, and the latest others about the speaker. With no speaker named, about anyone."""
    current = FactFilter(true_at=message.at, known_at=message.seq - 1)
    pinned = [fact.id for fact in read_facts(connection, persona, replace(current, only_pinned=True))]
    subjects = [message.speaker, *UNNAMED.values()] if message.speaker else None
    latest = replace(current, subjects=subjects, latest=_PROFILE_FACTS if settings.profile else 0)
    return pinned, [fact.id for fact in reversed(read_facts(connection, persona, latest)) if not fact.pinned]


def compose(material: Material, budget_chars: int) -> Composition:
    """What never changes comes first and the memories come last, so that a server's prefix cache holds."""
    language, hits = language_for(material.settings, material.message.text), material.steered.hits
    phrases = PHRASES[language]
    wording = Wording(material.sources, phrases, budget_chars)
    bearings = BearingsWording(material.bearings, material.sources, phrases)
    emotion = StanceWording(material.steered, material.settings, material.sources, language)
    standing = [
        wording.opening(material.name),
        wording.identity(material.identity_seq),
        bearings.axioms(),
        wording.facts("pinned", Priority.FIXED, phrases.pinned, material.pinned),
        wording.facts("profile", Priority.P2, phrases.profile, material.profile),
        emotion.narrative(),
    ]
    # Of equal priorities the first is served first, so the latest turns come before the longer view.
    layers = bearings.layers(in_view={turn.seq for turn in material.history})
    # These change with every turn, and go between the memories and the message.
    passing = [emotion.stance(), emotion.monologue()]
    candidates = [*standing, wording.history(material.history), *layers, *passing, wording.memories(hits)]

    # A hit that is already in view isn't shown twice. Leaving it out frees room, so nothing else drops out.
    kept, _ = _fit(candidates, material.sources, budget_chars)
    shown = _seqs_in(*(kept[each.name] for each in standing), _from_a_user_on(kept["history"]))
    candidates[-1] = wording.memories([hit for hit in hits if hit.seq not in shown])
    kept, segments = _fit(candidates, material.sources, budget_chars)
    turns = _from_a_user_on(kept["history"])

    system = [piece for each in standing for piece in _under(each.heading, kept[each.name])]
    system += [piece for each in layers[::-1] for piece in _under(each.heading, kept[each.name][::-1])]
    paragraphs = [
        [phrases.no_memories] if material.settings.recall and not hits else _under(phrases.memories, kept["memories"]),
        *(_under(each.heading, kept[each.name]) for each in passing),
        [phrases.today.format(date=phrases.date(material.message.at))],
        [*wording.speaker_of(material.message), *emotion.message(material.message.seq)],
    ]
    prompt = prompt_of(
        [
            ("system", system),
            *((turn.role or "user", pieces) for turn, pieces in turns if turn),
            *(("user", pieces) for pieces in paragraphs if pieces),
        ]
    )
    in_view = _seqs_in(*(kept[each.name] for each in standing), turns, kept["memories"])
    return Composition(prompt, [hit for hit in hits if hit.seq in in_view], segments)


def _fit(candidates: list[Candidates], sources: Sources, budget_chars: int) -> tuple[dict[str, Kept], list[Segment]]:
    claims = [each.claim(sources) for each in candidates]
    allocation = Allocation(claims, budget_chars)
    kept: dict[str, Kept] = {}
    segments = []
    for place, (each, claim) in enumerate(zip(candidates, claims, strict=True)):
        chosen = [(each.items[item], whole) for item, whole in sorted(allocation.kept[place].items())]
        kept[each.name] = [(item.memory, list(item.whole if whole else item.excerpt)) for item, whole in chosen]
        chars = sum(size.whole for size in claim.sizes) + claim.heading if claim.sizes else 0
        segments.append(Segment(each.name, each.priority.value, chars, allocation.kept_chars(place)))
    return kept, segments


def _seqs_in(*segments: Kept) -> set[int]:
    return {memory.seq for kept in segments for memory, _ in kept if memory}


def _from_a_user_on(newest_first: Kept) -> Kept:
    """Oldest first. Some chat templates refuse a conversation that the assistant opens."""
    turns = newest_first[::-1]
    first = next((place for place, (turn, _) in enumerate(turns) if turn and turn.role != "assistant"), len(turns))
    return turns[first:]


def _under(heading: str, kept: Kept) -> list[Piece]:
    return [heading, *(piece for _, pieces in kept for piece in pieces)] if kept else []
