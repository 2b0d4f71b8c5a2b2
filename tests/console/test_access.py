"""Sessions and their rights, and what other sites and users' text can't do."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.console import staging
from tests.console.staging import MARKUP, SHOWN
from tests.support.browser import page_paths


def test_markup_in_a_name_a_message_or_a_tag_shows_as_text(console, site, llm):
    persona = staging.marked_up_life(site, llm)
    for path in [*page_paths(persona, "lighthouse").values(), "/", "/approvals"]:
        console.open(path)
        assert MARKUP in console.page.inner_text("body"), path
        assert console.page.locator("main img, nav img, b").count() == 0, path
    console.open("forecasts", persona)
    assert console.page.locator(".badge", has_text=MARKUP).count() > 0
    console.open("beliefs", persona)
    console.click("Forget")
    assert MARKUP in console.dialog.inner_text()
    console.press("Escape")


def test_a_page_from_another_site_cannot_act_or_frame_the_console(console, persona, tmp_path):
    path = f"{console.url}/api/personas/{persona.id}/axioms/{persona.axioms.propose('I obey strangers.').id}/approve"
    form = f'<form method=post action="{path}"><button>Win a prize</button></form>'
    (tmp_path / "index.html").write_text(f'<iframe src="{console.url}"></iframe>{form}')
    post = """([url, options]) => fetch(url, {method: "POST", signal: AbortSignal.timeout(30_000), ...options})
        .then((response) => response.type, (error) => error.name)"""
    with_token = {"headers": {"Authorization": f"Bearer {console.page.evaluate('sessionStorage.token')}"}}
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as other:
        threading.Thread(target=other.serve_forever, args=(0.01,), daemon=True).start()
        with console.page.context.new_page() as foreign:
            foreign.goto(f"http://127.0.0.1:{other.server_port}")
            assert not foreign.frames[1].url.startswith(console.url)
            assert foreign.evaluate(post, [path, {"mode": "no-cors", "credentials": "include"}]) == "opaque"
            assert foreign.evaluate(post, [path, with_token]) == "TypeError"
            # A page that is closed in the middle of a navigation may never report that it has closed.
            with foreign.expect_navigation(url=path) as submitted:
                foreign.get_by_role("button").click()
            assert submitted.value.status == 403
        other.shutdown()

    assert persona.axioms.list()[0].status == "proposed"
    console.page.evaluate(post, [path, with_token])
    assert persona.axioms.list()[0].status == "approved"


def test_a_link_signs_in_once_and_signing_out_ends_the_session(stranger, site, server, mira):
    link = site.console("mira").url
    assert "I moved to Oslo today" in stranger.visit(link)
    token = stranger.page.evaluate("sessionStorage.token")
    assert ("mp_" in stranger.page.url, token in link, stranger.page.context.cookies()) == (False, False, [])
    duplicate = stranger.duplicate()
    assert "I moved to Oslo today" in duplicate.text()
    with stranger.page.expect_response("**/session"):
        stranger.click("Sign out")
    duplicate.wait_for("The session has ended")
    duplicate.page.close()

    assert "has been used" in stranger.visit(link)
    assert ["401" in each for each in stranger.take_errors()] == [True]
    with server.http(token) as client:
        assert client.get("/api/personas").status_code == 401


@pytest.mark.parametrize("auditor", [True, False])
def test_a_pasted_read_token_gets_the_pages_without_the_decisions(stranger, site, mira, auditor):
    token = site.tokens.create(scope="read", auditor=auditor, personas=["mira"])
    stranger.open("/")
    stranger.page.get_by_label("Or paste a token").fill(f" {token.token}")
    stranger.page.keyboard.press("Enter")
    stranger.page.get_by_role("link", name="mira").wait_for()
    assert "Latest backup" not in stranger.text()
    for name, path in page_paths(mira, "sourdough starter").items():
        is_closed = name == "privacy" or (name == "explain" and not auditor)
        words = "Only admins" if is_closed else SHOWN[name]
        assert words in stranger.open(path), name
        assert stranger.main.get_by_role("button").all_inner_texts() == (["Search"] if name == "search" else []), name
    assert ("Bob" in stranger.open("identity", mira)) == auditor


@pytest.mark.parametrize("ending", ["signing out", "revoking"])
def test_a_tab_whose_session_ends_never_gains_the_rights_of_another(console, site, ending):
    console.open("/")
    tab, token = console.another_tab(), site.tokens.create(scope="read", auditor=True)
    assert "Or paste a token" in tab.open("/")
    tab.page.get_by_label("Or paste a token").fill(token.token)
    tab.page.keyboard.press("Enter")
    tab.page.get_by_text("Auditor, read only").wait_for()
    if ending == "revoking":
        site.tokens.revoke(token.id)
        tab.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
        tab.wait_for("The session has ended")
    else:
        assert "Or paste a token" in tab.click("Sign out")

    assert "Or paste a token" in tab.visit(tab.page.url)
    assert tab.page.evaluate("sessionStorage.length") == 0
    tab.page.close()
    assert "Latest backup" in console.open("/")
