"""The events of what a persona knows from documents."""

from memory_platform.schemas.events import Body


class KnowledgeNoted(Body):
    """A passage that it has read, not something that it heard or lived."""

    TYPE = "knowledge.noted"

    text: str
    title: str | None = None
    # Words that should bring it to mind.
    keywords: tuple[str, ...] = ()
    # Where it was read, such as "card: character_book".
    origin: str
