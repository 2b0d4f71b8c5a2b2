"""What is heard of a message: its fragments, their salience, and those that pass the threshold."""

import math
from collections.abc import Sequence

from memory_platform.faculties.emotion.dynamics import PLAIN_AROUSAL, clamp
from memory_platform.memory.text.passages import sentence_spans
from memory_platform.memory.text.terms import terms
from memory_platform.schemas.emotion import Affect, HeardFragment

# Each costs a run of the embedder.
_MOST_FRAGMENTS = 8
# A persona at rest hears every plain statement, and no filler. One that is shut hears what is harsh, or asked.
_PLAIN, _FILLER, _ASKED = 0.45, 0.25, 0.3
_HARSH, _PLEASANT, _STIRRING = 0.45, 0.15, 0.25


def fragment_spans(text: str) -> list[tuple[int, int]]:
    """The sentences; of a long text, runs of them."""
    spans = sentence_spans(text)
    size = math.ceil(len(spans) / _MOST_FRAGMENTS) or 1
    return [(spans[at][0], spans[min(at + size, len(spans)) - 1][1]) for at in range(0, len(spans), size)]


def asks(text: str) -> bool:
    return text.rstrip().rstrip("\"'”’」』）)!！").endswith(("?", "？", "吗", "呢"))


def salience(text: str, appraisal: Affect) -> float:
    has_content = len(terms(text[:200])) > 1
    tone = _HARSH * max(0, -appraisal.valence) + _PLEASANT * max(0, appraisal.valence)
    stir = _STIRRING * max(0, appraisal.arousal - PLAIN_AROUSAL)
    return clamp((_PLAIN if has_content else _FILLER) + _ASKED * asks(text) + tone + stir, 0, 1)


def hear(spans: Sequence[tuple[int, int]], saliences: Sequence[float], threshold: float) -> tuple[HeardFragment, ...]:
    """In the order of the text. If none reaches the threshold, the most salient is kept."""
    needed = min(threshold, max(saliences, default=0))
    return tuple(
        HeardFragment(start=start, end=end, salience=round(1000 * each), kept=each >= needed)
        for (start, end), each in zip(spans, saliences, strict=True)
    )


def most_salient_last(fragments: Sequence[HeardFragment]) -> list[tuple[int, int]]:
    return [(each.start, each.end) for each in sorted(fragments, key=lambda each: each.salience) if each.kept]
