"""The events of what a persona knows from documents."""

from typing import Literal

from pydantic import Field

from memory_platform.schemas.events import Body

Kind = Literal["cause", "watch", "statement"]


class DocumentLearned(Body):
    """It is the source of the statements that were first read in it. The envelope's `saw` lists its others."""

    TYPE = "document.learned"
    TEXT_FIELDS = ("text",)

    # The file's name.
    text: str
    statements: int
    # A digest of the path of the file's folder, which tells apart two documents with one name.
    folder: str | None = Field(default=None, exclude_if=lambda folder: folder is None)


class KnowledgeNoted(Body):
    """A passage that it has read, not something that it heard or lived."""

    TYPE = "knowledge.noted"
    TEXT_FIELDS = ("text",)

    text: str
    title: str | None = None
    # Words that should bring it to mind.
    keywords: tuple[str, ...] = ()
    # Where it was read, such as "card: character_book".
    origin: str
    kind: Kind = Field(default="statement", exclude_if=lambda kind: kind == "statement")
