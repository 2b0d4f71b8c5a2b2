"""A ring's line: its stage name, motto and key change. Pure functions.

Where the model has written none, the line claims little: what was talked about and by whom, and any change of life in
its speaker's own words. It then has no motto.
"""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from memory_platform.memory.rings.chapters import Marks, Told, lines_of, title_of, who_talked
from memory_platform.memory.summaries.checks import MAX_TITLE_BYTES, as_title
from memory_platform.memory.summaries.completeness import tells_what_happened
from memory_platform.memory.summaries.naming import life_event_in
from memory_platform.memory.summaries.statements import size
from memory_platform.memory.summaries.wording import SummaryWording
from memory_platform.schemas.rings import RingWritten, SceneSummarised

_CHANGE_BYTES = 240


class LifeChange(NamedTuple):
    """A fact that consolidation marked as a turning point."""

    uid: UUID
    text: str
    message_seqs: Sequence[int]

    def is_in(self, line: "RingLine") -> bool:
        return self.text in line.change or as_title(self.text) == line.stage


class RingLine(NamedTuple):
    stage: str
    motto: str
    change: str
    # The scenes that it draws on.
    scenes: Sequence[int] = ()
    # The messages that it gives as how things stand.
    message_seqs: Sequence[int] = ()
    model: str | None = None


def ring_line(
    summaries: Sequence[SceneSummarised],
    marks: Marks,
    changes: Sequence[LifeChange],
    written: RingWritten | None,
    wording: SummaryWording,
) -> RingLine:
    """The model's words, as far as they passed the checks and their scenes are still this ring's."""
    extract = _extract(summaries, marks, changes, wording)
    scenes = {summary.scene for summary in summaries}
    if not written or not (written.stage or written.text) or not scenes.issuperset(written.scenes):
        return extract
    return RingLine(
        written.stage or extract.stage,
        written.motto,
        written.text or extract.change,
        written.scenes if written.stage and written.text else sorted({*written.scenes, *extract.scenes}),
        written.message_seqs if written.text else extract.message_seqs,
        written.model,
    )


def _extract(
    summaries: Sequence[SceneSummarised], marks: Marks, changes: Sequence[LifeChange], wording: SummaryWording
) -> RingLine:
    lines = list(filter(marks.allows, lines_of(summaries)))
    news = list(filter(marks.is_news, lines))
    stage = title_of(summaries, news, marks, wording)
    # Of a stage that is one scene so far, whatever was done in it is all there is to tell.
    if not news and len(summaries) == 1:
        news = [told for told in lines if not told.line.is_own and tells_what_happened(told.text)][:1]
    if changes and size(changes[0].text) <= MAX_TITLE_BYTES:
        stage = as_title(changes[0].text)
    told = [(each.text, each.message_seqs) for each in changes] or [_quoted(each, wording) for each in _once_each(news)]
    sentences: list[str] = []
    message_seqs: list[int] = []
    for text, seqs in told:
        if size(wording.space.join([*sentences, text])) <= _CHANGE_BYTES:
            sentences.append(text)
            message_seqs += seqs
    if not sentences and (who := who_talked(summaries, wording)) and stage != wording.talk_with.format(who):
        sentences = [wording.with_whom.format(who)]
    change = wording.space.join(sentences)
    return RingLine(stage, "", change, _drawn_on(summaries, f"{stage} {change}".lower()), message_seqs)


def _drawn_on(summaries: Sequence[SceneSummarised], line: str) -> list[int]:
    """The first scene, and the first to hold each of the line's phrases and names. The line goes when one is erased."""
    firsts = {"": summaries[0].scene}
    for summary in summaries:
        words = [each.text for each in summary.mentions]
        for told in lines_of([summary]):
            words += [told.speaker, told.text, life_event_in(told.text) or ""]
        for each in words:
            if each.lower() in line:
                firsts.setdefault(each, summary.scene)
    return sorted(set(firsts.values()))


def _once_each(news: Sequence[Told]) -> list[Told]:
    """A move is often told twice."""
    firsts: dict[str, Told] = {}
    for told in news:
        firsts.setdefault(life_event_in(told.text) or told.text, told)
    return list(firsts.values())


def _quoted(told: Told, wording: SummaryWording) -> tuple[str, Sequence[int]]:
    text = wording.said.format(who=told.speaker, text=told.text) if told.speaker else told.text
    return text, told.line.message_seqs
