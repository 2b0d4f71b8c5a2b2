"""The narrative: who the persona has lately been, put together from its moods and what it recalled."""

import json
from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from uuid import UUID

from memory_platform.faculties.emotion import queries
from memory_platform.faculties.emotion.edges import intensity
from memory_platform.faculties.emotion.mood import read_history
from memory_platform.faculties.emotion.phrases import mood_word
from memory_platform.log import read
from memory_platform.log.append import NewEvent
from memory_platform.log.left_alone import left_alone
from memory_platform.log.retraction import retracted_among
from memory_platform.memory.items import memory_of
from memory_platform.memory.language import Language, language_for
from memory_platform.schemas.emotion import Affect, MoodPoint, NarrativeWritten
from memory_platform.schemas.settings import Settings
from memory_platform.services.database import Connection

_QUOTED_CHARS = 100
# A turn moves the mood twice, and perceptions may come between turns.
_MOODS_FOR_EACH_TURN = 4
_RETURNED_FROM_TURNS = 3
_STIRRING_FROM = 300

_SENTENCES = {
    "en": {
        "mood": "Over my last {turns} turns I was mostly {mostly}.",
        "change": " I began {first} and ended {last}.",
        "stirred": " What stirred me most was hearing {}.",
        "returned": " I kept coming back to {}.",
    },
    "zh": {
        "mood": "最近{turns}轮里，我大多是{mostly}的。",
        "change": "起初{first}，后来{last}。",
        "stirred": "最触动我的是听到{}。",
        "returned": "我一再想起{}。",
    },
}


def narrative_if_due(connection: Connection, persona: UUID, settings: Settings, message: str) -> NewEvent | None:
    """For a turn that is being kept, which counts although it isn't projected yet."""
    if not settings.narrative_turns:
        return None
    since, turns = queries.recalled_since_narrative(connection, persona, settings.narrative_turns - 1)
    if len(turns) + 1 < settings.narrative_turns:
        return None
    history = read_history(connection, persona, read.LAST_SEQ, None, _MOODS_FOR_EACH_TURN * settings.narrative_turns)
    if not (moods := [point for point in history if point.seq > since]):
        return None
    chosen = _worth_quoting(connection, persona, moods, turns)
    hidden = {*retracted_among(connection, persona, chosen.values()), *left_alone(connection, persona)}
    events = read.by_seq(connection, persona, set(chosen.values()) - hidden)
    memories = {name: memory for name, seq in chosen.items() if seq in events and (memory := memory_of(events[seq]))}
    quotes = {name: memory.text for name, memory in memories.items()}
    text = tell(settings.narrative_turns, moods, quotes, language_for(settings, message))
    sources = list({events[memory.seq].uid for memory in memories.values()})
    return NewEvent(NarrativeWritten(text=text, turns=settings.narrative_turns), sources=sources)


def tell(turns: int, moods: Sequence[MoodPoint], quotes: dict[str, str], language: Language) -> str:
    def word(points: Sequence[MoodPoint]) -> str:
        return mood_word(Affect(fmean(p.valence for p in points), fmean(p.arousal for p in points)), language)

    sentences, third = _SENTENCES[language], max(1, len(moods) // 3)
    [(mostly, _)] = Counter(word([point]) for point in moods).most_common(1)
    text = sentences["mood"].format(turns=turns, mostly=mostly)
    if (first := word(moods[:third])) != (last := word(moods[-third:])):
        text += sentences["change"].format(first=first, last=last)
    for name, quote in quotes.items():
        short = " ".join(quote[:_QUOTED_CHARS].split())
        if len(quote) > _QUOTED_CHARS:
            short += "…"
        text += sentences[name].format(json.dumps(short, ensure_ascii=False))
    return text


def before_quotes(narrative: str) -> int:
    """Where its sentences on the mood end."""
    plain = narrative.partition('"')[0]
    return max(plain.rfind("."), plain.rfind("。")) + 1


def _worth_quoting(
    connection: Connection, persona: UUID, moods: Sequence[MoodPoint], turns: Sequence[Sequence[int]]
) -> dict[str, int]:
    heard = queries.appraisals(connection, persona, {point.seq for point in moods})
    felt = {seq: intensity(round(1000 * each.valence), round(1000 * each.arousal)) for seq, each in heard.items()}
    chosen = {}
    if felt and felt[strongest := max(felt, key=lambda seq: (felt[seq], seq))] >= _STIRRING_FROM:
        chosen["stirred"] = strongest
    for seq, count in Counter(seq for turn in turns for seq in turn if seq not in chosen.values()).most_common(1):
        if count >= _RETURNED_FROM_TURNS:
            chosen["returned"] = seq
    return chosen
