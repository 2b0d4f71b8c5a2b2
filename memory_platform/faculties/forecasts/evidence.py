"""What may count as evidence of a forecast, how well its words fit, and how to quote it safely in a prompt or a row."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime
from itertools import chain
from typing import NamedTuple

from memory_platform.faculties.forecasts.phrases import WORDINGS
from memory_platform.log.event import Event
from memory_platform.memory.language import language_of
from memory_platform.memory.summaries.lexicon import QUESTION
from memory_platform.memory.summaries.statements import clipped
from memory_platform.memory.text.passages import sentences
from memory_platform.memory.text.terms import UNSPACED, terms
from memory_platform.models.chat import defuse
from memory_platform.schemas.events import MessagePerceived
from memory_platform.schemas.facts import OUTCOME_TOPIC, FactAdded
from memory_platform.schemas.forecasts import Evidence
from memory_platform.schemas.values import one_line

_QUOTED_BYTES = 500


def quoted(text: str) -> str:
    return json.dumps(defuse(clipped(one_line(text), _QUOTED_BYTES)), ensure_ascii=False)


def numbered(texts: Iterable[str]) -> str:
    return "".join(f"\n{number}. {quoted(text)}" for number, text in enumerate(texts, start=1))


_READ_CHARS = 8_000
_PASSAGE_BYTES = 400
_UNSPACED = re.compile(f"[{UNSPACED}]")
# They occur in forecasts and reports of anything.
_EMPTY_WORDS = frozenset(
    terms("""
    get go make take come become keep put give new next last soon probably likely day week month year today tomorrow
    yesterday time end one user really still
    可能 应该 已经 今天 明天 昨天 今年 明年 下周 月底 年底 之前 以前 最近 用户
    """)
)
_EMPTY_CHARACTERS = frozenset("的了是在会将要我你他她它们这那一个和与就都也还很把被给到得不没有")


class Report(NamedTuple):
    """Something that the persona was told."""

    seq: int
    at: datetime
    speaker: str | None
    text: str

    def passage(self, wanted: Collection[str]) -> str:
        """Whole if it is short; else from its sentence that has most of these keywords."""
        if len(self.text.encode()) <= _PASSAGE_BYTES:
            return one_line(self.text)
        parts = sentences(self.text[:_READ_CHARS])
        best = max(range(len(parts)), key=lambda place: len(keywords(parts[place]) & set(wanted)), default=0)
        return clipped(one_line(" ".join(parts[best:])), _PASSAGE_BYTES)

    def as_evidence(self, wanted: Collection[str]) -> Evidence:
        text = self.passage(wanted)
        said = WORDINGS[language_of(text)].said
        return Evidence(self.seq, self.at, said.format(speaker=self.speaker, text=text) if self.speaker else text)

    def stated_keywords(self) -> set[str]:
        """A question reports nothing, and a speaker's name is in all that they say."""
        stated = (each for each in sentences(self.text[:_READ_CHARS]) if not QUESTION.search(each))
        return keywords(" ".join(stated), self.speaker)


def report_in(event: Event) -> Report | None:
    """A user's message, or a fact from an admin or app. Never the persona's words or inferences, nor hearsay."""
    if (message := event.body(MessagePerceived)) and message.role == "user" and not event.sources:
        return Report(event.seq, message.at, message.speaker, message.text)
    if (fact := event.body(FactAdded)) and fact.model is None and fact.topic != OUTCOME_TOPIC:
        return Report(event.seq, fact.valid_from, None, fact.text)
    return None


def keywords(text: str, name: str | None = None) -> set[str]:
    """Stems, and for Chinese both characters and pairs of them."""
    found = set(terms(text)) - _EMPTY_WORDS - set(terms(name or ""))
    return {word for word in found if _EMPTY_CHARACTERS.isdisjoint(word)}


class KeywordIndex:
    """The keywords of some forecasts, by their seq."""

    def __init__(self, expected: Mapping[int, Collection[str]]) -> None:
        self._sizes = {forecast: len(words) for forecast, words in expected.items()}
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        for forecast, words in expected.items():
            for word in words:
                self._holders[word].append(forecast)

    def fits(self, report: Report) -> Iterator[tuple[int, int]]:
        """Each forecast that the report may bear on, and the share of its keywords that it has, in hundredths."""
        stated = report.stated_keywords() & self._holders.keys()
        if not stated:
            return
        characters = self._counts(word for word in stated if _UNSPACED.fullmatch(word))
        named = self._counts(set(terms(report.speaker or "")))
        for forecast, count in self._counts(stated).items():
            share = 100 * count // (self._sizes[forecast] - named.get(forecast, 0))
            # One Chinese character is half a word. A Chinese pair comes with both of its characters.
            words = count - characters.get(forecast, 0) / 2
            if words >= 2 or share >= (25 if words >= 1 else 20):
                yield forecast, share

    def _counts(self, words: Iterable[str]) -> Counter[int]:
        return Counter(chain.from_iterable(self._holders.get(word, ()) for word in words))
