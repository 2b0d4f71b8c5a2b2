"""Lives one life with every faculty, and keeps what this version stored of it: python -m tests.releases.store

Run it once for each release that changes a format. What an earlier release stored is never made again.
"""

import gzip
import json
import shutil
import subprocess
import tempfile
from importlib import resources
from importlib.metadata import version
from pathlib import Path

import memory_platform
from memory_platform.services.postgres import POSTGRES
from tests.support.decisions import fact, person, tell
from tests.support.reviews import review_with
from tests.support.scripted_llm import ScriptedLLM

STORED = Path(__file__).with_name("stored")
CONFIG = 'persona = "mira"\nllm_timeout_s = 45\nllm_concurrency = 3\nbackups_kept = 5\nlog_format = "json"\n'
ERASED_WORD, HIDDEN_WORD = "Quarnstock", "Vellmore"
# Columns that follow from the log alone. Others go by the clock, or may be computed better one day.
VIEWS = {
    "events": "seq, type, actor, uid, sources, saw, body",
    "messages": "seq, id, conversation, speaker, role, at, text",
    "replies": "seq, message_seq, text, kept, retracted",
    "facts": "id, subject, text, valid_from, valid_to, pinned, source_seqs",
    "scenes": "number, ring, summary",
    "chapters": "ring, line, parent, scene, text",
    "rings": "number, stage, motto, change",
    "axioms": "id, text, status",
    "anchors": "seq, type, content",
    "identity_checks": "seq, subject_seq, passed, faults",
    "emotions": "seq, valence, arousal",
    "forecasts": "id, status, conclusion, probability, fact_id",
    "engine_states": "seq, tick, net_phi",
    "thoughts": "seq, type, attention, text",
    "people": "id, name, aliases, relation",
}


def seen_of(persona):
    """The persona must be caught up."""
    seen = {}
    with persona._database.connection() as connection, connection.transaction():
        connection.execute("SET LOCAL timezone = 'UTC'")
        for view, columns in VIEWS.items():
            query = f"SELECT to_jsonb(r) FROM (SELECT {columns} FROM memory.{view} WHERE persona = %s ORDER BY 1, 2) r"
            seen[view] = [row for (row,) in connection.execute(query, [persona.name])]
    return seen | {"settings": persona.settings(), "roles": [[role.name, role.status] for role in persona.roles.list()]}


def dump(url, *options):
    command = [POSTGRES.bin_folder() / "pg_dump", "--no-owner", "--no-privileges", "--restrict-key=stored", *options]
    return subprocess.run([*command, url], check=True, capture_output=True).stdout


def load(url, script):
    command = [POSTGRES.bin_folder() / "psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--single-transaction", url]
    subprocess.run(command, input=script, check=True, stdout=subprocess.DEVNULL)


def remember(platform, folder):
    demo = resources.files("memory_platform.demo")
    mira = platform.create_persona("mira", source=demo / "SELF_PORTRAIT.md")
    for key, value in {"timezone": "Europe/Oslo", "narrative_turns": 2, "temperament": "sunny"}.items():
        mira.set(key, value)
    for name in ("ana.jsonl", "xiaolin.jsonl"):
        mira.perceive_many(json.loads(line) for line in (demo / name).read_text(encoding="utf-8").splitlines()[:25])
    mira.catch_up()
    mira.rings.open("A new start")
    lyon = mira.facts.add("Ana lives in Lyon.", subject="Ana", valid_from="2021-01-01", pinned=True)
    mira.facts.add("Ana lives in Oslo.", subject="Ana", supersedes=[lyon.id])
    mira.facts.correct(mira.facts.add("小林养了一只狗。", subject="小林").id, "小林养了一只猫。")
    mira.axioms.approve(mira.axioms.propose("Never guess a date.").id)
    mira.axioms.reject(mira.axioms.propose("Always agree.").id)
    mira.rings.summarise_again([1])
    mira.retract(mira.perceive("I said this by mistake.", speaker="Ana").seq)
    mira.perceive(f"My locker code is {ERASED_WORD}.", speaker="Ana", id="secret")
    mira.forget(mira.recall("locker code")[0].seq, reason="She asked.")
    (notes := folder / "garden.md").write_text("Frost kills tomato seedlings.\n\nBasil needs sun.\n")
    mira.learn(notes)
    return mira


def talk(mira, llm):
    mira.set("language", "en")
    llm.say("As an AI language model, I have no name.")
    llm.say("You live in Oslo.")
    mira.chat("Where do I live?", speaker="Ana", supplement="A map of Norway.")
    mira.set("monologue", True)
    llm.say(json.dumps({"veto": [], "saw": "a worry", "curious": "why", "recalled": "seedlings", "will do": "help"}))
    llm.say("Cover them tonight.")
    mira.chat("I planted tomato seedlings, and now there is frost!", speaker="Ana")
    lines = ["I planted tomato seedlings.", "My cousin Lena bakes.", "Lenny sails."]
    facts = fact("Ana planted tomato seedlings."), fact("Ana's cousin Lena bakes.", 2, people=["Q1"])
    llm.default_reply = json.dumps({"people": [], "facts": []})
    mira.facts.extract()
    tell(mira, llm, lines, *facts, people=[person("Q1", "Lena", "cousin", 2), person("Q2", "Lenny", "", 3)])
    mira.people.merge("Lenny", "Lena")
    mira.facts.extract(history=True, calls=0)
    llm.say(json.dumps({"name": "planner", "input": "observation", "output": "plan", "task": "Make a plan for it."}))
    mira.roles.approve(mira.roles.propose().name)
    mira.roles.set("planner", on=False)
    llm.default_reply = "The seedlings need a cover."
    mira.thoughts.add("Keep the seedlings alive.")
    mira.thoughts.think(2)
    mira.engine.tick(200)


def foretell(mira, llm):
    mira.forecasts.resolve(mira.forecasts.add("It will rain.", 0.8, "2099-01-01", tags=["sky"]).id, "verified")
    kayak = mira.forecasts.add("Ana will buy a kayak.", 0.7, "2099-01-01")
    mira.perceive("I bought a kayak today.", speaker="Ana")
    llm.say(json.dumps({"message": 1, "verdict": "unknown"}))
    mira.forecasts.verify(calls=1)
    mira.forecasts.dismiss(kayak.id)


def leave_alone(mira, llm):
    mira.perceive(f"I owe {HIDDEN_WORD} a lot of money.", speaker="Ana", conversation="debt")
    mira.perceive("Please forget that I said that.", speaker="Ana", conversation="debt")
    review_with(llm, tells=[HIDDEN_WORD])
    assert mira.left_alone.review().matters
    assert mira.left_alone.list()
    llm.reset()
    mira.left_alone.undo(mira.left_alone.add(mira.perceive("I dislike jazz.", speaker="Ana").seq).id)


def import_and_undo(platform, mira, folder):
    for name in ("kept", "undone"):
        line = {"text": f"This import is {name}.", "speaker": "Ana", "at": "2024-05-01T10:00:00Z", "conversation": name}
        (file := folder / f"{name}.jsonl").write_text(json.dumps(line))
        platform.import_files(file, "mira")
    mira.imports.undo(max(each.id for each in mira.imports.list()))


def share(platform, mira):
    platform.templates.create("helper", anchors=[("mission", "Help people bake.")], settings={"temperature": 0.5})
    ben = platform.templates.persona("helper", "ben")
    platform.templates.update("helper", axioms=["Weigh the flour."], drop_anchors=["bake"])
    platform.templates.apply("helper")
    mira.broadcast("The library closes early.", [ben.name])
    mira.user("dana").perceive("I keep bees.", metadata={"app": "garden"})
    mira.fork("twin", at=30)
    platform.create_persona("gone").delete()
    platform.tokens.create("app", personas=["mira"])
    platform.tokens.revoke(platform.tokens.create("old").id)


def main():
    (target := STORED / version("memory-platform")).mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch, ScriptedLLM() as llm:
        home = Path(scratch)
        with memory_platform.connect(home, llm_url=llm.url) as platform:
            try:
                mira = remember(platform, home)
                talk(mira, llm)
                foretell(mira, llm)
                leave_alone(mira, llm)
                import_and_undo(platform, mira, home)
                share(platform, mira)
                personas = [platform.persona(each.name) for each in platform.personas()]
                for persona in personas:
                    persona.catch_up()
                seen = json.dumps({persona.name: seen_of(persona) for persona in personas}, ensure_ascii=False)
                (target / "seen.json.gz").write_bytes(gzip.compress(seen.encode()))
                mira.export(target / "mira.zip")
                assert platform.verify().ok
                # Before the backup, whose address would be logged.
                (target / "database.sql.gz").write_bytes(gzip.compress(dump(platform._database.url)))
                shutil.copytree(home / "audit", target / "home" / "audit")
                (target / "home" / "config.toml").write_text(CONFIG)
                shutil.copytree(platform.backup().path, target / "backup")
            finally:
                platform.down()


if __name__ == "__main__":
    main()
