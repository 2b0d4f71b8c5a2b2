"""Logs the anchors and knowledge that a character card or an agent file holds, in place of an earlier one's."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from uuid import UUID

from memory_platform.importers.keys import Keys
from memory_platform.importers.reader import Statement
from memory_platform.log import read
from memory_platform.log.append import NewEvent, append, append_one, lock_stream
from memory_platform.log.event import Event
from memory_platform.log.retraction import retract, retracted_among
from memory_platform.log.settings import read_settings, settings_with_sources
from memory_platform.memory.editions import Found, find_statements
from memory_platform.schemas.boundaries import notes_on_boundaries
from memory_platform.schemas.events import SettingChanged
from memory_platform.schemas.identity import AnchorSet, AnchorsRetired
from memory_platform.schemas.knowledge import KnowledgeNoted
from memory_platform.schemas.limits import MAX_IDENTITY_CHARS
from memory_platform.services.database import Connection

_KEPT = "The identity setting was already set, and is kept. Change it with: memory-platform persona set identity"


@dataclass
class _Revision:
    """How the files differ from what the persona holds."""

    statements: dict[str, Statement]
    found: dict[str, Found]
    notes: list[str]
    gone_anchors: list[Event] = field(default_factory=list)
    gone_knowledge: list[int] = field(default_factory=list)

    @property
    def new(self) -> list[str]:
        return [key for key in self.statements if self.found[key].event is None]


def rehearse_statements(
    connection: Connection, persona: UUID | None, statements: Sequence[Statement]
) -> tuple[int, list[str]]:
    """How many would be new, and notes."""
    revision = _revision(connection, persona, statements)
    return len(revision.new), revision.notes


def record_statements(connection: Connection, persona: UUID, statements: Sequence[Statement]) -> tuple[int, list[str]]:
    """Returns how many were new, and notes."""
    with connection.transaction():
        lock_stream(connection, persona)
        revision = _revision(connection, persona, statements)
        uids = {key: each.event.uid for key, each in revision.found.items() if each.event and each.event.json}
        if new := revision.new:
            drafts = [NewEvent(revision.statements[key].body, key=revision.found[key].key) for key in new]
            uids.update(zip(new, (each.uid for each in append(connection, persona, drafts)), strict=True))
        retired = [event.uid for event in revision.gone_anchors]
        if retired:
            append_one(connection, persona, NewEvent(AnchorsRetired(), saw=retired))
        if revision.gone_knowledge:
            retract(connection, persona, revision.gone_knowledge, [KnowledgeNoted.TYPE], "Not in a later edition.")
        parts = {
            uids[key]: each.body.content
            for key, each in revision.statements.items()
            if each.portrays and isinstance(each.body, AnchorSet) and key in uids
        }
        notes = _portray(connection, persona, parts, retired)
        anchors = _standing_anchors(connection, persona).values()
        boundaries = [anchor.content for _, anchor in anchors if anchor.type == "boundaries"]
        notes += notes_on_boundaries(boundaries, read_settings(connection, persona))
    return len(new), [*revision.notes, *notes]


def _revision(connection: Connection, persona: UUID | None, given: Sequence[Statement]) -> _Revision:
    # A field holds one anchor, so of several cards in one import the last stands.
    last = {_field(each.body): _key(each.body) for each in given if isinstance(each.body, AnchorSet)}
    keyed = {_key(each.body): each for each in given}
    standing = set(last.values())
    statements = {key: each for key, each in keyed.items() if key in standing or not isinstance(each.body, AnchorSet)}
    notes = []
    if passed_over := len(keyed) - len(statements):
        notes.append(f"{passed_over:,} anchor(s) were left out, since a later one in these files fills the same field.")
    if persona is None:
        return _Revision(statements, {key: Found(key, None) for key in statements}, notes)

    anchors = _standing_anchors(connection, persona)
    knowledge = {event.seq: event for event in read.of_types(connection, persona, [KnowledgeNoted.TYPE])}
    for seq in retracted_among(connection, persona, knowledge):
        del knowledge[seq]

    def ended_among(seqs: list[int]) -> list[int]:
        return [seq for seq in seqs if seq not in anchors and seq not in knowledge]

    found = find_statements(connection, persona, statements, ended_among, Keys(connection, persona).taken_back)
    revision = _Revision(statements, found, notes)
    kinds = {_kind_of_file(each.body) for each in statements.values()}
    refilled = {_field(body) for key in revision.new if isinstance(body := statements[key].body, AnchorSet)}
    for event, anchor in anchors.values():
        if _kind_of_file(anchor) in kinds and _key(anchor) not in statements and _field(anchor) not in refilled:
            revision.gone_anchors.append(event)
    for event in knowledge.values():
        lore = event.body(KnowledgeNoted)
        # What has a source was learned from a document.
        if lore and not event.sources and _kind_of_file(lore) in kinds and _key(lore) not in statements:
            revision.gone_knowledge.append(event.seq)
    if revision.gone_anchors or revision.gone_knowledge:
        notes.append(
            f"{len(revision.gone_anchors):,} anchor(s) and {len(revision.gone_knowledge):,} piece(s) of knowledge of "
            "an earlier file aren't in this one, and no longer hold. To keep both files' knowledge, import them in "
            "one command."
        )
    return revision


def _standing_anchors(connection: Connection, persona: UUID) -> dict[int, tuple[Event, AnchorSet]]:
    """By seq. They are read from the log, since a projection can't be brought level while the stream is held."""
    standing: dict[int, tuple[Event, AnchorSet]] = {}
    for event in read.of_types(connection, persona, [AnchorSet.TYPE, AnchorsRetired.TYPE]):
        if anchor := event.body(AnchorSet):
            if not anchor.one_of_many:
                standing = {seq: held for seq, held in standing.items() if _field(held[1]) != _field(anchor)}
            standing[event.seq] = (event, anchor)
        elif event.type == AnchorsRetired.TYPE:
            standing = {seq: held for seq, held in standing.items() if held[0].uid not in event.saw}
    return standing


def _portray(connection: Connection, persona: UUID, parts: dict[UUID, str], retired: list[UUID]) -> list[str]:
    whole = "\n\n".join(parts.values())
    portrait = whole[:MAX_IDENTITY_CHARS].strip()
    settings, seqs = settings_with_sources(connection, persona)
    if settings.identity == portrait:
        return []
    key = f"portrait:{portrait}"
    if settings.identity:
        [current] = read.require(connection, persona, [seqs["identity"]])
        if not parts and set(retired).isdisjoint(current.sources):
            return []
        # Only one that was copied from anchors has sources.
        if not current.sources:
            return [_KEPT]
        key = f"after:{current.seq}:{key}"
    [key] = Keys(connection, persona).to_log_under([key])
    # With the anchors as its sources, erasing one of them erases this copy too.
    draft = NewEvent(SettingChanged(key="identity", value=portrait or None), key=key, sources=list(parts))
    if not append_one(connection, persona, draft).added or not portrait:
        return []
    cut = f", cut to {MAX_IDENTITY_CHARS:,} characters" if len(whole) > MAX_IDENTITY_CHARS else ""
    notes = [f"The identity setting now holds the file's description{cut}."]
    if 2 * len(portrait) > settings.context_chars:
        notes.append(
            f"At {len(portrait):,} characters, it may be left out of prompts, whose budget is "
            f"{settings.context_chars:,}. Raise that with: memory-platform persona set context_chars NUMBER"
        )
    return notes


def _field(anchor: AnchorSet) -> tuple[str, str]:
    return anchor.type, anchor.origin


def _kind_of_file(body: AnchorSet | KnowledgeNoted) -> str:
    """Such as "card", from the origin "card: description"."""
    return body.origin.partition(":")[0]


def _key(body: AnchorSet | KnowledgeNoted) -> str:
    """It leaves the origin out, so that the same card adds nothing under any name or in any version."""
    if isinstance(body, AnchorSet):
        return f"anchor:{body.type}:{body.content}"
    return f"knowledge:{body.title}\0{body.text}"
