from datetime import UTC, datetime, timedelta

import pytest

from memory_platform import InvalidInputError
from memory_platform.faculties.emotion.appraisal import appraise
from memory_platform.log.append import NewEvent, append_one
from memory_platform.memory.built_in_vectors import embed_passages
from memory_platform.models.embedder import BUILT_IN_MODEL, local_embedder
from memory_platform.schemas.emotion import MoodMoved
from tests.support.embeddings_endpoint import embeddings_endpoint
from tests.support.lives import rows, said


@pytest.mark.parametrize(
    "texts",
    [
        ("I won the prize, this is wonderful!", "The bus leaves at nine.", "I hate you, you ruined everything!"),
        ("我中了大奖，真是太開心了！", "公交车九点出发。", "我恨你，你把一切都毁了！"),
    ],
)
def test_appraisal_spreads_joy_a_plain_statement_and_fury_apart(texts):
    joy, plain, fury = appraise(texts, embed_passages(texts))
    assert fury.valence < -0.5 < -0.2 < plain.valence < 0.2 < 0.5 < joy.valence
    assert min(joy.arousal, fury.arousal) > plain.arousal + 0.2


def test_live_perceptions_move_the_mood_and_history_is_only_appraised(platform, persona):
    at_rest = persona.emotion.mood()
    persona.perceive_many([said("My best friend died and I am devastated."), said("😀" * 3_000, 1), said("?", 2)])
    persona.catch_up()
    assert persona.emotion.mood() == at_rest
    assert [seq for (seq,) in rows(platform, persona, "emotions", "seq")] == [2, 3, 4]
    assert len(persona.log(types=["emotion", "mood"])) == 3

    persona.perceive("Everything went wrong today, I am furious!")
    upset = persona.emotion.mood()
    assert upset.valence < -0.2
    assert upset.openness < at_rest.openness
    assert [upset.layers[name].valence for name in ("instant", "fast", "mood", "temperament")] == sorted(
        layer.valence for layer in upset.layers.values()
    )


def test_an_import_embeds_nothing_twice_and_another_embedder_changes_no_appraisal(
    installations, platform, persona, monkeypatch
):
    life = [said(f"I loved walk number {n}.", n) for n in range(3)]
    seen, embed = [], local_embedder(BUILT_IN_MODEL).embed
    monkeypatch.setattr(local_embedder(BUILT_IN_MODEL), "embed", lambda texts: seen.extend(texts) or embed(texts))
    persona.perceive_many(life)
    persona.catch_up()
    assert len(seen) == 3
    with embeddings_endpoint() as endpoint:
        endpoint.dimensions = 100
        other = installations(embedder_url=endpoint.url, embedder_model="another")
        twin = other.create_persona("twin")
        twin.perceive_many(life)
        twin.catch_up()
    own, twins = (
        [v for _, v in rows(*each, "emotions", "seq, valence")] for each in ((platform, persona), (other, twin))
    )
    assert own == pytest.approx(twins, abs=0.02)
    assert len(own) == 3


def test_a_caller_may_supply_its_own_values_but_not_wrong_ones(platform, persona, cli):
    persona.perceive_many([said("A lovely day.", valence=-1, arousal="0.25")])
    assert cli.json("perceive", "A lovely day.", "--arousal", "0.9", "-p", persona.name)["seq"] == 3
    persona.catch_up()
    given, half = rows(platform, persona, "emotions", "seq, valence, arousal")
    assert (given, half[1] > 0.3, half[2]) == ((2, -1, 0.25), True, 0.9)
    for wrong in ({"valence": 2}, {"arousal": -0.1}, {"valence": float("nan")}, {"arousal": True}, {"valence": "sad"}):
        with pytest.raises(InvalidInputError, match="Give a number from"):
            persona.perceive("Hello.", **wrong)


def test_the_mood_fades_with_real_time_and_can_be_read_at_any_point(persona):
    start = datetime.now(UTC) - timedelta(days=30)
    seqs = [persona.perceive("Ouch.", at=start, live=True, valence=-1, arousal=1).seq for _ in range(10)]
    valences = [persona.emotion.mood(as_of=start + timedelta(hours=hours)).valence for hours in (-1, 0, 8, 500)]
    assert valences[0] == 0
    assert valences[1] < -0.5 < valences[2] < valences[3] <= 0
    assert persona.emotion.mood().valence == pytest.approx(0, abs=0.01)
    by_position = [persona.emotion.mood(known_at=seq, as_of=start).valence for seq in (1, seqs[0], seqs[2])]
    assert 0 == by_position[0] > by_position[1] > by_position[2]


def test_a_retraction_leaves_the_mood_and_an_erasure_takes_its_share_away(platform, persona):
    seq = persona.perceive("Awful.", valence=-1, arousal=1).seq
    upset = persona.emotion.mood().valence
    persona.retract(seq)
    assert persona.emotion.mood().valence == upset < 0
    assert rows(platform, persona, "emotions", "seq") == []
    persona.forget(seq)
    assert (persona.emotion.mood().valence, persona.emotion.mood().history) == (0, [])


def test_presets_holds_nudges_and_the_switch(persona, connection):
    persona.set("temperament", "gloomy")
    gloomy = persona.emotion.mood().valence
    append_one(connection, persona.id, NewEvent(MoodMoved(valence=1_000, arousal=300, weight=200, cause="thought")))
    assert gloomy < persona.emotion.mood().valence < gloomy + 0.3 < 0
    persona.set("held_valence", 0.9)
    assert (persona.emotion.mood().valence, persona.emotion.mood().hops) == (0.9, 3)
    persona.set("emotion", "off")
    persona.perceive("Hello.")
    persona.catch_up()
    assert "switched off" in persona.emotion.mood().notes[0]
    assert persona.log(types=["emotion"]) == []


def test_edges_lead_from_a_failed_exam_to_a_missed_flight(platform, persona, cli):
    persona.perceive_many(
        [
            said("I failed my exam.", 0, valence=-0.7, arousal=0.6),
            said("I lost my keys.", 0, 5, valence=-0.7, arousal=0.6),
            said("I passed my exam.", 3, valence=0.8, arousal=0.6),
            said("I missed my flight.", 7, valence=-0.6, arousal=0.7),
        ]
    )
    found = persona.emotion.associate(2, hops=2)
    assert [(each.text, each.hops, each.via) for each in found] == [
        ("I missed my flight.", 1, 2),
        ("I lost my keys.", 2, 5),
    ]
    assert [each["seq"] for each in cli.json("associate", "2", "--hops", "1", "-p", persona.name)["memories"]] == [5]
    assert sorted(rows(platform, persona, "associations", "from_seq, to_seq")) == [(5, 2), (5, 3)]
    with pytest.raises(InvalidInputError, match="only perceived messages"):
        persona.emotion.associate(1)
    persona.retract(5)
    assert persona.emotion.associate(2) == []
    assert rows(platform, persona, "associations", "from_seq") == []


def test_the_command_plots_the_mood(persona, cli):
    for valence in (-1, -1, 1, 1):
        persona.perceive("So.", valence=valence, arousal=0.5)
    assert {"valence", "arousal", "openness", "layers"} <= cli.json("mood", "-p", persona.name).keys()
    assert cli.run("mood", "-p", persona.name).stdout.count("●") == 8
