import json
from pathlib import Path

import pytest

from memory_platform import InvalidInputError, NotFoundError
from tests.support.traits import role_file, traits

TESTS = Path(__file__).parent.parent
MIRA, CARD = TESTS / "faculties/identity/samples/mira", TESTS / "importers/samples/card.json"


@pytest.mark.parametrize("source", [MIRA, CARD], ids=["folder", "card"])
def test_a_source_gives_through_a_template_what_it_gives_directly(platform, templates, persona, source):
    direct = platform.create_persona(f"{persona.name}-direct", source=source)
    direct.set("own_name", traits(direct)["names"][0])
    templates.create(f"{persona.name}-t", source=source)
    assert traits(templates.persona(f"{persona.name}-t", "ana")) == traits(direct)


def test_a_new_source_replaces_the_last_and_leaves_what_was_typed(templates, baker, tmp_path):
    templates.update(baker, source=CARD)
    ana = templates.persona(baker, "ana")
    card = {"name": "Wren", "description": "A zeppelin keeper.", "first_mes": "Hello."}
    (tmp_path / "card.json").write_text(json.dumps(card))
    templates.update(baker, source=tmp_path / "card.json")
    templates.apply(baker)
    assert traits(ana) == traits(templates.persona(baker, "bo"))
    assert (ana.settings()["identity"], traits(ana)["names"]) == ("A zeppelin keeper.", ["Odile"])
    ana.forget(next(each.seq for each in ana.identity.anchors() if each.type == "role"))
    assert not ana.log(grep="zeppelin")
    assert "identity" not in templates.update(baker, source=MIRA).settings


def test_a_template_like_a_persona_has_its_traits_and_none_of_its_memories(templates, persona, tmp_path):
    persona.perceive("My secret is saffron.")
    persona.identity.load(MIRA)
    persona.set("language", "zh")
    persona.roles.load(role_file(tmp_path))
    persona.roles.set("critic", threshold=8)
    persona.roles.set("critic", on=False)
    old = persona.axioms.approve(persona.axioms.propose("Be quick.").id)
    persona.axioms.approve(persona.axioms.propose("Be slow.", replaces=old.id).id)
    waiting = persona.axioms.propose("Be loud.")
    templates.create(f"{persona.name}-t", like=persona.name)
    persona.axioms.reject(waiting.id)
    persona.set("own_name", traits(persona)["names"][0])
    ana = templates.persona(f"{persona.name}-t", "ana")
    assert traits(ana) == traits(persona)
    assert not ana.log(grep="saffron")


@pytest.mark.parametrize(
    ("edits", "said"),
    [
        ({"axioms": ["x" * 595]}, "limit is 600"),
        ({"anchors": [("mood", "Glad.")]}, "no type of anchor"),
        ({"anchors": ["mission"]}, "as a pair"),
        ({"anchors": [("values", f"Value {number}.") for number in range(200)]}, "limit is 200"),
        ({"settings": {"temprature": 1}}, 'Did you mean "temperature"'),
        ({"drop_anchors": ["e"]}, "3 anchors have"),
        ({"drop_axioms": ["rude"]}, "No axiom"),
        ({"drop_roles": ["inferrer"]}, "no role or type"),
        ({"roles_on": {"critic": False}}, "no role"),
        ({"source": MIRA, "like": "mira"}, "either"),
        ({"axiom": "Be kind."}, "is no edit"),
    ],
    ids=range(11),
)
def test_an_update_with_one_bad_edit_changes_nothing(templates, baker, edits, said):
    before = templates.get(baker)
    with pytest.raises((InvalidInputError, NotFoundError), match=said):
        templates.update(baker, **{"settings": {"top_p": 0.5}} | edits)
    assert templates.get(baker) == before


def test_a_type_that_a_role_takes_cannot_be_dropped_without_it(templates, baker, tmp_path):
    (tmp_path / "roles.toml").write_text(
        '[[type]]\nname = "order"\nmeaning = "An order."\n'
        '[[role]]\nname = "clerk"\ninput = "order"\noutput = "solution"\ntemplate = "Fill: {{input}}"\n'
    )
    at_first = traits(templates.persona(baker, "before"))
    version = templates.update(baker, roles=tmp_path / "roles.toml").version
    assert templates.update(baker, roles=tmp_path / "roles.toml").version == version
    ana = templates.persona(baker, "ana")
    with pytest.raises(InvalidInputError, match='No type named "order"'):
        templates.update(baker, drop_roles=["order"])
    templates.update(baker, drop_roles=["order", "clerk"])
    templates.apply(baker)
    assert traits(ana) == at_first


def test_the_commands_create_update_apply_and_delete_a_template(cli, platform, persona):
    name = f"{persona.name}-t"
    created = cli.json("template", "create", name, "--anchor", "name", "Odile", "--set", "top_p", "0.5")
    assert created["settings"] == {"top_p": 0.5, "own_name": "Odile"}
    assert cli.json("persona", "create", f"{name}-bo", "--template", name)["anchors"][0]["content"] == "Odile"
    ana = platform.persona(cli.json("template", "persona", name, "ana", "--create")["name"])
    ana.set("top_p", 0.7)
    assert "Be kind." in cli.run("template", "update", name, "--unset", "top_p", "--axiom", "Be kind.").stdout
    assert [line.split() for line in cli.run("template", "apply", name, "--dry-run").stdout.splitlines()] == [
        ["2", "add", "axiom", "Be", "kind."],
        ["1", "remove", "setting", "top_p"],
        ["1", "keep", "setting", "top_p", "(own:", f"{ana.name})"],
        ["2", "of", "2", "persona(s)", "would", "change."],
    ]
    assert cli.json("template", "apply", name)["changed"] == 2
    assert "Nothing was changed" in cli.run("template", "delete", name, "--personas", "delete", status=1).stderr
    assert cli.json("template", "delete", name, "--personas", "delete", "--yes")["personas"] == 2
    assert name not in [each["name"] for each in cli.json("template", "list")]
