"""Emotion's events and results. In events, valence, arousal and the like are in thousandths."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from pydantic import Field

from memory_platform.schemas.events import Body, Part
from memory_platform.schemas.results import Memory

Mode = Literal["intuition", "analogy", "falsify", "recall"]
# Who made a card: a model, the state, or one of the lab's controls.
CardOrigin = Literal["model", "computed", "empty", "noise", "summary"]


class Appraised(Body):
    """Its source is the perception."""

    TYPE = "emotion.appraised"
    TEXT_FIELDS = ()
    OF_A_TURN = True

    seq: int
    valence: int
    arousal: int
    # The weights' version, or "caller".
    by: str


class MoodMoved(Body):
    """A push on the state, which the projector works into the four layers. Any faculty may append one."""

    TYPE = "mood.moved"
    TEXT_FIELDS = ()
    OF_A_TURN = True

    valence: int = Field(ge=-1_000, le=1_000)
    arousal: int = Field(ge=0, le=1_000)
    # How much of a turn it counts for.
    weight: int = Field(default=1_000, ge=0, le=1_000)
    cause: str
    # The position from which it counts, if that is before its own: a perception's.
    seq: int | None = None


class HeardFragment(Part):
    start: int
    end: int
    salience: int
    kept: bool


class CardWritten(Body):
    """The intent card of one turn, the state that bounded it, and what it led to. Its source is the message."""

    TYPE = "card.written"
    TEXT_FIELDS = ("text",)
    OF_A_TURN = True

    message_seq: int
    origin: CardOrigin
    v: int
    a: int
    breadth: int
    mode: Mode
    # Two lines: the direction and the image.
    text: str
    model: str | None = None
    prompt_version: int | None = None
    tokens: int | None = None
    # Why the model's card was not used.
    fault: str | None = None
    valence: int
    arousal: int
    openness: int
    hops: int
    fragments: tuple[HeardFragment, ...]
    by_direction: tuple[int, ...]
    by_edges: tuple[int, ...]
    ruminating: tuple[int, ...]


class MonologueWritten(Body):
    TYPE = "monologue.written"
    TEXT_FIELDS = ("text",)
    OF_A_TURN = True

    message_seq: int
    # One line for each slot: its name, a colon and what the voice put there.
    text: str
    vetoed: tuple[int, ...]
    model: str
    prompt_version: int


class RecalledTogether(Body):
    """What a kept turn had in its context. Its source is the reply."""

    TYPE = "emotion.recalled"
    OF_A_TURN = True

    seqs: tuple[int, ...]
    # Those that had been appraised by then. The edges among them strengthen.
    appraised: tuple[int, ...]


class NarrativeWritten(Body):
    """Its sources are the memories that it quotes."""

    TYPE = "narrative.written"

    text: str
    turns: int
    # Set on the one that follows a narrative, in which the model has put it into its own words.
    model: str | None = Field(default=None, exclude_if=lambda value: value is None)


@dataclass(frozen=True)
class Affect:
    valence: float
    arousal: float


@dataclass(frozen=True)
class MoodPoint:
    seq: int
    at: datetime
    valence: float
    arousal: float
    cause: str


@dataclass(frozen=True)
class Mood:
    valence: float
    arousal: float
    openness: float
    # Instant, fast, mood and temperament.
    layers: dict[str, Affect]
    # What openness sets: the salience that a fragment needs, how far association goes, and the mode of thought.
    threshold: float
    hops: int
    mode: Mode
    # The memories that recent turns keep coming back to.
    ruminating: list[int]
    narrative: str | None
    # Oldest first.
    history: list[MoodPoint]
    notes: list[str]


@dataclass(frozen=True, kw_only=True)
class Association(Memory):
    """Its score is the activation that reached it."""

    valence: float
    arousal: float
    hops: int
    # The memory that it was reached from.
    via: int
    # Of the card that it was made under.
    image: str | None


@dataclass(frozen=True)
class Card:
    v: float
    a: float
    direction: str
    image: str
    breadth: float
    mode: Mode


@dataclass(frozen=True)
class Fragment:
    text: str
    salience: float
    kept: bool


@dataclass(frozen=True)
class Attention:
    """How emotion steered one turn."""

    valence: float
    arousal: float
    openness: float
    hops: int
    fragments: list[Fragment]
    card: Card
    card_origin: CardOrigin
    card_model: str | None
    card_fault: str | None
    by_direction: list[int]
    by_edges: list[int]
    ruminating: list[int]
    vetoed: list[int] = field(default_factory=list)
    monologue: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class TrainingData:
    path: str
    turns: int
    # How many replies were left out, by reason.
    left_out: dict[str, int]
