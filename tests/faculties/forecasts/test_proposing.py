import json
from datetime import timedelta

import pytest

from tests.support.diarist import diarist
from tests.support.lives import said
from tests.support.working import work

CHAIN = [
    "I applied for a job at the museum.",
    "The museum invited me to an interview.",
    "The museum called my referees.",
]
UNRELATED = [
    "I baked a plum tart.",
    "My bicycle has a flat tyre.",
    "The tax office sent a letter.",
    "I watched a comet.",
]
HIRED = "Ana will be hired by the museum."


def live_through(persona, texts):
    persona.perceive_many(said(text, day=3 * number) for number, text in enumerate(texts))
    return [event.seq for event in persona.log(types=["message"])]


def proposal(llm, **changes):
    fields = {
        "uses": [2, 3],
        "steps": ["Referees come last."],
        "forecast": HIRED,
        "clear": True,
        "percent": 80,
        "days": 9,
    }
    llm.say(json.dumps(fields | changes))


def test_a_causal_forecast_goes_on_from_the_chain_cites_its_messages_and_heeds_lessons(mira, llm):
    seqs = live_through(mira, [CHAIN[0], UNRELATED[0], *CHAIN[1:]])
    old = mira.forecasts.add("The museum will answer quickly.", 0.9, "2999-01-01")
    mira.forecasts.resolve(old.id, "not_happened", lesson="Museums are slow.")
    proposal(llm)
    made = mira.forecasts.propose().forecast
    assert (made.type, made.conclusion, made.subject, made.source_seqs) == ("causal", HIRED, "Ana", seqs[2:])
    assert (made.probability, made.due_at - made.created_at, made.model) == (0.8, timedelta(days=9), "scripted")
    asked = llm.requests[0]["messages"][-1]["content"]
    assert ("Museums are slow." in asked, "plum" in asked, "answer quickly" in asked) == (True, False, False)

    proposal(llm)
    assert "on record already" in mira.forecasts.propose().text


@pytest.mark.parametrize(
    ("changes", "answer"),
    [
        ({"clear": False}, "no clear direction"),
        ({"uses": [3, 9]}, "didn't cite"),
        ({"uses": [0, 3]}, "didn't cite"),
        ({"uses": [3, 3]}, "didn't cite"),
        ({"forecast": "The museum called Ana's referees."}, "doesn't follow"),
        ({"forecast": "Imke will sell the canoe.", "steps": ["A buyer is coming."]}, "doesn't follow"),
    ],
)
def test_a_proposal_that_is_unclear_miscited_or_ungrounded_records_nothing(mira, llm, changes, answer):
    live_through(mira, CHAIN)
    proposal(llm, **changes)
    assert answer in mira.forecasts.propose().text
    assert mira.log(types=["forecast"]) == []


def test_news_that_the_model_has_written_is_a_chain_though_it_shares_no_word(mira, llm):
    live_through(mira, UNRELATED)
    llm.behave(diarist)
    mira.rings.write(history=True)
    proposal(llm, uses=[3, 4], forecast="Ana will buy a telescope to see the comet.")
    assert mira.forecasts.propose().forecast.conclusion == "Ana will buy a telescope to see the comet."


def test_a_persona_with_no_clear_chain_says_that_it_does_not_know(persona):
    assert persona.forecasts.propose("conditional").text.startswith("I don't know.")
    live_through(persona, UNRELATED)
    proposed = persona.forecasts.propose()
    assert (proposed.forecast, proposed.text[:13], persona.log(types=["forecast"])) == (None, "I don't know.", [])


def test_a_conditional_forecast_in_chinese_rests_on_its_conditions(mira, llm):
    facts = [mira.facts.add(text).id for text in ("小林住在一楼。", "小林喜欢京剧。", "小区要加装电梯。")]
    llm.say(
        json.dumps(
            {
                "依据": [1, 3],
                "推理": ["一楼用不上电梯。"],
                "预测": "小林会投反对票。",
                "明确": True,
                "把握": 60,
                "天数": 30,
            }
        )
    )
    made = mira.forecasts.propose("conditional").forecast
    assert made.source_seqs == facts[::2]
    words = "".join(each["content"] for each in llm.requests[0]["messages"]).replace("true", "").replace("false", "")
    assert not [char for char in words if char.isascii() and char.isalpha()]
    assert "尚未到期的预测" in mira.wake().text
    mira.facts.correct(facts[0], "小林住在六楼。")
    assert mira.forecasts.get(made.id).status == "void"


def test_the_schedule_proposes_only_if_allowed_and_then_waits_its_days(platform, mira, llm):
    live_through(mira, CHAIN)
    mira.wake()
    work(mira)
    assert llm.requests == []
    mira.set("forecast_every_days", 7)
    proposal(llm)
    for _ in range(2):
        work(mira)
        mira.wake()
    assert ([each.conclusion for each in mira.forecasts.list()], len(llm.requests)) == ([HIRED], 1)
    assert platform.replay(mira.name, check=True).ok
