import pytest


@pytest.fixture
def mira(scripted):
    scripted.set("verifier", "relaxed")
    return scripted
