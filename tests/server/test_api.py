import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Barrier

import httpx2
import pytest

from memory_platform.schemas.limits import MAX_OPEN_STREAMS
from memory_platform.server.failures import RefusedError
from memory_platform.server.streaming import Places
from tests.support.scripted_llm import DONE, chunk
from tests.support.waiting import eventually

CREATIONS = {
    "perceive": ("text", {}),
    "chat": ("message", {}),
    "facts": ("text", {"subject": "Ana"}),
    "axioms": ("text", {}),
    "forecasts": ("conclusion", {"probability": 0.7, "due": "2099-01-01"}),
}


@pytest.fixture
def path(persona):
    return f"/api/personas/{persona.name}"


@contextmanager
def following(client, url, **options):
    with client.stream("GET", url, **options) as response:
        assert response.status_code == 200, response.read()
        yield (event for event in httpx2.EventSource(response) if event.data)


def test_what_is_perceived_is_recalled_and_forgotten(admin, path):
    said = {"text": "我对牛奶过敏。", "speaker": "Ana", "at": "2026-03-01T09:30:00+08:00", "id": "m1"}
    seq = admin.post(f"{path}/perceive", json=said).json()["seq"]
    [memory] = admin.get(f"{path}/recall", params={"query": "牛奶", "kind": ["message"]}).json()["memories"]
    assert {name: memory[name] for name in said} == said
    [ring] = admin.get(f"{path}/rings").json()["rings"]
    assert admin.get(f"{path}/scenes/{ring['scenes'][0]}").json()["messages"][0]["seq"] == seq

    assert admin.post(f"{path}/forget", json={"seqs": [seq], "preview": True}).json()["preview"]
    assert "牛奶" in admin.get(f"{path}/wake").json()["text"]
    assert admin.post(f"{path}/forget", json={"seqs": [seq]}).json()["erased"] > 0
    assert admin.get(f"{path}/recall", params={"query": "牛奶"}).json()["memories"] == []


@pytest.mark.parametrize(
    "body", [{}, {"seqs": []}, {"conversation": ""}, {"seq": [2]}, {"seqs": [2], "preveiw": True}], ids=str
)
def test_a_request_to_forget_with_no_filter_or_a_misspelt_one_is_refused(admin, path, persona, body):
    persona.perceive("I like tea.")

    assert admin.post(f"{path}/forget", json=body).status_code == 400
    assert persona.log(last=1)[0].body["text"] == "I like tea."


def test_a_batch_is_stored_whole_or_not_at_all_and_only_once(admin, path, persona):
    messages = [{"text": "ok"}, {"text": "ok"}]
    refused = admin.post(f"{path}/perceive-many", json={"messages": [*messages, {"text": "x", "at": "soon"}]})
    assert (refused.status_code, persona.head) == (400, 1)

    counts = [admin.post(f"{path}/perceive-many", json={"messages": messages}).json()["added"] for _ in range(2)]
    assert counts == [2, 0]


@pytest.mark.parametrize("route", CREATIONS)
def test_a_request_that_is_repeated_with_its_key_adds_nothing(admin, path, persona, llm, route):
    field, rest = CREATIONS[route]
    llm.default_reply = "I see."

    def post(text, key):
        return admin.post(f"{path}/{route}", json={field: text, **rest}, headers={"Idempotency-Key": key})

    first = post("It will rain.", "k1").json()
    with ThreadPoolExecutor(4) as pool:
        repeats = [each.json() for each in pool.map(post, ["It will rain."] * 4, ["k1"] * 4)]
    written = len(persona.log(grep="It will rain.", types=["message", "fact", "axiom", "forecast"]))
    clash = post("It will snow.", "k1")

    identity = "id" if "id" in first else "seq"
    assert {each[identity] for each in repeats} == {first[identity]}
    assert (written, len(llm.requests)) == (1, int(route == "chat"))
    assert (clash.status_code, "Use a new key" in clash.text) == (409, True)
    assert post("It will rain.", "k2").json()[identity] != first[identity]


def test_a_chat_that_failed_is_finished_by_its_retry(admin, path, persona, llm):
    llm.fail(400)
    llm.say("Hello, ", "Ana.")
    request = {"json": {"message": "I am Ana.", "stream": True}, "headers": {"Idempotency-Key": "k1"}}
    assert admin.post(f"{path}/chat", **request).status_code == 502
    with admin.stream("POST", f"{path}/chat", **request) as response:
        *pieces, last, done = (event.data for event in httpx2.EventSource(response))

    turn = json.loads(last)["turn"]
    assert "".join(json.loads(each)["text"] for each in pieces) == turn["reply"] == "Hello, Ana."
    assert (done, len(persona.log(types=["message"]))) == ("[DONE]", 1)
    assert admin.get(f"{path}/explain/{turn['seq']}").json()["request"] == llm.requests[1]


def test_two_chats_with_one_key_at_once_log_one_reply(admin, path, persona, llm):
    both_asked = Barrier(2, timeout=120)

    def reply():
        both_asked.wait()
        yield from (chunk("I see.", "stop"), DONE)

    llm.stream(reply())
    llm.stream(reply())
    request = {"json": {"message": "Hello."}, "headers": {"Idempotency-Key": "k1"}}
    with ThreadPoolExecutor() as pool:
        statuses = pool.map(lambda _: admin.post(f"{path}/chat", **request).status_code, range(2))

    assert sorted(statuses) == [200, 409]
    assert len(persona.log(types=["reply.generated"])) == 1


def test_a_caller_that_hangs_up_frees_the_model(admin, path, persona, llm):
    persona.set("verifier", "off")
    llm.hang(after="Once")
    with admin.stream("POST", f"{path}/chat", json={"message": "A story?", "stream": True}):
        eventually(lambda: llm.hanging)

    eventually(lambda: not llm.hanging)
    assert not persona.log(types=["reply"])


@pytest.mark.parametrize("order", [{}, {"newest_first": True}], ids=["oldest first", "newest first"])
def test_pages_hold_each_event_once_even_while_more_are_written(admin, path, persona, order):
    persona.perceive_many({"text": f"Line {number}"} for number in range(9))
    seqs, after = [], 0
    while after is not None:
        page = admin.get(f"{path}/events", params={"limit": 3, "after": after, "type": "message", **order}).json()
        seqs, after = seqs + [event["seq"] for event in page["items"]], page["next"]
        persona.set("top_p", 0.5)

    assert seqs == sorted(range(2, 11), reverse=bool(order))


def test_personas_and_facts_come_in_pages(platform, as_token, persona):
    names = [platform.create_persona(f"{persona.name}/{letter}").name for letter in "abc"]
    client = as_token(personas=names)
    first = client.get("/api/personas", params={"limit": 2}).json()
    rest = client.get("/api/personas", params={"limit": 2, "after": first["next"]}).json()
    assert ([each["name"] for each in first["items"] + rest["items"]], rest["next"]) == (names, None)

    facts = f"/api/personas/{first['items'][0]['id']}/facts"
    ids = [client.post(facts, json={"text": f"Fact {number}."}).json()["id"] for number in range(3)]
    assert client.get(facts, params={"limit": 2}).json()["next"] == ids[1]
    assert [each["id"] for each in client.get(facts, params={"after": ids[1]}).json()["items"]] == ids[2:]


def test_a_templates_user_is_reached_by_the_user_parameter_and_made_only_by_a_writer(platform, as_token, persona):
    name = platform.templates.create(f"coach-{persona.name}").name
    reader, writer = (as_token(scope=scope, templates=[name]) for scope in ("read", "write"))
    recall = {"url": f"/api/personas/{name}/recall", "params": {"user": "a/b", "query": "knee"}}
    assert reader.get(**recall).status_code == 404

    writer.post(f"/api/personas/{name}/perceive", params={"user": "a/b"}, json={"text": "My knee hurts."})

    assert reader.get(**recall).json()["memories"][0]["text"] == "My knee hurts."


def test_the_decisions_of_an_admin_take_effect(admin, path, persona):
    fact = persona.facts.add("Ana lives in Lyon.").id
    forecast = persona.forecasts.add("It will rain.", 0.8, "2099-01-01").id
    axiom = persona.axioms.propose("I never lie.").id

    admin.post(f"{path}/facts/{fact}/correct", json={"text": "Ana lives in Oslo."})
    admin.post(f"{path}/forecasts/{forecast}/resolve", json={"status": "not_happened"})
    admin.post(f"{path}/axioms/{axiom}/reject")
    admin.put(f"{path}/settings/temperature", json={"value": 0.2})

    assert [each.text for each in persona.facts.list()] == ["Ana lives in Oslo."]
    assert admin.get(f"{path}/calibration").json()["brier"] == pytest.approx(0.64)
    assert (persona.axioms.list(), persona.settings()["temperature"]) == ([], 0.2)
    assert admin.delete(path).json()["erased"] > 0
    assert admin.get(path).status_code == 404


def test_a_stream_of_events_is_live_and_resumes_where_it_broke(admin, path, persona):
    persona.perceive("Before.")
    with following(admin, f"{path}/events/stream?type=message") as events:
        persona.perceive("One.\n\ndata: not an event")
        first = next(events)
    persona.perceive_many({"text": f"Line {number}"} for number in range(250))
    with following(admin, f"{path}/events/stream?type=message", headers={"Last-Event-ID": first.id}) as events:
        missed = [json.loads(next(events).data)["body"]["text"] for _ in range(250)]

    assert json.loads(first.data)["body"]["text"] == "One.\n\ndata: not an event"
    assert missed == [f"Line {number}" for number in range(250)]
    eventually(lambda: 'memory_platform_open{kind="event_stream"} 0.0' in admin.get("/metrics").text)


def test_a_stream_hides_what_its_token_may_not_see_and_ends_with_the_token(platform, server, path, persona):
    token = platform.tokens.create(scope="read")
    persona.set("identity", "A secret prompt.")
    with server.http(token.token) as client, following(client, f"{path}/events/stream?after=1") as events:
        assert json.loads(next(events).data)["body"] is None
        platform.tokens.revoke(token.id)
        [last] = events

    assert (last.event, json.loads(last.data)["error"]["code"]) == ("error", "invalid_api_key")


def test_one_token_cannot_take_all_the_event_streams():
    places = Places("event streams")

    def taken_by(token):
        before = places.taken
        with suppress(RefusedError):
            for _ in range(MAX_OPEN_STREAMS):
                places.take(token)
        return places.taken - before

    assert [taken_by(token) for token in "abc"] == [128, 64, 32]
    for _ in range(128):
        places.leave("a")
    assert taken_by("a") == 80


def test_a_cursor_from_before_a_restore_is_refused(admin, path, persona, connection):
    with following(admin, f"{path}/events/stream?after=0") as events:
        cursor = next(events).id
        connection.execute("UPDATE log.stream SET epoch = 1 WHERE persona = %s", [persona.id])
        assert next(events).event == "error"
    response = admin.get(f"{path}/events/stream", headers={"Last-Event-ID": cursor})
    connection.execute("UPDATE log.stream SET epoch = 0 WHERE persona = %s", [persona.id])

    assert (response.status_code, "restore" in response.text) == (409, True)


@pytest.mark.parametrize(
    ("content", "kind", "said"),
    [
        ("{", "application/json", "must be a JSON object"),
        ('{"model": "x"}', "text/plain", "Content-Type: application/json"),
        ('{"model": "x", "messages": []}', "application/json", "messages: List should have at least 1"),
        ('{"model": "x", "messages": [{"role": "user", "content": 5}]}', "application/json", "must be a string"),
        ('{"model": "x", "seed": NaN}', "application/json", "NaN"),
        ('{"a":' * 300 + "1" + "}" * 300, "application/json", "nested"),
        ("[" * 100_000, "application/json", "pars"),
    ],
    ids=["broken", "not JSON", "no messages", "a number", "NaN", "deep", "deeper"],
)
def test_a_bad_body_gets_an_error_that_says_what_is_wrong(admin, content, kind, said):
    response = admin.post("/v1/chat/completions", content=content, headers={"Content-Type": kind})

    assert response.status_code == 400
    assert said in response.json()["error"]["message"]


def test_metrics_count_requests_by_route_and_name_no_persona(admin, path, persona):
    admin.get(f"{path}/mood")
    metrics = admin.get("/metrics").text

    assert 'memory_platform_response_seconds_count{method="GET",route="show_mood",status="200"}' in metrics
    assert persona.name not in metrics


def test_every_alert_names_a_metric_that_is_served(admin):
    rules = (Path(__file__).parents[2] / "infra" / "alerts.yaml").read_text()
    served = admin.get("/metrics").text

    assert [
        name
        for name in set(re.findall(r"memory_platform_\w+", rules))
        if f"{name} " not in served and f"{name}{{" not in served
    ] == []
