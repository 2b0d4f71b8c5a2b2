"""End-to-end accuracy of `chat` with the configured language model, beside the same model with no memory.

    python -m benchmarks.answers [--questions N] [--judge-url URL --judge-model NAME] FILE

FILE holds conversations, as for the recall benchmarks, whose questions also have an `answer`. A reply counts as
right if it has most of the answer's terms, or, with a judge, if the judge says so.
"""

import argparse
import json
import math
import os
import random
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from benchmarks.recall_cases import persona_named, read_cases
from benchmarks.scratch import benchmark_platform
from memory_platform import Persona
from memory_platform.memory.text.terms import terms
from memory_platform.models.chat import ChatMessage, ChatRequest, Sampling
from memory_platform.models.language_model import LanguageModel, open_language_model

SETTINGS = {"temperature": 0, "reply_tokens": 60, "history_turns": 0, "extract_facts": False}
SHARE_OF_TERMS = 0.6

Question = dict[str, Any]


class Verdict(BaseModel):
    correct: bool


def has_the_answers_terms(question: Question, reply: str) -> bool:
    """Terms that the question itself supplies earn nothing."""
    answer = str(question["answer"])
    wanted = set(terms(answer)) - set(terms(question["query"])) or set(terms(answer))
    return (
        len(wanted & set(terms(reply))) >= SHARE_OF_TERMS * len(wanted) if wanted else answer.lower() in reply.lower()
    )


def judged_right(judge: LanguageModel, question: Question, reply: str) -> bool:
    case = json.dumps(
        {"question": question["query"], "reference": question["answer"], "reply": reply}, ensure_ascii=False
    )
    task = "Does the reply give the reference answer to the question? Wording doesn't matter; a hedge is wrong."
    request = ChatRequest((ChatMessage("user", f"{task}\n{case}"),), Sampling(temperature=0, max_tokens=500))
    return judge.complete_json(request, Verdict)[0].correct


def ask(persona: Persona, question: Question, *, recall: bool) -> tuple[str, bool]:
    """The reply, and whether any evidence was in its context. The turn is retracted, so that it can't help the next."""
    for setting in ("recall", "rings_in_context", "engine_in_context"):
        persona.set(setting, recall)
    turn = persona.chat(question["query"])
    persona.retract(turn.message_seq)
    return turn.reply, any(memory.id in question["evidence"] for memory in turn.memories)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--cases", type=int, help="use only the first N conversations")
    parser.add_argument("--questions", type=int, default=100, help="how many to draw, with a fixed seed")
    parser.add_argument("--judge-url", help="an OpenAI-compatible server; its key is JUDGE_API_KEY")
    parser.add_argument("--judge-model")
    parser.add_argument("--home", type=Path, help="keep the personas here, for another run")
    arguments = parser.parse_args()
    every = [
        (case, question) for case in read_cases(arguments.file)[: arguments.cases] for question in case["questions"]
    ]
    drawn = random.Random(0).sample(every, min(arguments.questions, len(every)))
    counts: Counter[str] = Counter()
    with benchmark_platform(arguments.home) as platform:
        installation = platform._installation
        is_right: Callable[[Question, str], bool] = has_the_answers_terms
        if arguments.judge_url:
            judge = {"llm_url": arguments.judge_url, "llm_model": arguments.judge_model}
            config = replace(installation.config, **judge, llm_api_key=os.environ.get("JUDGE_API_KEY"))
            is_right = partial(judged_right, open_language_model(config))
        for case in {case["name"]: case for case, _ in drawn}.values():
            persona = persona_named(platform, case["name"])
            persona.perceive_many(case["turns"])
            persona.catch_up()
            for key, value in SETTINGS.items():
                persona.set(key, value)
        for case, question in drawn:
            persona = platform.persona(case["name"])
            (reply, had_evidence), (blind, _) = (ask(persona, question, recall=recall) for recall in (True, False))
            counts.update({"evidence in the context": had_evidence, "right": is_right(question, reply)})
            counts.update({"right with no memory": is_right(question, blind)})
            print(json.dumps([question["query"], question["answer"], reply], ensure_ascii=False), file=sys.stderr)
        print(installation.language_model.describe())
    for name, count in counts.items():
        share = count / len(drawn)
        print(
            f"{name}: {count} of {len(drawn)}, {share:.0%} ± {1.96 * math.sqrt(share * (1 - share) / len(drawn)):.0%}"
        )


if __name__ == "__main__":
    main()
