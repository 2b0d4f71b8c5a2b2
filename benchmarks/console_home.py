"""The personas on which the console is timed. Each step is skipped once it has been done."""

import random
from datetime import UTC, datetime, timedelta

from benchmarks.filling import RememberingEmbedder
from benchmarks.generated_life import generated_life
from benchmarks.templates import ANCHORS
from memory_platform import Persona, Platform

LONG_LIFE = "robin"
_MESSAGES_A_DAY = 40
_FACTS = 300
_FORECASTS = 300
_TURNS = 30


def live_long(platform: Platform, messages: int) -> Persona:
    """Its sentences repeat, and each distinct one is embedded once."""
    known = {each.name for each in platform.personas()}
    persona = platform.persona(LONG_LIFE) if LONG_LIFE in known else platform.create_persona(LONG_LIFE)
    platform._installation.embeddings.embedder = RememberingEmbedder()
    if persona.head < messages:
        persona.perceive_many(generated_life(1, messages // _MESSAGES_A_DAY, _MESSAGES_A_DAY).messages)
    persona.catch_up()
    return persona


def furnish(persona: Persona) -> None:
    """So that no page is timed empty. The turns need a model."""
    if persona.log(types=["reply"], last=1):
        return
    chance, now = random.Random(1), datetime.now(UTC)
    for number in range(_FACTS):
        persona.facts.add(f"Robin keeps box {number} in the attic.", subject="Robin")
    for number in range(_FORECASTS):
        made, probability = now - timedelta(days=_FORECASTS - number), chance.randint(1, 9) / 10
        forecast = persona.forecasts.add(f"Parcel {number} will come.", probability, made + timedelta(20), created=made)
        if number < 0.8 * _FORECASTS:
            persona.forecasts.resolve(forecast.id, "verified" if chance.random() < probability else "not_happened")
    for message in generated_life(2, 1, _TURNS).messages:
        persona.chat(message["text"], speaker="Robin")
    persona.catch_up()


def gather_crowd(platform: Platform, count: int) -> None:
    """One in ten has an axiom that waits. All are left behind in their projections, which is the most to report."""
    templates = platform.templates
    if not templates.list():
        templates.create("baker", anchors=ANCHORS)
    for number in range(sum(bool(each.template) for each in platform.personas()), count):
        persona = templates.persona("baker", f"user{number}@example.com")
        if number % 10 == 0:
            persona.axioms.propose("Rye needs a longer proof.")
