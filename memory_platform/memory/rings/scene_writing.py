"""The model's summaries of scenes. Several go into one call, and each sentence is checked by itself."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.append import NewEvent
from memory_platform.log.settings import read_settings
from memory_platform.memory.rings import prompts
from memory_platform.memory.rings.prompts import SceneSentence, SceneSummaries
from memory_platform.memory.rings.transcripts import Transcript, read_transcripts
from memory_platform.memory.summaries import lexicon
from memory_platform.memory.summaries.checks import Shown, cited_among, sentence_fault, unsourced
from memory_platform.memory.summaries.loss import scene_loss
from memory_platform.memory.summaries.scene import budget_bytes
from memory_platform.memory.summaries.statements import SourceMessage, clipped, size
from memory_platform.memory.summaries.wording import WORDINGS
from memory_platform.memory.text.terms import fold
from memory_platform.models.chat import ChatRequest, PromptTooLongError, Sampling, quoted
from memory_platform.models.json_reply import CutOffError
from memory_platform.projection.kinds import Subject
from memory_platform.schemas.rings import SceneSummarised, SummaryLine, SummaryRefused
from memory_platform.schemas.values import one_line, storable
from memory_platform.services.database import Connection, Database

if TYPE_CHECKING:
    from memory_platform.models.language_model import LanguageModel

# Of talk in one call. A longer scene has a call to itself, in which its longest messages are cut.
_CALL_BYTES = 12_000
_LEAST_CALL_BYTES = 1_500
_BYTES_PER_SENTENCE = 90
_FEWEST_SENTENCES = 3
_TOKENS_PER_SENTENCE, _TOKENS_PER_SCENE = 80, 30
_MOST_TOKENS = 4_000
_EMPHASES = {"turning": 900, "notable": 400, "minor": 150}
# An answer often leaves the number or the date to the question before it.
_NEIGHBOURS = 2

Answers = dict[Subject, list[NewEvent]]


def waiting_calls(
    connection: Connection,
    persona: UUID,
    *,
    due_only: bool = False,
    live_only: bool = False,
    but: Iterable[Subject] = (),
) -> list[list[Subject]]:
    """The scenes of each call, in order of time."""
    rows = connection.execute(
        """
        SELECT u.subject, u.generation, m.source_bytes FROM projection.unwritten u,
            LATERAL (SELECT * FROM projection.scene WHERE (persona, number) = (u.persona, u.subject) OFFSET 0) s,
            LATERAL (
                SELECT * FROM projection.scene_summary WHERE (persona, seq) = (s.persona, s.summary_seq) OFFSET 0
            ) m
        WHERE u.persona = %s AND (u.due_at <= now() OR NOT %s) AND (u.live OR NOT %s) ORDER BY s.started_at, s.number
        """,
        [persona, due_only, live_only],
    )
    left_out = set(but)
    return in_calls((Subject(*row[:2]), row[2]) for row in rows if Subject(*row[:2]) not in left_out)


def calls_with_history(connection: Connection, persona: UUID) -> list[list[Subject]]:
    """What would wait if the history were asked for."""
    rows = connection.execute(
        """
        SELECT s.number, m.source_bytes FROM projection.scene s
        JOIN projection.scene_summary m ON (m.persona, m.seq) = (s.persona, s.summary_seq)
        WHERE s.persona = %s AND m.model IS NULL AND m.text <> '' ORDER BY s.started_at, s.number
        """,
        [persona],
    )
    return in_calls((Subject(number, 0), source_bytes) for number, source_bytes in rows)


def in_calls(scenes: Iterable[tuple[Subject, int]]) -> list[list[Subject]]:
    calls: list[list[Subject]] = []
    left = 0
    for subject, source_bytes in scenes:
        if not calls or source_bytes > left or len(calls[-1]) == prompts.MOST_SCENES:
            calls.append([])
            left = _CALL_BYTES
        calls[-1].append(subject)
        left -= source_bytes
    return calls


class _Scene(NamedTuple):
    subject: Subject
    transcript: Transcript
    extract: SceneSummarised
    extract_uid: UUID
    said: list[SourceMessage]

    @property
    def most_sentences(self) -> int:
        usual = max(-(-budget_bytes(self.said, 1) // _BYTES_PER_SENTENCE), _FEWEST_SENTENCES)
        return min(usual * self.transcript.room, prompts.MOST_SENTENCES)


class _Line(NamedTuple):
    scene: int
    uid: UUID
    said: SourceMessage
    shown: Shown
    is_hearsay: bool


def write_scenes(
    database: Database,
    model: "LanguageModel",
    persona: UUID,
    subjects: Sequence[Subject],
    most_bytes: int = _CALL_BYTES,
) -> Answers:
    """It takes one call, unless the talk or its answer outgrows the model's window."""
    with database.snapshot() as connection:
        scenes = _read_scenes(connection, persona, subjects)
        model_name = read_settings(connection, persona).model or None
    lines = _lines_of(scenes, most_bytes)
    tokens = sum(_TOKENS_PER_SCENE + _TOKENS_PER_SENTENCE * scene.most_sentences for scene in scenes)
    sampling = Sampling(0, 1, min(tokens, _MOST_TOKENS, (model.context_tokens() or 3 * _MOST_TOKENS) // 3))
    messages = prompts.prompt(prompts.SCENES, _shown(scenes, lines), scenes[-1].extract.language)
    try:
        request = ChatRequest(messages, sampling, persona.hex, model_name, purpose="summary")
        answer, completion = model.complete_json(request, SceneSummaries)
    except (PromptTooLongError, CutOffError) as error:
        if len(subjects) > 1:
            halves = subjects[: len(subjects) // 2], subjects[len(subjects) // 2 :]
            first, second = (write_scenes(database, model, persona, half, most_bytes) for half in halves)
            return first | second
        if isinstance(error, CutOffError) or most_bytes <= _LEAST_CALL_BYTES:
            raise
        return write_scenes(database, model, persona, subjects, most_bytes // 2)
    written = {each.scene: each.sentences for each in answer.scenes}
    return {
        scene.subject: _events(scene, written.get(place), lines, storable(completion.model))
        for place, scene in enumerate(scenes, start=1)
    }


def _read_scenes(connection: Connection, persona: UUID, subjects: Sequence[Subject]) -> list[_Scene]:
    transcripts = read_transcripts(connection, persona, [subject.seq for subject in subjects])
    events = read.by_seq(connection, persona, [each.summary_seq or 0 for each in transcripts.values()])
    scenes = []
    for subject in subjects:
        transcript = transcripts[subject.seq]
        event = events[transcript.summary_seq or 0]
        extract = event.body(SceneSummarised)
        assert extract is not None
        scenes.append(_Scene(subject, transcript, extract, event.uid, transcript.said(WORDINGS[extract.language])))
    return scenes


def _lines_of(scenes: Sequence[_Scene], most_bytes: int) -> list[_Line]:
    longest = _longest_shown(sorted(size(each.text) for scene in scenes for each in scene.said), most_bytes)
    return [
        _Line(
            scene.transcript.number,
            uid,
            said,
            Shown(clipped(" ".join(said.text.split()), longest), memory.at.date(), said.speaker),
            memory.hearsay,
        )
        for scene in scenes
        for said, uid, memory in zip(scene.said, scene.transcript.uids, scene.transcript.messages, strict=True)
    ]


def _longest_shown(sizes: Sequence[int], left: int) -> int:
    """What the short messages leave goes to the long ones."""
    for place, length in enumerate(sizes):
        if length * (len(sizes) - place) > left:
            return max(left // (len(sizes) - place), 12)
        left -= length
    return _CALL_BYTES


def _shown(scenes: Sequence[_Scene], lines: Sequence[_Line]) -> Iterator[str]:
    for place, scene in enumerate(scenes, start=1):
        yield f"\nScene {place}, {scene.extract.started_at:%A %Y-%m-%d}, at most {scene.most_sentences} sentences:"
        for number, line in enumerate(lines, start=1):
            if line.scene == scene.transcript.number:
                speaker = "assistant" if line.said.is_own else quoted(line.said.speaker)
                yield f"{number} {speaker}: {quoted(line.shown.text)}"


def _events(
    scene: _Scene, sentences: Sequence[SceneSentence] | None, lines: Sequence[_Line], model: str
) -> list[NewEvent]:
    """The summary, and a refusal for each sentence that fails. If none passes, the extract stays."""
    kept: dict[str, SummaryLine] = {}
    refused = [] if sentences is not None else [("", "the answer leaves this scene out")]
    sources = [scene.extract_uid, *scene.transcript.uids]
    for sentence in sentences or ():
        text, places = one_line(sentence.text), cited_among([line.shown for line in lines], sentence.lines)
        own = [lines[place] for place in places if lines[place].scene == scene.transcript.number]
        if fault := _fault(text, places if own else [], lines):
            refused.append((text, fault))
        elif text:
            kept[text] = _summary_line(text, sentence, own)
            sources += [lines[place].uid for place in places] + _naming(text, scene, lines)
    best = sorted(kept, key=lambda text: -kept[text].emphasis_hundredths)[: scene.most_sentences]
    texts = [text for text in kept if text in best]
    changes: dict[str, object] = {"model": model, "prompt_version": prompts.PROMPT_VERSION}
    if texts:
        loss = scene_loss(texts, scene.said, scene.extract.started_at.date())
        changes |= {"text": "\n".join(texts), "lines": tuple(kept[text] for text in texts), "is_written": True}
        changes |= {"kept_thousandths": loss.kept_thousandths}
    elif not refused:
        changes["lines"] = tuple(line.model_copy(update={"weight": "none"}) for line in scene.extract.lines)
    sources = list(dict.fromkeys(sources))
    # Only words of the model's can carry something over from the other scenes of the call.
    saw = [line.uid for line in lines if line.uid not in sources] if texts else []
    summary = NewEvent(scene.extract.model_copy(update=changes), scene.extract.started_at, sources=sources, saw=saw)
    refusals = (SummaryRefused(part=f"scene {scene.subject.seq}", text=text, reason=why) for text, why in refused)
    return [summary, *(NewEvent(each, sources=[line.uid for line in lines]) for each in refusals)]


def _fault(text: str, places: Sequence[int], lines: Sequence[_Line]) -> str | None:
    beside = [
        line.shown
        for place, line in enumerate(lines)
        if any(abs(place - cited) <= _NEIGHBOURS and lines[cited].scene == line.scene for cited in places)
    ]
    return sentence_fault(text, [lines[place].shown for place in places], beside, [line.shown for line in lines])


def _naming(text: str, scene: _Scene, lines: Sequence[_Line]) -> list[UUID]:
    """The lines of other scenes that it takes names from. It must go when they are erased."""
    own = [line.shown for line in lines if line.scene == scene.transcript.number]
    names = [fold(name) for name in unsourced(text, own, own)]
    return [line.uid for line in lines if any(name in fold(line.shown.text) for name in names)]


def _summary_line(text: str, sentence: SceneSentence, cited: Sequence[_Line]) -> SummaryLine:
    """Neither the persona's own words nor hearsay can tell of a change in a speaker's life."""
    is_own = all(line.said.is_own for line in cited)
    is_first_hand = any(not line.said.is_own and not line.is_hearsay for line in cited)
    weight = sentence.weight if is_first_hand else "minor"
    return SummaryLine(
        message_seqs=tuple(line.said.seq for line in cited),
        speaker_chars=0,
        is_own=is_own,
        emphasis_hundredths=_EMPHASES[weight],
        weight=weight,
        is_private=sentence.private or bool(lexicon.INTIMATE.search(text)),
    )
