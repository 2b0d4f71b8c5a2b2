"""One whole loop on the configured language model: a proposal, later evidence, a verdict and a fact.

python -m benchmarks.forecast_loop
"""

from datetime import UTC, datetime, timedelta

from benchmarks.scratch import benchmark_platform
from memory_platform import Persona, Platform

CHAIN = [
    "I applied for a job at the museum.",
    "I baked a plum tart.",
    "The museum interviewed me, and it went very well.",
    "The museum has called my referees about the job.",
]
NO_CHAIN = [
    "I baked a plum tart.",
    "My bicycle has a flat tyre.",
    "The tax office sent a letter.",
    "I watched a comet.",
]
NEWS = "The museum offered me the job today, and I accepted."


def persona_told(platform: Platform, name: str, texts: list[str]) -> Persona:
    persona, now = platform.create_persona(name), datetime.now(UTC)
    persona.perceive_many(
        {"text": text, "speaker": "Ana", "at": now - timedelta(days=3 * (len(texts) - place))}
        for place, text in enumerate(texts)
    )
    return persona


def main() -> None:
    with benchmark_platform() as platform:
        print("With no chain:", persona_told(platform, "noor", NO_CHAIN).forecasts.propose().text)
        mira = persona_told(platform, "mira", CHAIN)
        mira.set("approve_verdicts", False)
        proposed = mira.forecasts.propose()
        print("With a chain:", proposed.forecast or proposed.text)
        mira.perceive(NEWS, speaker="Ana")
        checked = mira.forecasts.verify()
        print("Verdicts:", [each.verdict for each in checked.resolved], "Waiting:", len(checked.waiting))
        print("Facts:", [fact.text for fact in mira.facts.list()])


if __name__ == "__main__":
    main()
