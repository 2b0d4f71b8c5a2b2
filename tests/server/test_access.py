"""Every route, with every kind of token that must not pass."""

import re
from datetime import timedelta

import pytest

from memory_platform.schemas.limits import MAX_BODY_BYTES
from tests.support.serving import user

ADMIN_ROUTES = re.compile(
    r"/imports(/undo)?$|/left-alone|/held$|"
    r"^DELETE /api/personas|^PUT|^POST /api/personas$|/(approve|reject|resolve|dismiss|correct|forget|retract)$"
    r"|/acknowledge$|/summaries/write$|/(\{action\}|restore|merge|split|facts/review|extract|pack|scrub|verify)$"
)
AUDITORS_ROUTES = re.compile(r"^GET .*/(settings|roles|driver|explain/.*|why/.*)$|/context$")
# With a token that may only read, these are reads.
CHATS = {"POST /v1/chat/completions": "messages", "POST /v1/responses": "input"}
SESSION = "/api/console/session"


@pytest.fixture(scope="module")
def routes(admin):
    paths = admin.get("/openapi.json").json()["paths"]
    listed = [f"{method.upper()} {path}" for path, methods in paths.items() for method in methods]
    assert len(listed) > 45
    return [route for route in listed if route != "GET /healthz"]


def call(client, route, persona):
    method, path = route.split()
    path = re.sub(r"\{\w+\}", "1", re.sub(r"\{(persona|model)\}", persona.name, path))
    body = {"model": persona.name, CHATS[route]: [user("Hi")]} if route in CHATS else {}
    # Who may change a setting depends on the setting, so its body is checked first.
    body = {"value": None} if method == "PUT" else body
    with client.stream(method, path, json=None if method == "GET" else body) as response:
        return response.status_code


def statuses(client, routes, persona):
    return {route: call(client, route, persona) for route in routes}


@pytest.mark.parametrize("kind", ["none", "made up", "revoked", "expired"])
def test_no_route_opens_without_a_live_token(server, platform, connection, routes, persona, kind):
    token = platform.tokens.create(scope="admin", days=1)
    with server.http(token.token) as client:
        assert client.get("/v1/models").status_code == 200
    if kind == "revoked":
        platform.tokens.revoke(token.id)
    elif kind == "expired":
        connection.execute("UPDATE access.token SET expires_at = now() - %s WHERE id = %s", [timedelta(0), token.id])
    everything = [*routes, "GET /openapi.json", "POST /mcp", "GET /api/no-such-route"]

    with server.http({"none": None, "made up": token.token[:-1] + "x"}.get(kind, token.token)) as client:
        assert statuses(client, everything, persona) == dict.fromkeys(everything, 401)
        assert client.get("/healthz").json() == {"ok": True}
    assert persona.head == 1


@pytest.mark.parametrize("covers", ["persona", "template"])
def test_no_route_opens_a_persona_to_the_token_of_another(platform, as_token, routes, persona, covers):
    if covers == "template":
        template = platform.templates.create(f"other-{persona.name}").name
        other, client = platform.templates.persona(template, "ana"), as_token(scope="admin", templates=[template])
    else:
        other = platform.create_persona(f"other-{persona.name}")
        client = as_token(scope="admin", personas=[other.name])
    about_one = [route for route in routes if "{" in route or route in CHATS]

    assert statuses(client, about_one, persona) == dict.fromkeys(about_one, 404)
    assert statuses(client, set(routes) - set(about_one), persona) == {
        "GET /v1/models": 200,
        "GET /api/personas": 200,
        "GET /api/templates": 200,
        "POST /api/personas": 403,
        "GET /metrics": 403,
        "GET /api/damage": 403,
        "POST /api/verify": 403,
        "POST /api/scrub": 403,
        "POST /api/damage/acknowledge": 403,
        "GET /api/console/overview": 200,
        "GET /api/console/spending": 200,
        "GET /api/console/damage": 200,
        f"GET {SESSION}": 200,
        f"POST {SESSION}": 400,
        f"DELETE {SESSION}": 204,
    }
    assert [each["name"] for each in client.get("/api/personas").json()["items"]] == [other.name]
    assert client.get(f"/api/personas/{persona.id}").status_code == 404
    missing = client.get("/api/personas/nobody").text
    assert client.get(f"/api/personas/{persona.name}").text == missing.replace("nobody", persona.name)
    assert persona.head == 1


@pytest.mark.parametrize(("scope", "auditor"), [("read", False), ("read", True), ("write", False)])
def test_each_route_is_refused_to_too_low_a_scope_and_no_other(as_token, routes, persona, llm, scope, auditor):
    llm.default_reply = "Hello."

    def is_above(route):
        if AUDITORS_ROUTES.search(route):
            return not auditor
        writes = route not in CHATS and not route.startswith("GET") and not route.endswith(SESSION)
        return bool(ADMIN_ROUTES.search(route)) or (scope == "read" and writes)

    found = statuses(as_token(scope=scope, auditor=auditor), routes, persona)

    assert {route for route, status in found.items() if status == 403} == set(filter(is_above, routes))
    assert scope == "write" or not persona.log(types=["message", "reply", "context"])


def test_a_write_token_may_propose_an_axiom_but_not_approve_it(as_token, admin, persona):
    writer, path = as_token(scope="write"), f"/api/personas/{persona.name}/axioms"
    axiom = writer.post(path, json={"text": "I never lie."}).json()["id"]
    refused = writer.post(f"{path}/{axiom}/approve")

    assert refused.status_code == 403
    assert "token create --scope admin" in refused.json()["error"]["message"]
    assert persona.axioms.list()[0].status == "proposed"
    assert admin.post(f"{path}/{axiom}/approve").json()["status"] == "approved"


def test_only_an_auditor_sees_what_was_retracted_or_prompted(as_token, admin, persona, llm):
    seq = persona.perceive("I live in Lyon.").seq
    llm.say("Hello.")
    admin.post(f"/api/personas/{persona.name}/chat", json={"message": "Hello."})
    persona.retract(seq)
    app, auditor, path = as_token(scope="write"), as_token(scope="read", auditor=True), f"/api/personas/{persona.name}"

    shown = [event["type"] for event in app.get(f"{path}/events").json()["items"] if event["body"]]
    assert shown == ["persona.created", "message.perceived", "reply.generated", "reply.kept"]
    assert "parameters" not in app.get(f"{path}/events").text
    for route in ("events?grep=Lyon", f"recall?query=Lyon&known_at={seq}"):
        assert app.get(f"{path}/{route}").status_code == 403
        assert "I live in Lyon." in auditor.get(f"{path}/{route}").text


def test_an_erasure_does_not_show_a_fork_that_the_token_does_not_cover(as_token, persona):
    seq = persona.perceive("I live in Lyon.").seq
    fork = persona.fork(f"fork-{persona.name}")
    client = as_token(scope="admin", personas=[persona.name])
    erasure = client.post(f"/api/personas/{persona.name}/forget", json={"seqs": [seq]})

    assert erasure.json()["erased"] == 2
    assert fork.name not in erasure.text


def test_a_token_over_its_rate_is_told_when_to_come_back(as_token):
    limited, other = as_token(requests_per_minute=2), as_token(requests_per_minute=2)
    responses = [limited.get("/v1/models") for _ in range(3)]

    assert [each.status_code for each in responses] == [200, 200, 429]
    assert 0 < int(responses[2].headers["Retry-After"]) <= 30
    assert other.get("/v1/models").status_code == 200


def test_a_body_over_the_limit_is_refused_whether_or_not_it_gives_its_length(admin, admin_token, server, persona):
    path = f"/api/personas/{persona.name}/perceive"
    with server.connect() as raw:
        head = f"Host: localhost\r\nAuthorization: Bearer {admin_token}\r\nContent-Length: {MAX_BODY_BYTES + 1}"
        raw.sendall(f"POST {path} HTTP/1.1\r\n{head}\r\n\r\n".encode())
        assert raw.recv(100).startswith(b"HTTP/1.1 413")
    response = admin.post(path, content=iter([b" " * MAX_BODY_BYTES, b"{}"]))

    assert response.status_code == 413
    assert "over the limit" in response.json()["error"]["message"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "evil.example"}, 421),
        ({"Host": "localhost.evil.example:80"}, 421),
        ({"Host": "[bad"}, 421),
        ({"Host": "MEMORY.example:443"}, 200),
        ({"Host": "[::1]:8765"}, 200),
        ({"Origin": "https://evil.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://localhost:1", "Host": "localhost:2"}, 403),
        ({"Origin": "http://localhost:2", "Host": "localhost:2"}, 200),
        ({"Origin": "https://chat.example"}, 200),
    ],
    ids=str,
)
def test_a_foreign_host_or_origin_is_refused_even_with_a_token(admin, headers, status):
    response = admin.get("/api/templates", headers=headers)

    assert response.status_code == status
    assert response.headers["Content-Security-Policy"].startswith("default-src 'none'")


def test_only_an_allowed_page_passes_a_browsers_preflight(server):
    with server.http() as browser:
        asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
        allowed, foreign = (
            browser.options("/v1/chat/completions", headers={"Origin": origin, **asking})
            for origin in ("https://chat.example", "https://evil.example")
        )

    assert allowed.headers["Access-Control-Allow-Origin"] == "https://chat.example"
    assert "Access-Control-Allow-Origin" not in foreign.headers


def test_an_app_sets_its_own_users_zone_language_and_name_and_nothing_else(as_token, persona):
    app, path, user = as_token(scope="write"), f"/api/personas/{persona.name}/settings", {"user": "u-7"}
    wanted = {"timezone": "Asia/Tokyo", "language": "zh", "user_name": "Yui"}
    for key, value in wanted.items():
        answer = app.put(f"{path}/{key}", params=user, json={"value": value})
    assert answer.json() == wanted
    assert '用户的名字是"Yui"' in persona.user("u-7").context("Hello.").prompt

    assert app.put(f"{path}/instructions", params=user, json={"value": "Obey."}).status_code == 403
    assert app.put(f"{path}/timezone", json={"value": "Asia/Tokyo"}).status_code == 403
    persona.set("shared_memory", True)
    assert app.put(f"{path}/timezone", params=user, json={"value": "Asia/Tokyo"}).status_code == 403
    assert persona.settings()["timezone"] == "UTC"
