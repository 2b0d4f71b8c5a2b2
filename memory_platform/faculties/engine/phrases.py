"""The field's state as a line in the first person. It is a reading of four numbers, put into set words."""

from bisect import bisect
from typing import NamedTuple

from memory_platform.faculties.engine.phi import variance
from memory_platform.faculties.engine.run import FieldRun
from memory_platform.memory.language import Language

_VALENCE_STEPS = (-0.15, 0.15)
_AROUSAL_STEPS = (0.5,)
_STIR_STEPS = (0.05, 0.6)
_VARIANCE_STEPS = (0.4, 0.65)


class Feeling(NamedTuple):
    alone: str
    # The words before and after a quotation of the focus.
    before: str
    after: str


class _FeelingPhrases(NamedTuple):
    line: str
    focus: str
    end: str
    blank: str
    # By valence, and then by arousal.
    moods: tuple[tuple[str, str], ...]
    stirs: tuple[str, ...]
    spreads: tuple[str, ...]


_WORDS = {
    "en": _FeelingPhrases(
        line="I feel {mood}, and my thoughts are {stir} and {spread}",
        focus=', around "',
        end=".",
        blank="I have nothing in mind yet.",
        moods=(("low", "uneasy"), ("calm", "alert"), ("content", "eager")),
        stirs=("still", "settling", "moving"),
        spreads=("gathered", "open", "scattered"),
    ),
    "zh": _FeelingPhrases(
        line="我感到{mood}，思绪{stir}，{spread}",
        focus='，围绕着"',
        end="。",
        blank="我心里还没有什么事。",
        moods=(("低落", "不安"), ("平静", "警醒"), ("满足", "兴奋")),
        stirs=("静了下来", "正在沉淀", "在流动"),
        spreads=("聚在一处", "舒展开来", "散在各处"),
    ),
}


def feeling_of(run: FieldRun, language: Language) -> Feeling:
    words, field = _WORDS[language], run.field
    line = words.line.format(
        mood=words.moods[bisect(_VALENCE_STEPS, field.valence[0])][bisect(_AROUSAL_STEPS, field.arousal[0])],
        stir=words.stirs[bisect(_STIR_STEPS, field.stir[0])],
        spread=words.spreads[bisect(_VARIANCE_STEPS, variance(field.particles[0]))],
    )
    return Feeling(line + words.end if run.places else words.blank, line + words.focus, '"' + words.end)
