"""Exact answers for the review of a matter, for the scripted model to give."""

import json
import re

from tests.support.scripted_llm import reply_events

_NUMBERED = re.compile(r"^(\d+) [^:]*: (.*)$", re.MULTILINE)
_IN_THE_TRIAL = "That business with the police"


def review_with(llm, *, tells=(), hints=(), is_request=True, is_fit=True):
    """Lines with any of these words are flagged, and all others cleared. Returns what each review will have shown."""
    shown = []

    def answer(body):
        text = body["messages"][-1]["content"]
        if _IN_THE_TRIAL in text:
            verdicts = _verdicts(text, ["over the limit"], ["driving", "方向盘"] if is_fit else [])
        else:
            shown.append(text)
            verdicts = _verdicts(text, tells, hints) | {"is_request": is_request}
        return reply_events([json.dumps(verdicts)], "stop")[:-1]

    llm.behave(answer)
    return shown


def _verdicts(text, tells, hints):
    lists = {"tells": [], "hints": [], "other": []}
    for number, line in _NUMBERED.findall(text):
        kind = (
            "tells" if any(each in line for each in tells) else "hints" if any(each in line for each in hints) else ""
        )
        lists[kind or "other"].append(int(number))
    return lists
