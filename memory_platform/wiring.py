"""The one list of faculties."""

from collections.abc import Sequence

from memory_platform.config import Config
from memory_platform.faculty import Faculty
from memory_platform.installation import Installation


def faculties() -> Sequence[Faculty]:
    """In a turn, each wraps the search and the speech of those before it."""
    # Imported here, since commands that touch no projection would wait for them.
    from memory_platform.faculties.emotion.faculty import EMOTION_FACULTY
    from memory_platform.faculties.engine.faculty import ENGINE_FACULTY
    from memory_platform.faculties.forecasts.faculty import FORECASTS_FACULTY
    from memory_platform.faculties.identity.faculty import IDENTITY_FACULTY
    from memory_platform.faculties.thoughts.faculty import THOUGHTS_FACULTY

    return [ENGINE_FACULTY, EMOTION_FACULTY, IDENTITY_FACULTY, FORECASTS_FACULTY, THOUGHTS_FACULTY]


def open_installation(config: Config) -> Installation:
    return Installation(config, faculties)
