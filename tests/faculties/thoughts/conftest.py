import pytest

from tests.faculties.thoughts.garden import NOTES, REMARK, TOLD


@pytest.fixture
def notes(tmp_path):
    path = tmp_path / "garden.md"
    path.write_text(NOTES)
    return path


@pytest.fixture
def gardener(scripted):
    """It has heard of a frost that it has reason to fear, and only the inferrer is on."""
    for role in scripted.roles.list()[1:]:
        scripted.roles.set(role.name, on=False)
    scripted.perceive(TOLD, at="2026-03-01T10:00:00Z")
    scripted.perceive(REMARK, valence=0, arousal=0)
    return scripted
