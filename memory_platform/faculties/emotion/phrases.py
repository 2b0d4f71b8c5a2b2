"""Emotion's own wording in a prompt, in each language."""

from typing import NamedTuple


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
