"""How every contender is timed. It needs only the standard library, since each has its own environment."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

JOB: dict[str, Any] = json.load(sys.stdin)
Row = dict[str, Any]
Ingest = Callable[[str, list[Row]], object]
Recall = Callable[[str, Row], list[str]]


def time_log(append: Callable[[list[str]], object], count_by_reading: Callable[[], int]) -> None:
    """Each call of `append` is one durable transaction."""
    text, size, singles, batches = (JOB[name] for name in ("text", "batch_size", "singles", "batches"))
    append([text])
    single_s = _timed(lambda: [append([text]) for _ in range(singles)])[0]
    batched_s = _timed(lambda: [append([text] * size) for _ in range(batches)])[0]
    read_s, count = _timed(count_by_reading)
    assert count == 1 + singles + batches * size, count
    _report({"single": singles / single_s, "batched": batches * size / batched_s, "read": count / read_s})


def time_memory(ingest: Ingest, recall: Recall, store: Ingest | None = None) -> None:
    """`ingest` returns once all is done, and `recall` gives the ids of messages, best first.

    A contender that can be asked before all is done gives `store`, which returns as soon as it can be.
    """
    # Models and dictionaries are loaded before the clock starts.
    ingest("warming", JOB["warming"]["turns"])
    for question in JOB["warming"]["questions"]:
        recall("warming", question)
    ingest_s, recalls = 0.0, []
    for number, case in enumerate(JOB["cases"]):
        ingest_s += _timed(ingest, f"case-{number}", case["turns"])[0]
        recalls += [_timed(recall, f"case-{number}", question) for question in case["questions"]]
    _report({"ingest_s": ingest_s, "early": store and _time_first_recalls(store, recall)} | _answers(recalls))


def _time_first_recalls(store: Ingest, recall: Recall) -> Row:
    """Each question is the first after an import of its own, so that none gains by the work of another."""
    ready_s, recalls = 0.0, []
    for case in JOB["cases"]:
        for question in case["questions"]:
            name = f"early-{len(recalls)}"
            store_s = _timed(store, name, case["turns"])[0]
            recalls.append(_timed(recall, name, question))
            ready_s += (store_s + recalls[-1][0]) / len(case["questions"])
    return {"ready_s": ready_s} | _answers(recalls)


def _answers(recalls: list[tuple[float, Any]]) -> Row:
    return {"recall_s": [each for each, _ in recalls], "found": [each for _, each in recalls]}


def with_speaker(turn: Row) -> str:
    """For a peer that searches only the text."""
    return f"{turn['speaker']}: {turn['text']}" if turn.get("speaker") else turn["text"]


def _timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - started, result


def _report(result: Row) -> None:
    Path(JOB["result"]).write_text(json.dumps(result))
