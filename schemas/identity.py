"""The events of a persona's identity."""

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
