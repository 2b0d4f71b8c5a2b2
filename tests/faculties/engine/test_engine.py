from concurrent.futures import ThreadPoolExecutor

import pytest

import memory_platform
from memory_platform import ConflictError, InvalidInputError
from memory_platform.faculties.engine import field
from memory_platform.faculties.engine.faculty import advancer_of
from memory_platform.log.append import NewEvent, append_one
from memory_platform.schemas.engine import StateSaved
from memory_platform.schemas.identity import AnchorSet
from tests.support.lives import said

GARDEN = ["I planted tomatoes by the fence.", "The slugs ate my lettuce.", "My roses need pruning before spring."]
MUSIC = ["I started cello lessons.", "Our orchestra rehearses Brahms on Mondays.", "My bow needs new hair."]


def live(persona, texts, first_day=0):
    persona.perceive_many(said(text, day) for day, text in enumerate(texts, start=first_day))
    persona.catch_up()
    return persona


def saved(persona):
    return persona.log(types=["engine.saved"])


@pytest.fixture
def twin(platform, persona):
    return platform.create_persona(f"twin of {persona.name}")


def test_the_same_seed_and_log_give_the_same_run_and_another_order_does_not(platform, persona, twin):
    reverse = platform.create_persona(f"reverse of {persona.name}")
    for each, texts in ((persona, GARDEN), (twin, GARDEN), (reverse, GARDEN[::-1])):
        assert live(each, texts).engine.tick(120).tick == 120
    one, same, other = (saved(each)[-1].body["particles"] for each in (persona, twin, reverse))
    assert one == same
    assert abs(field.values_from_text(one) - field.values_from_text(other)).max() > 0.05


def test_another_history_gives_another_chain_and_feeling(persona, twin):
    garden, music = live(persona, GARDEN).engine.tick(100), live(twin, MUSIC).engine.tick(100)
    for state, texts in ((garden, GARDEN), (music, MUSIC)):
        assert len(state.chain) >= 2
        assert {step.text for step in state.chain} <= set(texts)
        assert state.chain[-1].text in state.feeling
        assert state.net_phi > 0.05


def test_a_persona_with_no_history_has_no_phi(persona):
    state = persona.engine.tick(10)
    assert (state.net_phi, state.chain, state.feeling) == (0, [], "I have nothing in mind yet.")


def test_a_chinese_life_is_put_in_chinese(persona):
    state = live(persona, ["我今天在阳台种了番茄。", "我家的猫叫团子。"]).engine.state()
    assert state.feeling.startswith("我感到")
    assert not any(character.isascii() and character.isalpha() for character in state.feeling)


def test_a_mood_that_is_appraised_after_its_message_was_perceived_still_reaches_the_field(persona):
    persona.perceive("The roof fell in.", valence=-1, arousal=1)
    assert persona.engine.tick().feeling.startswith("I feel calm")
    persona.catch_up()
    assert persona.engine.tick().feeling.startswith("I feel uneasy")
    assert [len(event.body["perceptions"]) for event in persona.log(types=["engine.fed"])] == [1, 0]


def test_anchors_and_the_identity_setting_place_wells(persona, connection):
    persona.set("identity", "A lighthouse keeper who loves storms.")
    anchor = AnchorSet(type="mission", content="Keep ships off the rocks.", confidence_thousandths=900, origin="test")
    append_one(connection, persona.id, NewEvent(anchor))
    state = persona.engine.tick(200)
    assert {step.kind for step in state.chain} == {"anchor"}
    assert [well["kind"] for well in saved(persona)[-1].body["wells"]] == ["anchor", "anchor"]
    assert state.components["grounding"] > 0.4


def test_reading_the_state_logs_nothing_and_agrees_with_what_is_then_logged(persona):
    head = live(persona, GARDEN).head
    assert persona.engine.state() == persona.engine.state()
    assert persona.head == head
    ticked = persona.engine.tick(30)
    assert persona.engine.state() == ticked


def test_history_from_before_what_was_perceived_is_not_perceived_now(persona):
    live(persona, GARDEN, first_day=100).engine.tick()
    live(persona, MUSIC).engine.tick()
    assert [len(event.body["perceptions"]) for event in persona.log(types=["engine.fed"])] == [3, 0]


def test_a_process_that_never_saw_the_run_continues_it_from_the_log(platform, persona, home):
    engine = advancer_of(platform._installation)
    for day, text in enumerate(GARDEN + MUSIC):
        persona.perceive(text, at=said("", day)["at"])
        engine.advance(persona.id)
    with memory_platform.connect(home) as other:
        warm, cold = engine.look(persona.id), advancer_of(other._installation).look(persona.id)
    assert len(saved(persona)) == 1
    assert cold.field.particles == pytest.approx(warm.field.particles, abs=1e-9)


def test_ticks_from_several_threads_all_count_once(persona):
    live(persona, GARDEN)
    with ThreadPoolExecutor(3) as pool:
        ticks = sorted(state.tick for state in pool.map(persona.engine.tick, [40] * 3))
    assert ticks == [40, 80, 120]
    assert [stretch.passed for stretch in persona.engine.audit().stretches] == [True] * 3


def test_the_audit_recomputes_ticks_and_catches_a_state_that_they_do_not_lead_to(persona, connection):
    live(persona, GARDEN).engine.tick(550)
    live(persona, MUSIC, first_day=5).engine.tick(30)
    audit = persona.engine.audit()
    assert [(each.from_tick, each.to_tick, each.passed) for each in audit.stretches] == [
        (0, 500, True),
        (500, 550, True),
        (550, 580, True),
    ]
    forged = StateSaved.model_validate(saved(persona)[-1].body | {"tick": 600})
    append_one(connection, persona.id, NewEvent(forged))
    assert not persona.engine.audit(1).ok
    assert persona.engine.audit(known_at=persona.head - 1) == audit


def test_erasing_an_input_takes_the_later_states_and_the_field_starts_afresh(persona):
    live(persona, GARDEN).engine.tick(100)
    secret = persona.perceive("My door code is 4821.", speaker="Ana").seq
    persona.engine.tick(200)
    persona.perceive_many({"text": text, "speaker": "Ana"} for text in MUSIC)
    persona.engine.tick(100)
    persona.forget(secret)
    assert [event.body is None for event in saved(persona)] == [False, False, True, True]

    state = persona.engine.tick()
    reset, latest = (event.body for event in saved(persona)[-2:])
    assert (reset["reset"], state.tick > 100) == ("erasure", True)
    assert secret not in [point["seq"] for point in latest["wells"] + latest["perceptions"]]
    assert "4821" not in str([state, persona.engine.episodes()])
    assert persona.engine.audit().ok


def test_a_retraction_hides_a_step_and_does_not_rewind_the_field(persona):
    step = live(persona, GARDEN).engine.tick(100).chain[-1]
    persona.retract(step.seq)
    retracted = {event.body["seq"] for event in persona.log(types=["event.retracted"])}
    assert retracted.isdisjoint(event.seq for event in persona.log(types=["engine"]))
    state = persona.engine.tick()
    assert state.tick == 101
    assert step.text not in str([state, persona.engine.episodes()])


def test_a_change_of_size_starts_a_new_field_and_the_count_goes_on(persona):
    live(persona, GARDEN).engine.tick(20)
    persona.set("engine_dimensions", "512")
    state = persona.engine.tick(20)
    assert (state.tick, state.dimensions, state.net_phi > 0.05) == (40, 512, True)
    assert [event.body["reset"] for event in saved(persona)] == ["start", None, "settings", None]
    with pytest.raises(InvalidInputError, match="64, 512 or 2048"):
        persona.set("engine_dimensions", 100)


def test_a_fork_goes_on_as_its_origin_does(persona):
    live(persona, GARDEN).engine.tick(50)
    fork = persona.fork(f"fork of {persona.name}")
    assert fork.engine.tick(70) == persona.engine.tick(70)


def test_the_engine_can_be_switched_off(persona):
    live(persona, GARDEN).set("engine", "off")
    with pytest.raises(ConflictError, match="persona set engine on"):
        persona.engine.tick()
    assert not persona.log(types=["engine"])


def test_the_commands_and_the_view_show_the_same_state(persona, cli, platform):
    name = live(persona, GARDEN).name
    state = cli.json("tick", "100", "-p", name)
    [row] = platform.sql(f"SELECT * FROM memory.engine_states WHERE persona = '{name}' AND tick = 100")
    assert (row["net_phi"], row["chain_seqs"]) == (state["net_phi"], [step["seq"] for step in state["chain"]])
    assert state["feeling"].startswith(row["feeling"].rstrip("."))
    assert cli.json("state", "-p", name) == state
    [episode] = cli.json("state", "--episodes", "5", "-p", name)
    assert (episode["tick"], episode["dwelt_on"][0]["text"] in GARDEN) == (100, True)
    assert cli.json("state", "--audit", "5", "-p", name)["ok"]
