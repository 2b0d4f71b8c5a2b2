"""What the console rests on, without a browser."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import httpx2
import pytest

from memory_platform import InvalidInputError
from memory_platform.server.console.browsing import Browsing
from memory_platform.server.console.files import FILES
from tests.console import staging
from tests.support.command_line import CommandLine
from tests.support.lives import said, two_rings

SESSION = "/api/console/session"


def code_in(url):
    return url.rpartition("code=")[2]


def test_the_consoles_own_files_need_no_token_and_nothing_beside_them_is_open(server):
    with server.http() as client:
        assert {client.get(path).status_code for path in FILES} == {200}
        for path in ("/console/", "/console/%2e%2e/files.py", "/console/%2e%2e/api/personas"):
            assert client.get(path).status_code == 401
        page = client.get("/")
        assert "unsafe" not in page.headers["Content-Security-Policy"]
        assert client.get("/", headers={"If-None-Match": page.headers["ETag"]}).status_code == 304


def test_a_code_opens_no_route_but_its_exchange_and_that_only_once(platform, server):
    link = platform.console(read_only=True, hours=2, url=server.url)
    with server.http(code_in(link.url)) as client, ThreadPoolExecutor(4) as pool:
        assert client.get("/api/personas").status_code == 401
        [won] = [each for each in pool.map(client.post, [SESSION] * 4) if each.is_success]
    with server.http(won.json()["token"]) as session:
        assert session.get(SESSION).json() == {"id": platform.tokens.list()[-1].id, "scope": "read", "auditor": True}
        assert session.post(SESSION).status_code == 400
    now = datetime.now(UTC)
    assert link.expires_at <= now + timedelta(minutes=5)
    assert timedelta(hours=1) < platform.tokens.list()[-1].expires_at - now <= timedelta(hours=2)


@pytest.mark.parametrize("options", [{"hours": 0}, {"hours": float("nan")}, {"url": "memory.example"}], ids=str)
def test_a_link_is_refused_for_a_bad_length_or_address(platform, options):
    with pytest.raises(InvalidInputError):
        platform.console(**options)


def test_the_command_starts_a_server_once_opens_a_browser_and_down_stops_it(own_platform, tmp_path):
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > "{tmp_path}/opened"\n')
    browser.chmod(0o700)
    cli = CommandLine.of(own_platform).with_environment(BROWSER=str(browser))
    first = cli.run("console")
    url, second = (tmp_path / "opened").read_text().strip(), cli.json("console")

    assert url in first.stdout
    assert "Started a server" in first.stderr
    assert (second["started"], second["url"].partition("#")[0]) == (False, url.partition("#")[0])
    with httpx2.Client(base_url=url.partition("/#")[0], trust_env=False, timeout=120) as client:
        assert client.post(SESSION, headers={"Authorization": f"Bearer {code_in(url)}"}).is_success
        assert own_platform.down() == ["server"]
        with pytest.raises(httpx2.TransportError):
            client.get("/healthz")


@pytest.mark.parametrize(("key", "value"), [("drift_replies", 2), ("drift_replies", 3), ("drift_threshold", 0)])
def test_the_overview_gives_the_same_verdict_on_drift_as_the_persona(platform, admin, persona, llm, key, value):
    persona.set("verifier", "relaxed")
    persona.set("drift_replies", 2)
    llm.default_reply = "My name is Bob."
    for _ in range(2):
        admin.post(f"/api/personas/{persona.id}/chat", json={"message": "What is your name?"})
    persona.set(key, value)
    drift = persona.identity.drift()
    [standing] = admin.get("/api/console/overview", params={"search": persona.name}).json()["personas"]

    assert standing["mean_score"] == pytest.approx(drift.mean_score, abs=0.001)
    assert standing["drifting"] is drift.drifting is {2: True, 3: None, 0: False}[value]


def test_the_overview_counts_what_still_waits_within_what_the_token_covers(platform, as_token, persona):
    platform.create_persona(f"other-{persona.name}").axioms.propose("I am out of sight.")
    persona.axioms.reject(persona.axioms.propose("I always lie.").id)
    persona.axioms.propose("I never lie.")
    for name in ("elder", "jester"):
        staging.propose_role(persona, name)
    persona.roles.approve("elder")
    staging.overdue_forecast(persona, "It will snow.")
    client = as_token(scope="admin", personas=[persona.name])
    overview = client.get("/api/console/overview").json()

    assert (overview["total"], overview["upkeep"], overview["concerns"]["waiting"]) == (1, None, 1)
    assert [(each["axioms"], each["roles"], each["due"]) for each in overview["personas"]] == [(1, 1, 1)]
    assert client.get("/api/console/overview", params={"search": "%"}).json()["matching"] == 0
    assert client.get("/api/console/overview", params={"only": "sad"}).is_client_error
    assert client.get("/api/console/overview", params={"limit": 0}).is_client_error


def test_a_sampled_plane_spans_the_life_keeps_edges_and_hides_what_was_retracted(persona):
    persona.perceive_many(said(f"Day {day} was fine.", day, valence=0.8, arousal=0.7) for day in range(40))
    persona.catch_up()
    persona.retract(41)
    plane, course = Browsing(persona).plane(10), Browsing(persona).course(4)
    seqs = [each.seq for each in plane.points]

    assert (plane.total, len(seqs) <= 10, seqs[0] < 12, seqs[-1]) == (39, True, True, 40)
    assert len(plane.edges) >= 5
    assert [(each.count, each.valence) for each in course.heard] == [(10, 0.8), (10, 0.8), (10, 0.8), (9, 0.8)]
    assert [each.seq for each in Browsing(persona).memories([1, 40, 41])] == [40]
    conversation = Browsing(persona).conversations()[0].name
    assert [each.seq for each in Browsing(persona).messages(conversation, 2, before=20)] == [18, 19]


def test_a_conversation_is_listed_with_the_first_line_of_a_user_that_may_be_shown(admin, persona):
    persona.perceive("Welcome.", role="assistant", conversation="quiet", at="2025-01-01")
    persona.perceive("Welcome.", role="assistant", conversation="7f3a", at="2025-01-02")
    secret = persona.perceive("I failed my test.", speaker="Ana", conversation="7f3a", at="2025-01-03")
    persona.perceive("How do I prune roses?", speaker="Ana", conversation="7f3a", at="2025-01-04")
    persona.left_alone.add(secret.seq)

    def listed(**parameters):
        items = admin.get(f"/api/console/personas/{persona.id}/conversations", params=parameters).json()["items"]
        return [(each["name"], each["speaker"], each["opening"]) for each in items]

    assert listed() == [("7f3a", "Ana", "How do I prune roses?"), ("quiet", None, None)]
    assert listed(as_of="2025-01-03") == [("7f3a", None, None), ("quiet", None, None)]


@pytest.mark.parametrize("zone", ["Asia/Shanghai", "America/Los_Angeles"])
def test_every_view_ends_at_the_personas_own_midnight(admin, persona, zone):
    staging.across_midnight(persona, zone)
    tram, base = persona.log(grep="late tram")[0].seq, f"/api/console/personas/{persona.id}"
    views = [
        "topics/1",
        "scenes/2",
        "scenes/3",
        "conversations",
        "facts",
        "user",
        "beliefs",
        "forecasts",
        "thoughts",
        "plane",
    ]
    views += [f"associations/{tram}", f"memories/{tram + 1}", f"facts/{persona.facts.list()[0].id}"]

    def read(view, as_of, **more):
        return admin.get(f"{base}/{view}", params={"as_of": as_of, **more}).raise_for_status()

    assert [view for view in views if "Zebra" in read(view, "2025-03-01").text] == []
    assert [view for view in views if "Zebra" not in read(view, "2099-01-01").text] == []
    assert len(read("messages", "2025-03-01", conversation="chat").json()["lines"]) == 2
    assert [(each["scenes"], each["messages"]) for each in read("growth", "2025-03-01").json()] == [(2, 2)]
    assert read("calendar", "2099-01-01").json()["as_of"] is None
    assert admin.get(f"{base}/calendar", params={"as_of": "2025-03-01T12:00"}).status_code == 400


@pytest.mark.parametrize("how", ["forget", "retract", "leave alone"])
def test_a_scene_with_no_message_left_is_neither_counted_nor_stepped_into(persona, how):
    two_rings(persona)
    take_away = persona.left_alone.add if how == "leave alone" else getattr(persona, how)
    take_away(*(persona.log(types=["message"], grep=word)[0].seq for word in ("rowing", "harbour")))
    browsing = Browsing(persona)

    assert (browsing.scene(1).later, browsing.scene(3).earlier, browsing.scene(2).messages) == (3, 1, [])
    assert [(each.scenes, each.messages) for each in browsing.growth()] == [(1, 1), (1, 1)]
    assert [scene.number for topic in browsing.topics(1) for scene in topic.scenes] == [1]
    assert browsing.look_up(persona.perceive("Just now.").seq).memory.scene == 4


def test_a_decision_on_something_that_has_changed_is_a_conflict_and_writes_nothing(admin, persona):
    base = f"/api/console/personas/{persona.id}"
    fact = persona.facts.add("Ana lives in Lyon.", valid_from="2020-01-01")
    axiom, first = persona.axioms.propose("I never lie."), persona.perceive("Hello.", conversation="c").seq
    staging.propose_role(persona, "elder")
    beliefs, [entry] = admin.get(f"{base}/beliefs").json(), admin.get(f"{base}/facts").json()["items"]
    decisions = {
        f"facts/{fact.id}/correct": {"text": "Ana lives in Nice.", "seen": entry["fact"]},
        f"axioms/{axiom.id}/approve": {"seen": beliefs["axioms"][0]},
        f"roles/{beliefs['roles'][-1]['seq']}/approve": {"seen": beliefs["roles"][-1]},
        "forget": {"conversation": "c", "seen": [[persona.name, first]]},
    }
    persona.facts.add("Ana lives in Oslo.", supersedes=[fact.id])
    persona.axioms.reject(axiom.id)
    persona.roles.reject("elder")
    staging.propose_role(persona, "elder", "Another prompt, about {input}.")
    head = persona.perceive("This came after the preview.", conversation="c").seq

    codes = {path: admin.post(f"{base}/{path}", json=body).json()["error"]["code"] for path, body in decisions.items()}
    assert codes == dict.fromkeys(decisions, "stale")
    assert persona.log(after=head, types=["fact", "axiom", "role", "log"]) == []


def test_of_two_verdicts_given_at_once_from_the_same_page_only_one_stands(admin, persona):
    path = f"/api/console/personas/{persona.id}/forecasts"
    forecast = staging.overdue_forecast(persona, "It will snow.")
    [seen] = admin.get(path).json()["items"]

    def resolve(status):
        return admin.post(f"{path}/{forecast.id}/resolve", json={"status": status, "seen": seen}).status_code

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(resolve, ["verified", "not_happened"])) == [200, 409]


def test_a_note_is_cleared_only_by_name_and_a_superseded_fact_can_be_given_a_later_end(persona):
    forecast = staging.overdue_forecast(persona, "It will snow.")
    persona.forecasts.resolve(forecast.id, "not_happened", happened="It rained.", lesson="It was March.")
    verdict = persona.forecasts.resolve(forecast.id, "not_happened", happened="", clear=["lesson"]).verdict
    assert (verdict.happened, verdict.lesson) == ("It rained.", None)
    with pytest.raises(InvalidInputError, match="Cannot clear"):
        persona.forecasts.resolve(forecast.id, "not_happened", lesson="Keep this.", clear=["lesson"])

    lyon = persona.facts.add("Ana lives in Lyon.", valid_from="2020-01-01")
    persona.facts.add("Ana lives in Oslo.", valid_from="2024-01-01", supersedes=[lyon.id])
    longer = persona.facts.correct(lyon.id, valid_to="2024-06-30")
    assert (longer.valid_to.date().isoformat(), longer.superseded_by) == ("2024-06-30", None)
    assert persona.facts.correct(longer.id, no_end=True).valid_to is None


def test_a_message_that_is_sent_again_under_its_key_gets_one_reply(admin, persona, llm):
    llm.default_reply = "Hello."
    path = f"/api/console/personas/{persona.id}/messages"
    for _ in range(2):
        sent = admin.post(path, json={"text": "Hi.", "conversation": "c"}, headers={"Idempotency-Key": "k"}).json()
        admin.post(f"{path}/{sent['seq']}/reply").raise_for_status()
        admin.get(f"{path}/{sent['seq']}/reply").raise_for_status()

    assert [each.text for each in Browsing(persona).messages("c")] == ["Hi.", "Hello."]
    assert len(persona.log(types=["context.built"])) == 1
    assert admin.post(f"{path}/1/reply").status_code == 400


def test_spending_and_the_backlog_are_shown_within_what_the_token_covers(platform, admin, as_token, persona, llm):
    platform.create_persona(f"other-{persona.name}").perceive("I am out of sight.")
    llm.default_reply = "Hello."
    for text in ("I keep bees.", "I have three hives."):
        admin.post(f"/api/personas/{persona.id}/chat", json={"message": text})
    persona.catch_up()
    own = as_token(scope="read", personas=[persona.name]).get("/api/console/spending").json()
    whole = admin.get("/api/console/spending").json()["installation"]

    assert (own["installation"], own["backlog"]["facts"]) == (None, 2)
    assert [(each["name"], each["budget"]) for each in own["personas"]] == [(persona.name, 200)]
    assert whole["days"][-1]["calls"] == sum(each["calls"] for each in whole["today"]) >= 2
