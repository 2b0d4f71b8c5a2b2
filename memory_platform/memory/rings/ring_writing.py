"""The model's words for a ring, written from its chapter's lines, and for an era, written from its rings' lines."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.append import NewEvent
from memory_platform.log.settings import read_settings
from memory_platform.memory.language import language_of
from memory_platform.memory.rings import prompts
from memory_platform.memory.rings.chapters import Told, best_lines
from memory_platform.memory.rings.material import Material, read_material
from memory_platform.memory.rings.page import ERA_CHARS
from memory_platform.memory.rings.prompts import EraAnswer, RingAnswer, TopicAnswer
from memory_platform.memory.rings.queries import read_page
from memory_platform.memory.summaries.checks import (
    Shown,
    as_title,
    cited_among,
    discreet_fault,
    title_fault,
)
from memory_platform.memory.summaries.statements import clipped, size
from memory_platform.memory.summaries.wording import WORDINGS
from memory_platform.models.chat import ChatRequest, Sampling, quoted
from memory_platform.models.forms import Cited
from memory_platform.projection.kinds import Subject
from memory_platform.schemas.rings import EraWritten, RingWritten, SummaryRefused, WrittenTopic
from memory_platform.schemas.values import one_line, storable
from memory_platform.services.database import Database

if TYPE_CHECKING:
    from memory_platform.models.language_model import LanguageModel

# With the stage and the motto, that makes a line about a twentieth of a full chapter.
_CHANGE_RATIO = 24
_LEAST_CHANGE_BYTES = 150
# Models count poorly, so a key change may be this much longer than was asked.
_OVERRUN = 1.6
_MOTTO_WORDS, _MOTTO_CHARACTERS = 8, 12
_MOST_OPEN = 3
_ERA_SHOWN_BYTES = 10_000


def write_ring(database: Database, model: "LanguageModel", persona: UUID, subject: Subject) -> list[NewEvent]:
    with database.snapshot() as connection:
        settings = read_settings(connection, persona)
        material = read_material(connection, persona, subject.seq)
    lines = best_lines(material.summaries, material.marks, settings.chapter_bytes)
    language = material.language(settings)
    room = max(sum(size(told.whole) for told in lines) // _CHANGE_RATIO, _LEAST_CHANGE_BYTES)
    checking = _Checking(subject.seq, lines)
    answer, model_name = RingAnswer(stage=Cited()), ""
    if lines:
        length = f"{room // 3} Chinese characters" if language == "zh" else f"{room // 6} words"
        shown = [*_shown(lines, material), f"\nThe key change may take {length} in all."]
        messages = prompts.prompt(prompts.RING, shown, language)
        request = ChatRequest(messages, Sampling(0, 1, 1_200), persona.hex, settings.model or None, purpose="ring")
        answer, completion = model.complete_json(request, RingAnswer)
        model_name = storable(completion.model)
    topics = checking.topics(answer.topics, [summary.scene for summary in material.summaries])
    stage, motto = checking.title("stage", answer.stage), checking.motto(answer.motto)
    change = checking.change(answer.change, round(_OVERRUN * room))
    body = RingWritten(
        ring=subject.seq,
        generation=subject.generation,
        model=model_name,
        prompt_version=prompts.PROMPT_VERSION,
        topics=topics,
        stage=stage,
        motto=motto,
        text=WORDINGS[language].space.join(change),
        scenes=tuple(sorted({told.summary.scene for told in checking.cited})),
        message_seqs=tuple(sorted({seq for told in checking.claimed for seq in _as_things_stand(told, material)})),
        open_seqs=tuple(lines[at].line.message_seqs[0] for at in cited_among(checking.shown, answer.open[:_MOST_OPEN])),
    )
    sources = list(dict.fromkeys(material.uids[told.summary.scene] for told in lines))
    return [NewEvent(each, sources=sources) for each in (body, *checking.refusals)]


def _as_things_stand(told: Told, material: Material) -> Sequence[int]:
    """A change of life that is told in the past tense stays true, whatever comes after it."""
    return () if told.summary.is_written and material.marks.is_news(told) else told.line.message_seqs


def _shown(lines: Sequence[Told], material: Material) -> Iterator[str]:
    scene = None
    for number, told in enumerate(lines, start=1):
        if told.summary.scene != scene:
            scene = told.summary.scene
            yield f"\n{told.summary.started_at:%Y-%m-%d}"
        yield f"{number}{' *' if material.marks.is_news(told) else ''} {quoted(told.whole)}"


class _Checking:
    """Takes the parts of an answer one by one, so that a fault in one costs no other."""

    def __init__(self, ring: int, lines: Sequence[Told]) -> None:
        self._ring = ring
        self._lines = lines
        self.shown = [told.shown for told in lines]
        self.refusals: list[SummaryRefused] = []
        # The lines behind the words that passed, and behind the key change alone.
        self.cited: list[Told] = []
        self.claimed: list[Told] = []

    def topics(self, answers: Sequence[TopicAnswer], scenes: Sequence[int]) -> tuple[WrittenTopic, ...]:
        """Each runs from the scene of its first line to the next topic's."""
        titles: dict[int, str] = {}
        for answer in answers:
            places = cited_among(self.shown, [answer.first_line])
            if places:
                titles.setdefault(scenes.index(self._lines[places[0]].summary.scene), as_title(answer.title))
            else:
                self._passes("topic", as_title(answer.title), "it cites no line that was shown")
        starts = sorted(titles)
        topics: list[WrittenTopic] = []
        for start, end in pairwise([*starts, len(scenes)]):
            own = scenes[start if topics else 0 : end]
            under = [told.shown for told in self._lines if told.summary.scene in own]
            passes = self._passes("topic", titles[start], title_fault(titles[start], under, self.shown))
            topics.append(WrittenTopic(title=titles[start] if passes else "", scenes=tuple(own)))
        return tuple(topics)

    def title(self, part: str, answer: Cited) -> str:
        text, cited = as_title(answer.text), self._cited_by(answer)
        if not text or not self._passes(part, text, title_fault(text, [told.shown for told in cited], self.shown)):
            return ""
        self.cited += cited
        return text

    def motto(self, answer: Cited) -> str:
        text = as_title(answer.text)
        is_long = len(text) > _MOTTO_CHARACTERS if language_of(text) == "zh" else len(text.split()) > _MOTTO_WORDS
        return self.title("motto", answer) if self._passes("motto", text, "it is too long" if is_long else None) else ""

    def change(self, answers: Sequence[Cited], most_bytes: int) -> list[str]:
        sentences: list[str] = []
        for answer in answers:
            text, cited = one_line(answer.text), self._cited_by(answer)
            fault = discreet_fault(text, [told.shown for told in cited], self.shown)
            if sum(map(size, [*sentences, text])) > most_bytes:
                fault = fault or "the key change is too long with it"
            if text and self._passes("key change", text, fault):
                sentences.append(text)
                self.cited += cited
                self.claimed += cited
        return sentences

    def _cited_by(self, answer: Cited) -> list[Told]:
        return [self._lines[place] for place in cited_among(self.shown, answer.lines)]

    def _passes(self, part: str, text: str, fault: str | None) -> bool:
        if fault:
            self.refusals.append(SummaryRefused(part=f"{part} of ring {self._ring}", text=text, reason=fault))
        return not fault


def write_era(database: Database, model: "LanguageModel", persona: UUID, subject: Subject) -> list[NewEvent] | None:
    """None if the page no longer folds such an era."""
    with database.snapshot() as connection:
        settings = read_settings(connection, persona)
        eras = {row.rings[0].number: row.rings for row in read_page(connection, persona, settings) if row.level}
        if not (rings := eras.get(subject.seq)):
            return None
        sources = [event.uid for event in read.by_seq(connection, persona, [ring.seq for ring in rings]).values()]
    most_bytes = max(_ERA_SHOWN_BYTES // len(rings), 40)
    lines = [Shown(clipped(f"{ring.stage}: {ring.text}", most_bytes), ring.first_day) for ring in rings]
    messages = prompts.prompt(prompts.ERA, prompts.dated(lines), rings[0].language)
    request = ChatRequest(messages, Sampling(0, 1, 200), persona.hex, settings.model or None, purpose="era")
    answer, completion = model.complete_json(request, EraAnswer)
    text, places = one_line(answer.text), cited_among(lines, answer.lines)
    fault = "it is too long" if len(text) > ERA_CHARS else discreet_fault(text, [lines[at] for at in places], lines)
    body = EraWritten(
        rings=tuple(ring.number for ring in rings),
        model=storable(completion.model),
        prompt_version=prompts.PROMPT_VERSION,
        text="" if fault else text,
        cited_rings=tuple(rings[place].number for place in places),
    )
    refusals = [SummaryRefused(part=f"era from ring {subject.seq}", text=text, reason=fault)] if fault else []
    return [NewEvent(each, sources=sources) for each in (body, *refusals)]
