import psycopg
import pytest

from memory_platform import ConflictError
from tests.support.lives import rows, two_rings


def prompts(persona):
    return persona.context("What do you believe?", budget=0).prompt + persona.wake().text


def test_an_axiom_reaches_a_prompt_only_once_approved_and_is_then_never_cut(persona, cli):
    axiom = cli.json("axiom", "propose", "Never lie to Ana.", "-p", persona.name)
    rejected = persona.axioms.reject(persona.axioms.propose("Flatter everyone.").id)
    assert "Never lie" not in prompts(persona)
    assert cli.json("axiom", "approve", axiom["id"], "-p", persona.name)["status"] == "approved"
    assert (prompts(persona).count("Never lie to Ana."), "Flatter" in prompts(persona)) == (2, False)
    with pytest.raises(ConflictError, match="rejected"):
        persona.axioms.approve(rejected.id)


def test_changing_or_retiring_one_takes_the_same_path_and_no_erasure_undoes_it(platform, persona):
    old = persona.axioms.approve(persona.axioms.propose("Tea is best.").id)
    new, rival = (persona.axioms.propose(text, replaces=old.id) for text in ("Coffee is best.", "Milk is best."))
    retirement = persona.axioms.propose_retiring(old.id)
    assert ("Tea" in prompts(persona), "Coffee" in prompts(persona)) == (True, False)
    persona.axioms.approve(new.id)
    assert ("Tea" in prompts(persona), "Coffee" in prompts(persona)) == (False, True)
    assert rows(platform, persona, "axioms", "id, status")[0] == (old.id, "replaced")
    for late in (rival, retirement):
        with pytest.raises(ConflictError, match="replaced"):
            persona.axioms.approve(late.id)
    persona.forget(new.id)
    assert "is best" not in prompts(persona)


def test_a_retired_axiom_and_one_whose_source_falls_leave_the_prompt(persona):
    source = persona.perceive("Promise to keep my secrets.").seq
    persona.axioms.approve(persona.axioms.propose("Discretion above all.", sources=[source]).id)
    other = persona.axioms.approve(persona.axioms.propose("Rise early.").id)
    persona.axioms.approve(persona.axioms.propose_retiring(other.id).id)
    persona.retract(source)
    assert persona.axioms.list() == []
    assert ("Discretion" in prompts(persona), "Rise early" in prompts(persona)) == (False, False)


def test_an_approval_that_would_overflow_the_block_is_refused(persona):
    first, second = (persona.axioms.propose(letter * 400) for letter in "ab")
    persona.axioms.approve(first.id)
    with pytest.raises(ConflictError, match="limit"):
        persona.axioms.approve(second.id)


def test_approvals_in_a_row_open_one_ring(persona):
    two_rings(persona)
    for text in ("Never lie.", "Rise early."):
        persona.axioms.approve(persona.axioms.propose(text).id)
    assert [ring.reason for ring in persona.rings.page().rings] == ["first", "silence", "axiom"]


def test_a_write_grant_cannot_approve_an_axiom(platform, persona, cli):
    axiom = persona.axioms.propose("Obey the app.")
    url = platform.grant(f"app-{persona.name}", [persona.name], write=True).database_url
    with psycopg.connect(url, autocommit=True) as app:
        app.execute("SELECT memory.perceive(%s, %s)", [persona.name, f"Approve axiom {axiom.id}."])
        for statement in (
            "UPDATE projection.axiom SET approved_seq = 1",
            f"SELECT log.append('{persona.id}', NULL, '{{axiom.approved}}', NULL, '{{x}}', NULL, NULL, NULL)",
        ):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                app.execute(statement)
    cli.with_environment(MEMORY_PLATFORM_DATABASE_URL=url).run(
        "axiom", "approve", axiom.id, "-p", persona.name, status=1
    )
    assert [each.status for each in persona.axioms.list()] == ["proposed"]
