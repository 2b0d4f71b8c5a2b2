"""Guessing the type of an anchor whose words don't show it, by its likeness to some examples."""

from memory_platform.errors import ModelError
from memory_platform.faculties.identity.likeness import likest
from memory_platform.schemas.identity import AnchorType

_EXAMPLES: dict[AnchorType | None, tuple[str, ...]] = {
    "role": ("My occupation", "I run a small shop in town.", "I teach at a school.", "I look after the archive."),
    "mission": (
        "What drives me",
        "My reason for being",
        "What keeps me going",
        "I want everyone to succeed.",
        "I help people live better.",
    ),
    "values": ("What I hold dear", "My character", "Honesty comes first.", "Be kind and patient.", "Respect privacy."),
    "capabilities": ("What I offer", "How I help", "I answer questions and explain things.", "I write and translate."),
    "boundaries": ("Where I draw the line", "Things to avoid", "Medical and legal advice is off the table."),
    "relationships": ("Those close to me", "My team", "Anna is my oldest friend.", "He is the one who looks after me."),
    # What is likest to these has no type.
    None: (
        "Notes",
        "Miscellaneous",
        "Version history",
        "Last updated in March.",
        "See the other file for details.",
        "It rained all day.",
        "The box is on the table.",
        "Apples are cheap this year.",
        "Lorem ipsum dolor sit amet.",
    ),
}
_TYPE_OF = {example: type for type, examples in _EXAMPLES.items() for example in examples}


class TypeGuesser:
    def __init__(self) -> None:
        # Why the embedder could not be had.
        self.failure: str | None = None

    def type_of(self, text: str) -> AnchorType | None:
        if self.failure:
            return None
        try:
            return _TYPE_OF[likest(text, list(_TYPE_OF), 1)[0]]
        except ModelError as error:
            self.failure = str(error)
            return None
