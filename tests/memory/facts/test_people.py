import pytest

from memory_platform import InvalidInputError, NotFoundError
from tests.support.decisions import fact, person, shown, tell
from tests.support.tables import tables_holding


@pytest.fixture
def ana(scripted, llm):
    lines = ["My cousin Lena, or Lenny, bakes.", "Lena from work, my boss, sails."]
    people = [person("Q1", "Lena", "cousin", aliases=["Lenny", "Helena"]), person("Q2", "Lena", "boss", 2)]
    facts = fact("Ana's cousin Lena bakes.", people=["Q1"]), fact("Ana's boss Lena sails.", 2, people=["Q2"])
    tell(scripted, llm, lines, *facts, people=people)
    tell(scripted, llm, "She won a regatta.", fact("Ana's boss Lena won a regatta.", people=["P2"]))
    return scripted


def facts_of(persona, name):
    return [each.text.split("Lena ")[1] for each in persona.people.get(name).facts]


def in_the_view(platform, persona):
    query = f"SELECT id, name, aliases, relation FROM memory.people WHERE persona = '{persona.name}' ORDER BY id"
    return [tuple(row.values()) for row in platform.sql(query)]


def test_two_people_with_one_name_stay_two(platform, ana, llm, cli):
    listed = cli.json("people", "-p", ana.name)["people"]
    assert [(each["name"], each["aliases"], each["relation"]) for each in listed] == [
        ("Lena", ["Lenny"], "cousin"),
        ("Lena", [], "boss"),
    ]
    assert in_the_view(platform, ana) == [tuple(each.values())[:4] for each in listed]
    assert 'P2 "Lena": "boss" of Ana' in shown(llm)
    assert (facts_of(ana, "lenny"), facts_of(ana, "boss Lena")) == (["bakes."], ["sails.", "won a regatta."])
    assert len(cli.json("person", "boss", "-p", ana.name)["facts"]) == 2
    with pytest.raises(InvalidInputError, match=r"Several people.*cousin.*boss"):
        ana.people.get("Lena")
    with pytest.raises(NotFoundError, match='Did you mean "Lena"'):
        ana.people.get("Lenna")


def test_a_relation_can_change_and_a_known_person_is_not_noted_twice(ana, llm):
    people = [person("P2", "Lena", "former boss"), person("Q1", "Lena", "cousin")]
    tell(ana, llm, "Lena is my former boss now. Cousin Lena laughed.", people=people)
    assert [each.relation for each in ana.people.list()] == ["cousin", "former boss"]
    assert [each.text for each in ana.profile("Ana").facts] == ["Ana's cousin Lena bakes."]
    prompt = ana.context("Does Lena sail?", speaker="Ana").prompt
    assert 'sails." [outdated, at least in part. Now: "Lena: former boss"]' in prompt


def test_a_mistyped_name_does_not_stay_as_an_alias(scripted, llm):
    tell(
        scripted,
        llm,
        "My son is Theo.",
        fact("Ana's son is Theo.", topic="family"),
        people=[person("Q1", "Theo", "son")],
    )
    tell(
        scripted,
        llm,
        "Leo, I meant.",
        fact("Ana's son is Leo.", corrects=["F1"], topic="family"),
        people=[person("P1", "Leo", "")],
    )
    assert [(each.name, each.aliases, each.relation) for each in scripted.people.list()] == [("Leo", [], "son")]


def test_people_can_be_merged_and_split_again(platform, ana, cli):
    merged = cli.json("person", "merge", "boss", "cousin", "-p", ana.name)
    assert (merged["relation"], len(merged["facts"]), len(in_the_view(platform, ana))) == ("cousin", 3, 1)
    moved = [option for each in merged["facts"][1:] for option in ("--fact", each["id"])]
    cli.run("person", "split", "Lena", *moved, "--relation", "boss", "-p", ana.name)
    assert (facts_of(ana, "cousin"), facts_of(ana, "boss")) == (["bakes."], ["sails.", "won a regatta."])
    assert platform.replay(ana.name, check=True).ok
    head = ana.head
    with pytest.raises(InvalidInputError, match="facts to move"):
        ana.people.split("boss", [merged["facts"][0]["id"]])
    with pytest.raises(InvalidInputError, match="two different people"):
        ana.people.merge("boss", "boss")
    assert ana.head == head


def test_a_person_goes_with_the_line_that_named_them(platform, scripted, llm):
    tell(scripted, llm, "My lover is Zoltan.", people=[person("Q1", "Zoltan", "lover")])
    tell(scripted, llm, "He paints.", fact("Ana's lover Zoltan paints.", people=["P1"]), fact("Zoltan is 91."))
    scripted.forget(2)
    assert (scripted.people.list(), tables_holding(platform._database, "Zoltan")) == ([], [])


def test_a_retracted_line_takes_its_person_along(ana):
    ana.retract(2)
    assert [each.relation for each in ana.people.list()] == ["boss"]


def test_forks_and_packs_carry_people_and_profiles(ana, installations, tmp_path):
    ana.people.merge("boss", "cousin")
    ana.export(tmp_path / "ana.zip")
    elsewhere = installations()
    elsewhere.import_files([tmp_path / "ana.zip"])
    for copy in (ana.fork(f"{ana.name}-fork"), elsewhere.persona(ana.name)):
        assert (copy.people.list(), copy.profile("Ana")) == (ana.people.list(), ana.profile("Ana"))
    assert "regatta" in ana.profile("Ana").text
