"""The accuracy of the configured language model on the prompts of `chat`, with memory and without.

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
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from pydantic import BaseModel
from tokenizers import Tokenizer

from benchmarks.recall_cases import persona_named, read_cases
from benchmarks.scratch import benchmark_platform
from memory_platform import Persona
from memory_platform.memory.text.terms import terms
from memory_platform.models.chat import ChatMessage, ChatRequest, Sampling
from memory_platform.models.hub import download
from memory_platform.models.language_model import LanguageModel, open_language_model

BUDGET_CHARS = 4_000
REPLY_TOKENS = 60
# Sizes are counted with one tokenizer, whichever model answers.
TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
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


def prompt_for(persona: Persona, question: Question, *, recall: bool) -> tuple[tuple[ChatMessage, ...], bool]:
    """The prompt that `chat` would send, and whether any evidence is in it."""
    for setting in ("recall", "rings_in_context", "engine_in_context", "profile"):
        if persona.settings()[setting] != recall:
            persona.set(setting, recall)
    context = persona.context(question["query"], budget=BUDGET_CHARS)
    system, _, user = context.prompt.removeprefix("[system]\n").partition("\n\n[user]\n")
    had_evidence = any(memory.id in question["evidence"] for memory in context.memories)
    return (ChatMessage("system", system), ChatMessage("user", user)), had_evidence


def reply_to(model: LanguageModel, prompt: tuple[ChatMessage, ...]) -> str:
    return model.complete(ChatRequest(prompt, Sampling(temperature=0, max_tokens=REPLY_TOKENS))).text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--cases", type=int, help="use only the first N conversations")
    parser.add_argument("--questions", type=int, default=100, help="how many to draw, with a fixed seed")
    parser.add_argument("--judge-url", help="an OpenAI-compatible server; its key is JUDGE_API_KEY")
    parser.add_argument("--judge-model")
    parser.add_argument("--home", type=Path, help="keep the personas here, for another run")
    parser.add_argument("--at-once", type=int, default=1, help="how many calls may be under way")
    parser.add_argument("--no-baseline", action="store_true", help="don't ask again without memory")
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
        questions, tokenizer = (
            [question for _, question in drawn],
            Tokenizer.from_file(str(download(TOKENIZER, "tokenizer.json"))).compile(),
        )
        for name, recall in [("right", True), ("right with no memory", False)][: 1 if arguments.no_baseline else 2]:
            made = [prompt_for(platform.persona(case["name"]), question, recall=recall) for case, question in drawn]
            prompts, had_evidence = zip(*made, strict=True)
            if recall:
                counts["evidence in the context"] = sum(had_evidence)
                sizes = [sum(len(tokenizer.encode(each.content).ids) for each in prompt) for prompt in prompts]
                print(f"tokens in a prompt: {fmean(sizes):.0f} on average, and at most {max(sizes)}", flush=True)
            with ThreadPoolExecutor(arguments.at_once) as pool:
                replies = list(pool.map(partial(reply_to, installation.language_model), prompts))
                counts[name] = sum(pool.map(is_right, questions, replies))
            for question, reply in zip(questions, replies, strict=True):
                print(json.dumps([question["query"], question["answer"], reply], ensure_ascii=False), file=sys.stderr)
        print(installation.language_model.describe())
    for name, count in counts.items():
        share = count / len(drawn)
        print(
            f"{name}: {count} of {len(drawn)}, {share:.0%} ± {1.96 * math.sqrt(share * (1 - share) / len(drawn)):.0%}"
        )


if __name__ == "__main__":
    main()
