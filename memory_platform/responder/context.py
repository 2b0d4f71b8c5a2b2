"""Gathering what a turn could show the model, and composing a prompt from it within a budget."""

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
from memory_platform.memory.recall.query import RecallQuery
from memory_platform.memory.recall.search import Recall
from memory_platform.projection.runtime import READ_WAIT_S, Runtime
from memory_platform.responder.bearings import Bearings, BearingsWording, read_bearings
from memory_platform.responder.budget import Allocation, Priority
from memory_platform.responder.phrases import PHRASES
from memory_platform.responder.prompt import Piece, Sources, prompt_of
from memory_platform.responder.segments import Candidates, Wording
from memory_platform.schemas.events import PromptMessage
from memory_platform.schemas.limits import MAX_QUERY_CHARS
from memory_platform.schemas.results import Memory, Recollection, Segment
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
    hits: Recollection
    # Newest first.
    history: list[Memory]
    pinned: list[Memory]
    profile: list[Memory]
    bearings: Bearings
    sources: Sources


@dataclass(frozen=True)
class Composition:
    prompt: tuple[PromptMessage, ...]
    # The hits that are in the prompt, whether as memories, as facts or as recent turns.
    memories: list[Memory]
    segments: list[Segment]


def gather(runtime: Runtime, recall: Recall, persona: UUID, name: str, event: Event) -> Material:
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
    hits = Recollection()
    if settings.recall:
        query = RecallQuery(message.text[:MAX_QUERY_CHARS], message.at, settings.memories_per_turn, known_at=known_at)
        hits = recall.search(persona, query)
    with runtime.database.connection() as connection:
        events = read.by_seq(
            connection,
            persona,
            {*turns, *pinned, *profile, *bearings.seqs, *(hit.seq for hit in hits), *setting_seqs.values()},
        )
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
        hits,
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
    phrases = PHRASES[language_for(material.settings, material.message.text)]
    wording = Wording(material.sources, phrases, budget_chars)
    bearings = BearingsWording(material.bearings, material.sources, phrases)
    standing = [
        wording.opening(material.name),
        wording.identity(material.identity_seq),
        bearings.axioms(),
        wording.facts("pinned", Priority.FIXED, phrases.pinned, material.pinned),
        wording.facts("profile", Priority.P2, phrases.profile, material.profile),
    ]
    history = wording.history(material.history)
    # Of equal priorities the first is served first, so the latest turns come before the longer view.
    layers = bearings.layers(in_view={turn.seq for turn in material.history})

    # A hit that is already in view isn't shown twice. Leaving it out frees room, so nothing else drops out.
    candidates = [*standing, history, *layers, wording.memories(material.hits)]
    (*fixed, turns, _, _, _, _), _ = _fit(candidates, material.sources, budget_chars)
    shown = _seqs_in(*fixed, _from_a_user_on(turns))
    candidates[-1] = wording.memories([hit for hit in material.hits if hit.seq not in shown])
    (*fixed, turns, scene, chapter, rings, memories), segments = _fit(candidates, material.sources, budget_chars)
    turns = _from_a_user_on(turns)

    system = [piece for each, kept in zip(standing, fixed, strict=True) for piece in _under(each.heading, kept)]
    for each, kept in zip(layers[::-1], (rings, chapter, scene), strict=True):
        system += _under(each.heading, kept[::-1])
    today = phrases.today.format(date=phrases.date(material.message.at))
    recalled = _under(phrases.memories, memories)
    if material.settings.recall and not material.hits:
        recalled = [phrases.no_memories]
    said = [*wording.speaker_of(material.message), *material.sources.quote(material.message.seq)]
    prompt = prompt_of(
        [
            ("system", system),
            *((turn.role or "user", pieces) for turn, pieces in turns if turn),
            ("user", [*recalled, "\n\n" * bool(recalled), today, "\n\n", *said]),
        ]
    )
    in_view = _seqs_in(*fixed, turns, memories)
    return Composition(prompt, [hit for hit in material.hits if hit.seq in in_view], segments)


def _fit(candidates: list[Candidates], sources: Sources, budget_chars: int) -> tuple[list[Kept], list[Segment]]:
    claims = [each.claim(sources) for each in candidates]
    allocation = Allocation(claims, budget_chars)
    kept: list[Kept] = []
    segments = []
    for place, (each, claim) in enumerate(zip(candidates, claims, strict=True)):
        chosen = [(each.items[item], whole) for item, whole in sorted(allocation.kept[place].items())]
        kept.append([(item.memory, list(item.whole if whole else item.excerpt)) for item, whole in chosen])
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
