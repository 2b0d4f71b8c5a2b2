import re
from concurrent.futures import ThreadPoolExecutor

import pytest

import memory_platform
from memory_platform import ConflictError, InvalidInputError, NotFoundError
from memory_platform.faculties.engine import leases
from memory_platform.log.activity import LONG_AGO
from memory_platform.log.templates import find
from memory_platform.workers import notices
from tests.support.traits import traits

AWKWARD_USERS = [
    *("ana@example.com", "Ana@example.com", "ana@example.com ", "ana-example-com", "ana/../example\\com"),
    *("小林", "é", "e\u0301", "🙂", " ", "%", "x" * 200, "x" * 199, "\x1b[31m\n", "ﷺ" * 200),
]


def test_a_new_persona_has_what_the_template_holds(templates, baker):
    has = traits(templates.persona(baker, "ana"))
    assert [each[:2] for each in has["anchors"]] == [
        ("boundaries", "No medical advice."),
        ("mission", "Help people bake."),
        ("name", "Odile"),
    ]
    assert has["axioms"] == [("Be honest.", "approved")]
    assert has["settings"]["temperature"] == 0.4


def test_users_that_differ_in_any_way_get_personas_of_their_own_with_plain_names(platform, templates, baker):
    made = [templates.persona(baker, user) for user in AWKWARD_USERS]
    assert len({each.id for each in made}) == len(AWKWARD_USERS)
    assert [templates.persona(baker, user, create=False).id for user in AWKWARD_USERS] == [each.id for each in made]
    assert all(re.fullmatch(r"[\w-]{1,100}", each.name) and platform.persona(each.name).id == each.id for each in made)
    assert made[0].name.startswith(f"{baker}-ana-example-com-")
    assert {each.user for each in platform.personas() if each.template == baker} == set(AWKWARD_USERS)
    assert [each.personas for each in templates.list() if each.name == baker] == [len(AWKWARD_USERS)]


def test_no_user_reaches_a_persona_by_its_name_or_through_another_template(platform, templates, baker, persona):
    ana = templates.persona(baker, "ana")
    named = platform.create_persona(f"{baker}-bo", template=baker)
    other = templates.create(f"{baker}-2").name
    reached = [templates.persona(baker, user).id for user in (ana.name, persona.name, named.name, "bo")]
    assert {*reached, templates.persona(other, "ana").id}.isdisjoint({ana.id, persona.id, named.id})


def test_a_generated_name_that_is_taken_is_drawn_again(platform, templates, baker, monkeypatch):
    squatter = platform.create_persona(f"{baker}-ana-aaaaaa")
    draws = iter(["aaaaaa", "bbbbbb"])
    monkeypatch.setattr("secrets.token_hex", lambda _: next(draws))
    assert templates.persona(baker, "ana").name == f"{baker}-ana-bbbbbb"
    assert squatter.head == 1


@pytest.mark.parametrize("user", ["", "x" * 201, "a\0b", "\ud800", None, 7], ids=range(6))
def test_a_user_that_cannot_be_kept_exactly_is_refused(templates, baker, user):
    with pytest.raises(InvalidInputError, match="user"):
        templates.persona(baker, user)


def test_without_create_an_unknown_user_or_template_is_not_found(templates, baker):
    with pytest.raises(NotFoundError, match="no persona"):
        templates.persona(baker, "ana", create=False)
    with pytest.raises(NotFoundError, match=f'Did you mean "{baker}"'):
        templates.persona(f"{baker}x", "ana")
    assert templates.get(baker).personas == 0


def test_many_who_ask_at_once_get_the_same_persona(home, templates, baker):
    with memory_platform.connect(home) as other, ThreadPoolExecutor(8) as pool:
        ids = list(pool.map(lambda n: (templates, other.templates)[n % 2].persona(baker, f"u{n // 8}").id, range(80)))
    assert ids == [ids[n // 8 * 8] for n in range(80)]
    assert templates.get(baker).personas == 10


@pytest.mark.parametrize("anchored", [True, False], ids=["by its anchor", "by the template's name"])
def test_a_persona_calls_itself_what_the_template_says(home, llm, templates, baker, anchored):
    templates.update(baker, drop_anchors=[] if anchored else ["Odile"], settings={"verifier": "off"})
    with memory_platform.connect(home, llm_url=llm.url) as platform:
        ana = platform.templates.persona(baker, "zanzibar")
        llm.say("A baker.")
        turn = ana.chat("Who are you?")
        said = [ana.explain(turn.seq).prompt, ana.wake().text, ana.log(types=["reply.generated"])[0].body["speaker"]]
    assert all(("Odile" if anchored else baker) in str(each) and "zanzibar" not in str(each) for each in said)


def test_a_template_is_no_persona_and_shares_their_names(platform, templates, baker, persona, connection):
    with pytest.raises(NotFoundError, match="is a template"):
        platform.persona(baker)
    with pytest.raises(ConflictError, match="A template named"):
        platform.create_persona(baker)
    with pytest.raises(ConflictError, match="A template named"):
        persona.fork(baker)
    with pytest.raises(ConflictError, match="A persona named"):
        templates.create(persona.name)
    assert baker not in [each.name for each in platform.personas()]
    with connection.transaction(force_rollback=True):
        leases.renew(connection, persona.id)
        for found in (
            leases.held_by(connection, persona.id).positions,
            notices.with_news(connection, "trial", LONG_AGO),
        ):
            assert persona.id in found
            assert find(connection, baker) not in found
