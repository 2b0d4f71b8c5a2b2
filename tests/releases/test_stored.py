"""What each release stored opens whole."""

import gzip
import json
import shutil
import tomllib
from pathlib import Path

import pytest

import memory_platform
from memory_platform.config import load_config
from memory_platform.migrations import current_revision
from memory_platform.migrations.upgrade import upgrade
from memory_platform.services.database import open_connection
from tests.migrations.current_schema import schema_of
from tests.releases import store, surface

RELEASES = sorted(store.STORED.iterdir())
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
CHANGELOG = (Path(__file__).parents[2] / "CHANGELOG.md").read_text(encoding="utf-8")


def seen_in(release):
    return json.loads(gzip.decompress((release / "seen.json.gz").read_bytes()))


def assert_whole(persona, then):
    """A later version may add events, columns and settings."""
    persona.catch_up()
    now = store.seen_of(persona)
    # The open ring is described again once the clock has closed its last scene. Its event is still compared.
    assert len(now["rings"]) >= len(then["rings"])
    then = then | {"rings": then["rings"][:-1]}
    for view in store.VIEWS.keys() & then.keys():
        assert [row for row in then[view] if row not in now[view]] == [], view
    # A default may change, if the changelog says so. What was set never does.
    changed = {key for key, _ in then["settings"].items() - now["settings"].items()}
    assert changed.isdisjoint(event.body["key"] for event in persona.log(types=["setting"]) if event.body)
    assert [key for key in changed if f"`{key}" not in CHANGELOG] == []
    assert [role for role in then["roles"] if role not in now["roles"]] == []


def assert_lives_on(platform, llm):
    mira = platform.persona("mira")
    assert not mira.perceive(f"My locker code is {store.ERASED_WORD}.", speaker="Ana", id="secret").added
    assert not mira.log(grep=store.ERASED_WORD)
    assert store.HIDDEN_WORD not in mira.context("Whom do I owe money?", speaker="Ana").prompt
    assert "kayak" in mira.recall("What did Ana buy to paddle?")[0].text
    replies = mira.log(types=["reply.generated"])
    assert [mira.explain(each.seq).checks[0].passed for each in replies] == [True, True]
    assert mira.engine.audit().ok
    mira.set("monologue", False)
    llm.say("You live in Oslo.")
    assert mira.chat("Where do I live?", speaker="Ana").reply == "You live in Oslo."
    assert platform.verify().ok
    assert platform.replay(check=True).ok


def loaded(release, new_database):
    store.load(url := new_database(), gzip.decompress((release / "database.sql.gz").read_bytes()))
    return url


@each_release
def test_its_database_opens(release, new_database, installations, tmp_path, llm):
    home = shutil.copytree(release / "home", tmp_path / "home")
    platform = installations(home, loaded(release, new_database), llm_url=llm.url)

    assert platform.verify(heads=release / "home" / "audit").ok
    assert platform.replay().ok
    for name, then in seen_in(release).items():
        assert_whole(platform.persona(name), then)
    assert [token.name for token in platform.tokens.list()] == ["app"]
    assert_lives_on(platform, llm)


def as_if_stored(url, new_database):
    """Postgres words some views differently once they have been dumped and loaded."""
    store.load(copy := new_database(), store.dump(url, "--schema-only"))
    return copy


@each_release
def test_its_revision_still_makes_the_schema_that_it_had(release, new_database):
    stored, made = loaded(release, new_database), new_database()
    with open_connection(stored) as then, open_connection(made) as now:
        upgrade(now, current_revision(then))
        jobs = "SELECT job FROM log.mutex ORDER BY job"
        assert now.execute(jobs).fetchall() == then.execute(jobs).fetchall()

    assert schema_of(as_if_stored(made, new_database)) == schema_of(stored), "A released revision must not change."


@each_release
def test_its_database_is_migrated_to_the_schema_of_a_new_one(release, new_database, installations):
    upgraded = installations(database_url=loaded(release, new_database))._database.url
    new = installations()._database.url

    assert schema_of(as_if_stored(upgraded, new_database)) == schema_of(as_if_stored(new, new_database))


@each_release
def test_its_backup_restores(release, installations, llm):
    platform = installations(llm_url=llm.url)
    platform.restore(release / "backup")

    for name, then in seen_in(release).items():
        assert_whole(platform.persona(name), then)
    assert platform.templates.persona("helper", "ben", create=False).settings()["temperature"] == 0.5
    assert_lives_on(platform, llm)


@each_release
def test_its_pack_imports(release, installations, llm):
    assert memory_platform.verify_pack(release / "mira.zip").ok
    platform = installations(llm_url=llm.url)
    platform.import_files(release / "mira.zip")

    assert_whole(platform.persona("mira"), seen_in(release)["mira"])
    assert_lives_on(platform, llm)


@each_release
def test_its_configuration_is_read(release):
    written = tomllib.loads((release / "home" / "config.toml").read_text())
    config = load_config(home=release / "home")

    assert {name: getattr(config, name) for name in written} == written


@each_release
def test_each_of_its_events_is_read_by_its_type(release):
    bodies = surface.bodies()
    events = [event for seen in seen_in(release).values() for event in seen["events"] if event["body"]]

    read = {type(bodies[event["type"]].model_validate_json(json.dumps(event["body"]))) for event in events}
    assert len(read) > 45
