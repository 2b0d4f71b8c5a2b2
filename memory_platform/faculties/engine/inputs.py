"""What is new for a field: perceptions, the wells of anchors and recent scenes, and the mood."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

import numpy as np

from memory_platform.faculties.engine import field
from memory_platform.faculties.engine.field import WELLS, Floats, unit
from memory_platform.faculties.engine.run import FieldRun
from memory_platform.log import read
from memory_platform.memory.built_in_vectors import built_in_vectors
from memory_platform.memory.language import language_for
from memory_platform.schemas.emotion import Affect
from memory_platform.schemas.engine import Intake, Point, PointKind
from memory_platform.schemas.rings import SceneSummarised
from memory_platform.schemas.settings import Settings
from memory_platform.services.database import Connection, Database

# Of a long history only the end is perceived. The rest reaches the field through its scenes.
_MOST_PERCEPTIONS = 16
_ANCHOR_WELLS = 7
_SCENE_WELLS = WELLS - _ANCHOR_WELLS - 1
_MESSAGES_PER_SCENE = 8
_OLDER_SCENE = 0.9
# The persona's own words count for less, or it would mostly dwell on itself.
_OWN_THOUSANDTHS = 500
_LONGEST_TEXT_CHARS = 10_000
# A smaller change of mood is no input by itself.
_MOOD_STEP_THOUSANDTHS = 100

# A reply counts from the event that keeps it, which can come long after the reply itself.
_PERCEPTIONS = f"""
    SELECT m.seq, m.at, e.recorded_at, m.role = 'assistant', left(m.text, {_LONGEST_TEXT_CHARS})
    FROM (
        SELECT * FROM projection.message
        WHERE persona = %(persona)s AND kept_seq > %(after)s AND kept_seq <= %(through)s AND retracted_seq IS NULL
            AND (live OR at >= coalesce(%(newest_at)s::timestamptz, '-infinity'))
            AND seq >= (
                SELECT least(%(after)s, min(log.seq_of(persona, sources[1]))) FROM (
                    SELECT persona, sources FROM log.event
                    WHERE persona = %(persona)s AND type = 'reply.kept' AND seq > %(after)s
                    ORDER BY seq DESC LIMIT {_MOST_PERCEPTIONS}
                ) keepings
            )
        ORDER BY at DESC, seq DESC LIMIT {_MOST_PERCEPTIONS}
    ) m, LATERAL (SELECT recorded_at FROM log.event WHERE (persona, seq) = (m.persona, m.kept_seq) OFFSET 0) e
    ORDER BY m.at, m.seq
"""
# One anchor of each type comes before the second of any.
_WELLS = f"""
    (
        SELECT 'anchor', seq, left(content, {_LONGEST_TEXT_CHARS}) FROM projection.anchor WHERE persona = %(persona)s
        ORDER BY row_number() OVER (PARTITION BY type ORDER BY seq), seq LIMIT {_ANCHOR_WELLS}
    ) UNION ALL (
        SELECT 'scene', m.seq, '' FROM (
            SELECT * FROM projection.scene WHERE persona = %(persona)s AND summary_seq IS NOT NULL
            ORDER BY ended_at DESC, number DESC LIMIT {_SCENE_WELLS}
        ) s, LATERAL (
            SELECT * FROM projection.scene_summary WHERE (persona, seq) = (s.persona, s.summary_seq) OFFSET 0
        ) m
        WHERE m.retracted_seq IS NULL AND m.text <> ''
        ORDER BY s.ended_at DESC, s.number DESC
    )
"""

# A persona's valence and arousal at a position of its log, and at a time.
MoodReader = Callable[[Connection, UUID, Settings, int, datetime | None], Affect]


@dataclass(frozen=True)
class Inputs:
    intake: Intake
    perceptions: tuple[Point, ...]
    wells: tuple[Point, ...] | None
    # When the last of the perceptions was logged.
    heard_at: datetime | None


class _TimedMessage(NamedTuple):
    seq: int
    at: datetime
    recorded_at: datetime
    is_own: bool
    text: str


class Well(NamedTuple):
    kind: PointKind
    source_seq: int
    text: str


def read_wells(connection: Connection, persona: UUID) -> Sequence[Well]:
    return [Well(*row) for row in connection.execute(_WELLS, {"persona": persona})]


@dataclass(frozen=True)
class InputReader:
    database: Database
    persona: UUID
    settings: Settings
    identity_seq: int | None
    read_mood: MoodReader

    def new_for(
        self, run: FieldRun, through: int, recorded_at: datetime | None, wells: Sequence[Well]
    ) -> Inputs | None:
        """The mood is taken at the time of the log's last event, so that it follows from the log alone."""
        before = run.intake
        newest_at = before.newest_at if before else None
        values = {"persona": self.persona, "after": before.through_seq if before else 0, "through": through}
        with self.database.connection() as connection:
            messages = [
                _TimedMessage(*row) for row in connection.execute(_PERCEPTIONS, values | {"newest_at": newest_at})
            ]
            mood = self.read_mood(connection, self.persona, self.settings, through, recorded_at)
        if self.identity_seq and self.settings.identity:
            wells = [Well("anchor", self.identity_seq, self.settings.identity), *wells]
        has_new_wells = [well.source_seq for well in wells] != [well.source_seq for well in run.wells]
        valence, arousal = round(1_000 * mood.valence), round(1_000 * mood.arousal)
        shift = (
            max(abs(valence - before.valence_thousandths), abs(arousal - before.arousal_thousandths)) if before else 0
        )
        if not (messages or has_new_wells or shift >= _MOOD_STEP_THOUSANDTHS):
            return None
        spoken = " ".join(message.text[:200] for message in messages[::-1] if not message.is_own)
        intake = Intake(
            through_seq=max(through, before.through_seq if before else 0),
            # A message dated in the future must not shut out all history that comes after it.
            newest_at=max(
                filter(None, [newest_at, *(min(each.at, each.recorded_at) for each in messages)]), default=None
            ),
            language=before.language if before and not spoken else language_for(self.settings, spoken),
            valence_thousandths=valence,
            arousal_thousandths=arousal,
        )
        return Inputs(
            intake,
            self._perceptions(messages),
            self._placed(wells, {point.source_seq: point for point in run.wells}) if has_new_wells else None,
            max((message.recorded_at for message in messages), default=None),
        )

    def _perceptions(self, messages: Sequence[_TimedMessage]) -> tuple[Point, ...]:
        directions = self._directions({message.seq: message.text for message in messages})
        return tuple(
            _point("perception", each.seq, each.seq, directions[each.seq], _OWN_THOUSANDTHS if each.is_own else 1_000)
            for each in messages
        )

    def _placed(self, wells: Sequence[Well], known: Mapping[int, Point]) -> tuple[Point, ...]:
        placed = [point for well in wells if (point := known.get(well.source_seq) or self._new_well(well))]
        scenes = [point for point in placed if point.kind == "scene"]
        return (
            *(point for point in placed if point.kind == "anchor"),
            *(
                point.model_copy(update={"weight_thousandths": round(1_000 * _OLDER_SCENE**age)})
                for age, point in enumerate(scenes)
            ),
        )

    def _new_well(self, well: Well) -> Point | None:
        """A scene lies at the mean of the messages that its summary stands for."""
        texts = {well.source_seq: well.text} if well.kind == "anchor" else self._summarised_by(well.source_seq)
        if not texts:
            return None
        directions = self._directions(texts)
        centre = unit(np.mean(list(directions.values()), axis=0))
        typical = max(directions, key=lambda seq: directions[seq] @ centre)
        return _point(well.kind, typical, well.source_seq, centre, 1_000)

    def _summarised_by(self, summary_seq: int) -> dict[int, str]:
        with self.database.connection() as connection:
            summary = read.require(connection, self.persona, [summary_seq])[0].body(SceneSummarised)
            seqs = summary.message_seqs if summary else []
            rows = connection.execute(
                "SELECT seq, left(text, %s) FROM projection.message WHERE persona = %s AND seq = ANY(%s) ORDER BY seq",
                [_LONGEST_TEXT_CHARS, self.persona, seqs[:: len(seqs) // (_MESSAGES_PER_SCENE + 1) + 1]],
            )
            return dict(rows.fetchall())

    def _directions(self, texts: Mapping[int, str]) -> dict[int, Floats]:
        vectors = built_in_vectors(self.database, self.persona, texts) if texts else {}
        dimensions = self.settings.engine_dimensions
        return {seq: unit(field.coordinates(vectors[seq], dimensions).mean(axis=0)) for seq in texts}


def _point(kind: PointKind, seq: int, source_seq: int, direction: Floats, weight_thousandths: int) -> Point:
    return Point(
        kind=kind,
        seq=seq,
        source_seq=source_seq,
        weight_thousandths=weight_thousandths,
        direction=field.direction_as_text(direction),
    )
