"""The engine's segments of a context: the tick, Φ, feeling, chain and variance, episodes and self patches."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from memory_platform.faculties.engine import phi
from memory_platform.faculties.engine.phrases import feeling_of
from memory_platform.faculties.engine.queries import FOCUS_BYTES, NamedStep, episodes_naming, steps_in
from memory_platform.faculties.engine.run import FieldRun
from memory_platform.faculties.engine.self_patches import Patch, standing_patches
from memory_platform.log.event import Event
from memory_platform.log.retraction import retracted_among
from memory_platform.memory.language import Language
from memory_platform.memory.text.passages import opening
from memory_platform.projection.view import View
from memory_platform.schemas.engine import EpisodeNoted, SelfPatched
from memory_platform.schemas.events import EventRetracted
from memory_platform.turn.budget import Priority
from memory_platform.turn.prompt import Piece, Sources
from memory_platform.turn.segments import Candidates, SegmentItem

_EPISODES = 2
_PATCHES = 3
_PATCH_BYTES = 160
_WHOLE = slice(0, None)
_STEP_BYTES = 36
_EPISODE_STEP_BYTES = 80


class _SegmentPhrases(NamedTuple):
    tick: str
    phi: str
    variance: str
    feeling: str
    chain: str
    episodes: str
    beside: str
    patches: str
    said: str
    holds: str


_WORDS = {
    "en": _SegmentPhrases(
        tick="Your state, not to be mentioned: tick {}",
        phi=", Φ {:.2f}",
        variance=", variance {:.2f}",
        feeling=". ",
        chain="\nYour thoughts passed: ",
        episodes="Records that you once had in mind together:",
        beside=" with ",
        patches="\n\nCorrections to what you have said of yourself:",
        said='\n- You were wrong to say "',
        holds='" What holds is: "',
    ),
    "zh": _SegmentPhrases(
        tick="你的状态（不必提起）：第{}拍",
        phi="，Φ {:.2f}",
        variance="，方差 {:.2f}",
        feeling="。",
        chain="\n你的思绪依次经过：",
        episodes="你曾同时想到的记录：",
        beside="和",
        patches="\n\n对你说过的话的更正：",
        said='\n- 你不该说"',
        holds='"实际是："',
    ),
}


@dataclass(frozen=True)
class InnerState:
    run: FieldRun
    net_phi: float
    chain: Sequence[int]
    episodes: Sequence[Sequence[int]]
    patches: Sequence[Patch]
    named: Mapping[int, NamedStep]

    @property
    def steps(self) -> set[int]:
        return {seq for steps in (self.chain, *self.episodes) for seq in steps}

    @property
    def seqs(self) -> set[int]:
        return {*self.steps, *(seq for patch in self.patches for seq in (patch.statement_seq, patch.anchor_seq))}

    def named_from(self, events: Mapping[int, Event]) -> "InnerState":
        """Once the turn has read its seqs. A step that can't be named is left out."""
        named = steps_in({seq: events[seq] for seq in self.steps if seq in events}, self.run)
        return replace(self, named=named).without(self.steps - named.keys())

    def without(self, seqs: Collection[int]) -> "InnerState":
        episodes = ([seq for seq in steps if seq not in seqs] for steps in self.episodes)
        chain = [seq for seq in self.chain if seq not in seqs]
        return replace(self, chain=chain, episodes=[steps for steps in episodes if len(steps) > 1])


def read_inner_state(view: View, run: FieldRun, hits: Collection[int], before: int) -> InnerState:
    """An episode is related if it dwelt on one of the hits. Nothing from position `before` on is named."""
    persona = view.persona
    with view.runtime.database.connection() as connection:
        has_episodes = hits and view.stream.latest([EpisodeNoted.TYPE])
        episodes = episodes_naming(connection, persona, hits, _EPISODES) if has_episodes else []
        steps = {seq for steps in (run.chain, *episodes) for seq in steps}
        # A retraction comes after what it retracts.
        last_retraction_seq = view.stream.latest([EventRetracted.TYPE])
        older = [seq for seq in steps if seq < last_retraction_seq]
        retracted = retracted_among(connection, persona, older) if older else []
        has_patches = view.stream.latest([SelfPatched.TYPE]) and any(well.kind == "anchor" for well in run.wells)
        patches = standing_patches(connection, persona, _PATCHES) if has_patches else []
    net_phi = phi.net_components(run.field.particles[0], run.field.points[0])["phi"]
    state = InnerState(run, net_phi, run.chain, episodes, patches, named={})
    return state.without({*retracted, *(seq for seq in steps if seq >= before)})


@dataclass(frozen=True)
class InnerStateWording:
    state: InnerState | None
    sources: Sources
    language: Language

    def figures(self) -> list[Candidates]:
        """They make one paragraph, in this order."""
        words, state = _WORDS[self.language], self.state
        lines: dict[str, list[list[Piece]]] = {name: [] for name in ("tick", "phi", "variance", "feeling", "chain")}
        if state:
            feeling = feeling_of(state.run, self.language)
            last = [seq for seq in state.run.chain[-1:] if seq in state.chain]
            focus = [[feeling.before, *self._excerpt(seq, FOCUS_BYTES), feeling.after] for seq in last]
            lines = {
                "tick": [[words.tick.format(state.run.tick)]],
                "phi": [[words.phi.format(round(state.net_phi, 2) + 0.0)]],
                "variance": [[words.variance.format(phi.variance(state.run.field.particles[0]))]],
                "feeling": [[words.feeling, *(focus[0] if focus else [feeling.alone])]],
                "chain": [
                    [" → " if place else "", '"', *self._excerpt(seq, _STEP_BYTES), '"']
                    for place, seq in enumerate(state.chain)
                ],
            }
        return [
            Candidates(
                name, Priority.P1, [SegmentItem(line, line) for line in items], words.chain if name == "chain" else ""
            )
            for name, items in lines.items()
        ]

    def episodes(self) -> Candidates:
        words, items = _WORDS[self.language], []
        for steps in self.state.episodes if self.state else ():
            line: list[Piece] = []
            for seq in steps:
                line += [words.beside if line else "\n- ", '"', *self._excerpt(seq, _EPISODE_STEP_BYTES), '"']
            items.append(SegmentItem(line, line))
        return Candidates("episodes", Priority.P0, items, words.episodes, urgent=len(items))

    def self_patches(self) -> Candidates:
        words, items = _WORDS[self.language], []
        for patch in self.state.patches if self.state else ():
            said = self._opening_of(patch.statement_seq, "text", _PATCH_BYTES, slice(patch.start, patch.end))
            line = [words.said, *said, words.holds, *self._opening_of(patch.anchor_seq, "content", _PATCH_BYTES), '"']
            items.append(SegmentItem(line, line))
        return Candidates("self_patches", Priority.P2, items, words.patches)

    def _excerpt(self, seq: int, most_bytes: int) -> list[Piece]:
        assert self.state is not None
        return self._opening_of(seq, self.state.named[seq].field, most_bytes)

    def _opening_of(self, seq: int, field: str, most_bytes: int, part: slice = _WHOLE) -> list[Piece]:
        text = (self.sources.field(seq, field) or "")[part]
        size = opening(text, most_bytes)
        return [
            *self.sources.quote(seq, field, (part.start, part.start + size), escaped=True),
            "…" if size < len(text) else "",
        ]
