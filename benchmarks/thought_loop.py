"""The whole loop on a real model: a document, a remark, thoughts, a later reply, and the way back.

MEMORY_PLATFORM_LLM_MODEL=HuggingFaceTB/SmolLM2-360M-Instruct python -m benchmarks.thought_loop

It prints every thought, since only reading them shows whether they are any good. The cases are model-written.
"""

import tempfile
import time
from pathlib import Path

from benchmarks.scratch import benchmark_platform

# What it is told, the remark, and the later question.
_CASES = (
    ("A frost would kill all my seedlings.", "Frost is forecast tonight.", "What should I do about my seedlings?"),
    (
        "Our dog panics and runs away when he hears fireworks.",
        "There are fireworks on Saturday.",
        "Will the dog be safe?",
    ),
    (
        "My mother's oxygen machine stops if the power goes.",
        "There will be a power cut on Friday.",
        "Is my mother at risk?",
    ),
)
_DOCUMENT = """# Garden
Frost kills seedlings unless they are covered with fleece. Too much water causes root rot.

# Dogs
Loud bangs such as fireworks make dogs bolt, so keep them indoors. Check their ears for ticks.

# Home
A backup battery keeps medical machines running during a power cut. Bleed the radiators each autumn.
"""
_CALLS = 4


def main() -> None:
    whole = 0
    with benchmark_platform() as platform, tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "handbook.md"
        path.write_text(_DOCUMENT)
        for number, (told, remark, question) in enumerate(_CASES):
            persona = platform.create_persona(f"loop-{number}")
            persona.set("reply_tokens", 40)
            document = persona.learn(path).seq
            persona.perceive(told, speaker="Ana", at="2026-01-05T10:00:00Z")
            heard = persona.perceive(remark, speaker="Ana").seq
            started = time.perf_counter()
            thinking = persona.thoughts.think(_CALLS)
            print(f"\n{remark} ({thinking.calls} calls in {time.perf_counter() - started:.0f} s)")
            for thought in thinking.thoughts:
                print(f"  {thought.attention:.1f} {thought.type}: {thought.text}")
            turn = persona.chat(question, speaker="Ana")
            shown = [memory.seq for memory in turn.memories if memory.kind == "thought"]
            traced = sum({heard, document} <= {each.seq for each in persona.thoughts.why(seq).causes} for seq in shown)
            print(f"  {question} → {turn.reply}\n  {len(shown)} conclusions in its context; {traced} lead back to both")
            whole += bool(traced)
    print(f"\nThe loop closed in {whole} of {len(_CASES)} cases.")


if __name__ == "__main__":
    main()
