import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import astuple
from itertools import count

import pytest

from memory_platform import ConflictError, NotFoundError
from memory_platform.log.activity import LONG_AGO
from memory_platform.templates import rollout as rollout_module
from memory_platform.workers import notices
from tests.support.command_line import CommandLine
from tests.support.traits import role_file, traits
from tests.support.waiting import eventually


class KilledError(Exception):
    pass


def test_each_kind_of_trait_can_be_added_changed_and_removed(platform, templates, baker, tmp_path):
    ana = templates.persona(baker, "ana")
    ana.perceive("Hello.")
    at_first = traits(ana)
    templates.update(baker, anchors=[("values", "Patience.")], axioms=["Be kind."], roles=role_file(tmp_path))
    templates.update(baker, settings={"language": "zh"}, roles_on={"inferrer": False})
    assert {each.action for each in templates.apply(baker).changes} == {"add"}
    assert traits(ana) == traits(templates.persona(baker, "second"))
    assert (ana.roles.get("critic").output, ana.roles.get("inferrer").status) == ("critique", "off")

    templates.update(baker, anchors=[("name", "Nell")], roles=role_file(tmp_path, output="doubt"))
    templates.update(baker, settings={"language": "en"})
    assert {each.action for each in templates.apply(baker).changes} == {"change"}
    assert traits(ana) == traits(templates.persona(baker, "third"))
    assert traits(ana)["names"] == ["Nell"]

    templates.update(baker, drop_anchors=["patience"], drop_axioms=["kind"], drop_roles=["critic", "inferrer"])
    templates.update(baker, anchors=[("name", "Odile")], settings={"language": None})
    templates.apply(baker)
    assert traits(ana) == at_first
    ana.catch_up()
    assert platform.replay(ana.name, check=True).ok
    assert platform.verify(ana.name).ok


def test_a_dry_run_says_what_applying_then_does_and_applying_again_logs_nothing(templates, baker):
    personas = [templates.persona(baker, user) for user in "abc"]
    personas[0].set("temperature", 1.0)
    templates.update(baker, settings={"temperature": 0.2}, drop_axioms=["honest"])
    heads = [each.head for each in personas]
    rehearsed = templates.apply(baker, dry_run=True)
    assert [each.head for each in personas] == heads
    assert [astuple(each) for each in rehearsed.changes] == [
        ("remove", "axiom", "Be honest.", 3),
        ("change", "setting", "temperature", 2),
    ]
    assert astuple(templates.apply(baker))[:-1] == astuple(rehearsed)[:-1]
    heads = [each.head for each in personas]
    again = templates.apply(baker)
    assert (again.personas, again.changed, again.kept) == (3, 0, rehearsed.kept)
    assert [each.head for each in personas] == heads


def test_what_a_persona_changed_for_itself_stays_and_is_reported(templates, baker, tmp_path):
    templates.update(baker, roles=role_file(tmp_path))
    ana = templates.persona(baker, "ana")
    # Choosing the template's own value is a choice too.
    ana.set("temperature", 0.4)
    ana.roles.set("critic", threshold=9)
    ana.axioms.approve(ana.axioms.propose("Be brief.", replaces=ana.axioms.list()[0].id).id)
    (tmp_path / "SELF_PORTRAIT.md").write_text("# Name\nBibi\n")
    ana.identity.load(tmp_path)
    before = traits(ana)
    templates.update(baker, settings={"temperature": 0.9}, drop_roles=["critic"], drop_anchors=["Odile"])
    rollout = templates.apply(baker)
    assert traits(ana) == before | {"settings": before["settings"] | {"own_name": baker}}
    assert sorted(astuple(each) for each in rollout.kept) == [
        (ana.name, "anchor", "name", "own"),
        (ana.name, "axiom", "Be brief.", "own"),
        (ana.name, "axiom", "Be honest.", "own"),
        (ana.name, "role", "critic", "own"),
        (ana.name, "setting", "temperature", "own"),
    ]


def test_a_setting_put_back_to_its_default_follows_the_template_again(templates, baker):
    ana = templates.persona(baker, "ana")
    ana.set("temperature", 1.0)
    ana.set("temperature", None)
    assert not templates.apply(baker).kept
    assert ana.settings()["temperature"] == 0.4


def test_what_a_persona_has_forgotten_is_not_given_again(templates, baker):
    ana = templates.persona(baker, "ana")
    ana.forget(*(event.seq for words in ("medical", "honest", "temperature") for event in ana.log(grep=words)))
    rollout = templates.apply(baker)
    assert (rollout.changed, len(rollout.kept)) == (0, 3)
    assert not ana.log(grep="medical")


def test_what_a_persona_has_no_room_for_waits_until_it_has(templates, baker, tmp_path):
    ana = templates.persona(baker, "ana")
    own = ana.axioms.approve(ana.axioms.propose("x" * 580).id)
    lines = (f'[[type]]\nname = "t{n}"\nmeaning = "A kind."\n' for n in range(100 - len(ana.roles.types())))
    (tmp_path / "types.toml").write_text("".join(lines))
    ana.roles.load(tmp_path / "types.toml")
    templates.update(baker, axioms=["Never rush the dough."], roles=role_file(tmp_path))
    rollout = templates.apply(baker)
    assert [each.name for each in rollout.kept if each.why == "no room"] == ["Never rush the dough.", "critic"]
    ana.axioms.approve(ana.axioms.propose_retiring(own.id).id)
    assert [each.name for each in templates.apply(baker).changes] == ["Never rush the dough."]


def test_personas_that_come_and_go_during_a_rollout_end_up_current(templates, baker):
    _, doomed, busy = (templates.persona(baker, user) for user in "abc")
    templates.update(baker, settings={"temperature": 0.1, "top_p": 0.5})

    def meanwhile(_, done, total):
        if done == 1:
            doomed.delete()
            busy.set("top_p", 0.7)
            templates.persona(baker, "late")

    assert templates.apply(baker, on_progress=meanwhile).changed == 2
    assert templates.apply(baker, dry_run=True).changed == 0
    assert (busy.settings()["temperature"], busy.settings()["top_p"]) == (0.1, 0.7)


def test_an_update_waits_for_a_persona_that_is_being_made(templates, baker, connection, monkeypatch):
    append, rollouts = rollout_module.append, []

    def update_and_apply():
        templates.update(baker, settings={"temperature": 0.1})
        return templates.apply(baker)

    def append_late(*arguments, **options):
        monkeypatch.undo()
        rollouts.append(pool.submit(update_and_apply))
        waiting = "SELECT FROM pg_locks WHERE NOT granted"
        eventually(lambda: rollouts[0].done() or connection.execute(waiting).rowcount)
        return append(*arguments, **options)

    monkeypatch.setattr(rollout_module, "append", append_late)
    with ThreadPoolExecutor(1) as pool:
        ana = templates.persona(baker, "ana")
    assert (rollouts[0].result().changed, ana.settings()["temperature"]) == (1, 0.1)


def test_a_slow_rollout_does_not_undo_a_later_one(templates, baker):
    personas = [templates.persona(baker, user) for user in "ab"]
    templates.update(baker, settings={"temperature": 0.1})

    def overtake(*_):
        templates.update(baker, settings={"temperature": 0.2})
        templates.apply(baker)

    with pytest.raises(ConflictError, match="Apply it again"):
        templates.apply(baker, on_progress=overtake)
    assert [each.settings()["temperature"] for each in personas] == [0.2, 0.2]


def test_a_rollout_to_500_personas_that_is_killed_is_finished_by_the_next(own_platform):
    templates = own_platform.templates
    templates.create("baker", axioms=["Be honest."])
    personas = [templates.persona("baker", f"user {number:03}") for number in range(500)]
    before = personas[0].head
    templates.update("baker", axioms=["Be kind."], drop_axioms=["honest"], settings={"temperature": 0.1})
    with own_platform._database.transaction() as connection:
        connection.execute("SELECT FROM log.stream WHERE persona = %s FOR UPDATE", [personas[200].id])
        with CommandLine.of(own_platform).start("template", "apply", "baker") as process:
            eventually(lambda: personas[199].head > before)
            process.kill()
    after = personas[0].head
    assert [each.head for each in own_platform.personas()] == [after] * 200 + [before] * 300
    assert templates.apply("baker").changed == 300
    assert {each.head for each in own_platform.personas()} == {after}
    assert traits(personas[-1]) == traits(templates.persona("baker", "new"))
    assert own_platform.verify().ok


def test_the_queue_hears_of_a_rollout_a_few_personas_at_a_time_and_misses_none(own_platform):
    own_platform.templates.create("baker")
    ids = [own_platform.templates.persona("baker", user).id for user in "abcde"]
    with own_platform._database.connection() as connection:

        def sweep():
            notices.note_news(connection, "trial", notices.with_news(connection, "trial", LONG_AGO))
            return notices.claim_due(connection, "trial", most=3)

        assert set(sweep()) == set(ids[:3])
        assert not sweep()
        for persona in ids[:2]:
            notices.settle(connection, "trial", persona, None)
        own_platform.templates.persona("baker", "a").perceive("News that comes later waits its turn.")
        assert set(sweep()) == set(ids[3:])
        notices.settle(connection, "trial", ids[2], None)
        assert sweep() == ids[:1]


@pytest.mark.parametrize("seed", range(4))
def test_after_any_updates_kills_and_rollouts_a_persona_is_as_new_but_for_its_own_changes(
    templates, baker, tmp_path, monkeypatch, seed
):
    chance = random.Random(seed)
    pick, append = chance.choice, rollout_module.append
    edits = [
        lambda: {"anchors": [(pick(["name", "values", "role"]), pick(["Ash", "Birch", "Cedar"]))]},
        lambda: {"drop_anchors": [pick(["Ash", "Birch", "Cedar", "Odile", "bake"])]},
        lambda: {pick(["axioms", "drop_axioms"]): [pick(["Be honest.", "Be kind.", "Be calm."])]},
        lambda: {"roles": role_file(tmp_path, pick(["critic", "inferrer"]), pick(["doubt", "risk"]), pick("XY"))},
        lambda: {"roles_on": {pick(["critic", "inferrer"]): pick([True, False])}},
        lambda: {"drop_roles": [pick(["critic", "inferrer"])]},
        lambda: {"settings": {pick(["temperature", "top_p"]): pick([0.3, 0.6, None])}},
    ]
    own_changes = [
        lambda persona: persona.set("top_p", 0.6),
        lambda persona: persona.roles.add("critic", input="wish", output="risk", template="Mine: {{input}}"),
        lambda persona: persona.axioms.approve(persona.axioms.propose("Be mine.").id),
    ]

    def apply_until_killed():
        calls, last = count(), chance.randrange(8)

        def dying(*arguments, **options):
            if next(calls) == last:
                raise KilledError
            return append(*arguments, **options)

        with monkeypatch.context() as patch, suppress(KilledError):
            patch.setattr(rollout_module, "append", dying)
            templates.apply(baker)

    personas, own = [], {}
    for step in range(48):
        if step % 12 == 0:
            personas.append(templates.persona(baker, f"user {step}"))
        if step % 8 == 0 and (change := pick(own_changes)) not in own.setdefault(persona := pick(personas), []):
            change(persona)
            own[persona].append(change)
        with suppress(NotFoundError):
            templates.update(baker, **pick(edits)())
        if chance.random() < 0.5:
            apply_until_killed()
    templates.apply(baker)
    assert templates.apply(baker).changed == 0
    for number, persona in enumerate(personas):
        new = templates.persona(baker, f"new {number}")
        for change in own.get(persona, ()):
            change(new)
        has, should = traits(persona), traits(new)
        # A type outlives a role that its persona defined again, as it does without templates.
        for each in (has, should) if own_changes[1] in own.get(persona, ()) else ():
            each["types"].pop("doubt", None)
        assert has == should
