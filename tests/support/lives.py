"""Small histories for the tests of scenes, chapters and rings."""

import re
from datetime import UTC, datetime, timedelta

START = datetime(2024, 3, 1, 9, tzinfo=UTC)


def said(text, day=0, minute=0, **fields):
    return {"text": text, "speaker": "Ana", "at": START + timedelta(days=day, minutes=minute)} | fields


def two_rings(persona):
    """Scenes 1 and 2 in a closed ring, and scene 3 in the provisional one."""
    persona.perceive_many(
        [
            said("I moved to Zanzibar with my cello.", 0),
            said("The harbour flat has 3 rooms and a leaking roof.", 0, 1),
            said("I joined a rowing club on Tuesday.", 10),
            said("I opened a bakery called Crumb.", 200),
        ]
    )
    return persona.rings.page()


def rows(platform, persona, view, columns):
    found = platform.sql(f"SELECT {columns} FROM memory.{view} WHERE persona = '{persona.name}' ORDER BY 1")
    return [tuple(row.values()) for row in found]


def timeless(prompt):
    """A prompt less its time of day, which may move on between two that are compared."""
    return re.sub(r"\d\d:\d\d", "", prompt)
