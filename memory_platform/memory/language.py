"""Which of the two languages a text is in."""

import re
from typing import Literal

from memory_platform.schemas.settings import Settings

Language = Literal["en", "zh"]

_HAN = re.compile("[\u3400-\u4dbf\u4e00-\u9fff]")
_LATIN_WORD = re.compile("[A-Za-z]+")
_SAMPLE_CHARS = 2_000


def language_of(text: str) -> Language:
    """A Chinese word is about two characters, and one borrowed word doesn't change a sentence's language."""
    sample = text[:_SAMPLE_CHARS]
    characters = len(_HAN.findall(sample))
    return "zh" if characters and characters >= 1.5 * len(_LATIN_WORD.findall(sample)) else "en"


def language_for(settings: Settings, text: str) -> Language:
    return language_of(text) if settings.language == "auto" else settings.language
