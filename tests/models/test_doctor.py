import pytest

import memory_platform
from tests.support.scripted_llm import ScriptedLLM


def model_checks(home, **settings):
    with memory_platform.connect(home, **settings) as platform:
        return {check.name: check for check in platform.doctor() if "model" in check.name}


def test_the_real_server_streams_enforces_a_schema_and_counts_tokens(platform):
    platform._installation.language_model.describe()
    checks = [check for check in platform.doctor() if "model" in check.name]

    assert [check.passed for check in checks] == [True] * 3
    assert checks[0].detail.endswith("it streams")
    assert "4,096 tokens" in checks[2].detail


@pytest.mark.usefixtures("platform")
def test_each_model_is_tried_and_what_it_lacks_is_named(home, llm):
    llm.default_reply = "three, four"
    with ScriptedLLM(owned_by="vllm") as weather:
        weather.say("three,", " four")
        weather.say('{"colour": "ultramarine"}')
        checks = model_checks(home, llm_url=llm.url, weather_url=weather.url)

    assert {name: check.passed for name, check in checks.items()} == {
        "language model": True,
        "language model: guided JSON": None,
        "language model: /tokenize": None,
        "weather model": True,
        "weather model: guided JSON": True,
        "weather model: /tokenize": True,
    }
    assert "doesn't stream" in checks["language model"].detail
    assert "prompt" in weather.requests[0]


@pytest.mark.usefixtures("platform")
def test_a_model_that_does_not_answer_fails_once(home, llm):
    llm.fail(401)

    assert [check.passed for check in model_checks(home, llm_url=llm.url).values()] == [False]
