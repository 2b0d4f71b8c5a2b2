import pytest

import memory_platform
from tests.support.decisions import decisions, fact
from tests.support.diarist import cited, scenes
from tests.support.embeddings_endpoint import embeddings_endpoint
from tests.support.scripted_llm import ScriptedLLM, chunk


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
        weather.default_reply = "no card"
        checks = model_checks(home, llm_url=llm.url, weather_url=weather.url)

    assert {name: check.passed for name, check in checks.items()} == {
        "language model": True,
        "language model: guided JSON": None,
        "language model: /tokenize": None,
        "language model: facts": False,
        "weather model": True,
        "weather model: guided JSON": True,
        "weather model: /tokenize": True,
        "weather model: card": False,
    }
    assert "doesn't stream" in checks["language model"].detail
    assert "prompt" in weather.requests[0]


@pytest.mark.usefixtures("platform")
def test_a_model_that_does_not_answer_fails_once(home, llm):
    llm.fail(401)

    assert [check.passed for check in model_checks(home, llm_url=llm.url).values()] == [False]


@pytest.mark.usefixtures("platform")
@pytest.mark.parametrize("fault", [None, "fails on a batch", "shuffles a batch"])
def test_the_embedder_is_tried_with_a_whole_batch(home, fault):
    with embeddings_endpoint() as endpoint:
        sound = endpoint.answer

        def answer(request):
            if fault == "fails on a batch" and len(request["input"]) > 10:
                return 403, {"error": "batches need a paid plan"}
            return sound(request | {"input": request["input"][::-1]} if fault else request)

        endpoint.answer = answer
        with memory_platform.connect(home, embedder_url=endpoint.url, llm_url=endpoint.url) as platform:
            [check] = [each for each in platform.doctor() if each.name == "embedder"]

    assert check.passed is (fault is None)


@pytest.mark.usefixtures("platform")
@pytest.mark.parametrize(
    ("answer", "passes"),
    [
        ([chunk(reasoning="Bees. " * 20), chunk(decisions(fact("Noor keeps bees in Tartu.")), "stop")], True),
        ([chunk(reasoning="Bees. " * 20), chunk(None, "length")], False),
        ([chunk(decisions(), "stop")], False),
        ((400, "This model's maximum context length is 2048 tokens."), False),
    ],
)
def test_a_model_that_chats_passes_only_if_it_also_gives_facts(home, llm, answer, passes):
    llm.behave(lambda body: answer if "Tartu" in str(body) else [chunk("three, four", "stop")])
    checks = model_checks(home, llm_url=llm.url)

    assert (checks["language model"].passed, checks["language model: facts"].passed) == (True, passes)


@pytest.mark.usefixtures("platform")
@pytest.mark.parametrize("sentences", [[cited("Noor moved to Tartu.", 1)], []])
def test_a_model_that_gives_facts_is_tried_on_a_scene(home, llm, sentences):
    answers = {"bees": decisions(fact("Noor keeps bees in Tartu.")), "moved to Tartu": scenes(sentences)}
    llm.behave(lambda body: [chunk(next((answers[cue] for cue in answers if cue in str(body)), "three"), "stop")])

    assert model_checks(home, llm_url=llm.url)["language model: summaries"].passed == bool(sentences)
