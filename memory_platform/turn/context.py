"""Composing a prompt from a turn's material, within a budget."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from memory_platform.memory.text.grammar import is_only_attachments
from memory_platform.schemas.events import PromptMessage
from memory_platform.schemas.results import Memory, Segment
from memory_platform.turn.budget import EVIDENCE, Allocation, Priority, left_by_supplement
from memory_platform.turn.left_alone import acknowledgement, without_left_alone
from memory_platform.turn.long_view import LongViewWording
from memory_platform.turn.participant import Composition, OpenTurn, Slot
from memory_platform.turn.phrases import PHRASES
from memory_platform.turn.profile import marking, profile_segments
from memory_platform.turn.prompt import Piece, Sources, prompt_of
from memory_platform.turn.segments import GAP, Candidates, Wording

# Each step down leaves this share of the room; the last leaves only what is never cut.
_SHRINKING = (1.0, 0.7, 0.5, 0.35, 0.2, 0.1, 0.03, 0.0)

_Slots = dict[Slot, list[Candidates]]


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


def rooms_for(turn: OpenTurn, budget_chars: int) -> Iterator[Room]:
    """The full room, and then ever less for a model whose window is too small. A long supplement gives way first."""
    supplement = len(turn.supplement)
    budget = left_by_supplement(budget_chars, supplement)
    while supplement > max(budget, 1):
        yield Room(budget, supplement)
        supplement = int(supplement * _SHRINKING[1])
    start = 0
    # So does a client's history, down to its latest exchange: what is cut from it can still be recalled.
    for later in turn.relayed.starts() if turn.relayed else ():
        yield Room(budget, supplement, start)
        start = later
    yield from (Room(int(budget * share), int(supplement * share), start) for share in _SHRINKING)
    if turn.relayed and turn.relayed.history:
        yield Room(0, 0, len(turn.relayed.history))


def compose(turn: OpenTurn, room: Room) -> Composition:
    """What never changes comes first, and what changes with each turn last, so that a server's prefix cache holds."""
    wording = Wording(turn.sources, PHRASES[turn.language], room.budget)
    relayed = turn.relayed.seqs_from(room.start) if turn.relayed else set()
    history = [] if turn.relayed and turn.relayed.has_turns else turn.history
    marked = marking(turn.outdated, turn.sources, turn.language)
    discreet = without_left_alone(turn)
    slots = {
        slot: [marked(discreet(each)) for each in segments]
        for slot, segments in _fill_slots(turn, wording, history, relayed).items()
    }

    # A hit that is in view anyway isn't shown twice. Each round finds which of those were cut after all.
    elsewhere = {memory.seq for memory in (*turn.pinned, *turn.profile, *history)} | relayed
    twice = elsewhere.intersection(hit.seq for hit in turn.hits)
    while True:
        slots[Slot.MEMORIES] = [marked(wording.memories([hit for hit in turn.hits if hit.seq not in twice]))]
        kept, segments = _fit([each for slot in Slot for each in slots[slot]], turn.sources, room.budget)
        in_view = _seqs_in(*kept.values()) | relayed
        if not twice <= in_view:
            twice &= in_view
        elif any(kept[each.name] for each in slots[Slot.RELATED]) and not _evidence_of(turn) <= in_view:
            # What is only related to the evidence must not take its room.
            slots[Slot.RELATED] = [replace(each, items=()) for each in slots[Slot.RELATED]]
        else:
            break

    if turn.supplement:
        segments.append(Segment("supplement", "caller", len(turn.supplement), room.supplement))
    prompt = _lay_out(turn, wording, slots, kept, room)
    return Composition(prompt, [hit for hit in turn.hits if hit.seq in in_view], segments)


def _evidence_of(turn: OpenTurn) -> set[int]:
    return {hit.seq for hit in turn.hits[:EVIDENCE]}


def _fill_slots(turn: OpenTurn, wording: Wording, history: list[Memory], relayed: set[int]) -> _Slots:
    slots: _Slots = {slot: [] for slot in Slot}
    for participant in turn.participants:
        for slot, segments in participant.segments().items():
            slots[slot] += segments
    # Told that it has no memory of the matter, a model denies knowing even what another segment says.
    is_answered = any(each.answers and each.items for segments in slots.values() for each in segments)
    found_nothing = turn.settings.recall and not turn.hits and not is_answered
    phrases, long_view = (
        wording.phrases,
        LongViewWording(turn.long_view, turn.sources, wording.phrases, turn.outdated.keys()),
    )
    layers = long_view.layers(in_view={*relayed, *(each.seq for each in history)})
    own = {
        Slot.OPENING: _opening(turn, wording, is_named=bool(slots[Slot.OPENING])),
        Slot.IDENTITY: [wording.identity(turn.view.setting_seqs.get("identity"))],
        Slot.AXIOMS: [long_view.axioms()],
        Slot.FACTS: [
            wording.user_name(turn.view.setting_seqs.get("user_name")),
            wording.facts("pinned", Priority.FIXED, phrases.pinned, turn.pinned),
            *profile_segments(turn.profile_lines, turn.profile, turn.sources, turn.language),
        ],
        Slot.DATE: [wording.today(turn.message.at, _silent_since(turn), found_nothing=found_nothing)],
        Slot.REMINDERS: acknowledgement(turn),
        Slot.HISTORY: [wording.history(history)],
        Slot.LONG_VIEW: [replace(layer, is_summary=True) for layer in layers],
    }
    return {slot: [*own.get(slot, ()), *slots[slot]] for slot in Slot}


def _opening(turn: OpenTurn, wording: Wording, *, is_named: bool) -> list[Candidates]:
    """`is_named` says that a faculty gives the persona's name, and with it the usual opening if that is wanted."""
    if turn.settings.instructions:
        return [
            wording.instructions(turn.view.setting_seqs["instructions"], "" if is_named else turn.settings.own_name)
        ]
    return [] if is_named else [wording.opening(turn.name)]


def _silent_since(turn: OpenTurn) -> datetime | None:
    """None within one sitting."""
    quiet = timedelta(minutes=turn.settings.scene_quiet_minutes)
    return turn.last_heard_at if turn.last_heard_at and turn.message.at - turn.last_heard_at >= quiet else None


def _lay_out(
    turn: OpenTurn, wording: Wording, slots: _Slots, kept: dict[str, list[_Kept]], room: Room
) -> tuple[PromptMessage, ...]:
    def apart(*chosen: Slot) -> list[list[Piece]]:
        return [_under(each, kept[each.name]) for slot in chosen for each in slots[slot]]

    def together(*chosen: Slot) -> list[Piece]:
        return [piece for pieces in apart(*chosen) for piece in pieces]

    system = together(Slot.OPENING, Slot.IDENTITY, Slot.CHARACTER, Slot.AXIOMS, Slot.SELF, Slot.FACTS, Slot.LATELY)
    # The long view claims its room newest first, and reads oldest first.
    for layer in slots[Slot.LONG_VIEW][::-1]:
        system += _under(layer, kept[layer.name][::-1])
    # Memories claim their room best first. In the order of time, what came later is seen to overtake what came before.
    kept = kept | {"memories": sorted(kept["memories"], key=_when)}
    message = turn.sources.quote(turn.message.seq)
    if is_only_attachments(turn.message.text):
        message = [wording.phrases.attachment]
    for participant in turn.participants:
        message = participant.message(message)
    supplement = turn.request.supplement
    paragraphs = [
        together(Slot.STATE),
        # Right before the message, the time makes a small model say that it has no access to live data.
        *apart(Slot.DATE, Slot.RELATED, Slot.MEMORIES),
        wording.supplement(supplement.seq if supplement else None, room.supplement),
        *apart(Slot.MANNER, Slot.REMINDERS),
        [*wording.speaker_of(turn.message), *message],
        *apart(Slot.AFTER_MESSAGE),
    ]
    return prompt_of([("system", system), *_turns(kept["history"]), *(("user", each) for each in paragraphs if each)])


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


def _when(item: _Kept) -> tuple[datetime, int]:
    assert item.memory is not None
    return item.memory.at, item.memory.seq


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
    pieces: list[Piece] = [segment.heading] if kept else []
    for each in kept:
        if each.follows_gap and segment.gap:
            pieces.append(segment.gap)
        pieces += filter(None, each.pieces)
    return pieces
