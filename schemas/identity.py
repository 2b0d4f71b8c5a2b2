"""A persona's identity: its events, and what callers get back."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from memory_platform.schemas.events import Body

AnchorType = Literal["name", "role", "mission", "values", "capabilities", "boundaries", "relationships"]


class AnchorSet(Body):
    """Something that holds of the persona in every conversation."""

    TYPE = "anchor.set"

    type: AnchorType
    content: str
    confidence_thousandths: int = Field(ge=0, le=1_000)
    # Where it was read, such as "card: description".
    origin: str


@dataclass(frozen=True)
class Anchor:
    seq: int
    type: AnchorType
    content: str
    confidence: float
    origin: str
