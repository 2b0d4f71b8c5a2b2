import json
import re
from pathlib import Path

import pytest

import memory_platform
from memory_platform import ConflictError, InvalidInputError, ModelError, discard_lab_runs, run_lab
from memory_platform.lab import running
from memory_platform.lab.bench import StepJournal
from memory_platform.lab.plan import QUICK_CALLS
from tests.lab.conftest import Model
from tests.support.command_line import CommandLine

NEED_A_MODEL = ["card", "bandwidth", "persona", "long run"]


def scratch_in(platform):
    return {each.name for each in platform.personas() if each.name.startswith("lab-")}


def stopping_at(step):
    def on_progress(_, done, __):
        if done == step:
            raise KeyboardInterrupt

    return on_progress


def test_a_quick_run_settles_nothing_within_its_calls_and_leaves_only_its_report(lab, bare, model, tmp_path):
    bare.set("identity", "Keeper of the Zanzibar lighthouse.")
    bare.set("own_name", "<b>Mira</b>")
    head, before = bare.head, scratch_in(lab)
    said = CommandLine.of(lab).json("lab", *NEED_A_MODEL, "--quick", "-p", bare.name, "--report", tmp_path / "r.html")

    assert [(each["name"], each["verdict"]) for each in said["experiments"]] == [
        (name, "inconclusive") for name in NEED_A_MODEL
    ]
    assert said["model_calls"] == len(model.requests) <= QUICK_CALLS
    assert said["judge"]["fit"] is None
    assert (bare.head, scratch_in(lab)) == (head, before)
    assert lab.verify(bare.name).ok
    assert json.loads(Path(said["json_path"]).read_text(encoding="utf-8")) == said
    assert said["models"]["voice"].startswith("scripted")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert page.count("<svg") >= len(NEED_A_MODEL)
    assert "&lt;b&gt;Mira" in page
    assert not re.search(r'<b>Mira|<script|<link|src=|href="(?!#)|url\(', page)
    assert "Zanzibar" not in page + json.dumps(said)


def test_a_quick_run_stops_calling_at_its_limit_even_among_retries(lab, bare, model, monkeypatch):
    monkeypatch.setattr("memory_platform.lab.bench.QUICK_CALLS", 2)
    answers = iter(["", "Aye."])
    model.answer = lambda _: next(answers)
    [experiment] = run_lab(lab, "persona", persona=bare.name, quick=True).experiments
    assert (experiment.verdict, len(model.requests)) == ("inconclusive", 2)
    assert "were spent" in experiment.reason


def test_a_run_that_broke_off_in_a_turn_goes_on_as_if_it_had_not(lab, bare, model):
    def run():
        return run_lab(lab, ["long-run"], persona=bare.name, turns=3, seed=7)

    before, whole = scratch_in(lab), run()
    unbroken, model.requests[:] = list(model.requests), []
    reply = model.routes["/v1/chat/completions"]
    refusal = {"error": {"message": "out of credit", "code": 400}}
    model.routes["/v1/chat/completions"] = lambda body: refusal if len(model.requests) == 3 else reply(body)
    with pytest.raises(ModelError, match="The same command goes on from here"):
        run()
    model.routes["/v1/chat/completions"] = reply
    assert run().experiments == whole.experiments
    assert model.requests == unbroken
    assert len({each["seed"] for each in unbroken}) == 3
    assert scratch_in(lab) == before


def test_a_stopped_run_keeps_no_text_and_can_be_discarded(lab, bare, model, home):
    before = scratch_in(lab)
    with pytest.raises(KeyboardInterrupt):
        run_lab(lab, ["bandwidth"], persona=bare.name, on_progress=stopping_at(1))
    [journal] = (home / "lab").glob("*.jsonl")
    assert "bandwidth/0/0" in journal.read_text()
    assert "tide" not in journal.read_text()
    with running._held(journal), pytest.raises(ConflictError, match="under way"):
        discard_lab_runs(lab)
    assert scratch_in(lab) > before
    assert (discard_lab_runs(lab), scratch_in(lab), journal.exists()) == (1, before, False)


def test_a_control_model_and_a_judge_are_asked_under_their_own_names(lab, bare, model, home):
    with Model() as judge, memory_platform.connect(home, llm_url=model.url, judge_url=judge.url) as both:
        report = run_lab(both, ["card"], persona=bare.name, quick=True, control_model="merged")
    assert [each["model"] for each in model.requests] == ["scripted"] * 4 + ["merged"]
    assert len(judge.requests) == 2
    assert (report.models["judge"], report.models["control"]) == (f"scripted at {judge.url}", f"merged at {model.url}")


def test_half_a_line_in_a_journal_is_a_step_not_taken(tmp_path):
    StepJournal(tmp_path / "j").add("first", [1], calls=2)
    with (tmp_path / "j").open("a") as file:
        file.write('{"step": "second", "val')
    StepJournal(tmp_path / "j").add("third", 3)
    journal = StepJournal(tmp_path / "j")
    assert (journal["first"], "second" in journal, journal["third"], journal.calls) == ([1], False, 3, 2)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        pytest.param({"experiments": ["bandwith"]}, 'Did you mean "bandwidth"', id="experiment"),
        pytest.param({"turns": 0}, "from 1 to", id="turns"),
        pytest.param({"language": "fr"}, "en or zh", id="language"),
        pytest.param({"settings": {"temperatur": 1}}, 'Did you mean "temperature"', id="setting"),
        pytest.param({"report": "/no/such/folder/r.html"}, "folder that exists", id="report"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_made(platform, arguments, complaint):
    before = platform.personas()
    with pytest.raises(InvalidInputError, match=complaint):
        run_lab(platform, **arguments)
    assert platform.personas() == before
