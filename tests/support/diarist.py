"""A scripted model that retells whatever it is shown, so that a test can have every layer written."""

import json
import re

from memory_platform.memory.rings import prompts
from tests.support.scripted_llm import reply_events


def cited(text, *lines, **fields):
    return {"lines": lines, "text": text} | fields


def scenes(*sentences_of_each):
    return json.dumps({"scenes": [{"scene": n, "sentences": each} for n, each in enumerate(sentences_of_each, 1)]})


def diarist(body):
    """It takes a move for a change of life, and names a ring after the last word of its first line."""
    instructions, shown = (message["content"] for message in body["messages"])
    if instructions == prompts.SCENES:
        answer = scenes(*([_retold(*line) for line in _lines(part)] for part in shown.split("\nScene ")[1:]))
    else:
        (_, first), *_ = _lines(shown)
        word = first.rstrip(".").split()[-1]
        ring = {
            "topics": [{"first_line": 1, "title": f"days of {word}"}],
            "change": [cited(first, 1)],
            "stage": cited(f"the time of {word}", 1),
            "motto": cited("ever onward", 1),
            "open": [number for number, text in _lines(shown) if "planned" in text],
        }
        answer = json.dumps(ring if instructions == prompts.RING else cited(f"It all began with {word}.", 1))
    return reply_events([answer], "stop")


def _lines(shown):
    return [(int(number), text) for number, text in re.findall(r'^(\d+) .*"([^"]*)"$', shown, re.MULTILINE)]


def _retold(number, text):
    weight = "turning" if "moved" in text else "notable"
    return cited(re.sub("^I ", "Ana ", text).replace(" my ", " her "), number, weight=weight, private=False)
