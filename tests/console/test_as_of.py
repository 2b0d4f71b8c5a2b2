"""Pages that are taken back to an earlier day."""

from tests.console import staging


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
