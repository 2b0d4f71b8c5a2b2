"""The derivers of scenes. One cuts new messages into scenes, and one gives each scene an extract."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import timedelta
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.append import NewEvent
from memory_platform.log.event import Event
from memory_platform.log.settings import read_settings
from memory_platform.memory.language import Language, language_for
from memory_platform.memory.rings.scenes import Arrival, SceneStretch, cut
from memory_platform.memory.rings.transcripts import Transcript, read_transcripts
from memory_platform.memory.summaries.loss import scene_loss
from memory_platform.memory.summaries.scene import digest, rarity_among
from memory_platform.memory.summaries.statements import (
    MAX_READ_CHARS,
    Rarity,
    size,
    tone,
)
from memory_platform.memory.summaries.wording import WORDINGS
from memory_platform.memory.text.passages import sentences
from memory_platform.memory.text.terms import term_id
from memory_platform.projection.kinds import Subject
from memory_platform.schemas.events import MessagePerceived, ReplyGenerated, ReplyKept
from memory_platform.schemas.rings import SceneCut, ScenesCut, SceneSummarised, SummaryLine
from memory_platform.services.database import Connection, one_row

# Many at once, because messages that come out of order are sorted only within one batch.
_BATCH_MESSAGES = 20_000

_NEARBY = """
    SELECT s.number, m.conversation, s.started_at, s.ended_at, s.messages
    FROM projection.scene s, LATERAL (
        SELECT (SELECT conversation FROM projection.message m WHERE (m.persona, m.seq) = (p.persona, p.seq))
        FROM projection.scene_message p
        WHERE p.scene = s.number AND p.persona = s.persona
        ORDER BY 1 NULLS LAST LIMIT 1
    ) m
    WHERE s.persona = %s AND s.ended_at > %s AND s.started_at < %s AND m.conversation IS NOT NULL
"""


def cut_scenes(connection: Connection, persona: UUID) -> list[NewEvent]:
    return [NewEvent(next_cut(connection, persona))]


def next_cut(connection: Connection, persona: UUID) -> ScenesCut:
    query = "SELECT cut_through, latest_message FROM projection.ring_cursor WHERE persona = %s"
    through, latest = one_row(connection, query, [persona])
    arrivals: list[Arrival] = []
    while through < latest and len(arrivals) < _BATCH_MESSAGES:
        events, through = read.read_batch(connection, persona, through, latest, [MessagePerceived.TYPE, ReplyKept.TYPE])
        arrivals += _arrivals(connection, persona, events)
    settings = read_settings(connection, persona)
    quiet = timedelta(minutes=settings.scene_quiet_minutes)
    known = []
    if times := [arrival.at for arrival in arrivals]:
        known = [
            SceneStretch(*row) for row in connection.execute(_NEARBY, [persona, min(times) - quiet, max(times) + quiet])
        ]
    [last] = one_row(connection, "SELECT coalesce(max(number), 0) FROM projection.scene WHERE persona = %s", [persona])
    scenes = (
        SceneCut(
            number=scene.number,
            started_at=scene.started_at,
            ended_at=scene.ended_at,
            message_seqs=tuple(arrival.seq for arrival in scene.added),
            live=any(arrival.live for arrival in scene.added),
        )
        for scene in cut(arrivals, known, last, quiet, settings.scene_messages)
    )
    return ScenesCut(through=through, scenes=tuple(scenes))


def _arrivals(connection: Connection, persona: UUID, events: Sequence[Event]) -> list[Arrival]:
    kept = [keeping.seq for event in events if (keeping := event.body(ReplyKept))]
    return [
        Arrival(said.at, event.seq, said.conversation, isinstance(said, ReplyGenerated) or said.live)
        for event in (*events, *read.by_seq(connection, persona, kept).values())
        if (said := event.body(MessagePerceived) or event.body(ReplyGenerated))
    ]


# The earlier messages against which words count as rare, and sentences as repeats.
_BACKGROUND_MESSAGES = 300


def summarise_scenes(
    connection: Connection, persona: UUID, subjects: Sequence[Subject]
) -> dict[Subject, list[NewEvent]]:
    transcripts = read_transcripts(connection, persona, [subject.seq for subject in subjects])
    return {
        subject: [NewEvent(body, at=body.started_at, sources=transcripts[subject.seq].uids)]
        for subject, body in zip(subjects, extracts_of(connection, persona, subjects, transcripts), strict=True)
    }


def extracts_of(
    connection: Connection, persona: UUID, scenes: Sequence[tuple[int, int]], transcripts: Mapping[int, Transcript]
) -> list[SceneSummarised]:
    """`scenes` are pairs of a number and a generation."""
    settings = read_settings(connection, persona)
    first = min((memory.seq for each in transcripts.values() for memory in each.messages), default=0)
    rows = connection.execute(
        "SELECT left(text, %s) FROM projection.message WHERE persona = %s AND seq < %s AND seq >= %s",
        [MAX_READ_CHARS, persona, first, first - _BACKGROUND_MESSAGES],
    )
    background = [text for (text,) in rows]
    rarity = rarity_among([*background, *(memory.text for each in transcripts.values() for memory in each.messages)])
    heard = Counter(sentence for text in background for sentence in sentences(text))
    extracts = []
    for number, generation in scenes:
        scene = transcripts[number]
        language = language_for(settings, scene.sample)
        extracts.append(_summary(scene, generation, language, rarity, _fresh_bytes(scene, heard)))
    return extracts


def _fresh_bytes(scene: Transcript, heard: Counter[str]) -> int:
    """Routine fills no chapter. It adds the scene's own sentences to `heard`."""
    fresh = 0
    for memory in scene.messages:
        for sentence in sentences(memory.text[:MAX_READ_CHARS]):
            fresh += 0 if heard[sentence] else size(sentence)
            heard[sentence] += 1
    return fresh


def _summary(
    scene: Transcript, generation: int, language: Language, rarity: Rarity, fresh_bytes: int
) -> SceneSummarised:
    if not scene.messages:
        return SceneSummarised(
            scene=scene.number, generation=generation, started_at=scene.started_at, ended_at=scene.ended_at
        )
    wording = WORDINGS[language]
    said = scene.said(wording)
    found = digest(said, rarity, wording, scene.room)
    loss = scene_loss([each.text for each in found.statements], said, scene.messages[0].at.date())
    return SceneSummarised(
        scene=scene.number,
        generation=generation,
        language=language,
        conversation=scene.messages[0].conversation,
        started_at=scene.messages[0].at,
        ended_at=scene.messages[-1].at,
        text="\n".join(f"{each.speaker}{wording.colon}{each.text}" for each in found.statements),
        lines=tuple(
            SummaryLine(
                message_seqs=(each.seq,),
                speaker_chars=len(each.speaker),
                is_own=each.is_own,
                emphasis_hundredths=round(100 * emphasis),
                is_private=each.seq in found.private,
            )
            for each, emphasis in zip(found.statements, found.emphases, strict=True)
        ),
        source_bytes=sum(size(each.text) for each in said),
        fresh_bytes=fresh_bytes,
        tone_thousandths=round(1000 * tone(said)),
        has_news=found.has_news,
        term_ids=tuple(map(term_id, found.words)),
        mentions=tuple(found.mentions),
        kept_thousandths=loss.kept_thousandths,
        unsupported=len(loss.unsupported),
    )
