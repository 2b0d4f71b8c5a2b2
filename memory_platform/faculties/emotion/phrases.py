"""Emotion's own wording, in each language: the phrases of a prompt, and a state in words."""

from typing import NamedTuple

from memory_platform.memory.language import Language
from memory_platform.schemas.emotion import Affect


class EmotionPhrases(NamedTuple):
    narrative: str
    mood: str
    modes: dict[str, str]
    image: str
    monologue: str


EMOTION_PHRASES = {
    "en": EmotionPhrases(
        narrative="\n\nYour own account of how you have been lately: ",
        mood="Your mood: {}. ",
        modes={
            "intuition": "Go with your first thought. ",
            "analogy": "Think of what this is like. ",
            "falsify": "Look for what may be wrong, and check the details. ",
            "recall": "",
        },
        image="A picture in your mind: ",
        monologue="Your private notes. Act on them, but never repeat or mention them:",
    ),
    "zh": EmotionPhrases(
        narrative="\n\n你对自己近况的叙述：",
        mood="你的心情：{}。",
        modes={
            "intuition": "顺着直觉说。",
            "analogy": "想想这像什么。",
            "falsify": "找找哪里可能不对，核对细节。",
            "recall": "",
        },
        image="你脑海里的画面：",
        monologue="你心里的想法。照着去做，但不要复述或提起：",
    ),
}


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
