"""Matters that a user has asked the persona to leave alone.

The events hold only numbers and name no source, so erasing the request doesn't bring the matter back.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import Field

from memory_platform.schemas.events import Body
from memory_platform.schemas.results import Memory

# The wording of a message, consolidation's model, a call, or an erasure or retraction that doubted some replies.
Origin = Literal["words", "model", "caller", "doubt"]


class MatterLeftAlone(Body):
    """Hides these events and all that is made from them, until it is undone. Its seq is the matter's id."""

    TYPE = "matter.left"
    TEXT_FIELDS = ()
    CAN_BE_CHOSEN = False
    IS_BOOKKEEPING = True

    origin: Origin
    # The message that asks for it.
    asked_in: int | None = None
    # The lines and facts that tell of the matter.
    told_in: tuple[int, ...]
    # Those, the request and the echoes. Empty if the request turned out to mean nothing that is stored.
    seqs: tuple[int, ...]
    # In a user's persona: the parent's matter that hides what they said there, while its memory was shared.
    in_parent: int | None = None
    # In a parent: it is such a matter of one of its users'.
    is_for_a_user: bool = Field(default=False, exclude_if=lambda value: not value)
    # After an erasure or a retraction: the replies and facts that stay, but were written with it in view.
    in_view: tuple[int, ...] = ()


class MatterRaised(Body):
    """Later lines that come back to a matter. They are hidden with it, except as the latest turns of their talk."""

    TYPE = "matter.raised"
    TEXT_FIELDS = ()
    CAN_BE_CHOSEN = False
    IS_BOOKKEEPING = True

    matter: int
    seqs: tuple[int, ...]
    # The position up to which lines have been compared with the matter.
    through: int


class MatterReopened(Body):
    TYPE = "matter.reopened"
    TEXT_FIELDS = ()
    CAN_BE_CHOSEN = False
    IS_BOOKKEEPING = True

    matter: int


class MatterReviewed(Body):
    """The language model's corrections to a matter."""

    TYPE = "matter.reviewed"
    TEXT_FIELDS = ()
    CAN_BE_CHOSEN = False
    IS_BOOKKEEPING = True

    matter: int
    # Empty if there was nothing to read, or no model to trust.
    model: str = ""
    # In place of the matter's own.
    told_in: tuple[int, ...]
    # These are hidden too.
    seqs: tuple[int, ...] = ()
    # The matter's earlier events no longer hide these.
    released: tuple[int, ...] = ()


MATTER_TYPES = (MatterLeftAlone.TYPE, MatterRaised.TYPE, MatterReviewed.TYPE, MatterReopened.TYPE)


class ForgettingPreviewed(Body):
    """What a `!forget` was about, where the chat's client resends no history that would show it."""

    TYPE = "forgetting.previewed"
    TEXT_FIELDS = ()
    IS_BOOKKEEPING = True

    # The asker's latest line in that chat.
    after: int
    # If not, it was about the whole chat.
    is_about_a_subject: bool


@dataclass(frozen=True)
class Matter:
    id: int
    at: datetime
    origin: Origin
    # None if a caller asked, or the message has been erased.
    request: Memory | None
    # The lines and facts that it hides.
    memories: list[Memory]


@dataclass(frozen=True)
class Reviewed:
    # How many the model has looked at.
    matters: int
    # The lines and facts that are hidden now and weren't before, and those that are back.
    hidden: list[Memory]
    released: list[Memory]
