"""The two-model loop on real local models, and what emotion adds to a turn.

usage: python -m benchmarks.two_models conversation|cost [--weather MODEL] [--voice MODEL]

Both start from the demo's sample life. In the second a stand-in answers at once in place of the voice.
"""

import argparse
import json
import tempfile
import time
from collections import Counter
from datetime import datetime, timedelta
from importlib import resources
from itertools import cycle, islice
from statistics import median
from uuid import uuid4

import memory_platform
from memory_platform.faculties.emotion.card import EXAMPLES
from tests.support.scripted_llm import ScriptedLLM

MESSAGES = """
Good morning. How are you today?
I slept badly and my head hurts.
What is my dog called?
He chewed through my best shoes last night!
I can't stay angry with him for long.
Work has been exhausting this week.
My manager shouted at me in front of everyone.
Maybe I should look for another job.
Do you remember where I used to live?
I miss the markets there.
My sister rang with wonderful news!
She is expecting a baby in spring.
What should I cook for her visit?
I burned the soup the last time I tried.
It has been raining for nine days.
The neighbours are drilling again. I hate it.
Tell me something that would cheer me up.
I went for a long walk by the water.
The light on the snow was beautiful.
How much did I sell the car for?
Money is a bit tight this month.
I am nervous about the doctor's appointment.
The results came back and everything is fine!
I feel so relieved.
I might take up the piano.
Was I ever any good at sticking with things?
An old friend wrote to me out of the blue.
We fell out years ago over nothing.
I think I will write back tonight.
Good night, and thank you for listening.
""".strip().splitlines()


def with_a_life(platform: memory_platform.Platform, size: int = 0, **settings: object) -> memory_platform.Persona:
    """With a size, the life is repeated in earlier years until it has so many messages."""
    lines = (resources.files("memory_platform.demo") / "ana.jsonl").read_text(encoding="utf-8").splitlines()
    life = [json.loads(line) for line in lines]
    persona = platform.create_persona(f"mira-{uuid4().hex[:6]}")
    persona.perceive_many(
        each | {"id": n, "at": datetime.fromisoformat(each["at"]) - timedelta(days=300 * (n // len(life)))}
        for n, each in enumerate(islice(cycle(life), size or len(life)))
    )
    persona.catch_up()
    for key, value in settings.items():
        persona.set(key, value)
    return persona


def conversation(platform: memory_platform.Platform) -> None:
    mira = with_a_life(platform, reply_tokens=30, memories_per_turn=4, history_turns=0, rings_in_context=False)
    examples = {(card.direction, card.image) for _, card in EXAMPLES["en"]}
    counts: Counter[str] = Counter()
    for message in MESSAGES:
        turn = mira.chat(message, speaker="Ana")
        seen = mira.explain(turn.seq).attention
        counts["valid cards"] += seen.card_origin == "model"
        counts["and no copy of an example"] += (
            seen.card_origin == "model" and (seen.card.direction, seen.card.image) not in examples
        )
        counts["directions that found memories"] += bool(seen.by_direction)
        counts["monologues"] += bool(seen.monologue)
        counts["turns with a veto"] += bool(seen.vetoed)
        counts["replies that hold a slot's text"] += any(
            len(n) > 20 and n in turn.reply for n in seen.monologue.values()
        )
        print(f"{message}\n  {seen.card} {turn.notes}\n  {seen.monologue} {seen.vetoed}\n  {turn.reply!r}", flush=True)
    tokens = [event.body["tokens"] or 0 for event in mira.log(types=["card"])]
    print(f"of {len(MESSAGES)} turns: {dict(counts)}; the longest card had {max(tokens)} tokens")


def cost(platform: memory_platform.Platform) -> None:
    """A persona and its fork take the same turns."""
    from benchmarks.filling import RememberingEmbedder

    cache = platform._installation.embeddings
    embedder, cache.embedder = cache.embedder, RememberingEmbedder()
    with_emotion = with_a_life(platform, 10_000)
    cache.embedder = embedder
    without = with_emotion.fork(f"{with_emotion.name}-off")
    without.set("emotion", False)
    without.catch_up()
    times: dict[str, list[float]] = {"off": [], "on": []}
    for messages in (MESSAGES, MESSAGES[::-1]):
        for samples, persona in zip(times.values(), (without, with_emotion), strict=True):
            for message in messages:
                started = time.perf_counter()
                persona.chat(message)
                samples.append(1000 * (time.perf_counter() - started))
    print(", ".join(f"emotion {name}: {median(samples):.1f} ms" for name, samples in times.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["conversation", "cost"])
    parser.add_argument("--weather", default="HuggingFaceTB/SmolLM2-360M")
    parser.add_argument("--voice", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, ScriptedLLM(default_reply="Mm.") as stand_in:
        if options.part == "conversation":
            models = {"llm_model": options.voice, "weather_model": options.weather}
        else:
            models = {"llm_url": stand_in.url}
        with memory_platform.connect(home, **models) as platform:
            try:
                {"conversation": conversation, "cost": cost}[options.part](platform)
            finally:
                platform.down()


if __name__ == "__main__":
    main()
