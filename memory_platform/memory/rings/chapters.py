"""A ring's chapter: the best lines of its scenes' summaries, under dated topics. Pure functions."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from memory_platform.memory.summaries.statements import Candidate, Rarity, choose, content_words, information, size
from memory_platform.memory.summaries.wording import WORDINGS, SummaryWording, date_range
from memory_platform.schemas.rings import ChapterEntry, ChapterWritten, SceneSummarised, SummaryLine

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


def lines_of(summaries: Sequence[SceneSummarised]) -> list[Told]:
    return [
        Told(summary, line, text)
        for summary in summaries
        for line, text in zip(summary.lines, summary.text.split("\n"), strict=True)
    ]


def chapter_of(
    summaries: Sequence[SceneSummarised], most_bytes: int, wording: SummaryWording
) -> list[tuple[str, ChapterEntry]]:
    """The summaries are in order of time. Lines count from 1."""
    budget = min(max(sum(each.source_bytes for each in summaries) // CHAPTER_RATIO, _LEAST_BYTES), most_bytes)
    kept: dict[int, list[Told]] = {summary.scene: [] for summary in summaries}
    for told in _best_lines(lines_of(summaries), budget):
        kept[told.summary.scene].append(told)
    chapter: list[tuple[str, ChapterEntry]] = []
    titles: set[str] = set()
    for topic in _topics(summaries, kept):
        under = [told for summary in topic for told in kept[summary.scene]]
        title = _title(topic, under, titles) or wording.untitled
        titles.add(title)
        dates = date_range(str(topic[0].started_at.date()), str(topic[-1].started_at.date()), wording)
        scenes, parent = tuple(summary.scene for summary in topic), len(chapter) + 1
        chapter.append(
            (
                f"{dates} {title}",
                ChapterEntry(day=topic[0].started_at.date(), parent=None, scenes=scenes, message_seqs=()),
            )
        )
        chapter += (
            (
                whole,
                ChapterEntry(
                    day=scene.started_at.date(), parent=parent, scenes=(scene.scene,), message_seqs=line.message_seqs
                ),
            )
            for scene, line, whole in under
        )
    return chapter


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


def _best_lines(lines: Sequence[Told], budget_bytes: int) -> list[Told]:
    rarity = Rarity(content_words(told.text) for told in lines)
    speakers = {told.speaker for told in lines} - {""}
    leading = {told.summary.scene: told for told in sorted(lines, key=lambda told: told.line.emphasis_hundredths)}
    candidates = [
        Candidate(
            told.whole,
            information(told.text, rarity, speakers),
            told.line.emphasis_hundredths * (_FIRST_OF_ITS_SCENE if leading[told.summary.scene] is told else 1),
        )
        for told in lines
    ]
    most = MAX_LINES * _FEWEST_UNDER_A_TOPIC // (_FEWEST_UNDER_A_TOPIC + 1)
    return [lines[place] for place in sorted(choose(candidates, budget_bytes, most, _TOPIC_BYTES))]


def _topics(summaries: Sequence[SceneSummarised], kept: dict[int, list[Told]]) -> Iterator[list[SceneSummarised]]:
    """Runs of scenes. One ends, once it has a few lines, before a scene whose lines share no word with them."""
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


def _title(topic: Sequence[SceneSummarised], under: Sequence[Told], taken: set[str]) -> str | None:
    mentions = Counter(word for told in under for word in set(content_words(told.text)))

    def worth(name: tuple[str, int]) -> tuple[float, int]:
        counts = [mentions[word] for word in content_words(name[0])]
        return name[1] ** 0.5 * (max(counts, default=0) + sum(map(bool, counts)) / max(1, len(counts))), -size(name[0])

    names = [name for summary in topic for name in summary.names if name[0] not in taken]
    return max(names, key=worth)[0] if names else None
