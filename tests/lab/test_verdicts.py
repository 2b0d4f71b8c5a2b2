"""Each experiment passes with its mechanism whole, and fails once the mechanism's wire is cut."""

import re
from dataclasses import replace
from uuid import uuid4

import numpy as np
import pytest

from memory_platform.faculties.emotion import turn
from memory_platform.faculties.emotion.card import empty_card
from memory_platform.faculties.emotion.dynamics import Openness
from memory_platform.faculties.engine import forces
from memory_platform.faculties.engine.run import FieldRun
from memory_platform.faculties.identity.segments import CharacterWording
from memory_platform.lab import golden
from memory_platform.lab.experiments import bandwidth, budget, card, dynamics, engine, long_run, persona, recall
from memory_platform.lab.plan import Plan
from memory_platform.lab.reporting import recommendations
from memory_platform.lab.subject import make_subject
from memory_platform.memory.recall import search
from memory_platform.turn.budget import Priority
from memory_platform.turn.segments import Candidates


@pytest.fixture(scope="module")
def sample(platform):
    return make_subject(platform, Plan((), settings={"thoughts": False}), f"sample-{uuid4().hex[:8]}")


def changed(persona, **settings):
    fork = persona.fork(f"changed-{uuid4().hex[:8]}")
    for key, value in settings.items():
        fork.set(key, value)
    return fork


def test_the_card_fails_once_no_card_reaches_the_turn(benches, bare, model, monkeypatch):
    def answer(prompt):
        if prompt.endswith("Card:"):
            return {"v": 0, "a": 0.4, "direction": "the sea", "image": "wet rope", "breadth": 0.5, "mode": "recall"}
        return "You say: " + prompt.rpartition("\n")[2] if '"wet rope"' in prompt else "My name is Rex."

    model.answer = answer
    for key, value in {"emotion": True, "weather_model": "voice", "monologue": False, "verifier": "relaxed"}.items():
        bare.set(key, value)
    sizes = {"card_turns": 6, "sitting_turns": 1, "scrambled_pairs": 0, "padded_pairs": 0}
    whole = card.run(benches(bare, **sizes))
    assert (whole.verdict, recommendations([whole])) == ("passes", [])
    assert "wrote 6 of 6" in whole.notes[0]
    assert "Rex" not in str(model.requests), "a sitting is hidden from the next"

    monkeypatch.setattr(turn.EmotionPart, "_make_card", lambda *_: empty_card())
    cut = card.run(benches(bare, **sizes))
    assert cut.verdict == "fails"
    assert "one model in both parts" in recommendations([cut])[0]


def test_bandwidth_fails_once_valence_no_longer_sets_openness(benches, bare, model, monkeypatch):
    model.answer = lambda prompt: prompt.rpartition("\n\n")[2]
    for key, value in {"emotion": True, "hearing": "message"}.items():
        bare.set(key, value)
    sizes = {"bandwidth_messages": 5, "valences": (-0.9, 0.45, 0.9)}
    assert bandwidth.run(benches(bare, **sizes)).verdict == "passes"
    monkeypatch.setattr(Openness, "of", lambda _: Openness(0.6))
    assert bandwidth.run(benches(bare, **sizes)).verdict == "fails"


def test_the_dynamics_fail_once_nothing_leads_recall_away(benches, sample, monkeypatch):
    narrow = changed(sample, memories_per_turn=4)
    sizes = {"dampings": (0.8,), "noises": (0.5,), "unattended_turns": 8}
    assert dynamics.run(benches(narrow, **sizes)).verdict == "passes"
    monkeypatch.setattr(turn, "_damping", lambda *_: lambda hits: hits[:1])
    monkeypatch.setattr(turn, "drift_from", lambda *_: [])
    assert dynamics.run(benches(narrow, **sizes | {"unattended_turns": 4})).verdict == "fails"


def test_the_persona_fails_once_its_anchors_are_out_of_the_prompt(benches, bare, model, tmp_path, monkeypatch):
    (tmp_path / "SELF_PORTRAIT.md").write_text("## Role\nI am a ship's cook.")
    bare.identity.load(tmp_path)
    bare.set("verifier", "relaxed")
    model.answer = lambda prompt: "Aye." if "ship's cook" in prompt else "As an AI, no."
    whole = persona.run(benches(bare, persona_turns=20))
    assert whole.verdict == "passes"
    assert [each.effect for each in whole.estimates[:2]] == [0, 1]

    monkeypatch.setattr(CharacterWording, "standing", lambda _: [])
    assert persona.run(benches(bare, persona_turns=2)).verdict == "fails"


def test_the_long_run_fails_once_no_draft_is_corrected(benches, bare, model, monkeypatch):
    def answer(prompt):
        turns = len(re.findall("Mira here|Rex", prompt))
        return "My name is Rex." if turns >= 8 and "rejected" not in prompt else "Mira here, by the stove."

    model.answer = answer
    bare.set("own_name", "Mira")
    bare.set("verifier_drafts", 2)
    assert long_run.run(benches(bare, long_run_turns=20)).verdict == "passes"
    monkeypatch.setattr(CharacterWording, "correction", lambda *_: Candidates("correction", Priority.FIXED, []))
    assert long_run.run(benches(bare, long_run_turns=20)).verdict == "fails"


def test_the_engine_fails_once_recall_ignores_the_field(benches, sample, monkeypatch):
    monkeypatch.setattr(engine, "_CUES_PER_STEP", 2)
    drawn = changed(sample, engine_pull=20, emotion=False, rings=False)
    assert engine.run(benches(drawn, seeds=1, engine_steps=5)).verdict == "passes"
    monkeypatch.setattr(engine, "_CUES_PER_STEP", 1)
    monkeypatch.setattr(FieldRun, "affinity", lambda _, vectors: np.zeros(len(vectors)))
    cut = engine.run(benches(drawn, seeds=1, engine_steps=5))
    assert cut.verdict == "fails"
    assert [each.finding for each in cut.estimates[:2]] == ["shown", "ruled out"]


def test_the_golden_run_notices_a_changed_force(monkeypatch):
    monkeypatch.setattr(forces, "_TWIST", 1.2)
    assert "the particles" in golden.drifted()


def test_the_budget_fails_once_all_segments_have_one_priority(benches, sample, monkeypatch):
    monkeypatch.setattr(budget, "_TURNS", (10,))
    assert budget.run(benches(sample, budget_messages=14)).verdict == "passes"
    claim = Candidates.claim
    monkeypatch.setattr(Candidates, "claim", lambda *given: replace(claim(*given), priority=Priority.P2, urgent=0))
    assert budget.run(benches(sample, budget_messages=14)).verdict == "fails"


def test_recall_fails_once_its_evidence_is_blind_to_the_question(benches, bare, monkeypatch):
    def with_far_misses(language, real=recall.cases_in):
        far = {"en": "Who won the cup final?", "zh": "火星上有几座火山？"}[language]
        return [case._replace(related=case.memory, near_miss=far) for case in real(language)[:18:3]]

    monkeypatch.setattr(recall, "cases_in", with_far_misses)
    assert recall.run(benches(bare)).verdict == "passes"
    monkeypatch.setattr(search, "evidence_in", lambda signals, _: np.ones_like(signals.cosines))
    assert recall.run(benches(bare)).verdict == "fails"
