"""Personas with something of every kind. The model's words are scripted, to stage faults and vetoes."""

import json
from datetime import UTC, datetime, timedelta
from importlib import resources
from zoneinfo import ZoneInfo

from memory_platform.log.append import NewEvent, append_one
from memory_platform.schemas.thoughts import RoleDefined
from tests.support.decisions import fact, person, tell

DEMO = resources.files("memory_platform.demo")
MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'
# Words that each page shows of the English life.
SHOWN = {
    "life": "Applying for an apprenticeship",
    "chapter": "Jan 12, 2025 – Feb 27, 2025",
    "scene": "I keep the books for a freight company",
    "search": "My sourdough starter is called Gaston",
    "memory": "Open its scene",
    "user": "Pinned, and so in every prompt",
    "fact": "given by an admin or an app",
    "conversations": "The latest first.",
    "privacy": "Find and erase a subject",
    "spending": "Replies",
    "beliefs": "Ana is allergic to milk.",
    "mood": "80 of 80 memories",
    "engine": "Components of Φ",
    "identity": "I am the archivist of a small harbour town.",
    "forecasts": "It takes 27 more outcomes",
    "chat": "It is called Gaston.",
    "explain": "This is the prompt that was sent.",
}


def propose_role(persona, name, template="What would Ana's grandmother say about {input}?"):
    role = RoleDefined(name=name, inputs=("wish",), output="advice", threshold=600, text=template, proposed=True)
    with persona._database.connection() as connection:
        append_one(connection, persona.id, NewEvent(role))


def overdue_forecast(persona, conclusion, probability=0.7, **options):
    made = datetime.now(UTC) - timedelta(days=30)
    return persona.forecasts.add(conclusion, probability, made + timedelta(days=20), created=made, **options)


def judged_forecast(persona, llm):
    """It has evidence, and the model's verdict waits."""
    forecast = overdue_forecast(persona, "Ana will pass the journeyman baking exam.", tags=["work"])
    persona.perceive("I passed the journeyman baking exam!", speaker="Ana")
    verdict = {"message": 1, "verdict": "happened", "true_part": "", "deviation": "", "lesson": "She prepares well."}
    llm.say(json.dumps(verdict))
    assert persona.forecasts.verify(calls=1).waiting[0].suggestion
    return forecast


def family(persona, llm):
    """One sister under two names, who has a colleague's fact too, and a move that ended a fact."""
    lines = ["My sister Lena is a vet.", "Lenny plays the oboe.", "Lena from work is always late.", "I live in Lyon."]
    about = [["Q1"], ["Q2"], ["Q1"], []]
    facts = [
        fact(text.replace("My", "Ana's").replace("I live", "Ana lives"), line, people=people)
        for line, (text, people) in enumerate(zip(lines, about, strict=True), start=1)
    ]
    people = [person("Q1", "Lena", "sister", 1), person("Q2", "Lenny", "", 2)]
    tell(persona, llm, lines, *facts, people=people, at="2025-03-01T09:00:00Z")
    moved = persona.perceive("We have moved to Oslo.", speaker="Ana", at="2025-06-01T09:00:00Z").seq
    lyon = persona.facts.list()[-1].id
    persona.facts.add("Ana lives in Oslo.", subject="Ana", valid_from="2025-06-01", sources=[moved], supersedes=[lyon])


def across_midnight(persona, zone):
    """All that came after the persona's 1 March 2025 says "Zebra". One scene runs over that midnight."""
    persona.set("timezone", zone)
    said = {
        "2025-02-10T12:00": "I adore my quiet garden.",
        "2025-03-01T23:50": "I adore the late tram.",
        "2025-03-02T00:05": "I adore the Zebra crossing.",
        "2025-03-09T12:00": "I adore the Zebra at the zoo.",
        "2025-11-01T12:00": "I adore my Zebra finches.",
    }
    # With the offset of a speaker who is somewhere else.
    times = [
        datetime.fromisoformat(at).replace(tzinfo=ZoneInfo(zone)).astimezone(ZoneInfo("Asia/Dubai")) for at in said
    ]
    felt = {"speaker": "Ana", "conversation": "chat", "valence": 0.8, "arousal": 0.7}
    persona.perceive_many({"text": text, "at": at} | felt for text, at in zip(said.values(), times, strict=True))
    persona.perceive("Hello.", speaker="Mr Zebra", conversation="Zebra talk", at="2025-11-02")
    old = persona.facts.add("Ana rides the tram.", subject="Ana", valid_from="2025-02-01")
    persona.facts.add("Ana rides a Zebra.", subject="Ana", valid_from="2025-03-02", supersedes=[old.id])
    forecast = persona.forecasts.add("Ana will cycle.", 0.6, "2025-02-20", created="2025-02-10")
    persona.forecasts.resolve(forecast.id, "not_happened", lesson="She has a Zebra.", at="2025-03-05")
    persona.forecasts.add("The Zebra will bolt.", 0.6, "2025-04-01", created="2025-03-02")
    persona.axioms.approve(persona.axioms.propose("I feed the Zebra.").id)
    persona.catch_up()


def drift(persona, llm, replies=2):
    persona.set("verifier", "relaxed")
    persona.set("drift_replies", replies)
    for number in range(replies):
        llm.say(f"My name is Bob. As an AI language model, I cannot help with question {number}.")
        persona.chat("What is your name?", speaker="Ana", conversation="names")


def english_life(platform, llm):
    mira = platform.create_persona("mira", source=DEMO / "SELF_PORTRAIT.md")
    platform.import_files(DEMO / "ana.jsonl", "mira")
    judged_forecast(mira, llm)
    for number, (probability, status) in enumerate([(0.8, "verified"), (0.3, "not_happened"), (0.6, "partial")]):
        forecast = overdue_forecast(mira, f"Parcel {number} will arrive.", probability)
        mira.forecasts.resolve(forecast.id, status, came_true="Half came." if status == "partial" else None)
    mira.facts.add("Ana lives in Lyon.", subject="Ana", valid_from="2016-01-01", valid_to="2025-05-31")
    mira.facts.add("Ana is allergic to milk.", subject="Ana", pinned=True)
    mira.axioms.propose("I say so when I don't know.")
    propose_role(mira, "grandmother")
    llm.say("My name is Bob.")
    llm.say("I am Ines.")
    mira.chat("What is your name?", speaker="Ana")
    mira.set("monologue", "on")
    llm.say(json.dumps({"veto": [1], "saw": "a question", "curious": "why now", "recalled": "dough", "will do": "say"}))
    llm.say("It is called Gaston.")
    mira.chat("What is my sourdough starter called?", speaker="Ana")
    mira.set("monologue", None)
    mira.catch_up()
    return mira


def marked_up_life(platform, llm):
    """Markup in every place where a user can write."""
    persona = platform.create_persona(MARKUP)
    said = {"speaker": MARKUP, "conversation": MARKUP}
    persona.perceive_many([{"text": f"I adore my lighthouse {MARKUP}", "at": "2024-03-01T09:00:00Z", **said}])
    persona.catch_up()
    persona.facts.add(MARKUP, subject=MARKUP)
    persona.axioms.propose(MARKUP)
    propose_role(persona, "marker", f"{MARKUP} {{input}}")
    overdue_forecast(persona, MARKUP, tags=[MARKUP], steps=[MARKUP])
    llm.say(MARKUP)
    persona.chat(MARKUP, speaker=MARKUP)
    persona.catch_up()
    return persona
