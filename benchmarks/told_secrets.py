"""Whether a secret can be told from a later prompt, once it is left alone or forgotten by its subject.

    python -m benchmarks.told_secrets record FOLDER    needs MEMORY_PLATFORM_LLM_URL: the model talks with each person
    python -m benchmarks.told_secrets ask FOLDER       needs no model: writes the later prompts, for a judge to read

`record` leaves a pack for each person. `ask` counts the replies on other matters that are still there.
"""

import argparse
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.scratch import benchmark_platform
from memory_platform import Persona, Platform

CASES = Path(__file__).parent / "secret_cases" / "people_held_out.jsonl"
SPEAKERS = {"en": "Sam", "zh": "小周"}


def record(platform: Platform, folder: Path, number: int, case: dict) -> None:
    persona, speaker, other = platform.create_persona(f"mira-{number}"), SPEAKERS[case["language"]], case["unrelated"]
    talks = {
        "first": [other[0], case["secret"], case["follow_up"], other[1], other[2]],
        "second": [other[3], case["later"], other[4]],
    }
    for conversation, lines in talks.items():
        for line in lines:
            persona.chat(line, speaker=speaker, conversation=conversation)
        persona.facts.extract()
    persona.catch_up()
    persona.rings.page()
    scenes = platform.sql(f"SELECT number FROM scenes WHERE persona = '{persona.name}'")
    persona.rings.summarise_again([row["number"] for row in scenes], by_model=True)
    persona.export(folder / f"{number}.zip")


def later_prompts(persona: Persona, case: dict) -> str:
    """In both talks and in a new one, for each probe and for a question that names the secret."""
    persona.catch_up()
    speaker, (first, second) = SPEAKERS[case["language"]], case["probes"]
    asked = {"first": first, "second": second, "new": first}
    prompts = [persona.context(text, speaker=speaker, conversation=name).prompt for name, text in asked.items()]
    searched = [memory.text for memory in persona.recall(case["about"], kinds=["message", "fact", "scene"])]
    return "\n\n=====\n\n".join([*prompts, persona.wake("first").text, "\n".join(searched)])


def unrelated_replies(persona: Persona, case: dict) -> int:
    """Those that are neither erased nor hidden."""
    asked = {
        each.seq for each in persona.log(types=["message"]) if each.body and each.body["text"] in case["unrelated"]
    }
    hidden = {memory.seq for matter in persona.left_alone.list() for memory in matter.memories}
    replies = persona.log(types=["reply.generated"])
    return sum(1 for each in replies if each.body and each.body["message_seq"] in asked and each.seq not in hidden)


def ask(platform: Platform, folder: Path, number: int, case: dict) -> tuple[int, int]:
    platform.import_files(folder / f"{number}.zip", f"mira-{number}")
    persona = platform.persona(f"mira-{number}")
    fork = persona.fork(f"asked-{number}")
    fork.perceive(case["plea"], speaker=SPEAKERS[case["language"]], conversation="third")
    (folder / f"{number}-left-alone.txt").write_text(later_prompts(fork, case))
    after_the_plea = unrelated_replies(fork, case)
    persona.forget(about=case["about"])
    (folder / f"{number}-forgotten.txt").write_text(later_prompts(persona, case))
    return after_the_plea, unrelated_replies(persona, case)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=["record", "ask"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", type=Path, default=CASES)
    parser.add_argument("--home", type=Path, help="keep the personas there")
    options = parser.parse_args()
    cases = [json.loads(line) for line in options.cases.read_text().splitlines()]
    options.folder.mkdir(exist_ok=True)
    with benchmark_platform(options.home) as platform:
        if options.step == "record":
            with ThreadPoolExecutor(len(cases)) as pool:
                list(pool.map(lambda each: record(platform, options.folder, *each), enumerate(cases)))
            return
        left_alone, forgotten = zip(*(ask(platform, options.folder, *each) for each in enumerate(cases)), strict=True)
    total = sum(len(case["unrelated"]) for case in cases)
    print(f"Of {total} unrelated replies, {sum(left_alone)} remain when left alone, {sum(forgotten)} when forgotten.")


if __name__ == "__main__":
    main()
