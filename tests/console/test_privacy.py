"""Exporting and erasing from the console."""

import json
import zipfile

from tests.support.lives import said, two_rings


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
    assert "Ana" in console.dialog.locator(".choice .meta").first.inner_text()
    console.dialog.get_by_label("is green").uncheck()
    console.text()
    console.confirm("Erase")

    assert (persona.log(grep="4821"), len(persona.log(types=["message"], grep="is green"))) == ([], 1)
    assert site.verify(receipt=json.loads(console.download("Download the receipt").read_text())).ok
    console.click("Recall it again")
    assert "Nobody has asked" in console.confirm("Recall again")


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
