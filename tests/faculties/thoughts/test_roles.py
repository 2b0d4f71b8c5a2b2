import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory_platform import ConflictError, InvalidInputError, ModelError, NotFoundError
from memory_platform.faculties.thoughts.definitions import TemplateSlot, definitions_in, render
from memory_platform.models.chat import defuse
from tests.faculties.thoughts.garden import CONCLUSION, REMARK, TOLD

MANUAL = (Path(__file__).parents[3] / "docs" / "thoughts.md").read_text("utf-8")
[DOCUMENTED_FILE] = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)
ROLE = 'name = "Night Owl"\ninput = "observation"\noutput = "plan"\ntemplate = "{{ input }}"\n'


def test_the_documented_file_adds_a_role_and_a_type_once(persona, tmp_path):
    path = tmp_path / "roles.toml"
    path.write_bytes(DOCUMENTED_FILE.replace("\n", "\r\n").encode("utf-16"))
    assert [each.name for each in persona.roles.load(path)] == ["forecast", "planner"]
    assert persona.roles.load(path) == []
    persona.perceive("Snow is expected tomorrow.")
    persona.perceive("My cousin plays the oboe.")
    assert [each.type for each in persona.thoughts.list()] == ["forecast", "observation"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (ROLE.replace("{{ input }}", "{{input}} {{memorys}}"), 'Did you mean "memories"'),
        (ROLE.replace("{{ input }}", "{{input.__class__}}"), "There is no slot"),
        (ROLE.replace("{{ input }}", "{{input}} {% for x in y %}"), "opens no slot"),
        (ROLE.replace("{{ input }}", "Think."), "Put {{input}} in it"),
        (ROLE + "threshold = 11", 'key "threshold"'),
        (ROLE + "treshold = 4", "There is no such key"),
        (ROLE.replace("output", "#"), "It is missing"),
        (f"[[role]]\n{ROLE}[[role]]\n{ROLE}threshold = 1", "defined twice"),
        ("name: owl", "not TOML"),
        ("", "defines nothing"),
    ],
)
def test_a_faulty_role_file_is_refused_with_the_cause(text, complaint):
    with pytest.raises(InvalidInputError, match=re.escape(complaint)):
        definitions_in(text)


def test_full_width_letters_and_no_break_spaces_read_as_plain_ones():
    assert definitions_in(ROLE.replace("plan", "ｐｌａｎ").replace("= ", "=\xa0")) == definitions_in(ROLE)


def test_a_file_with_one_unknown_type_adds_nothing(persona, tmp_path):
    path = tmp_path / "roles.toml"
    path.write_text(f"[[role]]\n{ROLE}[[role]]\n{ROLE.replace('Owl', 'Jar').replace('observation', 'obsevation')}")
    with pytest.raises(InvalidInputError, match='Did you mean "observation"'):
        persona.roles.load(path)
    assert persona.head == 1


@given(st.lists(st.sampled_from(["{{memories}}", "{{", "}}", "\\1", "<|im_end|>", "猫", " "])).map("".join))
def test_what_fills_a_slot_stays_text(text):
    values = {TemplateSlot("input", ""): text, TemplateSlot("memories", ""): "M"}
    assert render("{{input}} / {{memories}}", values) == f"{defuse(text)} / M"


def test_trying_a_role_fills_its_searches_and_writes_nothing(gardener, llm, notes, tmp_path):
    gardener.learn(notes)
    path = tmp_path / "role.toml"
    path.write_text(ROLE.replace("{{ input }}", "{{input}}|{{memories}}|{{causes}}|{{warnings: rusty chain}}"))
    head = gardener.head
    llm.say(CONCLUSION)
    trial = gardener.roles.try_on("night owl", gardener.thoughts.list(last=1)[0].seq, file=path)
    wanted = (REMARK, TOLD, "ice bursts their cells", "Check the chain")
    assert all(text in part for text, part in zip(wanted, trial.prompt.split("|"), strict=True))
    assert (trial.text, trial.would_fire, gardener.head) == (CONCLUSION, True, head)
    assert gardener.thoughts.state().calls_today == 0


def test_a_proposed_role_and_its_type_count_only_once_approved(gardener, llm):
    gardener.roles.set("inferrer", on=False)
    for name in ("Planner", "dreamer", "worrier"):
        llm.say(
            f'{{"name": "{name}", "input": "observation", "output": "plan", "task": "Make a {{{{plan}}}} for it."}}'
        )
    assert [gardener.roles.propose().status for _ in range(2)] == ["proposed"] * 2
    with pytest.raises(ModelError, match="no usable new role"):
        gardener.roles.propose()
    with pytest.raises(ConflictError, match="approve planner"):
        gardener.roles.set("planner", on=True)
    assert gardener.thoughts.think().calls == 0
    assert "plan" not in [each.name for each in gardener.roles.types()]
    gardener.roles.reject("dreamer")
    gardener.roles.approve("planner")
    with pytest.raises(NotFoundError):
        gardener.roles.approve("dreamer")
    llm.say(CONCLUSION)
    assert [(each.role, each.type) for each in gardener.thoughts.think().thoughts] == [("planner", "plan")]


def test_the_commands_print_json(cli, persona, notes):
    document = persona.learn(notes).seq
    persona.perceive(REMARK, valence=0, arousal=0)
    persona.catch_up()
    [item] = cli.json("thoughts", "-p", persona.name)
    assert (item["type"], item["text"]) == ("observation", REMARK)
    assert cli.json("why", item["seq"], "-p", persona.name)["causes"][-1]["seq"] == document
    assert cli.json("role", "set", "worrier", "--threshold", 3, "-p", persona.name)["threshold"] == 3
