import pytest

from tests.releases import surface


@pytest.fixture(scope="module")
def offered(platform):
    return surface.present(platform)


def test_all_that_was_ever_offered_is_still_there_or_in_the_changelog(offered):
    changelog = surface.CHANGELOG.read_text(encoding="utf-8")
    assert surface.unexplained(surface.breaks(surface.recorded(), offered), changelog) == []


def test_only_a_break_that_the_changelog_names_and_explains_is_accepted():
    changelog = "- Call `g` in place of `f`.\n  <!-- breaks: f is gone -->\n- <!-- breaks: h is gone -->\n- k is gone\n"
    broken = ["f is gone", "f has lost a", "h is gone", "k is gone"]

    assert surface.unexplained(broken, changelog) == broken[1:]


def test_nothing_is_offered_by_accident(offered):
    recorded = surface.recorded()
    new = {name: set(parts) - set(recorded.get(name, ())) for name, parts in offered.items()}

    unrecorded = {name: parts for name, parts in new.items() if parts or name not in recorded}
    assert not unrecorded, "If these are meant to be kept for good, run: python -m tests.releases.surface"


@pytest.mark.parametrize(
    ("now", "is_a_break"),
    [
        ({"f": ["1:a!", "b", "c"], "g": ["x!"]}, False),
        ({"f": ["1:a", "b"]}, False),
        ({}, True),
        ({"f": ["1:a!"]}, True),
        ({"f": ["2:a!", "b"]}, True),
        ({"f": ["1:a!", "b!"]}, True),
        ({"f": ["1:a!", "b", "c!"]}, True),
    ],
)
def test_only_what_would_stop_a_caller_is_a_break(now, is_a_break):
    assert any(surface.breaks({"f": ["1:a!", "b"]}, now)) == is_a_break
