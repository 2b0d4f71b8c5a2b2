"""A state in words, in each language."""

from memory_platform.memory.language import Language
from memory_platform.schemas.emotion import Affect

_PLEASED_FROM = 0.15
_CALM_BELOW, _STIRRED_FROM = 0.25, 0.5

# A row for each of low, level and high valence, and in it a word for each of low, level and high arousal.
_WORDS = {
    "en": (("downcast", "low", "upset"), ("quiet", "steady", "alert"), ("content", "cheerful", "elated")),
    "zh": (("消沉", "低落", "烦躁不安"), ("安静", "平稳", "警醒"), ("安然", "愉快", "兴奋")),
}


def mood_word(state: Affect, language: Language) -> str:
    row, column = _place(state)
    return _WORDS[language][row][column]


def is_level(state: Affect) -> bool:
    return _place(state) == (1, 1)


def _place(state: Affect) -> tuple[int, int]:
    return (
        (state.valence > -_PLEASED_FROM) + (state.valence >= _PLEASED_FROM),
        (state.arousal >= _CALM_BELOW) + (state.arousal >= _STIRRED_FROM),
    )
