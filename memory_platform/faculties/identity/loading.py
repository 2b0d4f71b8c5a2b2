"""Logs the difference between what the files say now and the anchors that they gave before."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from uuid import UUID

from memory_platform.errors import InvalidInputError
from memory_platform.faculties.identity.meaning import Meaning
from memory_platform.faculties.identity.reading import Reading
from memory_platform.log import read
from memory_platform.log.append import NewEvent, append
from memory_platform.log.settings import read_settings
from memory_platform.schemas.boundaries import notes_on_boundaries
from memory_platform.schemas.identity import Anchor, AnchorSet, AnchorsLoaded, AnchorsRetired, Unread
from memory_platform.schemas.limits import MAX_FILE_ANCHORS
from memory_platform.services.database import Connection

_FROM_TITLE = 600


@dataclass(frozen=True)
class Portrayal:
    anchors: list[AnchorSet]
    unread: list[Unread]
    # The files whose earlier anchors it replaces.
    files: Collection[str]
    notes: list[str]


def portrayal_in(texts: Mapping[str, str]) -> Portrayal:
    """`texts` are by the name of their file. One that is empty retires that file's anchors."""
    meaning = Meaning()
    readings = [Reading(file, meaning).read(text) for file, text in texts.items()]
    distinct: dict[tuple[str, str], AnchorSet] = {}
    for anchor in (anchor for reading in readings for anchor in reading.anchors):
        distinct.setdefault((anchor.type, anchor.content), anchor)
    anchors, unread = list(distinct.values()), [each for reading in readings for each in reading.unread]
    files = " and ".join(file for file, text in texts.items() if text) or " or ".join(texts)
    if not anchors:
        raise InvalidInputError(
            f"No anchor was found in {files}, so nothing was changed. "
            "Put what the persona is under headings such as Name, Role, Mission and Boundaries."
        )
    if len(anchors) > MAX_FILE_ANCHORS:
        raise InvalidInputError(
            f"There are {len(anchors):,} anchors in {files}, and the limit is {MAX_FILE_ANCHORS}. "
            "Keep what must always hold, and add the rest with: memory-platform fact add"
        )
    titled = next((reading for reading in readings if reading.title), None)
    if titled and titled.title and not any(anchor.type == "name" for anchor in anchors):
        name = {"type": "name", "content": titled.title, "confidence_thousandths": _FROM_TITLE, "origin": titled.file}
        anchors.insert(0, anchors[0].model_copy(update=name))
    notes = [f"Lines with no telling words were not understood. {meaning.failure}"] if meaning.failure else []
    return Portrayal(anchors, unread, set(texts), notes)


def load(
    connection: Connection, persona: UUID, portrayal: Portrayal, current: Collection[Anchor], *, dry_run: bool = False
) -> AnchorsLoaded:
    """The caller holds the stream. An anchor that is unchanged keeps its seq and its record."""
    known = {(anchor.type, anchor.content) for anchor in current}
    wanted = {(anchor.type, anchor.content) for anchor in portrayal.anchors}
    # Without the embedder, a line that was understood before may not be now.
    still_there = {each.text for each in portrayal.unread} if portrayal.notes else set()
    unchanged = [each for each in current if (each.type, each.content) in wanted or each.content in still_there]
    retired = [each for each in current if each.origin in portrayal.files and each not in unchanged]
    new = [anchor for anchor in portrayal.anchors if (anchor.type, anchor.content) not in known]
    drafts = [NewEvent(anchor) for anchor in new]
    if retired:
        events = read.by_seq(connection, persona, [anchor.seq for anchor in retired])
        drafts.append(NewEvent(AnchorsRetired(), saw=[event.uid for event in events.values()]))
    seqs = [0] * len(new) if dry_run or not drafts else [each.seq for each in append(connection, persona, drafts)]
    added = [
        Anchor(seq, each.type, each.content, each.confidence_thousandths / 1000, each.origin)
        for seq, each in zip(seqs, new, strict=False)
    ]
    boundaries = [each.content for each in (*current, *added) if each.type == "boundaries" and each not in retired]
    notes = [*portrayal.notes, *notes_on_boundaries(boundaries, read_settings(connection, persona))]
    return AnchorsLoaded(added, retired, unchanged, portrayal.unread, notes)
