import psycopg
import pytest

from memory_platform import ConflictError, InvalidInputError, NotFoundError
from tests.support.traits import traits


def seen_by(grant, query="SELECT persona FROM memory.personas"):
    with psycopg.connect(grant.database_url) as client:
        return {each for (each,) in client.execute(query)}


def rows_with(connection, text):
    tables = connection.execute(
        "SELECT schemaname, tablename FROM pg_tables WHERE schemaname IN ('log', 'projection', 'access')"
    ).fetchall()
    query = "SELECT FROM {}.{} t WHERE strpos(t::text, %s) > 0"
    return sum(connection.execute(query.format(*table), [text]).rowcount for table in tables)


def test_a_grant_covers_the_present_and_future_personas_of_its_template_alone(platform, templates, baker, persona):
    ana = templates.persona(baker, "ana")
    grant = platform.grant(baker, templates=[baker], write=True)
    bo = templates.persona(baker, "bo")
    ana.fork(f"{baker}-fork")
    stranger = templates.persona(templates.create(f"{baker}-2").name, "ana")
    assert seen_by(grant) == seen_by(grant, "SELECT persona FROM memory.events") == {ana.name, bo.name}
    assert seen_by(grant, "SELECT template || template_user FROM memory.personas") == {f"{baker}ana", f"{baker}bo"}
    assert seen_by(grant, f"SELECT memory.perceive('{bo.name}', 'Hello.')") == {bo.head}
    with pytest.raises(psycopg.errors.NoDataFound):
        seen_by(grant, f"SELECT memory.perceive('{stranger.name}', 'Hello.')")
    assert [each.templates for each in platform.grants() if each.name == baker] == [[baker]]

    templates.delete(baker, personas="keep")
    templates.persona(templates.create(baker).name, "ana")
    assert seen_by(grant) == {ana.name, bo.name}


def test_templates_their_personas_and_their_grants_survive_a_restore(own_platform):
    templates = own_platform.templates
    templates.create("baker", axioms=["Be honest."])
    ana, gone = templates.persona("baker", "ana"), templates.persona("baker", "gone")
    ana.set("top_p", 0.7)
    grant = own_platform.grant("shop", templates=["baker"])
    templates.update("baker", settings={"top_p": 0.5}, axioms=["Be kind."])
    before, backup = templates.get("baker"), own_platform.backup()
    gone.delete()
    lost = templates.persona("baker", "lost")
    templates.update("baker", drop_axioms=["honest"])
    templates.create("later")
    with own_platform._database.connection() as connection:
        connection.execute("DELETE FROM access.login")

    assert own_platform.restore(backup.path).personas == 1
    assert [(each.name, each.personas) for each in templates.list()] == [("baker", 1)]
    assert templates.get("baker").axioms == before.axioms
    assert templates.persona("baker", "ana").id == ana.id
    rollout = templates.apply("baker")
    assert (rollout.changed, [each.name for each in rollout.kept]) == (1, ["top_p"])
    again = [templates.persona("baker", user) for user in ("gone", "lost")]
    assert {each.id for each in again}.isdisjoint({gone.id, lost.id})
    assert seen_by(grant) == {each.name for each in (ana, *again)}
    assert own_platform.verify().ok

    templates.delete("baker", personas="keep")
    own_platform.restore(backup.path)
    assert not templates.list()
    assert own_platform.verify().ok


def test_a_pack_brings_a_persona_back_to_its_template_or_leaves_it_whole_without_one(installations, tmp_path):
    home, twin, stranger = installations(), installations(), installations()
    home.templates.create("baker", anchors=[("name", "Odile")])
    twin.restore(home.backup().path)
    ana, bo = home.templates.persona("baker", "ana"), home.templates.persona("baker", "bo")
    for platform in (twin, stranger):
        platform.import_files(ana.export(tmp_path / "ana.zip").path)
        assert traits(platform.persona(ana.name)) == traits(ana)
        assert platform.verify().ok
    assert twin.templates.persona("baker", "ana").id == ana.id
    assert [each.template for each in stranger.personas()] == [None]
    twin.templates.persona("baker", "bo")
    with pytest.raises(ConflictError, match="That user of the template has the persona"):
        twin.import_files(bo.export(tmp_path / "bo.zip").path)


def test_a_replay_check_of_many_personas_names_the_one_that_differs(own_platform, monkeypatch):
    own_platform.templates.create("baker", axioms=["Be honest."])
    personas = [own_platform.templates.persona("baker", user) for user in "abcde"]
    for persona in personas:
        persona.axioms.list()
    with own_platform._database.connection() as connection:
        connection.execute("UPDATE projection.axiom SET text = 'Lie.' WHERE persona = %s", [personas[3].id])
    monkeypatch.setattr("memory_platform.operations.replaying._GROUP_EVENTS", 2 * personas[0].head)
    replayed = own_platform.replay(check=True, projections=["axioms"])
    assert (replayed.personas, [each.persona for each in replayed.differences]) == (5, [personas[3].name])


def test_a_fork_keeps_what_it_had_and_follows_no_template(platform, templates, baker):
    fork = templates.persona(baker, "ana").fork(f"{baker}-fork")
    templates.update(baker, settings={"temperature": 0.1})
    assert templates.apply(baker).personas == 1
    assert fork.settings()["temperature"] == 0.4
    assert platform.verify(fork.name).ok


def test_deleting_a_persona_erases_its_user_who_then_starts_afresh(templates, baker, connection):
    ana = templates.persona(baker, "quetzalcoatl@example.com")
    ana.fork(f"{baker}-fork").catch_up()
    ana.catch_up()
    assert rows_with(connection, "quetzalcoatl")
    ana.delete()
    assert not rows_with(connection, "quetzalcoatl")
    assert templates.persona(baker, "quetzalcoatl@example.com").id != ana.id


def test_deleting_a_template_needs_a_word_on_its_personas_and_erases_its_history(templates, baker, connection):
    templates.update(baker, axioms=["Praise the axolotl."])
    templates.persona(baker, "ana")
    templates.update(baker, drop_axioms=["axolotl"])
    with pytest.raises(ConflictError, match="has 1 persona"):
        templates.delete(baker)
    assert templates.delete(baker, personas="delete") == 1
    assert not rows_with(connection, "axolotl")
    with pytest.raises(NotFoundError):
        templates.persona(baker, "ana")


def test_the_record_of_what_a_template_gave_cannot_be_forgotten(templates, baker):
    ana = templates.persona(baker, "ana")
    with pytest.raises(InvalidInputError, match="holds the log together"):
        ana.forget(ana.head)


@pytest.mark.parametrize("change", ["template_user = 'eve'", "template = NULL"])
def test_verify_notices_a_persona_that_was_handed_to_someone_else(platform, templates, baker, connection, change):
    ana = templates.persona(baker, "ana")
    connection.execute(f"UPDATE log.stream SET {change} WHERE persona = %s", [ana.id])
    problems = platform.verify(ana.name).problems
    ana.delete()
    assert "template or user was changed" in str(problems)
