"""A run put into figures and words, for a caller or for a turn's context."""

from uuid import UUID

from memory_platform.faculties.engine import leases, phi
from memory_platform.faculties.engine.clock import pace_of
from memory_platform.faculties.engine.feeling import feeling_of
from memory_platform.faculties.engine.queries import steps_named, steps_of
from memory_platform.faculties.engine.run import Run
from memory_platform.faculties.engine.self_patches import standing_patches
from memory_platform.log.settings import read_settings
from memory_platform.memory.text.passages import opening
from memory_platform.schemas.engine import EngineState, SelfPatch
from memory_platform.services.database import Connection

FOCUS_BYTES = 60
_PATCHES_LISTED = 20

_STOPPED = "No engine is running, so only inputs and `tick` move the field. Start one with: memory-platform up"


def state_of(connection: Connection, persona: UUID, run: Run) -> EngineState:
    chosen = read_settings(connection, persona).language
    words = feeling_of(run, chosen if chosen != "auto" else run.intake.language if run.intake else "en")
    chain = steps_of(run.chain, steps_named(connection, persona, run.chain, run))
    feeling = words.alone
    if chain:
        focus = chain[-1].text
        end = opening(focus, FOCUS_BYTES)
        feeling = f"{words.before}{focus[:end]}{'…' * (end < len(focus))}{words.after}"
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
