"""Keeping what a user has asked to have left alone out of a turn's prompt."""

from collections.abc import Callable
from dataclasses import replace

from memory_platform.erasure.leaving_alone import Hidden
from memory_platform.memory.items import memory_of
from memory_platform.models.chat import ChatMessage
from memory_platform.schemas.events import Quote
from memory_platform.turn.budget import Priority
from memory_platform.turn.participant import OpenTurn
from memory_platform.turn.relayed import RelayedPart
from memory_platform.turn.segments import GAP, Candidates, SegmentItem, whole_lines

# Shorter lines, such as "ok", are said too often to be known by their words.
_SHORTEST_KNOWN_BYTES = 12

_DONE = {
    "en": "They ask you to leave something alone. It has been put out of your mind, and you won't be reminded of it. "
    "Say so in a few words, and neither repeat it nor ask about it.",
    "zh": "对方请你别再提某件事。这件事已经搁下，以后也不会再出现在你的记忆里。简短答应即可，不要复述，也不要追问。",
}


def leave_out(turn: OpenTurn, hidden: Hidden) -> None:
    """Before anything is recalled or gathered."""
    turn.left_alone = hidden.seqs - {turn.message.seq}
    turn.raised_again, turn.asks_to_leave_alone = hidden.raised, hidden.is_asked_now
    if turn.relayed and turn.relayed.history and turn.left_alone:
        turn.relayed = replace(turn.relayed, history=_clients_history(turn, turn.left_alone - hidden.raised))


def without_left_alone(turn: OpenTurn) -> Callable[[Candidates], Candidates]:
    """Whichever segment quotes such an event, the item that does is dropped."""

    def quotes_one(item: SegmentItem, seqs: set[int]) -> bool:
        return any(isinstance(piece, Quote) and piece.seq in seqs for piece in (*item.whole, *item.excerpt))

    def filtered(segment: Candidates) -> Candidates:
        seqs = turn.left_alone - turn.raised_again if segment.name == "history" else turn.left_alone
        return replace(segment, items=[item for item in segment.items if not quotes_one(item, seqs)])

    return filtered if turn.left_alone else lambda segment: segment


def acknowledgement(turn: OpenTurn) -> list[Candidates]:
    if not turn.asks_to_leave_alone:
        return []
    return [Candidates("left alone", Priority.FIXED, whole_lines([[_DONE[turn.language]]]))]


def _clients_history(turn: OpenTurn, seqs: set[int]) -> list[RelayedPart]:
    """A client resends it all. Where this chat isn't the one that was logged, a line is known by its words."""
    assert turn.relayed is not None
    memories = filter(None, map(memory_of, turn.view.events(seqs).values()))
    texts = {text for each in memories if len((text := "".join(each.text.split())).encode()) >= _SHORTEST_KNOWN_BYTES}
    history, answers_one = [], False
    for part in turn.relayed.history:
        role = part.sent.role
        is_hidden = part.seq in seqs or "".join(part.sent.content.split()) in texts
        if role == "user":
            answers_one = is_hidden
        is_talk = role in ("user", "assistant", "tool")
        history.append(RelayedPart(_blanked(part.sent)) if is_talk and (is_hidden or answers_one) else part)
    return history


def _blanked(message: ChatMessage) -> ChatMessage:
    """A call of a tool and its result keep their ids, since a server refuses one without the other."""
    sent = message.as_sent()
    blank = {"role": message.role, "content": GAP}
    if "tool_call_id" in sent:
        blank["tool_call_id"] = sent["tool_call_id"]
    calls = [
        {
            "id": call.get("id"),
            "type": "function",
            "function": {"name": call["function"].get("name"), "arguments": "{}"},
        }
        for call in sent.get("tool_calls") or ()
        if isinstance(call, dict) and isinstance(call.get("function"), dict)
    ]
    return ChatMessage(message.role, GAP, blank | {"tool_calls": calls} if calls else blank)
