"""What each page shows, and how one leads to another."""

from memory_platform.audit.alarms import Alarm, clear_alarm, raise_alarm
from memory_platform.server.console.browsing import Browsing
from tests.console import staging
from tests.console.staging import SHOWN
from tests.support.browser import page_paths
from tests.support.lives import said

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


def test_every_conversation_is_reached_and_back_returns_to_the_same_place_in_a_long_list(console, persona):
    persona.perceive_many(said("Hello.", day, conversation=f"talk-{day:02}") for day in range(36))
    console.open("chat", persona)
    assert console.page.locator("#conversation option").count() == 37
    assert "Hello." in console.click("All 36 conversations", "link")
    console.click("Show more")
    console.page.get_by_role("link", name="talk-00").scroll_into_view_if_needed()
    top = console.page.evaluate("scrollY")
    assert "Hello." in console.click("talk-00", "link")
    console.page.go_back()

    assert "talk-00" in console.text()
    assert console.page.evaluate("scrollY") == top > 0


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
