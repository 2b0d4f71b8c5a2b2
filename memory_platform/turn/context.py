"""Composing a prompt from a turn's material, within a budget."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from memory_platform.faculties.identity.evasion import recites
from memory_platform.memory.language import language_for
from memory_platform.schemas.events import PromptMessage
from memory_platform.schemas.results import Memory, Segment
from memory_platform.turn.budget import Allocation, Priority, left_by_supplement
from memory_platform.turn.character import CharacterWording
from memory_platform.turn.inner_state import InnerStateWording
from memory_platform.turn.long_view import LongViewWording
from memory_platform.turn.material import Material
from memory_platform.turn.phrases import PHRASES
from memory_platform.turn.prompt import Piece, Sources, prompt_of
from memory_platform.turn.segments import GAP, Candidates, Wording
from memory_platform.turn.stance import StanceWording

# Each step down leaves this share of the room; the last leaves only what is never cut.
_SHRINKING = (1.0, 0.7, 0.5, 0.35, 0.2, 0.1, 0.03, 0.0)


class Room(NamedTuple):
    """In characters."""

    budget: int
    supplement: int
    # Where a chat client's history begins, in messages.
    start: int = 0


class _Kept(NamedTuple):
    memory: Memory | None
    pieces: list[Piece]
    # The item before it was left out.
    follows_gap: bool


@dataclass(frozen=True)
class Composition:
    prompt: tuple[PromptMessage, ...]
    # The hits that are in the prompt, whether as memories, as facts or as recent turns.
    memories: list[Memory]
    segments: list[Segment]


def rooms_for(material: Material, budget_chars: int) -> Iterator[Room]:
    """The full room, and then ever less for a model whose window is too small. A long supplement gives way first."""
    supplement = len(material.supplement)
    budget = left_by_supplement(budget_chars, supplement)
    while supplement > max(budget, 1):
        yield Room(budget, supplement)
        supplement = int(supplement * _SHRINKING[1])
    start = 0
    # So does a client's history, down to its latest exchange: what is cut from it can still be recalled.
    for later in material.relayed.starts() if material.relayed else ():
        yield Room(budget, supplement, start)
        start = later
    yield from (Room(int(budget * share), int(supplement * share), start) for share in _SHRINKING)
    if material.relayed and material.relayed.history:
        yield Room(0, 0, len(material.relayed.history))


def compose(material: Material, room: Room) -> Composition:
    """What never changes comes first, and what changes with each turn last, so that a server's prefix cache holds."""
    settings, sources, hits = material.settings, material.sources, material.steered.hits
    language = language_for(settings, material.message.text)
    phrases = PHRASES[language]
    wording = Wording(sources, phrases, room.budget)
    bearings = LongViewWording(material.bearings, sources, phrases)
    emotion = StanceWording(material.steered, settings, sources, language)
    inner = InnerStateWording(material.inner if settings.engine_in_context else None, sources, language)
    character = CharacterWording(material.character, settings, sources, language)
    reminders, correction = character.reminders(), character.correction()
    standing = [
        character.opening() or wording.opening(material.name),
        wording.identity(material.identity_seq),
        *character.standing(),
        bearings.axioms(),
        inner.self_patches(),
        wording.facts("pinned", Priority.FIXED, phrases.pinned, material.pinned),
        wording.facts("profile", Priority.P2, phrases.profile, material.profile),
        emotion.narrative(),
    ]
    relayed = material.relayed.seqs_from(room.start) if material.relayed else set()
    turns = [] if material.relayed and material.relayed.has_turns else material.history
    layers = bearings.layers(in_view={*relayed, *(turn.seq for turn in turns)})
    figures, episodes, passing = inner.figures(), inner.episodes(), [emotion.stance(), emotion.monologue()]
    if (rejected := material.character.correction) and recites(sources.field(rejected.draft_seq, "text") or ""):
        # A model that has just read its prompt out would do so again with the engine's lines, or with a correction.
        figures = replace(inner, state=None).figures()
        correction = correction if rejected.shown_chars else replace(correction, items=[])
    # Told that it has no memory of the matter, a model denies knowing even what its anchors say.
    is_anchored = any(each.name == "asked" and each.items for each in reminders)
    today = wording.today(material.message.at, found_nothing=settings.recall and not hits and not is_anchored)
    # Of equal priorities the first is served first, so the latest turns come before the longer view.
    history = wording.history(turns)
    candidates = [*standing, today, history, episodes, *layers, *passing, *figures, *reminders, correction]

    # A hit that is in view anyway isn't shown twice. Each round finds which of those were cut after all.
    elsewhere = {memory.seq for memory in (*material.pinned, *material.profile, *turns)} | relayed
    twice = elsewhere.intersection(hit.seq for hit in hits)
    while True:
        memories = wording.memories([hit for hit in hits if hit.seq not in twice])
        kept, segments = _fit([*candidates, memories], sources, room.budget)
        in_view = _seqs_in(*kept.values()) | relayed
        if twice <= in_view:
            break
        twice &= in_view

    def worded(*parts: Candidates) -> list[Piece]:
        return [piece for each in parts for piece in _under(each, kept[each.name])]

    system = [*worded(*standing), *(piece for each in layers[::-1] for piece in _under(each, kept[each.name][::-1]))]
    paragraphs = [
        worded(*figures),
        worded(episodes),
        worded(memories),
        wording.supplement(material.supplement_seq, room.supplement),
        *map(worded, (*passing, today, *reminders)),
        [*wording.speaker_of(material.message), *emotion.message(material.message.seq)],
        worded(correction),
    ]
    prompt = prompt_of([("system", system), *_turns(kept["history"]), *(("user", each) for each in paragraphs if each)])
    if material.supplement:
        segments.append(Segment("supplement", "caller", len(material.supplement), room.supplement))
    return Composition(prompt, [hit for hit in hits if hit.seq in in_view], segments)


def _fit(
    candidates: list[Candidates], sources: Sources, budget_chars: int
) -> tuple[dict[str, list[_Kept]], list[Segment]]:
    claims = [each.claim(sources) for each in candidates]
    allocation = Allocation(claims, budget_chars)
    kept, segments = {}, []
    for place, (each, claim, chosen) in enumerate(zip(candidates, claims, allocation.kept, strict=True)):
        items = ((number, each.items[number], whole) for number, whole in sorted(chosen.items()))
        kept[each.name] = [
            _Kept(item.memory, list(item.whole if whole else item.excerpt), number > 0 and number - 1 not in chosen)
            for number, item, whole in items
        ]
        segments.append(Segment(each.name, each.priority.value, claim.chars, allocation.kept_chars(place)))
    return kept, segments


def _seqs_in(*segments: list[_Kept]) -> set[int]:
    return {each.memory.seq for kept in segments for each in kept if each.memory}


def _turns(newest_first: list[_Kept]) -> Iterator[tuple[str, list[Piece]]]:
    """Oldest first. Some chat templates refuse a conversation that the assistant opens."""
    for place, (turn, pieces, is_before_gap) in enumerate(newest_first[::-1]):
        role = (turn and turn.role) or "user"
        if place == 0 and role == "assistant":
            yield "user", [GAP]
        yield role, pieces
        if is_before_gap:
            yield "user", [GAP]


def _under(segment: Candidates, kept: list[_Kept]) -> list[Piece]:
    marked = (piece for each in kept for piece in ((segment.gap or "") * each.follows_gap, *each.pieces) if piece)
    return [segment.heading, *marked] if kept else []
