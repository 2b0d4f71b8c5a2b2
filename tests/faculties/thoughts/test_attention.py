from datetime import date

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_platform.faculties.thoughts.attention import Settled, Text, attend
from memory_platform.memory.built_in_vectors import embed_passages
from memory_platform.memory.summaries.loss import scene_loss
from memory_platform.memory.summaries.scene import digest, rarity_among
from memory_platform.memory.summaries.statements import SourceMessage
from memory_platform.memory.summaries.wording import WORDINGS
from tests.faculties.thoughts.garden import REMARK, TOLD, seq_of


def scores(*texts, settled=(), first=1):
    return attend(
        [Text(first + n, *pair) for n, pair in enumerate(zip(texts, embed_passages(texts), strict=True))], settled
    )


@pytest.mark.parametrize(
    ("told", "remark", "unrelated"),
    [
        (TOLD, REMARK, "The museum has a new café."),
        ("一场霜冻就会把我的菜苗全冻死。", "预报说今晚有霜冻。", "博物馆新开了咖啡厅。"),
    ],
)
def test_a_remark_matters_to_someone_with_something_to_lose(told, remark, unrelated):
    _, raised, other = scores(told, remark, unrelated)
    assert raised.attention >= scores(remark)[0].attention + 3
    assert (raised.raised_by, other.raised_by) == (1, None)


def test_a_later_memory_raises_nothing_before_it():
    later = Settled(9, TOLD, embed_passages([TOLD])[0][0], 1)
    assert scores(REMARK, settled=[later]) == scores(REMARK)


def test_saying_the_same_again_raises_nothing():
    [vectors] = embed_passages([TOLD])
    first, *rest = attend([Text(seq, TOLD, vectors) for seq in range(50)], [])
    assert {(each.attention, each.pull) for each in rest} == {(first.attention, 0)}


@settings(max_examples=10)
@given(st.integers(0, 1_000), st.floats(0.3, 2))
def test_scores_stay_in_range_and_do_not_creep_up_on_one_topic(seed, spread):
    [[topic]] = embed_passages([TOLD])
    vectors = topic + spread * np.random.default_rng(seed).normal(size=(400, 1, len(topic))) / len(topic) ** 0.5
    vectors = (vectors / np.linalg.norm(vectors, axis=2, keepdims=True)).astype(np.float32)
    attention = np.array(
        [each.attention for each in attend([Text(n, TOLD, each) for n, each in enumerate(vectors)], [])]
    )
    assert 0 <= attention.min() <= attention.max() <= 10
    assert attention[-100:].mean() <= attention[:100].mean() + 0.2


def test_every_perception_is_an_item_with_a_type(platform, persona):
    persona.perceive_many(
        [{"text": text} for text in (TOLD, "Is it cold outside?", "我想学钢琴。")]
        + [{"text": "Noted.", "role": "assistant"}]
    )
    persona.perceive(REMARK, valence=0, arousal=0)
    items = persona.thoughts.list()
    assert [item.type for item in items] == ["observation", "question", "wish", "utterance", "observation"]
    assert (items[0].settled, items[3].settled, items[4].raised_by) == (True, False, items[0].seq)
    rows = platform.sql(
        f"SELECT seq, type, attention, text FROM thoughts WHERE persona = '{persona.name}' ORDER BY seq"
    )
    assert [tuple(row.values()) for row in rows] == [(each.seq, each.type, each.attention, each.text) for each in items]
    assert persona.thoughts.state().working_memory == items[-1:]


def test_what_is_retracted_or_forgotten_raises_nothing(persona):
    for remove in (persona.retract, persona.forget):
        told = persona.perceive(TOLD).seq
        assert persona.roles.try_on("worrier", REMARK, ask=False).would_fire
        assert (persona.roles.try_on("worrier", told, ask=False).attention > 5, persona.head) == (True, told)
        persona.catch_up()
        remove(told)
        assert not persona.roles.try_on("worrier", REMARK, ask=False).would_fire
        assert persona.thoughts.list() == []


def test_a_strong_feeling_enters_the_stream_and_is_traced_to_its_remark(persona):
    remark = persona.perceive("你真是一无是处。", valence=-0.9, arousal=0.8).seq
    [felt] = persona.thoughts.list(types=["emotion"])
    assert felt.text == "不安，因为：你真是一无是处。"
    assert [(each.seq, each.how) for each in persona.thoughts.why(felt.seq).causes][1] == (remark, "set off by")


def test_attention_adds_to_recall_until_the_stream_is_switched_off(persona):
    persona.perceive(TOLD)
    seq = seq_of(persona, TOLD)
    assert persona.recall("seedlings")[0].why["attention"] > 0
    assert "attention" not in persona.recall("seedlings", known_at=seq)[0].why
    persona.set("thoughts", False)
    persona.perceive(REMARK)
    persona.catch_up()
    assert "attention" not in persona.recall("seedlings")[0].why
    assert REMARK not in [item.text for item in persona.thoughts.list()]


def test_a_summary_prefers_what_was_attended_and_counts_its_loss():
    texts = [
        f"The {thing} beside the wooden garden gate looks rather {look}."
        for thing, look in (("shed", "grey"), ("pump", "worn"))
    ]
    for attended in (0, 1):
        said = [SourceMessage(n, "Ana", False, text, n == attended) for n, text in enumerate(texts)]
        assert texts[attended] in [each.text for each in digest(said, rarity_among(texts), WORDINGS["en"]).statements]
        assert scene_loss(["Hello."], said, date(2025, 3, 4)).missing == [texts[attended]]
