import pytest


@pytest.fixture
def mira(scripted):
    """Only forecasts call its scripted model in the background."""
    for other_work in ("extract_facts", "write_summaries"):
        scripted.set(other_work, False)
    return scripted
