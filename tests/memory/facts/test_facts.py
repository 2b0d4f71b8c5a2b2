import pytest

from memory_platform import ConflictError, InvalidInputError, NotFoundError


def holding(persona, **when):
    return [fact.text for fact in persona.facts.list(**when)]


def recalled(persona, question, **when):
    return [memory.text for memory in persona.recall(question, kinds=["fact"], **when)]


@pytest.fixture
def moves(persona):
    lyon = persona.facts.add("Ana lives in Lyon.", subject="Ana", valid_from="2020-01-01")
    oslo = persona.facts.add("Ana lives in Oslo.", subject="Ana", valid_from="2024-06-01", supersedes=[lyon.id])
    return lyon, oslo


def test_a_newer_fact_wins_and_the_older_answers_for_the_past(platform, persona, moves):
    lyon, oslo = moves
    for read in (holding, lambda persona, **when: recalled(persona, "Where does Ana live?", **when)):
        assert read(persona) == [oslo.text]
        assert read(persona, as_of="2023-01-01") == [lyon.text]
        assert read(persona, as_of="2019-01-01") == []
        assert read(persona, known_at=lyon.id) == [lyon.text]
    assert recalled(persona, "Where does Ana live?", now="2021-01-01") == [oslo.text]
    rows = platform.sql(f"SELECT id, valid_to, superseded_by FROM facts WHERE persona = '{persona.name}' ORDER BY id")
    assert [tuple(row.values()) for row in rows] == [(lyon.id, oslo.valid_from, oslo.id), (oslo.id, None, None)]


def test_when_a_successor_goes_the_fact_before_it_holds_again_unless_a_later_one_ends_it(persona, moves):
    lyon, oslo = moves
    rome = persona.facts.add("Ana lives in Rome.", subject="Ana", valid_from="2025-01-01", supersedes=[oslo.id])
    persona.forget(oslo.id)
    assert (holding(persona), holding(persona, as_of="2024-09-01")) == ([rome.text], [lyon.text])
    persona.retract(rome.id)
    assert holding(persona) == [lyon.text]


def test_a_correction_takes_the_wrong_facts_place_in_time(persona, moves):
    lyon, oslo = moves
    persona.facts.pin(oslo.id)
    lille = persona.facts.correct(lyon.id, "Ana lives in Lille.")
    bergen = persona.facts.correct(oslo.id, "Ana lives in Bergen.")
    assert holding(persona, any_time=True) == [lille.text, bergen.text]
    assert (holding(persona), holding(persona, as_of="2023-01-01")) == ([bergen.text], [lille.text])
    assert bergen.pinned
    assert holding(persona, known_at=oslo.id) == [oslo.text]


def test_a_fact_falls_with_its_source(persona):
    retracted, forgotten = (persona.perceive(text).seq for text in ("I keep bees.", "I keep goats."))
    assert persona.facts.add("Keeps bees.", sources=[retracted]).source_seqs == [retracted]
    persona.facts.correct(persona.facts.add("Keeps gaots.", sources=[forgotten]).id, "Keeps goats.")
    persona.retract(retracted)
    persona.forget(forgotten)
    assert holding(persona, any_time=True) == []
    assert persona.log(grep="goats") == persona.log(grep="gaots") == []


def test_a_pinned_fact_is_in_every_context_and_the_profile_only_while_there_is_room(persona):
    jugs = persona.facts.add("Ana collects milk jugs.", subject="Ana", pinned=True)
    persona.facts.add("Ana plays the cello.", subject="Ana")
    persona.facts.add("Ben collects stamps.", subject="Ben")
    roomy, tight = (persona.context("What is 2 + 2?", speaker="ana", budget=budget).prompt for budget in (4_000, 0))
    assert ["milk" in roomy, "cello" in roomy, "stamps" in roomy] == [True, True, False]
    assert ["milk" in tight, "cello" in tight] == [True, False]
    assert persona.context("Does Ana collect milk jugs?").prompt.count('"Ana collects milk jugs."') == 1

    persona.facts.pin(jugs.id, False)
    assert "milk" not in persona.context("What is 2 + 2?", budget=0).prompt


def test_a_pin_that_would_overflow_the_block_is_refused(persona):
    first = persona.facts.add("x" * 500, pinned=True)
    with pytest.raises(ConflictError, match="limit is 800"):
        persona.facts.add("y" * 500, pinned=True)
    assert len(persona.facts.list()) == 1
    assert persona.facts.add("z" * 500, supersedes=[first.id]).pinned


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"text": ""}, InvalidInputError),
        ({"text": "x" * 2_001}, InvalidInputError),
        ({"text": "x", "sources": [99]}, NotFoundError),
        ({"text": "x", "supersedes": [1]}, NotFoundError),
        ({"text": "x", "supersedes": [3], "valid_from": "2001-01-01"}, InvalidInputError),
        ({"text": "x", "valid_from": "2021-01-01", "valid_to": "2020-01-01"}, InvalidInputError),
    ],
    ids=range(6),
)
def test_a_bad_fact_is_refused(persona, moves, arguments, error):
    with pytest.raises(error):
        persona.facts.add(**arguments)
    assert persona.head == 3


def test_facts_from_the_command_line(cli, persona):
    cli = cli.with_environment(MEMORY_PLATFORM_PERSONA=persona.name)
    added = cli.json("fact", "add", "小林住在成都。", "--valid-from", "2020-01-01")
    corrected = cli.json("fact", "correct", added["id"], "小林住在杭州。")
    assert cli.json("fact", "pin", corrected["id"])["pinned"]
    assert (
        cli.run("fact", "list").stdout
        == f"#{corrected['id']:<5} 2020-01-01 on             用户: 小林住在杭州。 (pinned)\n"
    )
