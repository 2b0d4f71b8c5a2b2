"""The deriver that gives each scene an extract."""

from collections import Counter
from collections.abc import Sequence
from uuid import UUID

from memory_platform.log.append import NewEvent
from memory_platform.log.settings import read_settings
from memory_platform.memory.language import Language, language_for
from memory_platform.memory.rings.transcripts import Transcript, read_transcripts
from memory_platform.memory.summaries.loss import scene_loss
from memory_platform.memory.summaries.scene import digest, rarity_among
from memory_platform.memory.summaries.statements import MAX_READ_CHARS, Rarity, size, tone
from memory_platform.memory.summaries.wording import WORDINGS
from memory_platform.memory.text.passages import sentences
from memory_platform.memory.text.terms import term_id
from memory_platform.projection.kinds import Subject
from memory_platform.schemas.rings import SceneSummarised, SummaryLine
from memory_platform.services.database import Connection

# The earlier messages against which words count as rare, and sentences as repeats.
_BACKGROUND_MESSAGES = 300


def summarise_scenes(
    connection: Connection, persona: UUID, subjects: Sequence[Subject]
) -> dict[Subject, list[NewEvent]]:
    settings = read_settings(connection, persona)
    transcripts = read_transcripts(connection, persona, [subject.seq for subject in subjects])
    first = min((memory.seq for each in transcripts.values() for memory in each.messages), default=0)
    rows = connection.execute(
        "SELECT left(text, %s) FROM projection.message WHERE persona = %s AND seq < %s AND seq >= %s",
        [MAX_READ_CHARS, persona, first, first - _BACKGROUND_MESSAGES],
    )
    background = [text for (text,) in rows]
    rarity = rarity_among([*background, *(memory.text for each in transcripts.values() for memory in each.messages)])
    heard = Counter(sentence for text in background for sentence in sentences(text))
    answers = {}
    for subject in subjects:
        scene = transcripts[subject.seq]
        language = language_for(settings, scene.sample)
        body = _summary(scene, subject.generation, language, rarity, _fresh_bytes(scene, heard))
        answers[subject] = [NewEvent(body, at=body.started_at, sources=scene.uids)]
    return answers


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
    found = digest(said, rarity, scene.room)
    loss = scene_loss([each.text for each in found.statements], said)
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
            )
            for each, emphasis in zip(found.statements, found.emphases, strict=True)
        ),
        source_bytes=sum(size(each.text) for each in said),
        fresh_bytes=fresh_bytes,
        tone_thousandths=round(1000 * tone(said)),
        has_news=found.has_news,
        term_ids=tuple(map(term_id, found.words)),
        names=tuple((name.text, round(100 * name.fitness)) for name in found.names),
        mottoes=tuple((motto.text, round(100 * motto.fitness)) for motto in found.mottoes),
        advice=found.advice,
        kept_thousandths=loss.kept_thousandths,
        unsupported=len(loss.unsupported),
    )
