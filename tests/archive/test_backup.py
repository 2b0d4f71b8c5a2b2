import gzip
import hashlib
import json
import shutil
import threading
from pathlib import Path

import psycopg
import pytest

from memory_platform import InvalidInputError, ServiceError
from memory_platform.archive import backups
from memory_platform.operations import upkeep
from tests.support.command_line import CommandLine
from tests.support.superuser import rewritten_body, tamper
from tests.support.tables import view_rows
from tests.support.waiting import eventually


def populated(site, llm):
    mira = site.create_persona("mira")
    mira.perceive_many({"text": f"note {number} 猫", "id": number} for number in range(25))
    llm.say("Hello.")
    mira.chat("note 3?")
    mira.forget(5)
    mira.retract(6)
    mira.fork("fork").catch_up()
    site.create_persona("gone").delete()
    mira.catch_up()
    return site


@pytest.fixture
def site(installations, llm, monkeypatch):
    monkeypatch.setattr(backups, "CHUNK_EVENTS", 10)
    return populated(installations(llm_url=llm.url), llm)


def state(site):
    with site._database.connection() as connection:
        heads = connection.execute("SELECT * FROM audit.streams WHERE name IS NOT NULL ORDER BY id").fetchall()
        vectors = connection.execute("SELECT e::text FROM projection.embedding e ORDER BY 1").fetchall()
    return heads, vectors, view_rows(site)


def test_after_losing_the_database_and_the_home_everything_is_equal(site, installations, tmp_path, database):
    url = site.grant("shop", ["mira"]).database_url
    before, name = state(site), url.rpartition("/")[2]
    backup = shutil.copytree(CommandLine.of(site).json("backup")["path"], tmp_path / "carried away")
    with database.connection() as admin:
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
        admin.execute(f'DROP ROLE "{psycopg.conninfo.conninfo_to_dict(url)["user"]}"')
        admin.execute(f"CREATE DATABASE {name}")

    fresh = installations(database_url=f"{database.url.rpartition('/')[0]}/{name}")
    restored = CommandLine.of(fresh).json("restore", backup)
    assert (restored["personas"], restored["lost_events"], restored["notes"]) == (2, 0, [])
    assert state(fresh) == before
    verification = fresh.verify()
    assert (verification.ok, verification.restores, verification.unsigned) == (True, [], 0)
    assert fresh.persona("mira").perceive_many([{"text": "note 3 猫", "id": 3}]).added == 0
    with psycopg.connect(url) as shop:
        assert shop.execute("SELECT persona FROM memory.personas").fetchall() == [("mira",)]


def test_a_restore_that_loses_events_starts_an_epoch_that_old_heads_accept(site, tmp_path):
    backup, mira = site.backup().path, site.persona("mira")
    saved_head = mira.head
    mira.perceive("Lost to the restore.")
    site.create_persona("newcomer")
    assert mira.recall("lost to the restore")
    site.verify()
    old_heads = shutil.copytree(site._installation.config.home / "audit", tmp_path / "old heads")

    CommandLine.of(site).run("restore", backup, status=1)
    assert site.restore(backup).lost_events == 2
    mira.perceive("A new branch.")
    assert "Lost" not in repr(mira.recall("lost to the restore"))
    assert [each.name for each in site.personas()] == ["fork", "mira"]
    for result in (site.verify(heads=old_heads), site.verify()):
        [restore] = [each for each in result.restores if each.persona == "mira"]
        assert (result.ok, restore.seq, restore.abandoned_seq, restore.epoch) == (
            True,
            saved_head + 1,
            saved_head + 1,
            1,
        )

    site.restore(backup)
    assert [each.epoch for each in site.verify("mira").restores] == [2]
    assert site.verify().ok
    assert site.drill(site.backup().path).personas == 2


def test_a_restore_backs_up_what_it_replaces_and_that_is_never_the_latest(installations):
    site = installations(backups_kept=1)
    mira = site.create_persona("mira")
    mira.perceive("My bank password is zebraquartz.")
    scheduled = upkeep.back_up(site._installation, None, scheduled=True).path
    store = Path(scheduled).parent
    mira.perceive("Newer than the backup.")

    replaced = CommandLine.of(site).json("restore", store, "--yes")["replaced_backup"]
    assert not mira.log(grep="Newer")
    assert [(each.path, each.replaced) for each in site.backups()] == [(scheduled, False), (replaced, True)]
    assert site.restore(store).path == site.drill().path == scheduled

    mira.forget(2)
    upkeep.back_up(site._installation, None, scheduled=True)
    site.restore(replaced)
    assert [event.body["text"] for event in mira.log(types=["message"]) if event.body] == ["Newer than the backup."]
    assert site.verify().ok


def test_nothing_is_restored_if_what_it_replaces_cannot_be_backed_up(installations, tmp_path, monkeypatch):
    # The write then fails while the log is still being read.
    monkeypatch.setattr("memory_platform.archive.sealing.PART_BYTES", 20_000)
    (tmp_path / "a file").touch()
    site = installations(backup_store=str(tmp_path / "a file"))
    mira = site.create_persona("mira")
    backup = site.backup(tmp_path / "elsewhere").path
    mira.perceive_many({"text": "Newer than the backup."} for _ in range(300))
    with pytest.raises(ServiceError, match=r"Nothing was restored.*MEMORY_PLATFORM_BACKUP_STORE"):
        site.restore(backup)
    assert mira.head == 301
    assert installations().restore(backup).replaced_backup is None


@pytest.mark.parametrize("change", ["saw = '{NULL}'", "at = '294276-12-30'"])
def test_a_log_that_cannot_be_read_does_not_stop_a_restore(installations, change):
    site = installations()
    mira, other = site.create_persona("mira"), site.create_persona("other")
    backup = site.backup().path
    other.perceive("Newer than the backup.")
    tamper(site, mira, f"UPDATE log.event SET {change} WHERE persona = %(p)s")
    assert [problem.persona for problem in site.verify().problems] == ["mira"]

    restored = site.restore(backup)
    assert restored.notes == [f"The log of mira could not be read, so {restored.replaced_backup} lacks it."]
    site.restore(restored.replaced_backup)
    assert other.log(grep="Newer")


def test_a_cut_or_altered_backup_is_refused_and_the_target_untouched(site, tmp_path):
    backup = Path(site.backup().path)
    site.persona("mira").perceive("Only in the target.")
    site.persona("mira").catch_up()
    before, files = state(site), sorted(backup.iterdir())
    damages = [lambda content: content[:-3], lambda content: content[:-9] + bytes([content[-9] ^ 1]) + content[-8:]]
    for number, file in enumerate(files):
        for damage in [*damages, None]:
            copy = shutil.copytree(backup, tmp_path / f"copy {number} {id(damage)}")
            (copy / file.name).write_bytes(damage(file.read_bytes())) if damage else (copy / file.name).unlink()
            with pytest.raises(LookupError if file.suffix and not damage else InvalidInputError):
                site.restore(copy)
    assert len(files) > 10
    assert [each.path for each in site.backups()] == [str(backup)]
    assert state(site) == before


def test_a_backup_with_forged_checksums_is_still_refused(site):
    backup, before = Path(site.backup().path), state(site)

    def forge(part, change):
        content = gzip.compress(change(gzip.decompress((backup / part["sha256"]).read_bytes())))
        part.update(sha256=hashlib.sha256(content).hexdigest(), size=len(content))
        (backup / part["sha256"]).write_bytes(content)

    def forge_events(content):
        manifest = json.loads(content)
        forge(manifest["streams"][1]["chunks"][1]["parts"][0], lambda lines: lines.replace(b"note", b"lie"))
        return json.dumps(manifest).encode()

    header = json.loads((backup / "backup.json").read_text())
    forge(header["manifest"][0], forge_events)
    (backup / "backup.json").write_text(json.dumps(header, separators=(",", ":")))
    with pytest.raises(InvalidInputError, match="wrong at event 11"):
        site.restore(backup)
    assert state(site) == before
    assert [each.path for each in site.backups()] == [str(backup)]


def test_a_rewritten_log_is_neither_backed_up_nor_restored(site, installations):
    site.verify()
    tamper(site, site.persona("mira"), *rewritten_body(12))
    with pytest.raises(ServiceError, match="no backup was made"):
        site.backup()
    forger = installations(database_url=site.status().database_url)
    forger.acknowledge_damage()
    with pytest.raises(InvalidInputError, match="rewritten"):
        site.restore(forger.backup().path)


def test_a_newer_backup_can_follow_an_older_one_that_was_restored_and_used(site, installations):
    older = site.backup().path
    for text in ("One.", "Two."):
        site.persona("mira").perceive(text)
    newer, there = site.backup().path, installations()
    there.restore(older)
    there.persona("mira").perceive("Another branch.")
    assert there.verify().ok
    there.restore(newer)
    assert [row["text"] for row in there.sql("SELECT text FROM messages ORDER BY seq DESC LIMIT 1")] == ["Two."]
    assert there.verify().ok


def test_a_pack_of_a_restored_persona_can_follow_an_earlier_pack(site, installations, tmp_path):
    mira, there = site.persona("mira"), installations()
    there.import_files(mira.export(tmp_path / "first").path)
    backup = site.backup().path
    mira.perceive("Lost.")
    site.restore(backup)
    there.import_files(mira.export(tmp_path / "second").path)
    verification = there.verify()
    assert (verification.ok, verification.unsigned) == (True, 0)


def test_a_broken_log_fails_the_backup_visibly(site):
    tamper(site, site.persona("mira"), "DELETE FROM log.body WHERE persona = %(p)s AND seq = 9")
    with pytest.raises(ServiceError, match="wrong at event 9"):
        site.backup()
    assert list((site._installation.config.home / "backups").iterdir()) == []
    assert not site.status().upkeep["backup"].ok


def test_a_backup_reuses_what_is_unchanged_and_still_stands_alone(site, installations):
    first = site.backup()
    site.persona("mira").perceive("One more.")
    site.persona("mira").catch_up()
    largest = max(Path(first.path).iterdir(), key=lambda part: part.stat().st_size)
    second = site.backup()
    assert second.reused_bytes > 3 * second.written_bytes

    largest.write_bytes(b"rot, in both of the backups that link to it")
    third = site.backup()
    for older in (first, second):
        shutil.rmtree(older.path)
    there = installations()
    there.restore(Path(third.path).parent)
    assert state(there) == state(site)


def test_a_backup_is_consistent_while_writes_go_on(site, installations):
    mira, done = site.persona("mira"), threading.Event()

    def write():
        for number in range(5_000):
            if not done.is_set():
                mira.perceive(f"meanwhile {number}")

    writer = threading.Thread(target=write)
    start = mira.head
    writer.start()
    eventually(lambda: mira.head > start)
    backup = site.backup().path
    done.set()
    writer.join()
    there = installations()
    there.restore(backup)
    copied = there.persona("mira").log()
    assert start < len(copied) < mira.head
    assert copied == mira.log(known_at=len(copied))
    assert there.verify().ok


def test_an_encrypted_backup_shows_nothing_and_needs_its_passphrase(installations, llm):
    site = populated(installations(llm_url=llm.url, backup_passphrase="correct horse 马"), llm)
    site.backup()
    backup = site.backup()
    assert backup.reused_bytes > 0
    for file in Path(backup.path).iterdir():
        assert b"mira" not in file.read_bytes()
        with pytest.raises(gzip.BadGzipFile):
            gzip.decompress(file.read_bytes())
    for passphrase in (None, "wrong"):
        with pytest.raises(InvalidInputError, match="BACKUP_PASSPHRASE"):
            installations(backup_passphrase=passphrase).restore(backup.path)
    there = installations(backup_passphrase="correct horse 马")
    there.restore(backup.path)
    assert state(there) == state(site)


def test_retention_removes_only_old_scheduled_backups(installations):
    site = installations(backups_kept=2)
    site.create_persona("mira")
    by_hand = site.backup().path
    abandoned = Path(by_hand).with_name("20200101T000000.000000Z")
    abandoned.mkdir()
    scheduled = [upkeep.back_up(site._installation, None, scheduled=True).path for _ in range(4)]
    assert [each.path for each in site.backups()] == [by_hand, *scheduled[2:]]
    assert not abandoned.exists()


def test_a_drill_tells_a_good_backup_from_a_bad_one_and_leaves_nothing(site, database):
    backup, before = Path(site.backup().path), state(site)
    assert site.drill().personas == 2
    assert site.status().upkeep["drill"].ok
    next(part for part in backup.iterdir() if not part.suffix).write_bytes(b"rot")
    with pytest.raises(InvalidInputError):
        site.drill()
    assert not site.status().upkeep["drill"].ok
    assert state(site) == before
    with database.connection() as admin:
        assert admin.execute("SELECT FROM pg_database WHERE datname LIKE 'memory_drill%'").rowcount == 0
