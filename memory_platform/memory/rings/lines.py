"""A ring's line: its stage name, motto and key change, each in the words of its own scenes. Pure functions."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from memory_platform.memory.rings.chapters import Told, lines_of
from memory_platform.memory.summaries import lexicon
from memory_platform.memory.summaries.statements import clipped, content_words, reports_a_change, size
from memory_platform.memory.summaries.wording import SummaryWording
from memory_platform.memory.text.terms import term_id
from memory_platform.schemas.rings import SceneSummarised

_QUOTE_BYTES = 100
# Quotations up to this length are preferred, which makes a line about a twentieth of a full chapter.
_SHORT_BYTES = 50
_NAME_BYTES = 40
# What a stage is named after tends to come at its start.
_AT_THE_START = 0.5


class RingLine(NamedTuple):
    stage: str
    motto: str
    change: str
    # The scenes that it quotes.
    scenes: list[int]


class _Themes:
    """How much a text is about what this stage keeps coming back to, and the stage before it didn't."""

    def __init__(self, summaries: Sequence[SceneSummarised], earlier: Sequence[Collection[int]]) -> None:
        now = Counter(term for summary in summaries for term in summary.term_ids)
        before = Counter(term for terms in earlier for term in terms)
        self._weights = {
            term: math.log1p(count) * max(0.15, 1 - before[term] / max(1, len(earlier)) * len(summaries) / count)
            for term, count in now.items()
        }

    def of(self, text: str) -> float:
        weights = sorted((self._weights.get(term_id(word), 0) for word in set(content_words(text))), reverse=True)
        return 0.01 + sum(weight / place**2 for place, weight in enumerate(weights[:4], start=1))


def ring_line(
    summaries: Sequence[SceneSummarised], earlier: Sequence[Collection[int]], wording: SummaryWording
) -> RingLine:
    """`earlier` holds the terms of the scenes just before these."""
    themes, lines = _Themes(summaries, earlier), lines_of(summaries)
    names = [
        (fitness * themes.of(text) * (1 + _AT_THE_START / (1 + place)), text, summary.scene)
        for place, summary in enumerate(summaries)
        for text, fitness in summary.names
    ]
    _, stage, named_in = max(names, default=(0, wording.untitled, summaries[0].scene))
    used = set(content_words(stage))

    def freshness(text: str) -> float:
        words = set(content_words(text))
        return 1 - 0.8 * len(words & used) / max(1, len(words))

    def worth(told: Told) -> float:
        brevity = min(1, _SHORT_BYTES / size(told.text or " ")) ** 1.5
        is_news = 1.5 if reports_a_change(told.text) else 1
        about = themes.of(told.text) * freshness(told.text) * _self_containment(told.text)
        return float(told.line.emphasis_hundredths * about * brevity * is_news)

    learned = max([told for told in lines if not told.line.is_own] or lines, key=worth)
    used.update(content_words(learned.text))
    change = [(_quoting(wording.persona_learned, learned, wording), learned.summary.scene)]
    others = [told for told in lines if told.text != learned.text and not told.line.is_own]
    advice = [(themes.of(each.advice), each.advice, each.scene) for each in summaries if each.advice]
    if lessons := [told for told in others if _is_a_lesson(told)]:
        lesson = max(lessons, key=worth)
        change.append((_quoting(wording.user_learned, lesson, wording), lesson.summary.scene))
    elif advice and not learned.line.is_own:
        _, text, scene = max(advice)
        told = wording.user_was_told.format(who=_who(learned, wording), text=clipped(text, _QUOTE_BYTES))
        change.append((told, scene))
    elif others := [told for told in others if told.speaker != learned.speaker]:
        other = max(others, key=worth)
        change.append((_quoting(wording.persona_learned, other, wording), other.summary.scene))

    mottoes = [
        (fitness * themes.of(text) ** 0.5 * freshness(text), text, summary.scene)
        for summary in summaries
        for text, fitness in summary.mottoes
    ]
    _, motto, said_in = max(mottoes, default=(0, _shortened(learned.text), learned.summary.scene))
    scenes = sorted({named_in, said_in, *(scene for _, scene in change)})
    return RingLine(stage, motto, wording.space.join(text for text, _ in change), scenes)


def _self_containment(text: str) -> float:
    """ "I started that a week ago" says nothing out of its place."""
    words = content_words(lexicon.CHANGE.sub("", lexicon.TIME.sub("", lexicon.NUMBER.sub("", text))))
    return min(1, 0.1 + len(words) ** 2 / 5) * (0.4 if lexicon.POINTING.search(text) else 1)


def _is_a_lesson(told: Told) -> bool:
    return bool(told.speaker and lexicon.REALISING.search(told.text)) and size(told.text) <= _QUOTE_BYTES


def _quoting(template: str, told: Told, wording: SummaryWording) -> str:
    text = clipped(told.text, _QUOTE_BYTES)
    # A model's line, and the persona's own, were not learned from anyone.
    if not told.speaker or told.line.is_own:
        return clipped(told.whole, _QUOTE_BYTES)
    return template.format(who=_who(told, wording), text=text)


def _who(told: Told, wording: SummaryWording) -> str:
    return clipped(told.speaker, _NAME_BYTES) or wording.user


def _shortened(text: str) -> str:
    words = text.split()
    return (text[:10] if size(text) > 2 * len(text) else clipped(" ".join(words[:6]), 60)).rstrip(".,!。，！")
