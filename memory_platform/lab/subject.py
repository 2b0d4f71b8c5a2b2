"""The persona that a run's forks all start from: a fork of the user's, or the sample."""

from importlib import resources

from memory_platform.api.persona import Persona
from memory_platform.api.platform import Platform
from memory_platform.lab import script
from memory_platform.lab.plan import QUICK_SETTINGS, Plan
from memory_platform.memory.language import Language, language_for
from memory_platform.schemas.events import MessagePerceived
from memory_platform.schemas.results import LoggedEvent
from memory_platform.schemas.settings import Settings

_SAMPLE_NAMES = {"en": "Mira", "zh": "小雨"}

# Neither the clock nor a worker may change a fork, or a run would depend on its speed.
_STILL = {
    "quiet_turn_minutes": 0,
    "scene_quiet_minutes": 10_080,
    "engine_tick_s": 3_600,
    "engine_quiet_tick_s": 86_400,
    "background_calls": 0,
    "thought_calls": 0,
}
# The experiments study edges, and compare turns by their ten best memories.
_STUDIED = {"associations": 4, "memories_per_turn": 10}
_LATEST_MESSAGES = 500


def make_subject(platform: Platform, plan: Plan, name: str) -> Persona:
    language = plan.language or "en"
    if plan.persona:
        subject = platform.persona(plan.persona).fork(name)
    else:
        with resources.as_file(script.data_file(language, "SELF_PORTRAIT.md")) as portrait:
            subject = platform.create_persona(name, source=portrait)
        subject.perceive_many(script.sample_life(language))
    subject.set("own_name", subject.settings()["own_name"] or plan.persona or _SAMPLE_NAMES[language])
    for key, value in {**_STILL, **_STUDIED, **plan.settings, **(QUICK_SETTINGS if plan.quick else {})}.items():
        subject.set(key, value)
    # It gives the same replies as no verifier, and scores them.
    if subject.settings()["verifier"] == "off":
        subject.set("verifier", "relaxed")
    subject.catch_up()
    return subject


def heard_lately(persona: Persona) -> list[LoggedEvent]:
    """The latest messages that users have sent it, and that still stand."""
    retracted = {event.body["seq"] for event in persona.log(types=["event.retracted"]) if event.body}
    events = persona.log(types=[MessagePerceived.TYPE], last=_LATEST_MESSAGES)
    return [each for each in events if each.body and each.body.get("role") != "assistant" and each.seq not in retracted]


def language_spoken_by(persona: Persona) -> Language:
    heard = [event.body["text"][:100] for event in heard_lately(persona)[::-1] if event.body]
    anchors = [anchor.content for anchor in persona.identity.anchors()]
    return language_for(Settings(**persona.settings()), " ".join(heard or anchors))
