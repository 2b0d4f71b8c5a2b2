"""Reading a run: the texts of its steps, its episodes, and its state in figures and words."""

import json
from collections.abc import Collection, Mapping
from typing import NamedTuple
from uuid import UUID

from memory_platform.faculties.engine import leases, phi
from memory_platform.faculties.engine.phrases import feeling_of
from memory_platform.faculties.engine.run import FieldRun
from memory_platform.faculties.engine.self_patches import standing_patches
from memory_platform.faculties.engine.ticks import pace_of
from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.log.retraction import retracted_among
from memory_platform.log.settings import read_settings
from memory_platform.memory.text.passages import opening
from memory_platform.schemas.engine import EngineState, Episode, EpisodeNoted, SelfPatch, Step
from memory_platform.schemas.events import SettingChanged
from memory_platform.schemas.identity import AnchorSet
from memory_platform.services.database import Connection

_ANCHOR_FIELDS = {AnchorSet.TYPE: "content", SettingChanged.TYPE: "value"}


class NamedStep(NamedTuple):
    step: Step
    # The field of the event's body that holds the text.
    field: str


def steps_named(
    connection: Connection, persona: UUID, seqs: Collection[int], run: FieldRun | None
) -> dict[int, NamedStep]:
    """Without what has been erased or retracted, or is an anchor that `run` no longer has."""
    if not seqs:
        return {}
    events = read.by_seq(connection, persona, set(seqs).difference(retracted_among(connection, persona, seqs)))
    return steps_in(events, run)


def steps_in(events: Mapping[int, Event], run: FieldRun | None) -> dict[int, NamedStep]:
    """The same for events that have been read, and are not retracted."""
    anchors = {well.seq for well in run.wells} if run else events.keys()
    named = {seq: _named(event) for seq, event in events.items() if event.json is not None}
    return {seq: each for seq, each in named.items() if each.step.kind != "anchor" or seq in anchors}


def episodes_naming(connection: Connection, persona: UUID, seqs: Collection[int], most: int) -> list[tuple[int, ...]]:
    """What the latest episodes dwelt on that name any of these along with something else."""
    rows = connection.execute(
        """
        SELECT array_agg(step ORDER BY place) FROM projection.episode
        WHERE (persona, seq) IN (
            SELECT persona, seq FROM projection.episode WHERE persona = %s AND step = ANY(%s::bigint[])
        )
        GROUP BY seq HAVING count(*) > 1
        ORDER BY seq DESC LIMIT %s
        """,
        [persona, list(seqs), most],
    )
    return [tuple(named) for (named,) in rows]


def latest_episodes(connection: Connection, persona: UUID, last: int) -> list[Episode]:
    events = read.of_types(connection, persona, [EpisodeNoted.TYPE], last=last)
    bodies = [(event, body) for event in events if (body := event.body(EpisodeNoted))]
    named = steps_named(connection, persona, {seq for _, body in bodies for seq in body.seqs}, None)
    return [Episode(event.seq, body.tick, event.at, steps_of(body.seqs, named)) for event, body in bodies]


def steps_of(seqs: Collection[int], named: Mapping[int, NamedStep]) -> list[Step]:
    return [named[seq].step for seq in seqs if seq in named]


def _named(event: Event) -> NamedStep:
    field = _ANCHOR_FIELDS.get(event.type, "text")
    text = str(json.loads(event.json or "{}")[field])
    return NamedStep(Step(event.seq, "message" if field == "text" else "anchor", text), field)


FOCUS_BYTES = 60
_PATCHES_LISTED = 20

_STOPPED = "No engine is running, so only inputs and `tick` move the field. Start one with: memory-platform up"


def state_of(connection: Connection, persona: UUID, run: FieldRun) -> EngineState:
    chosen = read_settings(connection, persona).language
    words = feeling_of(run, chosen if chosen != "auto" else run.intake.language if run.intake else "en")
    chain = steps_of(run.chain, steps_named(connection, persona, run.chain, run))
    feeling = words.alone
    if chain:
        focus = chain[-1].text
        end = opening(focus, FOCUS_BYTES)
        ellipsis = "…" if end < len(focus) else ""
        feeling = f"{words.before}{focus[:end]}{ellipsis}{words.after}"
    net = {
        name: round(value, 3) + 0.0
        for name, value in phi.net_components(run.field.particles[0], run.field.points[0]).items()
    }
    now = leases.running_time(connection)
    return EngineState(
        tick=run.tick,
        net_phi=net.pop("phi"),
        feeling=feeling,
        chain=chain,
        components=net,
        phi_version=phi.PHI_VERSION,
        variance=round(phi.variance(run.field.particles[0]), 3),
        dimensions=run.tuning.dimensions,
        pace=pace_of(run.clock, run.tuning, now) if now else "stopped",
        at_rest=run.at_rest,
        patches=_patches(connection, persona),
        notes=[] if now else [_STOPPED],
    )


def _patches(connection: Connection, persona: UUID) -> list[SelfPatch]:
    patches = standing_patches(connection, persona, _PATCHES_LISTED)
    named = steps_named(
        connection, persona, {seq for each in patches for seq in (each.statement_seq, each.anchor_seq)}, None
    )
    return [
        SelfPatch(seq, said, named[said].step.text[start:end], anchor, named[anchor].step.text)
        for seq, said, start, end, anchor in patches
        if said in named and anchor in named
    ]
