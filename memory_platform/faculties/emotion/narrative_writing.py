"""The model's narrative, written from the one that was put together and from the latest lines of the newest chapter."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated
from uuid import UUID

from memory_platform.faculties.emotion.narrative import before_quotes
from memory_platform.log import read
from memory_platform.log.append import NewEvent
from memory_platform.log.settings import read_settings
from memory_platform.memory.facts.outdated import outdated_lines, read_ends
from memory_platform.memory.language import language_for
from memory_platform.memory.rings import prompts
from memory_platform.memory.rings.queries import newest_chapter_seq
from memory_platform.memory.summaries.checks import Shown, cited_among, discreet_fault
from memory_platform.memory.summaries.wording import WORDINGS
from memory_platform.models.chat import ChatRequest, Sampling
from memory_platform.models.forms import Cited, Form, at_most
from memory_platform.projection.kinds import Deriver, Subject
from memory_platform.schemas.emotion import NarrativeWritten
from memory_platform.schemas.emotion_tables import UnwrittenNarrativeRow
from memory_platform.schemas.rings import ChapterWritten, SummaryRefused
from memory_platform.schemas.values import one_line, storable
from memory_platform.services.database import Database

if TYPE_CHECKING:
    from memory_platform.models.language_model import LanguageModel

_CHAPTER_LINES = 8
_MOST_SENTENCES = 3

_INSTRUCTIONS = f"""\
You keep the diary of a companion. Line 1 is its own note on its recent moods, and the other lines tell what lately \
happened to the people it knows. As the companion, in the first person, say in two or three short sentences how you \
have lately been, and what that had to do with. Name no illness, medicine or other intimate matter. Give with each \
sentence the "lines" that it comes from.

{prompts.RULES} For example:
{{"sentences": [{{"lines": [1, 4], "text": "I have mostly been cheerful since Imke found her flat in Porto."}}]}}"""


class Narrative(Form):
    sentences: Annotated[tuple[Cited, ...], at_most(_MOST_SENTENCES)]


def narrative_writing(database: Database, open_model: Callable[[], "LanguageModel"]) -> Deriver:
    def derive(persona: UUID, subjects: Sequence[Subject]) -> dict[Subject, list[NewEvent]]:
        return {subject: _write(database, open_model(), persona, subject.seq) for subject in subjects}

    return Deriver(
        "written narratives",
        UnwrittenNarrativeRow,
        derive,
        uses_llm=True,
        is_on=lambda settings: settings.emotion and settings.write_summaries,
    )


def _write(database: Database, model: "LanguageModel", persona: UUID, seq: int) -> list[NewEvent]:
    """If no sentence passes the checks, the earlier words are logged again."""
    with database.snapshot() as connection:
        settings = read_settings(connection, persona)
        chapter_seq = newest_chapter_seq(connection, persona) if settings.rings else None
        events = read.by_seq(connection, persona, [seq, chapter_seq or seq])
        outdated = outdated_lines(read_ends(connection, persona, read.LAST_SEQ), settings.now())
    note = events[seq].body(NarrativeWritten)
    assert note is not None
    # What it quotes may be private, and the model's words go into every prompt.
    lines = [Shown(note.text[: before_quotes(note.text)], events[seq].at.astimezone(settings.zone).date())]
    if chapter := events[chapter_seq or seq].body(ChapterWritten):
        told = [
            Shown(text, entry.day)
            for entry, text in zip(chapter.lines, chapter.text.split("\n"), strict=False)
            if entry.parent and (entry.weight == "turning" or outdated.keys().isdisjoint(entry.message_seqs))
        ]
        lines += told[-_CHAPTER_LINES:]
    language = language_for(settings, note.text)
    messages = prompts.prompt(_INSTRUCTIONS, prompts.dated(lines), language)
    request = ChatRequest(messages, Sampling(0, 1, 400), persona.hex, settings.model or None, purpose="narrative")
    answer, completion = model.complete_json(request, Narrative)
    kept, refusals = [], []
    for sentence in answer.sentences[:_MOST_SENTENCES]:
        text, cited = one_line(sentence.text), [lines[place] for place in cited_among(lines, sentence.lines)]
        if fault := discreet_fault(text, cited, lines):
            refusals.append(SummaryRefused(part="narrative", text=text, reason=fault))
        elif text:
            kept.append(text)
    text = WORDINGS[language].space.join(kept) or note.text
    written = NarrativeWritten(text=text, turns=note.turns, model=storable(completion.model))
    return [NewEvent(each, sources=[event.uid for event in events.values()]) for each in (written, *refusals)]
