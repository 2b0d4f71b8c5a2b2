"""South of the equator, summer is the northern winter."""

import re
from functools import cache
from importlib import resources

_OPPOSITES = {"spring": "autumn", "summer": "winter", "autumn": "spring", "fall": "spring", "winter": "summer"}
_OPPOSITES |= {"春": "秋", "夏": "冬", "秋": "春", "冬": "夏"}
_SEASON = re.compile("|".join(_OPPOSITES))


def may_name_a_season(text: str) -> bool:
    return bool(_SEASON.search(text.lower()))


def as_in_the_north(phrase: str) -> str:
    """A southerner's phrase, in lower case, with the northern name for the same months."""
    return _SEASON.sub(lambda found: _OPPOSITES[found[0]], phrase)


def is_southern(zone: str) -> bool:
    return zone in _southern_zones()


@cache
def _southern_zones() -> frozenset[str]:
    """Each line of the table has a country, a latitude and longitude, and a zone."""
    table = (resources.files("tzdata") / "zoneinfo" / "zone.tab").read_text(encoding="utf-8")
    rows = [line.split("\t") for line in table.splitlines() if not line.startswith("#")]
    return frozenset(row[2] for row in rows if row[1].startswith("-"))
