"""The interface between a format and the import. Plugins use it too, so it stays small."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from memory_platform.importers.source import Source
    from memory_platform.schemas.identity import AnchorSet
    from memory_platform.schemas.knowledge import KnowledgeNoted


class Entry(NamedTuple):
    """One message."""

    # Where it is in the file, such as "line 3".
    place: str
    # A mapping in the native format. `at` may be in any spelling that the import reads.
    fields: object
    # What identifies it in every export, whatever its conversation is called by then.
    key: str | None = None
    # For one with no key: its conversation may have another name next time, and is then known by what was said.
    renamable: bool = False


class Skipped(NamedTuple):
    """Something left out on purpose. The import counts these by reason, and shows the first place of each."""

    place: str
    # A plural noun phrase, such as "system notices".
    reason: str


class Statement(NamedTuple):
    """What a file says about the persona or its world, outside any conversation."""

    body: AnchorSet | KnowledgeNoted
    # Whether it also goes into the `identity` setting.
    portrays: bool = False


class Remark(NamedTuple):
    """A note for the user, such as that part of a download is missing."""

    text: str


class Page(NamedTuple):
    """The file says that it is part of a longer list, whose other parts may be other files of the import."""

    total: int
    # How to get the rest.
    remedy: str


Found = Entry | Skipped | Statement | Remark | Page


class Reader(NamedTuple):
    """A format. A package offers one through the entry-point group `memory_platform.readers`."""

    name: str
    # Should decide from `Source.head`, since every reader is asked about every file.
    recognises: Callable[[Source], bool]
    # May be called twice for one file. It refuses a broken one by raising `Source.refusal`.
    read: Callable[[Source], Iterable[Found]]
