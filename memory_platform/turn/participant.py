"""A turn that is under way, and the part that a faculty can take in it."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from typing import Any, Literal

from memory_platform.errors import ModelError
from memory_platform.log.append import Appended, NewEvent
from memory_platform.log.event import Event
from memory_platform.memory.background import Background
from memory_platform.memory.facts.outdated import Outdated
from memory_platform.memory.facts.profile import ProfileLine
from memory_platform.memory.items import memory_of
from memory_platform.memory.language import Language, language_for
from memory_platform.memory.recall.query import Occasion, RecallQuery
from memory_platform.memory.text.grammar import is_only_attachments
from memory_platform.models.chat import Completion
from memory_platform.projection.view import View
from memory_platform.schemas.events import PromptMessage
from memory_platform.schemas.limits import MAX_QUERY_CHARS
from memory_platform.schemas.results import Memory, Recollection, Segment
from memory_platform.turn.budget import EVIDENCE, memories_for
from memory_platform.turn.long_view import LongView
from memory_platform.turn.prompt import Piece, Sources
from memory_platform.turn.relayed import Relayed
from memory_platform.turn.segments import Candidates

# A reply is kept at once; or is provisional until the client's next request; or the turn logs nothing.
Recording = Literal["kept", "provisional", "dry"]


@dataclass(frozen=True)
class TurnRequest:
    """A message that wants an answer. Unless the turn is dry, it is in the log already."""

    view: View
    # The persona's name, for a persona that has none of its own to go by.
    name: str
    message: Event
    recording: Recording
    supplement: Event | None = None
    # A chat client's own messages.
    relayed: Relayed | None = None
    # For a newcomer, whose view leads to no parent.
    background: Background | None = None
    # Whether it came with an idempotency key, so that another turn may be answering the same message.
    is_keyed: bool = False


class Slot(Enum):
    """A segment's place, which `context.py` lays out. Of equal priorities, the slot listed first gets room first."""

    # These make up the system message, which stays the same from turn to turn.
    OPENING = auto()
    IDENTITY = auto()
    CHARACTER = auto()
    AXIOMS = auto()
    SELF = auto()
    FACTS = auto()
    LATELY = auto()
    # The rest, but for the history and the long view, come with the message.
    DATE = auto()
    HISTORY = auto()
    RELATED = auto()
    LONG_VIEW = auto()
    MANNER = auto()
    STATE = auto()
    REMINDERS = auto()
    AFTER_MESSAGE = auto()
    MEMORIES = auto()


@dataclass(frozen=True)
class Composition:
    prompt: tuple[PromptMessage, ...]
    # The hits that are in the prompt, whether as memories, as facts or as recent turns.
    memories: list[Memory]
    segments: list[Segment]


@dataclass(frozen=True)
class Spoken:
    """What the model said to one prompt."""

    text: str
    composition: Composition
    # Gives the event that logs the prompt, or raises what kept that from being logged.
    context: Future[Appended]
    completion: Completion
    notes: Sequence[str] = ()
    # What faculties add to the turn's result, by the names of its fields.
    findings: Mapping[str, Any] = field(default_factory=dict)


class ReplyRefusedError(ModelError):
    """The model answered, but a faculty lets none of its answers through."""


OnText = Callable[[str], None]
Search = Callable[[RecallQuery], Recollection]
Speak = Callable[[OnText | None], Spoken]


class Participant:
    """One faculty's part in one turn. It is made before recall, and may do work then.

    Every hook is optional. They are called in this order, and the three after `speak` again for each prompt.
    """

    def recall(self, search: Search) -> Search:
        """May wrap the search for the message's memories."""
        return search

    def gather(self) -> Collection[int]:
        """Reads what its segments need, now that the hits are known. Returns the seqs that they may quote."""
        return ()

    def deliberate(self) -> None:
        """Its last chance to ask a model, log the answer or veto memories. A dry turn skips it."""

    def speak(self, speak: Speak) -> Speak:
        """May wrap the model's call, to filter the reply or to have it written again."""
        return speak

    def segments(self) -> Mapping[Slot, Sequence[Candidates]]:
        """Asked again for each prompt. An opening takes the place of the usual one."""
        return {}

    def message(self, pieces: list[Piece]) -> list[Piece]:
        """The user's message, as the model gets it."""
        return pieces

    def context_fields(self) -> Mapping[str, Any]:
        """What it adds to the event that logs a prompt."""
        return {}

    def events(self, reply: Appended) -> Sequence[NewEvent]:
        """Logged with the reply, whether or not that is kept."""
        return ()


class OpenTurn:
    """All that a turn could show the model. The pipeline fills it in, and participants read it."""

    def __init__(self, request: TurnRequest, budget_chars: int) -> None:
        message = memory_of(request.message)
        assert message is not None
        self.request = request
        self.view = request.view
        self.settings = request.view.settings
        self.relayed = request.relayed
        self.message = message
        self.name = self.settings.own_name or request.name
        self.language: Language = language_for(self.settings, message.text)
        self.logs = request.recording != "dry"
        self.budget_chars = budget_chars
        self.participants: list[Participant] = []
        self.notes: list[str] = []

        self.occasion = Occasion(message.speaker)
        # When the speaker last said anything before this.
        self.last_heard_at: datetime | None = None
        self.hits = Recollection()
        # Newest first.
        self.history: list[Memory] = []
        self.pinned: list[Memory] = []
        self.profile: list[Memory] = []
        self.profile_lines: list[ProfileLine] = []
        self.outdated: Outdated = {}
        # What the user has asked to have left alone, and all that was made from it.
        self.left_alone: set[int] = set()
        # Of those, the lines that came back to such a matter later. They may still be shown as the latest turns.
        self.raised_again: set[int] = set()
        self.asks_to_leave_alone = False
        self.long_view = LongView([])
        self.background = request.background
        self.sources = Sources({})
        # The hits that a faculty has taken out. No segment may quote them.
        self.vetoed: set[int] = set()
        # The model has just read its prompt out, so the next one should hold less that invites this.
        self.was_recited = False
        # Each logs something that no prompt quotes. They are called once, just before the first prompt is logged.
        self.postponed: list[Callable[[], object]] = []

    @property
    def supplement(self) -> str:
        given = self.request.supplement
        return (given and self.sources.field(given.seq, "text")) or ""

    @property
    def query(self) -> RecallQuery:
        """What the message asks of recall."""
        most = memories_for(self.settings, self.budget_chars)
        return RecallQuery(self.message.text[:MAX_QUERY_CHARS], self.message.at, most, occasion=self.occasion)

    @property
    def evidence(self) -> set[int]:
        """The seqs of what surely bears on the turn: its best memories, and the latest turns."""
        memories = (*self.hits[:EVIDENCE], *self.history)
        return {memory.seq for memory in memories if not is_only_attachments(memory.text)}

    def quote_from(self, events: Iterable[Event]) -> None:
        self.sources = Sources(self.sources.events | {event.seq: event for event in events})

    def veto(self, seqs: Collection[int]) -> None:
        self.vetoed.update(seqs)
        self.hits[:] = [hit for hit in self.hits if hit.seq not in self.vetoed]
