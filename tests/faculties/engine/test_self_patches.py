from datetime import UTC, datetime, timedelta

import pytest

from memory_platform.faculties.engine.faculty import advancer_of
from memory_platform.log.append import NewEvent, append_one
from memory_platform.schemas.identity import AnchorSet
from memory_platform.workers.engine import Ticker

CONSISTENT = ["I'm Mira, and I look after the lighthouse.", "My friend Tomas is a baker.", "I can't take payments."]


def anchor(platform, persona, kind, content):
    with platform._database.connection() as connection:
        body = AnchorSet(type=kind, content=content, confidence_thousandths=900, origin="test")
        return append_one(connection, persona.id, NewEvent(body)).seq


def say(persona, *texts):
    return [persona.perceive(text, role="assistant").seq for text in texts]


@pytest.fixture
def mira(platform, persona):
    anchor(platform, persona, "name", "Mira")
    anchor(platform, persona, "role", "A lighthouse keeper.")
    say(persona, *CONSISTENT)
    return persona


def test_a_consistent_history_yields_no_patch_whatever_users_say_of_themselves(mira):
    mira.perceive("My name is Robert, and I am a dentist.")
    assert mira.engine.tick(10).patches == []
    assert [event.body["statements"] for event in mira.log(types=["engine.reviewed"])] == [len(CONSISTENT)]


def test_a_planted_contradiction_is_patched_once_and_corrects_later_contexts(mira):
    [seq] = say(mira, "Lovely weather. My name is Robert.")
    [patch] = mira.engine.tick(10).patches
    assert (patch.statement_seq, "Robert" in patch.said, "weather" in patch.said, patch.holds) == (
        seq,
        True,
        False,
        "Mira",
    )
    assert mira.engine.tick(10).patches == [patch]
    assert len(mira.log(types=["engine.patched", "engine.reviewed"])) == 2
    assert f'You were wrong to say "{patch.said}" What holds is: "Mira"' in mira.context("Hello.").prompt


@pytest.mark.parametrize("ending", ["retract", "forget", "rename"])
def test_a_patch_ends_with_its_statement_or_its_anchor(platform, mira, ending):
    [seq] = say(mira, "My name is Robert.")
    assert mira.engine.tick().patches
    anchor(platform, mira, "name", "Robert") if ending == "rename" else getattr(mira, ending)(seq)
    assert mira.engine.state().patches == []
    assert "You were wrong" not in mira.context("Hello.").prompt
    assert platform.replay(mira.name, check=True).ok


def test_the_engine_worker_patches_a_chinese_statement_unasked(own_platform):
    persona = own_platform.create_persona("小雨")
    anchor(own_platform, persona, "name", "小雨")
    say(persona, "我叫小雨。", "我的名字是王强。")
    ticker = Ticker(advancer_of(own_platform._installation))
    ticker.renew()
    while ticker.work(datetime.now(UTC) + timedelta(minutes=9)):
        pass
    assert ["王强" in patch.said for patch in persona.engine.state().patches] == [True]
