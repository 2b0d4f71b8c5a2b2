from pathlib import Path

import pytest

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture
def samples():
    return SAMPLES


@pytest.fixture
def mira(scripted):
    """A librarian who speaks through the scripted model. Emotion and the field would only slow these tests."""
    scripted.identity.load(SAMPLES / "mira")
    for part in ("emotion", "engine", "rings"):
        scripted.set(part, False)
    return scripted
