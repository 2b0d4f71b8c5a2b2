"""What an admin approves, resolves, corrects, merges and splits."""

import pytest

from tests.console import staging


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
