"""The console in Chromium. It is one file, so that one process builds what the tests share."""

import json
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from memory_platform.audit.alarms import Alarm, clear_alarm, raise_alarm
from memory_platform.server.console.browsing import Browsing
from tests.console import staging
from tests.console.staging import MARKUP
from tests.support.browser import page_paths
from tests.support.lives import said, two_rings
from tests.support.scripted_llm import DONE, chunk

SHOWN = {
    "life": "Applying for an apprenticeship",
    "chapter": "Jan 12, 2025 – Feb 27, 2025",
    "scene": "I keep the books for a freight company",
    "search": "My sourdough starter is called Gaston",
    "memory": "Open its scene",
    "user": "Pinned, and so in every prompt",
    "fact": "given by an admin or an app",
    "conversations": "The latest first.",
    "privacy": "Find and erase a subject",
    "spending": "Replies",
    "beliefs": "Ana is allergic to milk.",
    "mood": "80 of 80 memories",
    "engine": "Components of Φ",
    "identity": "I am the archivist of a small harbour town.",
    "forecasts": "It takes 27 more outcomes",
    "chat": "It is called Gaston.",
    "explain": "This is the prompt that was sent.",
}
EMPTY = {
    "life": "No rings yet",
    "search?q=anything": "Nothing that it remembers is related",
    "user": "The profile is empty",
    "privacy": "Nobody has asked",
    "beliefs": "No fact holds",
    "mood": "No message has been appraised",
    "engine": "The stream is empty",
    "identity": "It has no anchors",
    "forecasts": "No forecast is due",
    "chat": "Nothing has been said",
    "nonsense": "There is no such page",
    "scene/first": "There is no such page",
    "forecasts?status=maybe": "There are none",
}


def test_every_page_shows_its_part_of_a_life_and_fits_a_phone(console, mira):
    console.page.set_viewport_size({"width": 360, "height": 700})
    paths = page_paths(mira, "sourdough starter") | {
        "personas": "/",
        "approvals": "/approvals",
        "spending": "/spending",
    }
    for name, path in paths.items():
        assert SHOWN.get(name, "mira") in console.open(path), name
        assert console.page.evaluate("document.documentElement.scrollWidth") <= 360, name
        assert not console.page.locator(".failure").count(), name


def test_every_page_of_a_new_persona_says_that_it_is_empty(console, persona):
    for path, words in EMPTY.items():
        assert words in console.open(path, persona)


def test_a_ring_opens_into_its_chapter_and_a_scene_and_back_leads_out_again(console, mira):
    console.page.set_viewport_size({"width": 360, "height": 640})
    console.open("life", mira)
    console.page.locator(".ring-number").first.scroll_into_view_if_needed()
    assert console.page.locator(".tree .ring").count() == len(mira.rings.page().rings) > 1
    label = console.page.locator(".ring-number").first.bounding_box()
    console.page.mouse.click(label["x"] + label["width"] / 2, label["y"] + label["height"] / 2)
    assert f"1. {mira.rings.page().rings[0].stage}" in console.text()
    assert 0 < console.page.locator(".opened h2").bounding_box()["y"] < 500
    console.page.locator(".chapter a").first.click()
    assert mira.rings.scene(1).messages[0].text in console.text()
    console.page.go_back()
    assert "All rings" in console.text()
    console.page.go_forward()
    assert "Scene 1" in console.text()


def test_the_slider_takes_every_page_back_to_its_day(console, mira):
    assert "Oslo" in console.open("life", mira)
    console.page.get_by_label("As of").focus()
    console.page.keyboard.press("Home")
    console.page.wait_for_url("**as_of=2025-01-12")

    assert "Oslo" not in console.text()
    assert console.page.locator(".tree .ring").count() == 1
    assert "Ana lives in Lyon." in console.click("Beliefs", "link")
    assert "7 of 7 memories" in console.click("Mood", "link")
    console.click("Search", "link")
    console.page.get_by_role("searchbox").fill("bake")
    found = console.press("Enter")
    assert ("Sundays" in found, "journeyman" in found) == (True, False)


def test_a_hit_shows_what_each_signal_added_to_its_score(console, mira):
    best = mira.recall("sourdough starter", 20)[0]
    console.open("search?q=sourdough+starter", mira)
    hit = " ".join(console.page.locator(".hit").first.inner_text().split())

    assert hit.startswith(f"{best.score:.2f} {best.text}")
    assert f"words {best.why['words']:.2f}" in hit
    assert f"Event {best.seq}" in console.click(best.text, "link")


def test_the_plane_draws_each_edge_and_the_arrow_keys_walk_it(console, mira):
    plane = Browsing(mira).plane()
    console.open("mood", mira)
    assert console.page.locator(".plane svg > .edge").count() == len(plane.edges) > 0
    assert (console.page.locator("circle.rest").count(), console.page.locator("line.resting").count()) == (1, 2)
    place = [f"#{each.seq}" for each in plane.points].index(console.page.locator(".picked .card .meta a").inner_text())
    console.tab_to("Memories by valence")
    console.press("ArrowLeft")

    assert plane.points[place - 1].text in console.page.locator(".picked .card").inner_text()


def test_a_reply_opens_into_its_card_memories_vetoes_segments_and_checks(console, mira):
    told = mira.explain(mira.log(types=["reply.generated"], last=1)[0].seq)
    [vetoed] = Browsing(mira).memories(told.attention.vetoed)
    console.open("chat", mira)
    console.page.get_by_text("Why this reply?").last.click()
    parts = {
        "Intent card": told.attention.card.mode,
        "Memories kept": told.memories[0].text,
        "Memories vetoed": vetoed.text,
        "Context": "anchors",
        "Checks": "prompt hash",
    }
    for title, words in parts.items():
        assert words in console.section(title).inner_text()


def test_a_failed_check_marks_its_fault_and_leads_to_its_turn(console, mira):
    console.open("identity", mira)
    assert "Bob" in console.page.locator("mark.fault").inner_text()
    assert "What is your name?" in console.click("Why?", "link")


def test_the_thought_stream_shows_a_new_message_without_a_reload(console, persona):
    assert "The stream is empty" in console.open("engine", persona)
    persona.perceive("Frost is forecast for tonight.")
    console.section("Thought stream").get_by_text("Frost is forecast").wait_for()
    assert "The stream is empty" not in console.text()


def chat_of(persona):
    return [each.text for each in Browsing(persona).messages("chat")]


def test_a_message_that_the_model_refuses_stays_through_a_reload_and_is_logged_once(console, persona, llm):
    llm.fail(400, "the model is unwell")
    console.open("chat", persona)
    console.say("Good morning.")
    console.wait_for("the model is unwell")
    shown = console.open("chat", persona)
    assert ("Good morning." in shown, "unanswered" in shown, "the model is unwell" in shown) == (True, True, True)
    llm.say("Good morning ", "to you.")
    console.click("Try again")

    assert "Try again" not in console.wait_for("Why this reply?")
    assert chat_of(persona) == ["Good morning.", "Good morning to you."]
    assert str(llm.requests[-1]["messages"]).count("Good morning.") == 1
    assert (console.page.locator(".said").count(), console.page.get_by_label("Message").input_value()) == (2, "")


def test_a_model_that_hangs_is_stopped_and_one_that_is_cut_off_is_marked_for_good(console, persona, llm):
    persona.set("verifier", "relaxed")
    persona.set("own_name", "Ines")
    llm.hang(after="Let me think")
    llm.stream([chunk("People call me")])
    llm.say("My name is Bob. I come from", finish_reason="length")
    console.open("chat", persona)
    console.say("What is your name?")
    console.wait_for("Let me")
    console.click("Stop")
    assert "Let me" not in console.wait_for("unanswered")
    console.click("Try again")
    console.page.locator(".said .failure").wait_for()
    assert chat_of(persona) == ["What is your name?"]
    console.click("Try again")
    console.wait_for("Why this reply?")

    shown = console.open("chat", persona)
    assert ("wrong name" in shown, "cut off" in shown, "reply_tokens raises it" in shown) == (True, True, True)
    assert (len(chat_of(persona)), llm.hanging) == (2, 0)


def test_a_reply_goes_on_while_the_reader_leaves_and_reloads(console, persona, llm):
    released = threading.Event()

    def slowly():
        yield chunk("The tide turns ")
        released.wait(60)
        yield from (chunk("at noon."), chunk(None, "stop"), DONE)

    persona.set("verifier", "relaxed")
    llm.stream(slowly())
    console.open("chat", persona)
    console.page.get_by_label("Your name").fill("Ana")
    console.say("When does the tide turn?")
    console.wait_for("The tide")
    console.page.get_by_label("Message").fill("And tomorrow")
    console.click("Mood", "link")
    console.page.reload()
    console.click("Chat", "link")
    assert "Stop" in console.wait_for("The tide")
    released.set()

    assert "The tide turns at noon." in console.wait_for("Why this reply?")
    assert console.page.get_by_label("Message").input_value() == "And tomorrow"
    assert "Nothing has been said" in console.click("New conversation")
    assert console.page.get_by_label("Your name").input_value() == "Ana"


def test_no_page_shows_anything_after_the_personas_own_midnight(console, persona):
    staging.across_midnight(persona, "Asia/Shanghai")
    tram, crossing = (persona.log(grep=words)[0].seq for words in ("late tram", "Zebra crossing"))
    expected = {
        "life": "2 scenes · 2 messages",
        "life/1": "Under way",
        "scene/2": "It goes on after that day",
        "scene/3": "had not begun",
        f"memory/{tram}": "Mar 1, 2025 23:50",
        f"memory/{crossing}": "It had not happened",
        "chat": "Mar 1, 2025 23:50",
        "search?q=adore": "late tram",
        "user": "Ana rides the tram.",
        "beliefs": "since Feb 1, 2025",
        "forecasts": "overdue",
        "mood": "2 of 2 memories",
        "engine": "late tram",
    }
    for path, words in expected.items():
        shown = console.open(f"{path}{'&' if '?' in path else '?'}as_of=2025-03-01", persona)
        assert (words in shown, "Asia/Shanghai" in shown, "Zebra" in shown) == (True, True, False), path
    console.click("Back to now")
    console.wait_for("Zebra")


def test_a_scene_and_a_ring_go_with_their_last_message(console, persona):
    two_rings(persona)
    assert "2 rings · 3 scenes · 4 messages" in console.open("life", persona)
    console.open("scene/2", persona)
    console.click("Forget")
    assert "Nothing is left of this scene" in console.confirm("Erase")
    console.click("Earlier scene", "link")
    assert "Crumb" in console.click("Later scene", "link")
    console.click("Forget")
    console.confirm("Erase")

    assert "Later scene" not in console.open("scene/1", persona)
    assert "1 ring · 1 scene · 2 messages" in console.open("life", persona)
    assert console.page.locator(".tree .ring").count() == 1


def test_a_verdict_from_a_stale_page_is_a_conflict_and_a_note_can_be_emptied(console, persona):
    forecast = staging.overdue_forecast(persona, "The roof will be mended.")
    console.open("forecasts", persona)
    console.click("Resolve")
    console.dialog.get_by_label("Outcome").select_option("verified")
    theirs = persona.forecasts.resolve(forecast.id, "not_happened", happened="It leaks.", lesson="Roofers are slow.")
    console.click("Record the verdict")
    assert "has changed since" in console.dialog.get_by_role("alert").inner_text()
    assert ["409" in each for each in console.take_errors()] == [True]
    assert "Roofers are slow." in console.click("Show how it stands")
    console.click("Change the verdict")
    console.dialog.get_by_label("Lesson").fill("")

    assert "Roofers" not in console.confirm("Record the verdict")
    verdict = persona.forecasts.get(forecast.id).verdict
    assert (verdict.seq, verdict.happened, verdict.lesson) == (theirs.verdict.seq, "It leaks.", None)


def test_the_users_page_merges_and_splits_people_and_leads_from_a_fact_to_its_lines(console, persona, llm):
    staging.family(persona, llm)
    assert persona.profile("Ana").text in console.open("user", persona)
    console.page.locator(".person", has_text="oboe").get_by_role("button", name="Merge").click()
    console.dialog.get_by_role("combobox").select_option(label="Lena (sister)")
    assert "also Lenny" in console.confirm("Merge")
    console.click("Split")
    console.dialog.get_by_label("always late").check()
    console.dialog.get_by_label("Their relation").fill("colleague")
    console.confirm("Split")
    people = {each.relation: len(persona.people.get(each.id).facts) for each in persona.people.list()}
    assert people == {"sister": 2, "colleague": 1}

    history = console.click("Ana lives in Oslo.", "link")
    assert history.index("Ana lives in Lyon.") < history.index("I live in Lyon.") < history.index("We have moved")
    console.click("Restore")
    console.confirm("Restore")
    assert "Ana lives in Lyon." in [each.text for each in persona.facts.list()]


def test_a_fact_that_is_dated_ahead_is_still_found_and_its_end_can_be_removed(console, persona):
    persona.facts.add("Ana sails.", subject="Anastasia", valid_from="2025-06-01", valid_to="2099-12-31")
    console.open("beliefs?subject=stas", persona)
    console.click("Correct")
    console.dialog.get_by_label("True from").fill("2095-06-01")
    assert "not yet" in console.confirm("Correct")
    console.click("Correct")
    console.dialog.get_by_label("True from").fill("2025-06-01")
    console.dialog.get_by_label("Until").fill("")

    assert "since Jun 1, 2025" in console.confirm("Correct")
    assert [each.valid_to for each in persona.facts.list()] == [None]


def test_the_privacy_page_exports_erases_a_subject_with_a_receipt_and_lists_what_is_left_alone(console, site, persona):
    persona.perceive_many([said("My locker code is 4821."), said("I failed my driving test.", 5), said("I row.", 9)])
    persona.perceive_many([said("My locker is green, and my locker code is a secret.", 20)])
    persona.catch_up()
    persona.left_alone.add(persona.log(grep="driving")[0].seq)
    assert "It hides 1 line" in console.open("privacy", persona)
    assert "4821" in console.download("Download what is held").read_text()
    assert zipfile.is_zipfile(console.download("Download the pack"))
    console.page.get_by_role("searchbox").fill("my locker code")
    console.press("Enter")
    assert console.dialog.get_by_label("My locker code is 4821.").is_checked()
    assert console.dialog.get_by_label("is green").is_checked()
    console.dialog.get_by_label("is green").uncheck()
    console.text()
    console.confirm("Erase")

    assert (persona.log(grep="4821"), len(persona.log(types=["message"], grep="is green"))) == ([], 1)
    assert site.verify(receipt=json.loads(console.download("Download the receipt").read_text())).ok
    console.click("Recall it again")
    assert "Nobody has asked" in console.confirm("Recall again")


def test_every_conversation_is_reached_and_back_returns_to_the_same_place_in_a_long_list(console, persona):
    persona.perceive_many(said("Hello.", day, conversation=f"talk-{day:02}") for day in range(36))
    console.open("chat", persona)
    assert console.page.locator("#conversation option").count() == 37
    console.click("All 36 conversations", "link")
    console.click("Show more")
    console.page.get_by_role("link", name="talk-00").scroll_into_view_if_needed()
    top = console.page.evaluate("scrollY")
    assert "Hello." in console.click("talk-00", "link")
    console.page.go_back()

    assert "talk-00" in console.text()
    assert console.page.evaluate("scrollY") == top > 0


@pytest.mark.parametrize(("verb", "axioms", "roles"), [("Approve", ["approved"], ["active"]), ("Reject", [], [])])
def test_an_admin_decides_on_an_axiom_and_a_role(console, site, server, persona, verb, axioms, roles):
    with server.http(site.tokens.create(f"app to {verb}").token) as app:
        app.post(f"/api/personas/{persona.id}/axioms", json={"text": "I never lie."})
    staging.propose_role(persona, "elder")
    assert f"by app to {verb}" in console.open("/approvals")
    for _ in range(2):
        console.section(persona.name).get_by_role("button", name=verb).first.click()
        shown = console.confirm(verb)

    assert persona.name not in shown
    assert [each.status for each in persona.axioms.list()] == axioms
    assert [each.status for each in persona.roles.list() if each.name == "elder"] == roles


def test_an_admin_resolves_a_due_forecast_by_keyboard_alone(console, persona):
    forecast = staging.overdue_forecast(persona, "The roof will be mended.")
    console.open("life", persona)
    console.tab_to("Forecasts")
    console.press("Enter")
    console.tab_to("Resolve")
    console.press("Enter")
    console.press("Escape")
    assert (console.dialog.count(), persona.forecasts.get(forecast.id).status) == (0, "pending")
    console.press("Enter")
    console.page.keyboard.type("partial")
    console.tab_to("What came true")
    console.page.keyboard.type("Half of the roof was mended.\n")
    console.dialog.wait_for(state="detached")

    assert "No forecast is due" in console.text()
    assert console.page.locator(".chart .dot").count() == 1
    assert persona.forecasts.get(forecast.id).status == "partial"
    assert "Half of the roof" in persona.facts.list()[0].text


@pytest.mark.parametrize(("verb", "status"), [("Accept the verdict", "verified"), ("Dismiss the evidence", "pending")])
def test_an_admin_decides_on_the_models_verdict(console, persona, llm, verb, status):
    forecast = staging.judged_forecast(persona, llm)
    console.open("forecasts", persona)
    console.click(verb)

    assert "With evidence to review" not in console.confirm(verb)
    assert persona.forecasts.get(forecast.id).status == status


def test_a_correction_that_is_refused_keeps_what_was_typed(console, persona):
    fact = persona.facts.add("Ana lives in Olso.", subject="Ana", valid_from="2025-06-01T14:30:00Z")
    console.open("beliefs", persona)
    console.click("Correct")
    console.dialog.locator("textarea").fill("Ana lives in Oslo.")
    console.dialog.get_by_label("Until").fill("2020-01-01")
    console.page.keyboard.press("Enter")
    console.dialog.get_by_role("alert").wait_for()
    assert ["400" in each for each in console.take_errors()] == [True]
    console.dialog.get_by_label("Until").fill("")

    assert "Olso" not in console.confirm("Correct")
    assert [(each.text, each.valid_from) for each in persona.facts.list()] == [("Ana lives in Oslo.", fact.valid_from)]


def test_forgetting_shows_what_would_go_and_erases_only_once_confirmed(console, persona):
    seq = persona.perceive("My locker code is 4821.", conversation="chat").seq
    persona.perceive("I like rye.", conversation="chat")
    persona.facts.add("The code of the locker is 4821.", sources=[seq])
    console.open(f"memory/{seq}", persona)
    console.click("Forget")
    assert "The code of the locker is 4821." in console.dialog.inner_text()
    console.page.keyboard.press("Enter")
    console.dialog.wait_for(state="detached")
    assert len(persona.log(grep="4821")) >= 2
    console.click("Forget")

    assert "4821" not in console.confirm("Erase")
    assert persona.log(grep="4821") == []
    assert "I like rye." in console.open("chat", persona)
    console.click("Forget this conversation")
    assert "Nothing has been said" in console.confirm("Erase")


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


def test_the_interface_switches_to_chinese_and_to_dark(console, site):
    site.create_persona("小雨").perceive("我家的猫叫团子。", speaker="小林")
    console.open("/p/小雨/search?q=猫")
    colour = "getComputedStyle(document.body).color"
    light = console.page.evaluate(colour)
    console.page.get_by_role("searchbox").fill("还没问完")
    console.click("Dark")
    shown = console.click("中文")
    assert console.page.get_by_role("searchbox").input_value() == "还没问完"
    console.click("遗忘…")
    assert ("消息" in console.dialog.inner_text(), "perceived" in console.dialog.inner_text()) == (True, False)
    console.press("Escape")

    assert ("1 条结果" in shown, "我家的猫叫团子" in shown) == (True, True)
    assert console.page.evaluate("document.documentElement.lang") == "zh-CN"
    assert console.page.evaluate(colour) != light
    console.click("浅色")
    console.click("English")


def test_the_list_of_personas_is_searched_filtered_and_paged(console, site, llm):
    crowd = [site.create_persona(f"crowd-{number:02}") for number in range(52)]
    staging.drift(crowd[7], llm)
    crowd[7].identity.drift()
    with site._database.connection() as connection:
        connection.execute(
            "UPDATE projection.checkpoint SET halted = true, failed_seq = 3, error = 'A staged fault' "
            "WHERE persona = %s AND name = 'facts'",
            [crowd[7].id],
        )
    site.backup()
    assert "backups" in console.open("/")
    console.page.get_by_role("searchbox").fill("CROWD")
    console.page.get_by_text("50 of 52").wait_for()
    assert "crowd-51" in console.click("Next page", "link")
    assert "crowd-07" in console.click("1 Drifting", "link")
    console.page.get_by_text("1 halted").click()
    assert "facts #3: A staged fault" in console.text()
    assert "wrong name × 2" in console.click("drifting 0.", "link")


def test_a_page_that_cannot_load_says_why_and_can_be_tried_again(console, mira):
    console.open("mood", mira)
    console.page.route("**/*", lambda route: route.abort())
    assert "The server doesn't answer" in console.open("identity?again", mira)
    console.page.unroute("**/*")
    assert "archivist" in console.click("Try again")
    for path in ("/p/nobody/life", f"/p/{mira.id}/scene/999", f"/p/{mira.id}/life?as_of=soon"):
        assert "The address is mistyped" in console.open(path)
    with console.page.context.new_page() as lost:
        lost.goto(f"{console.url}/console")
        assert lost.inner_text("h1") == "There is no such page"
    assert all("Failed to load resource" in each for each in console.take_errors())


def test_a_damaged_log_is_announced_on_the_list_and_on_its_own_pages(console, site, mira, persona):
    store = site._installation.audit_store
    raise_alarm(store, persona.id, Alarm(seq=1, problem="Its hash is wrong."))
    try:
        for path in ("/", f"/p/{persona.id}/mood"):
            console.visit(f"{console.url}/#{path}")
            assert f"{persona.name} #1: Its hash is wrong." in console.wait_for("A log is damaged")
        console.open("mood", mira)
        console.page.locator(".damage").wait_for(state="detached")
    finally:
        clear_alarm(store, persona.id)
