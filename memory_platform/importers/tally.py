"""What one file turned out to hold."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

from memory_platform.importers.reader import Page, Statement
from memory_platform.memory.perceptions import CheckedPerception
from memory_platform.schemas.results import ImportedFile, LeftOut, Speaker
from memory_platform.schemas.settings import Settings
from memory_platform.schemas.values import in_zone

_MOST_NAMED = 1_000


@dataclass
class Tally:
    # Empty for messages that come from no file.
    name: str = ""
    format: str = "native"
    encoding: str | None = None
    date_order: str | None = None
    count: int = 0
    repeated: int = 0
    mended: int = 0
    naive: int = 0
    undated: int = 0
    # Whether any of its conversations may be in the log under another name.
    renamable: bool = False
    speakers: Counter[tuple[str, str]] = field(default_factory=Counter)
    conversations: int = 0
    skipped: dict[str, LeftOut] = field(default_factory=dict)
    unknown_fields: set[str] = field(default_factory=set)
    statements: list[Statement] = field(default_factory=list)
    # The length of the list that it says it is part of, and how to get the rest.
    page: Page | None = None
    remarks: list[str] = field(default_factory=list)
    # Where its batches lie in the staging file.
    offsets: list[int] = field(default_factory=list)
    # The first and last time, kept apart for naive times, which cannot be compared with others yet.
    _spans: dict[bool, tuple[datetime, datetime]] = field(default_factory=dict)

    def place(self, place: str) -> str:
        return ", ".join(part for part in (self.name, place) if part)

    def add(self, perception: CheckedPerception) -> None:
        self.count += 1
        self.mended += perception.mended
        self.naive += perception.is_naive
        speaker = (perception.speaker or perception.role, perception.role)
        if speaker in self.speakers or len(self.speakers) < _MOST_NAMED:
            self.speakers[speaker] += 1
        if (at := perception.at) is None:
            self.undated += 1
        else:
            first, last = self._spans.get(perception.is_naive, (at, at))
            self._spans[perception.is_naive] = (min(first, at), max(last, at))

    def skip(self, place: str, reason: str) -> None:
        if reason not in self.skipped and len(self.skipped) >= _MOST_NAMED:
            reason = "other items"
        earlier = self.skipped.get(reason) or LeftOut(reason, 0, place)
        self.skipped[reason] = LeftOut(reason, earlier.count + 1, earlier.first_place)

    def span(self, settings: Settings) -> list[datetime]:
        """Its first and last time are among these."""
        return [in_zone(at, settings.zone) for span in self._spans.values() for at in span]

    def summary(self, settings: Settings) -> ImportedFile:
        times = self.span(settings)
        kinds = Counter(statement.body.TYPE for statement in self.statements)
        return ImportedFile(
            name=self.name,
            format=self.format,
            encoding=self.encoding,
            date_order=self.date_order,
            messages=self.count + self.repeated,
            conversations=self.conversations,
            anchors=kinds["anchor.set"],
            knowledge=kinds["knowledge.noted"],
            first_at=min(times, default=None),
            last_at=max(times, default=None),
            speakers=[Speaker(name, role, count) for (name, role), count in self.speakers.most_common()],
            left_out=list(self.skipped.values()),
        )
