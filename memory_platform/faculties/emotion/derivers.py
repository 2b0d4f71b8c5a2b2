"""The deriver that appraises each perception, and has live ones move the mood."""

from collections.abc import Sequence
from functools import partial
from uuid import UUID

from memory_platform.faculties.emotion.appraisal import VERSION, appraise
from memory_platform.log import read
from memory_platform.log.append import NewEvent
from memory_platform.log.event import Event
from memory_platform.memory.built_in_vectors import built_in_vectors
from memory_platform.models.embedder import BUILT_IN_MODEL
from memory_platform.projection.kinds import Cache, Deriver, Subject
from memory_platform.schemas.emotion import Affect, Appraised, MoodMoved
from memory_platform.schemas.emotion_tables import UnappraisedRow
from memory_platform.schemas.events import MessagePerceived
from memory_platform.services.database import Database

_BATCH_IF_CACHED, _BATCH_IF_NOT = 500, 64
_UNRATED = Affect(0, 0)


def appraising(database: Database, recall_vectors: Cache) -> Deriver:
    """If recall uses the built-in embedder, it waits for recall's vectors, so that nothing is embedded twice."""
    shared = recall_vectors if recall_vectors.variant == BUILT_IN_MODEL else None
    return Deriver(
        "appraisal",
        UnappraisedRow,
        partial(_derive, database),
        uses_llm=False,
        batch_size=_BATCH_IF_CACHED if shared else _BATCH_IF_NOT,
        is_on=lambda settings: settings.emotion,
        waits_for=shared,
    )


def is_rated(message: MessagePerceived) -> bool:
    return message.valence is not None and message.arousal is not None


def appraisal_of(seq: int, message: MessagePerceived, estimate: Affect | None) -> Appraised:
    """The caller's own values come first."""
    estimate = estimate or _UNRATED
    return Appraised(
        seq=seq,
        valence=round(1000 * (estimate.valence if message.valence is None else message.valence)),
        arousal=round(1000 * (estimate.arousal if message.arousal is None else message.arousal)),
        by="caller" if is_rated(message) else VERSION,
    )


def push_of(appraisal: Appraised) -> MoodMoved:
    return MoodMoved(valence=appraisal.valence, arousal=appraisal.arousal, cause="perception", seq=appraisal.seq)


def drafts_of(event: Event, appraisal: Appraised, *, live: bool) -> list[NewEvent]:
    """Both are dated as the perception is."""
    bodies = [appraisal, push_of(appraisal)] if live else [appraisal]
    return [NewEvent(body, at=event.happened_at, sources=[event.uid]) for body in bodies]


def _derive(database: Database, persona: UUID, subjects: Sequence[Subject]) -> dict[Subject, list[NewEvent]]:
    with database.connection() as connection:
        events = read.by_seq(connection, persona, [subject.seq for subject in subjects])
    messages = {seq: message for seq, event in events.items() if (message := event.body(MessagePerceived))}
    texts = {seq: message.text for seq, message in messages.items() if not is_rated(message)}
    vectors = built_in_vectors(database, persona, texts)
    estimates = dict(zip(texts, appraise(list(texts.values()), [vectors[seq] for seq in texts]), strict=True))
    answers = {}
    for subject in subjects:
        if message := messages.get(subject.seq):
            appraisal = appraisal_of(subject.seq, message, estimates.get(subject.seq))
        else:
            # It was erased a moment ago, so this answer will be refused with its source.
            appraisal = Appraised(seq=subject.seq, valence=0, arousal=0, by="")
        answers[subject] = drafts_of(events[subject.seq], appraisal, live=bool(message and message.live))
    return answers
