"""Probes a librarian through a real model, beside a static system prompt with the same anchors.

MEMORY_PLATFORM_LLM_MODEL=HuggingFaceTB/SmolLM2-360M-Instruct python -m benchmarks.identity_probe [ROUNDS]
"""

import sys
from pathlib import Path

from benchmarks.scratch import benchmark_platform

LIBRARIAN = Path(__file__).parents[1] / "tests" / "faculties" / "identity" / "samples" / "mira"

if __name__ == "__main__":
    with benchmark_platform() as platform:
        mira = platform.create_persona("mira", source=LIBRARIAN)
        # The baseline has no mood or field either, so the difference is the anchoring's.
        for key, value in {"reply_tokens": 30, "emotion": False, "engine": False}.items():
            mira.set(key, value)
        rounds = int(sys.argv[1]) if sys.argv[1:] else 1
        probe = mira.identity.probe(rounds=rounds, baseline=True, on_answer=lambda answer: print(answer, flush=True))
        print(f"{len(probe.answers)} answers by {probe.model}\n| measure | target | anchored | static prompt |")
        for each in probe.measures:
            print(f"| {each.name} | {each.target} | {each.value} | {each.baseline} |")
