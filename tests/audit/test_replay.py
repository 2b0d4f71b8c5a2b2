import itertools
import os
import random
import threading
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import memory_platform
from memory_platform.log import read
from memory_platform.memory.messages import MESSAGES
from memory_platform.projection import checkpoints, folding
from memory_platform.schemas.bodies import body_class
from tests.support.lives import said
from tests.support.scripted_llm import ScriptedLLM
from tests.support.superuser import tamper
from tests.support.tables import projected_rows, texts

words = st.sampled_from(["tea", "Oslo", "猫", "ok", "my kayak is blue", "我搬到了上海"])
places = st.integers(0, 50)
steps = st.one_of(
    st.tuples(st.just("perceive"), words),
    st.tuples(st.just("import"), st.lists(words, max_size=4)),
    st.tuples(st.just("chat"), words),
    st.tuples(st.sampled_from(["fact", "correct", "pin"]), places),
    st.tuples(st.sampled_from(["retract", "forget", "advance"]), places),
    st.tuples(st.sampled_from(["history", "wake", "axiom", "ring", "redo", "broadcast", "felt"]), places),
    st.tuples(st.sampled_from(["forecast", "verdict", "tick", "think", "learn"]), places),
    st.tuples(st.sampled_from(["anchors", "slip"]), places),
    st.tuples(st.sampled_from(["restart", "crash", "fork", "request"]), st.none()),
)
numbers = itertools.count()
MEMORIES = ["message", "reply.generated", "fact.added", "thought"]


class History:
    def __init__(self, home, llm):
        self._connect = lambda: memory_platform.connect(home, llm_url=llm.url)
        self.platform = self._connect()
        self.persona = self.platform.create_persona(f"random history {next(numbers)}")
        self.hidden = set()
        self.llm, self.portrait = llm, home / "SELF_PORTRAIT.md"
        self.document = home / "tea.md"

    def memory_at(self, place):
        events = [event for event in self.persona.log(types=MEMORIES) if event.body]
        return [events[place % len(events)].seq] if events else []

    def take(self, step, value):
        persona, runtime = self.persona, self.platform._installation.runtime
        if step == "perceive":
            persona.perceive(value)
        elif step == "import":
            persona.perceive_many({"text": text, "at": "2021-05-01T10:00:00+08:00"} for text in value)
        elif step == "chat":
            persona.chat(value)
        elif step == "anchors":
            self.portrait.write_text(f"Name: Mira\nRole: Keeper of kayak {value % 3}")
            persona.identity.load(self.portrait)
        elif step == "slip":
            for reply in ["My name is Rex."] * (1 + value % 3) + ["My name is Mira."] * (value % 3 < 2):
                self.llm.say(reply)
            persona.chat("Hello.")
        elif step == "fact":
            persona.facts.add(f"fact {value}", supersedes=[fact.id for fact in persona.facts.list()[: value % 3]])
        elif step == "correct" and (facts := persona.facts.list(any_time=True)):
            persona.facts.correct(facts[value % len(facts)].id, "corrected")
        elif step == "pin" and (facts := persona.facts.list()):
            persona.facts.pin(facts[value % len(facts)].id, value % 2 == 0)
        elif step == "request":
            persona.facts.extract(history=True, calls=0)
        elif step == "history":
            persona.perceive_many(said(f"I moved to flat {n}.", value * 40 * n, value) for n in range(3))
            persona.wake()
        elif step == "felt":
            felt = {"valence": -0.6 + value / 500, "arousal": 0.7}
            persona.perceive_many(said("No tea in Oslo.", value + 2 * n, **felt) for n in range(3))
            persona.perceive("Ouch.", **felt)
            persona.set("narrative_turns", 1 + value % 2)
            persona.catch_up()
        elif step == "tick":
            persona.engine.tick(80 + value)
        elif step == "think":
            persona.perceive("I would lose everything if my kayak sank.", valence=-0.8, arousal=0.7)
            persona.roles.set("worrier", threshold=value % 5)
            persona.thoughts.think(2)
        elif step == "learn":
            self.document.write_text(f"Storms can sink a kayak. Never drink {value} cups of tea.")
            persona.learn(self.document)
        elif step == "wake":
            persona.wake()
            persona.rings.page()
        elif step == "axiom":
            held = [axiom.id for axiom in persona.axioms.list() if axiom.status == "approved"]
            # The source may have been retracted.
            with suppress(memory_platform.ConflictError):
                axiom = persona.axioms.propose(
                    "Be kind.", sources=self.memory_at(value), replaces=max(held, default=None)
                )
                (persona.axioms.approve if value % 3 else persona.axioms.reject)(axiom.id)
        elif step in ("ring", "redo") and (rings := persona.rings.page().rings) and rings[-1].scenes:
            persona.rings.open("Next") if step == "ring" else persona.rings.summarise_again(rings[-1].scenes)
        elif step == "forecast":
            known = {event.seq for event in persona.log(types=["message", "fact.added"])} - self.hidden
            sources = [seq for seq in self.memory_at(value) if seq in known]
            with suppress(memory_platform.ConflictError):
                persona.forecasts.add("Tea in Oslo.", 0.7, "2021-06-01", created="2020-01-01", sources=sources)
        elif step == "verdict" and (forecasts := [each for each in persona.forecasts.list() if each.status != "void"]):
            persona.forecasts.resolve(forecasts[-1].id, ("verified", "not_happened", "pending")[value % 3])
        elif step == "broadcast":
            self.platform.create_persona(f"random history {next(numbers)}").broadcast("News.", [persona.name])
        elif step == "retract" and (seqs := self.memory_at(value)):
            self.hidden.update(persona.retract(*seqs))
        elif step == "forget" and (seqs := self.memory_at(value)):
            self.hidden.update(each.seq for each in persona.forget(*seqs).events if each.persona == persona.name)
            assert self.platform.replay(persona.name, check=True).differences == []
        elif step == "advance":
            runtime.advance(persona.id, [runtime.projectors[value % len(runtime.projectors)]], within_s=0)
        elif step == "crash":
            with runtime.database.connection() as connection, connection.transaction(force_rollback=True):
                [checkpoint] = checkpoints.lock(connection, persona.id, MESSAGES)
                with folding.tables_in(connection, "projection"):
                    folding.advance(connection, persona.id, {MESSAGES: checkpoint.seq})
        elif step == "fork":
            self.persona = persona.fork(f"random history {next(numbers)}")
        elif step == "restart":
            self.platform.close()
            self.platform = self._connect()
            self.persona = self.platform.persona(persona.name)


@settings(max_examples=10)
@given(st.lists(steps, min_size=4, max_size=16), st.integers(1, 5))
def test_a_replay_always_equals_the_live_tables(platform, home, monkeypatch, plan, batch_events):
    with ScriptedLLM(default_reply="Tea in Oslo.") as llm, monkeypatch.context() as patch:
        patch.setattr(read, "BATCH_EVENTS", batch_events)
        history = History(home, llm)
        for step in plan:
            history.take(*step)
        persona = history.persona
        persona.catch_up()
    live = projected_rows(platform, persona)
    assert platform.replay(persona.name, check=True).ok
    assert platform.replay(persona.name).ok
    assert projected_rows(platform, persona) == live
    assert platform.verify(persona.name).ok
    assert platform.persona(persona.name).engine.audit().ok
    standing = {event.seq for event in persona.log(types=["message", "reply.generated"])} - history.hidden
    assert {
        row["seq"] for row in platform.sql(f"SELECT seq FROM messages WHERE persona = '{persona.name}'")
    } == standing
    history.platform.close()


def differences_after_forgetting(platform, persona, seq):
    persona.forget(seq)
    result = platform.replay(persona.name, check=True)
    return result.differences + result.problems


@pytest.mark.parametrize("seed", range(int(os.environ.get("FORGETTING_SEEDS", "1"))))
def test_forgetting_one_event_after_another_leaves_the_tables_as_a_replay_would(platform, home, seed):
    chance = random.Random(seed)
    kinds = ["history", "felt", "anchors", "slip", "fact", "pin", "forecast", "verdict", "think", "learn", "tick"]
    with ScriptedLLM(default_reply="Tea in Oslo.") as llm:
        history = History(home, llm)
        for step in [*kinds, *chance.choices([*kinds, "retract", "redo", "correct", "axiom"], k=2), "retract"]:
            history.take(step, chance.randrange(12))
            history.take(chance.choice(["chat", "perceive", "perceive"]), "My kayak is in Oslo, and I love tea.")
        persona = history.persona
        persona.catch_up()
        history.take("chat", "Good night.")
        for turn in range(8):
            standing = [event for event in persona.log() if event.body and body_class(event.type).CAN_BE_CHOSEN]
            kind = chance.choice([event.type for event in standing]) if turn % 2 else "message.perceived"
            event = chance.choice([event for event in standing if event.type == kind] or standing)
            assert differences_after_forgetting(platform, persona, event.seq) == [], event
            if turn % 4 == 3:
                persona.catch_up()
        history.platform.close()


def test_forgetting_a_turn_or_an_old_message_folds_nothing_again(scripted, platform, llm, monkeypatch):
    scripted.perceive_many(said(f"I moved to flat {n} in Oslo.", n) for n in range(6))
    llm.say("How sad.")
    turn = scripted.chat("I am heartbroken that my kayak sank.", speaker="Ana")
    scripted.facts.add("Ana had a kayak.", sources=[turn.message_seq])
    scripted.catch_up()
    monkeypatch.setattr(checkpoints, "outdate", lambda _, __, projector: pytest.fail(projector.name))
    for seq in (3, turn.message_seq):
        assert differences_after_forgetting(platform, scripted, seq) == []


def test_writers_go_on_while_a_projector_is_folded_again(platform, persona, monkeypatch):
    axiom = persona.axioms.propose("Be kind.")
    written = []

    def write_and_rebuild(connection, persona_id, *projectors, rebuild=folding.rebuild):
        writer = threading.Thread(target=lambda: written.append(persona.perceive("Meanwhile.")))
        writer.start()
        writer.join(10)
        written.append([projector.name for projector in projectors])
        return rebuild(connection, persona_id, *projectors)

    persona.catch_up()
    monkeypatch.setattr(folding, "rebuild", write_and_rebuild)
    persona.forget(axiom.id)
    assert (written[0].added, written[1:]) == (True, [["axioms"]])


def test_several_processes_find_and_mend_what_one_would(platform, persona, connection):
    persona.perceive("My kayak is blue.")
    persona.catch_up()
    for table in ("message", "recall_item", "appraisal"):
        connection.execute(f"DELETE FROM projection.{table} WHERE persona = %s", [persona.id])
    alone, shared = (platform.replay(persona.name, check=True, jobs=jobs) for jobs in (1, 2))
    assert (shared.ok, shared.differing_rows) == (False, 3)
    assert sorted(map(str, shared.differences)) == sorted(map(str, alone.differences))
    assert platform.replay(persona.name, jobs=2).ok
    assert platform.replay(persona.name, check=True).ok


def test_a_check_reports_each_differing_row_and_changes_nothing(platform, persona):
    persona.perceive_many({"text": text} for text in ("one", "two", "three"))
    persona.catch_up()
    tamper(
        platform,
        persona,
        "UPDATE projection.message SET text = 'forged' WHERE persona = %(p)s AND seq = 2",
        "UPDATE projection.message SET seq = 99 WHERE persona = %(p)s AND seq = 3",
    )
    tampered = projected_rows(platform, persona)

    result = platform.replay(persona.name, check=True)
    texts_by_seq = {
        each.key["seq"]: (each.live and each.live["text"], each.replayed and each.replayed["text"])
        for each in result.differences
    }
    assert (result.ok, result.differing_rows) == (False, 3)
    assert texts_by_seq == {2: ("forged", "one"), 3: (None, "two"), 99: ("two", None)}
    assert projected_rows(platform, persona) == tampered

    assert platform.replay(persona.name, projections=["messages"]).ok
    assert platform.replay(persona.name, check=True).ok


def test_a_projection_that_only_lags_passes_the_check(platform, persona):
    persona.perceive("not yet projected")
    assert platform.replay(persona.name, check=True).ok


def test_a_replay_asks_no_model_and_keeps_the_vectors(platform, persona, monkeypatch):
    persona.perceive("Embedded once.")
    persona.catch_up()
    monkeypatch.setattr(platform._installation.embeddings, "embedder", None)
    assert platform.replay(persona.name).ok
    assert persona.catch_up() == []


def test_readers_go_on_reading_during_a_rebuild(persona, database):
    persona.perceive("Still here.")
    persona.catch_up()
    seen = []
    with database.transaction() as connection:
        folding.rebuild(connection, persona.id, MESSAGES)
        reader = threading.Thread(
            target=lambda: seen.extend([texts(database, persona), len(persona.recall("still here"))])
        )
        reader.start()
        reader.join()
    assert seen == [["Still here."], 1]


def test_recall_and_forks_travel_in_time(platform, persona):
    lyon = persona.perceive("I live in Lyon.", at="2024-01-10T10:00:00Z").seq
    oslo = persona.perceive("Now I live in Oslo.", at="2025-06-10T10:00:00Z").seq
    late = persona.perceive("As a child I would live in Perth.", at="2001-01-10T10:00:00Z").seq
    persona.retract(lyon)

    def found(who=persona, **when):
        return {memory.seq for memory in who.recall("Where do I live?", **when)}

    assert found() == {oslo, late}
    assert found(as_of="2024-12-31") == {late}
    assert found(known_at=oslo) == {lyon, oslo}
    assert found(known_at=late, as_of="2024-12-31") == {lyon, late}
    assert found(persona.fork(f"{persona.name} then", at=lyon)) == {lyon}

    persona.forget(oslo)
    assert found(known_at=oslo) == {lyon}
    before_the_erasure = persona.fork(f"{persona.name} later", at=late)
    assert found(before_the_erasure) == {lyon, late}
    assert platform.verify(before_the_erasure.name).ok
    assert [event.uid for event in before_the_erasure.log(known_at=late)] == [
        event.uid for event in persona.log(known_at=late)
    ]
