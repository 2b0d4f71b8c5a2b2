"""What the console rests on, without a browser."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import httpx2
import pytest

from memory_platform import InvalidInputError
from memory_platform.server.console.files import FILES
from memory_platform.server.console.views import Browsing
from tests.console import staging
from tests.support.command_line import CommandLine
from tests.support.lives import said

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
        assert session.get(SESSION).json() == {"scope": "read", "auditor": True}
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
