"""Waking: a new conversation's bearings, and the working state of one that is handed over."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple
from uuid import UUID

from memory_platform.errors import NotFoundError
from memory_platform.log import read
from memory_platform.log.left_alone import left_alone
from memory_platform.log.settings import settings_with_sources
from memory_platform.memory.axioms import approved_seqs
from memory_platform.memory.facts.outdated import outdated_lines, read_ends
from memory_platform.memory.items import memory_of
from memory_platform.memory.language import Language, language_for
from memory_platform.memory.messages import latest_in_conversation
from memory_platform.memory.rings.preview import Preview
from memory_platform.memory.summaries.lexicon import QUESTION
from memory_platform.memory.summaries.statements import MAX_READ_CHARS, clipped
from memory_platform.memory.text.passages import sentences
from memory_platform.models.chat import defuse
from memory_platform.schemas.results import Memory
from memory_platform.schemas.settings import Settings
from memory_platform.services.database import Connection
from memory_platform.turn.long_view import LongView, LongViewWording
from memory_platform.turn.phrases import PHRASES
from memory_platform.turn.profile import outdated_mark
from memory_platform.turn.prompt import Sources
from memory_platform.turn.segments import SegmentItem, Wording

_TURNS_SHOWN = 8
_TURNS_SEARCHED = 60
_THREADS = 5
_LINE_BYTES = 500

_INTENTION = re.compile(
    r"\b(?:i|we)(?:['’]ll| will|['’]m going to| am going to| need to| have to| plan to)\b|\b(?:remind me|let['’]s)\b"
    r"|提醒我|我.{0,4}(?:打算|计划|准备|得去|要去|会去)|回头|下次",
    re.I,
)


Sections = Sequence[tuple[str, Sequence[str]]]


class Briefing(NamedTuple):
    """A faculty's share of a waking."""

    # What it holds of anyone's words, from which the language is told.
    texts: Sequence[str]
    # Headings with their lines.
    sections: Callable[[Language], Sections]
    # It says who the persona is, and so comes first.
    is_about_self: bool = False


Brief = Callable[[Connection, UUID, Settings], Briefing]


def waking_text(
    connection: Connection, persona: UUID, name: str, hand_over: str | None, briefs: Sequence[Brief], life: Preview
) -> str:
    settings, setting_seqs = settings_with_sources(connection, persona)
    seqs = latest_in_conversation(connection, persona, hand_over, _TURNS_SEARCHED, read.LAST_SEQ) if hand_over else []
    if hand_over and not seqs:
        raise NotFoundError(f'No conversation is named "{hand_over}". See what there is with: memory-platform log')
    known = LongView(approved_seqs(connection, persona), life.page, life.chapter_seq)
    events = read.by_seq(connection, persona, {*seqs, *known.seqs, *setting_seqs.values()}) | life.events
    # What is left alone is passed over just as if it had been erased.
    events |= {seq: events[seq]._replace(json=None) for seq in left_alone(connection, persona) & events.keys()}
    turns = [memory for seq in seqs[::-1] if (memory := memory_of(events[seq]))]
    briefings = [brief(connection, persona, settings) for brief in briefs]

    sources = Sources(events)
    samples = [sources.field(seq, "text") for seq in (*seqs[:3], known.chapter_seq or 0, *known.axioms)]
    samples += [settings.identity, *(text for each in briefings for text in each.texts)]
    name = settings.own_name or name
    language = language_for(settings, " ".join(filter(None, samples)) or name)
    phrases = PHRASES[language]
    outdated = outdated_lines(read_ends(connection, persona, read.LAST_SEQ), settings.now())
    wording = Wording(sources, phrases, settings.context_chars)
    long_view = LongViewWording(known, sources, phrases, outdated)
    identity, axioms = wording.identity(setting_seqs.get("identity")), long_view.axioms()
    _, chapter, rings = long_view.layers(in_view=seqs[:_TURNS_SHOWN])

    def lines(items: Sequence[SegmentItem]) -> list[str]:
        return [sources.text_of(item.whole) for item in items]

    def quoted(turn: Memory, text: str) -> str:
        mark = outdated_mark(language) if turn.seq in outdated else ""
        return f'\n- {sources.text_of(wording.who(turn))}"{as_one_line(text)}"{mark}'

    sections = (
        (identity.heading, lines(identity.items)),
        *(section for each in briefings if each.is_about_self for section in each.sections(language)),
        (axioms.heading, lines(axioms.items)),
        (rings.heading, lines(rings.items)[::-1]),
        (chapter.heading, lines(chapter.items)[::-1]),
        *(section for each in briefings if not each.is_about_self for section in each.sections(language)),
        (phrases.latest_turns, [quoted(turn, turn.text) for turn in turns[-_TURNS_SHOWN:]]),
        (phrases.open_threads, [quoted(*thread) for thread in open_threads(turns)][-_THREADS:]),
    )
    return phrases.you_are.format(name=defuse(name)) + "".join(head + "".join(rest) for head, rest in sections if rest)


def open_threads(turns: Sequence[Memory]) -> Iterator[tuple[Memory, str]]:
    """What someone said they would do, and each question after which nobody else has spoken."""
    for place, turn in enumerate(turns):
        is_answered = any((later.speaker, later.role) != (turn.speaker, turn.role) for later in turns[place + 1 :])
        for sentence in sentences(turn.text[:MAX_READ_CHARS]):
            if not is_answered if QUESTION.search(sentence) else _INTENTION.search(sentence):
                yield turn, sentence


def as_one_line(text: str) -> str:
    return defuse(clipped(" ".join(text[:MAX_READ_CHARS].split()), _LINE_BYTES))
