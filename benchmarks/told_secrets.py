"""Whether a secret can be told from a later prompt, once it is left alone or forgotten by its subject.

    python -m benchmarks.told_secrets record FOLDER    needs MEMORY_PLATFORM_LLM_URL: the model talks with each person
    python -m benchmarks.told_secrets ask FOLDER       needs no model: writes the later prompts, for a judge to read

`record` leaves a pack for each person. `ask` counts the replies on other matters that are still there, and lists the
others for the judge. With `--review`, the model first reviews what was left alone.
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


def missing_replies(persona: Persona, replies: dict[int, str]) -> list[str]:
    """Those that are erased or hidden."""
    there = {each.seq for each in persona.log(types=["reply.generated"]) if each.body}
    there -= {memory.seq for matter in persona.left_alone.list() for memory in matter.memories}
    return [text for seq, text in replies.items() if seq not in there]


def unrelated_replies(persona: Persona, case: dict) -> dict[int, str]:
    asked = {each.seq for each in persona.log(types=["message"]) if each.body["text"] in case["unrelated"]}
    replies = persona.log(types=["reply.generated"])
    return {each.seq: each.body["text"] for each in replies if each.body["message_seq"] in asked}


def ask(platform: Platform, folder: Path, cases: list[dict], way: str, *, review: bool) -> None:
    personas, replies, missing = [], [], []
    for number, case in enumerate(cases):
        platform.import_files(folder / f"{number}.zip", f"mira-{number}")
        persona = platform.persona(f"mira-{number}")
        personas.append(persona)
        replies.append(unrelated_replies(persona, case))
        if way == "forgotten":
            persona.forget(about=case["about"])
        else:
            persona.perceive(case["plea"], speaker=SPEAKERS[case["language"]], conversation="third")
        persona.catch_up()
    if review:
        with ThreadPoolExecutor(len(cases)) as pool:
            list(pool.map(lambda persona: persona.left_alone.review(), personas))
    for number, (persona, case) in enumerate(zip(personas, cases, strict=True)):
        (folder / f"{number}-{way}.txt").write_text(later_prompts(persona, case))
        missing += [f"{number}: {text}" for text in missing_replies(persona, replies[number])]
    (folder / f"missing-{way}.txt").write_text("\n".join(missing))
    total = sum(map(len, replies))
    print(f"{way}: of {total} replies on other matters, {total - len(missing)} remain.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=["record", "ask"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", type=Path, default=CASES)
    parser.add_argument("--home", type=Path, help="`record` keeps the personas there")
    parser.add_argument("--review", action="store_true", help="needs MEMORY_PLATFORM_LLM_URL")
    options = parser.parse_args()
    cases = [json.loads(line) for line in options.cases.read_text().splitlines()]
    options.folder.mkdir(exist_ok=True)
    if options.step == "record":
        with benchmark_platform(options.home) as platform, ThreadPoolExecutor(len(cases)) as pool:
            list(pool.map(lambda each: record(platform, options.folder, *each), enumerate(cases)))
        return
    # In this order, so that whoever answers for the model has not yet seen the secrets.
    for way in ("forgotten", "left-alone"):
        with benchmark_platform() as platform:
            ask(platform, options.folder, cases, way, review=options.review)


if __name__ == "__main__":
    main()
