"""A ring's chapter: the best lines of its scenes' summaries, under dated topics. Pure functions."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import groupby
from typing import NamedTuple

from memory_platform.memory.summaries import lexicon
from memory_platform.memory.summaries.checks import Shown
from memory_platform.memory.summaries.completeness import stands_alone, tells_what_happened
from memory_platform.memory.summaries.naming import life_event_in
from memory_platform.memory.summaries.statements import Candidate, Rarity, choose, content_words, information, size
from memory_platform.memory.summaries.wording import WORDINGS, SummaryWording, date_range, listed
from memory_platform.schemas.rings import (
    ChapterEntry,
    ChapterWritten,
    Mention,
    RingWritten,
    SceneSummarised,
    SummaryLine,
)

CHAPTER_RATIO = 10
MAX_LINES = 200
# A young life is not worth compressing further than this.
_LEAST_BYTES = 1_200
_FEWEST_UNDER_A_TOPIC = 4
_MOST_UNDER_A_TOPIC = 10
# Each line's share of its topic's.
_TOPIC_BYTES = 8
# So that a chapter covers its whole stage before it dwells on one scene.
_FIRST_OF_ITS_SCENE = 1.3
_THINGS_IN_A_TITLE = 2
_MOST_SPEAKERS = 3
# With no model to say whether a plan has been settled, it counts as open for this long.
_OPEN_FOR = timedelta(days=7)


class Told(NamedTuple):
    """One line of a scene's summary."""

    summary: SceneSummarised
    line: SummaryLine
    whole: str

    @property
    def speaker(self) -> str:
        return self.whole[: self.line.speaker_chars]

    @property
    def text(self) -> str:
        return self.whole[self.line.speaker_chars + 1 :].lstrip() if self.line.speaker_chars else self.whole

    @property
    def shown(self) -> Shown:
        return Shown(self.whole, self.summary.started_at.date(), self.speaker)


@dataclass(frozen=True)
class Marks:
    """Which lines a chapter may take, given what consolidation has found of their messages."""

    private: Collection[int] = field(default_factory=set)
    changes: Collection[int] = field(default_factory=set)
    must_stand_alone: bool = True

    def is_news(self, told: Told) -> bool:
        """Whether it tells of a change of life."""
        if told.line.is_own:
            return False
        if told.line.weight in ("turning", "notable") and any(seq in self.changes for seq in told.line.message_seqs):
            return True
        return told.line.weight == "turning" if told.summary.is_written else life_event_in(told.text) is not None

    def allows(self, told: Told) -> bool:
        """Whether it may go on from its scene's summary to the layers that every prompt shows."""
        line = told.line
        if line.is_private or line.weight == "none" or lexicon.INTIMATE.search(told.text):
            return False
        if line.weight != "turning" and any(seq in self.private for seq in line.message_seqs):
            return False
        if told.summary.is_written:
            return True
        is_clear = not self.must_stand_alone or stands_alone(told.text) or self.is_news(told)
        return is_clear and not lexicon.is_private(told.text)


def lines_of(summaries: Sequence[SceneSummarised]) -> list[Told]:
    return [
        Told(summary, line, text)
        for summary in summaries
        for line, text in zip(summary.lines, summary.text.split("\n"), strict=True)
    ]


def best_lines(summaries: Sequence[SceneSummarised], marks: Marks, most_bytes: int) -> list[Told]:
    """The changes of life, and then whatever adds most, in order of time."""
    budget = min(max(sum(each.source_bytes for each in summaries) // CHAPTER_RATIO, _LEAST_BYTES), most_bytes)
    most = MAX_LINES * _FEWEST_UNDER_A_TOPIC // (_FEWEST_UNDER_A_TOPIC + 1)
    lines = list(filter(marks.allows, lines_of(summaries)))
    chosen: list[int] = []
    for place, told in enumerate(lines):
        if marks.is_news(told) and 2 * size(told.whole) <= budget and len(chosen) < most // 2:
            chosen.append(place)
            budget -= size(told.whole) + _TOPIC_BYTES
    rarity = Rarity(content_words(told.text) for told in lines)
    speakers = {told.speaker for told in lines} - {""}
    leading = {told.summary.scene: told for told in sorted(lines, key=lambda told: told.line.emphasis_hundredths)}
    others = [place for place in range(len(lines)) if place not in chosen]
    candidates = [
        Candidate(
            told.whole,
            information(told.text, rarity, speakers),
            told.line.emphasis_hundredths * (_FIRST_OF_ITS_SCENE if leading[told.summary.scene] is told else 1),
        )
        for told in (lines[place] for place in others)
    ]
    chosen += (others[each] for each in choose(candidates, budget, most - len(chosen), _TOPIC_BYTES))
    return [lines[place] for place in sorted(chosen)]


def chapter_of(
    summaries: Sequence[SceneSummarised],
    marks: Marks,
    written: RingWritten | None,
    most_bytes: int,
    wording: SummaryWording,
) -> list[tuple[str, ChapterEntry]]:
    """The summaries are in order of time. Lines count from 1."""
    kept: dict[int, list[Told]] = {summary.scene: [] for summary in summaries}
    for told in best_lines(summaries, marks, most_bytes):
        kept[told.summary.scene].append(told)
    chapter: list[tuple[str, ChapterEntry]] = []
    for written_title, topic in _topics(summaries, kept, written):
        under = [told for summary in topic for told in kept[summary.scene]]
        title = written_title or title_of(topic, under, marks, wording)
        first, last = topic[0].started_at.date(), topic[-1].started_at.date()
        heading = ChapterEntry(day=first, parent=None, scenes=tuple(each.scene for each in topic), message_seqs=())
        chapter.append((f"{date_range(str(first), str(last), wording)} {title}", heading))
        parent = len(chapter)
        for told in under:
            entry = ChapterEntry(
                day=told.summary.started_at.date(),
                parent=parent,
                scenes=(told.summary.scene,),
                message_seqs=told.line.message_seqs,
                worth_hundredths=_worth(told, marks),
                weight="turning" if told.summary.is_written and marks.is_news(told) else told.line.weight,
                is_open=_is_open(told, summaries[-1], written),
            )
            chapter.append((told.whole, entry))
    return chapter


def title_of(scenes: Sequence[SceneSummarised], lines: Sequence[Told], marks: Marks, wording: SummaryWording) -> str:
    """A change of life that someone reports; or else what they keep coming back to; or else who talked."""
    quoted = (told for told in lines if not told.summary.is_written and marks.is_news(told))
    if event := next(filter(None, (life_event_in(told.text) for told in quoted)), None):
        return event
    mentions: dict[int, list[Mention]] = {}
    for mention in (each for scene in scenes for each in scene.mentions if each.message_seq not in marks.private):
        mentions.setdefault(mention.term_id, []).append(mention)
    # What came up once is a topic only where nothing came up twice.
    recurring = [each for each in mentions.values() if sum(mention.times for mention in each) > 1]
    recurring = recurring or list(mentions.values())
    recurring.sort(key=lambda each: -sum(mention.weight_hundredths for mention in each))
    if things := [Counter(each.text for each in same).most_common(1)[0][0] for same in recurring[:_THINGS_IN_A_TITLE]]:
        return wording.talk_about.format(listed(things, wording))
    who = who_talked(scenes, wording)
    return wording.talk_with.format(who) if who else wording.untitled


def who_talked(scenes: Sequence[SceneSummarised], wording: SummaryWording) -> str:
    speakers = Counter(told.speaker for told in lines_of(scenes) if not told.line.is_own)
    names = [name for name, _ in speakers.most_common() if name not in ("", wording.user)]
    return listed(names[:_MOST_SPEAKERS], wording) if names else ""


def is_misdated(chapter: ChapterWritten, days: Mapping[int, Sequence[date]]) -> bool:
    """Whether it gives a scene none of its `days`. Its dates are part of its text, so only a new edition mends that."""
    wording = WORDINGS[chapter.language]
    for entry, text in zip(chapter.lines, chapter.text.split("\n"), strict=False):
        if entry.day not in days[entry.scenes[0]]:
            return True
        headings = tuple(date_range(str(entry.day), str(last), wording) + " " for last in days[entry.scenes[-1]])
        if entry.parent is None and not text.startswith(headings):
            return True
    return False


def _worth(told: Told, marks: Marks) -> int:
    if told.summary.is_written:
        return told.line.emphasis_hundredths
    has_happened = marks.is_news(told) or tells_what_happened(told.text)
    return told.line.emphasis_hundredths // (1 if has_happened else 2)


def _is_open(told: Told, latest: SceneSummarised, written: RingWritten | None) -> bool:
    if written and any(told.summary.scene in topic.scenes for topic in written.topics):
        return told.line.message_seqs[0] in written.open_seqs
    return bool(lexicon.PLAN.search(told.text)) and latest.ended_at - told.summary.ended_at <= _OPEN_FOR


def _topics(
    summaries: Sequence[SceneSummarised], kept: dict[int, list[Told]], written: RingWritten | None
) -> Iterator[tuple[str, list[SceneSummarised]]]:
    """The model's topics with their titles, and untitled runs of the scenes that it hasn't seen."""
    homes = {scene: topic for topic in (written.topics if written else ()) for scene in topic.scenes}
    for topic, scenes in groupby(summaries, lambda summary: homes.get(summary.scene)):
        if topic:
            yield topic.title, list(scenes)
        else:
            yield from (("", run) for run in _runs(list(scenes), kept))


def _runs(summaries: Sequence[SceneSummarised], kept: dict[int, list[Told]]) -> Iterator[list[SceneSummarised]]:
    """One ends, once it has a few lines, before a scene whose lines share no word with them."""
    topic: list[SceneSummarised] = []
    words: set[str] = set()
    count = 0
    for summary in summaries:
        lines = kept[summary.scene]
        own = {word for told in lines for word in content_words(told.text)}
        goes_on = len(words & own) > len(lines) and count + len(lines) <= _MOST_UNDER_A_TOPIC
        if lines and count >= _FEWEST_UNDER_A_TOPIC and not goes_on:
            yield topic
            topic, words, count = [], set(), 0
        topic.append(summary)
        words |= own
        count += len(lines)
    if topic:
        yield topic
