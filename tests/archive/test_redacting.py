import shutil
from pathlib import Path

import boto3
import pytest

from memory_platform import InvalidInputError, ServiceError
from memory_platform.archive import backups, manifest
from memory_platform.operations import clearing, upkeep
from memory_platform.services.storage import FolderStore, open_store
from tests.support.files import files_holding, readable
from tests.support.tables import tables_holding

SECRET = "zebraquartz"


@pytest.fixture
def sites(installations, llm, monkeypatch):
    """Installations that clear their backups. Postgres' own files have tests of their own."""
    monkeypatch.setattr(backups, "CHUNK_EVENTS", 10)
    monkeypatch.setattr(clearing.scrubbing, "scrub", lambda *_, **__: None)
    return lambda *arguments, **settings: installations(*arguments, llm_url=llm.url, clearing_wait_s=60, **settings)


def told(site, name="mira"):
    persona = site.create_persona(name)
    persona.perceive_many({"text": f"note {number}"} for number in range(12))
    seq = persona.perceive(f"My bank password is {SECRET}.").seq
    persona.catch_up()
    return persona, seq


def unsealed(path, passphrase):
    backup = manifest.open_backup(open_store(path), "", passphrase)
    return b"".join(block for chunk in backup.manifest.chunks() for block in backup.parts.read(chunk.parts))


def vectors(site):
    with site._database.connection() as connection:
        return connection.execute("SELECT e::text FROM projection.embedding e ORDER BY 1").fetchall()


def test_every_backup_loses_the_text_and_its_vectors_and_still_restores_alone(sites, tmp_path):
    site = sites()
    mira, seq = told(site)
    mira.fork("fork").catch_up()
    first, second = Path(site.backup().path), Path(site.backup().path)
    elsewhere = Path(site.backup(tmp_path / "another disk").path)
    renamed = shutil.copytree(first, first.with_name("before the move"))
    unfinished = shutil.copytree(first, first.with_name("20300101T000000.000000Z"))
    (unfinished / "backup.json").unlink()
    [vector] = site._installation.embeddings.embedder.embed([f"My bank password is {SECRET}."])
    packed = vector.astype(">f2").tobytes()
    assert packed in unsealed(first, None)

    erasure = mira.forget(seq)
    assert (erasure.receipt.pending, files_holding(tmp_path, SECRET)) == ([], [])
    assert "4 backup(s) hold no erased text." in erasure.receipt.cleared
    assert not any(packed in unsealed(each, None) for each in (first, second, elsewhere, renamed))
    shared = [part for part in first.iterdir() if (second / part.name).is_file() and part.name != "backup.json"]
    assert sum(part.samefile(second / part.name) for part in shared) > len(shared) - 2
    assert site.drill(first).personas == 2

    new_host = sites()
    without_ledger = shutil.copytree(renamed, tmp_path / "cut" / "backup", ignore=shutil.ignore_patterns("ledger"))
    with pytest.raises(InvalidInputError, match="no erasure accounts for that"):
        new_host.restore(without_ledger)
    assert new_host.restore(shutil.copytree(renamed, tmp_path / "alone")).erased_again == erasure.erased
    assert vectors(new_host) == vectors(site)
    assert (new_host.verify().ok, new_host.replay(check=True).ok) == (True, True)


def test_a_sealed_backup_is_rewritten_once_its_passphrase_is_known(sites):
    site = sites(backup_passphrase="open sesame")
    mira, seq = told(site)
    backup = site.backup().path
    without = sites(site._installation.config.home, site.status().database_url)
    receipt = without.persona("mira").forget(seq).receipt
    assert "MEMORY_PLATFORM_BACKUP_PASSPHRASE" in receipt.pending[0]
    assert Path(backup).name in site.verify(receipt=receipt).notes[-1]
    assert SECRET.encode() in unsealed(backup, "open sesame")

    upkeep.catch_up_backups(site._installation)
    assert SECRET.encode() not in unsealed(backup, "open sesame")
    assert files_holding(backup, "note 3") == []
    site.restore(backup)
    assert (site.verify().ok, len(mira.recall("note 3", k=1))) == (True, 1)


def test_what_a_restore_replaced_loses_what_was_made_from_it_on_that_branch(sites, llm, tmp_path):
    site = sites()
    mira, seq = told(site)
    backup = site.backup().path
    for message, reply in [("What is my bank password?", f"It is {SECRET}."), ("Is my password safe?", "In Lima.")]:
        llm.say(reply)
        mira.chat(message)
    mira.fork("lost fork").catch_up()
    replaced = site.restore(backup).replaced_backup
    mira.forget(seq)
    assert files_holding(tmp_path, SECRET) == []

    site.restore(replaced)
    assert tables_holding(site._database, SECRET) == []
    assert [event.body["text"] for event in mira.log(types=["reply.generated"]) if event.body] == ["In Lima."]
    assert site.verify().ok


def test_a_deleted_persona_leaves_its_backups_with_its_name_and_its_lost_forks_copies(sites, tmp_path):
    site = sites()
    doomed, _ = told(site, "Perpetua")
    site.create_persona("mira").perceive("I stay.")
    backup = site.backup().path
    doomed.fork("fork").perceive("The fork's own words.")
    replaced = site.restore(backup).replaced_backup
    assert doomed.delete().receipt.deleted_personas == 1
    assert files_holding(tmp_path, SECRET) == files_holding(tmp_path, "Perpetua") == []

    assert site.restore(replaced).lost_events == 0
    assert [each.name for each in site.personas()] == ["fork", "mira"]
    assert site.persona("fork").recall("own words")
    assert site.verify().ok


def test_a_crash_at_any_step_leaves_a_whole_backup_and_the_next_try_finishes(sites, monkeypatch, tmp_path):
    site = sites()
    mira, seq = told(site)
    backup = Path(site.backup().path)
    with monkeypatch.context() as patch:
        patch.setattr(clearing, "clear_backups", lambda *_: None)
        mira.forget(seq)
    original, steps = shutil.copytree(backup, tmp_path / "original" / "backup"), []

    def crashing(act):
        def act_or_crash(*arguments):
            steps.append(act.__name__)
            if len(steps) > allowed:
                raise SystemExit
            act(*arguments)

        return act_or_crash

    for allowed in range(50):  # noqa: B007
        steps.clear()
        with monkeypatch.context() as patch:
            for name in ("write", "remove_files"):
                patch.setattr(FolderStore, name, crashing(getattr(FolderStore, name)))
            try:
                site.scrub()
                break
            except SystemExit:
                assert b"note 3" in unsealed(backup, None)
        assert site.scrub() == []
        assert files_holding(backup, SECRET) == []
        shutil.rmtree(backup)
        shutil.copytree(original, backup)
    assert allowed > 4
    assert site.drill().personas == 1


def test_backups_and_the_ledger_can_live_in_s3_and_no_version_there_keeps_the_text(sites, bucket):
    client = boto3.session.Session().client("s3")
    client.put_bucket_versioning(Bucket="vault", VersioningConfiguration={"Status": "Enabled"})
    for content in (b"first", b"second"):
        client.put_object(Bucket="vault", Key="backups/notes/not ours", Body=content)

    def versions():
        listed = client.list_object_versions(Bucket="vault")["Versions"]
        wanted = ({"Bucket": "vault", "Key": each["Key"], "VersionId": each["VersionId"]} for each in listed)
        return [(each["Key"], readable(client.get_object(**each)["Body"].read())) for each in wanted]

    stores = {"backup_store": f"{bucket}/backups/", "audit_store": f"{bucket}/audit", "backups_kept": 1}
    site = sites(**stores)
    mira, seq = told(site)
    retired, kept = (upkeep.back_up(site._installation, None, scheduled=True) for _ in range(2))
    assert (kept.reused_bytes > 0, [each.path for each in site.backups()]) == (True, [kept.path])
    assert not any(Path(retired.path).name in key for key, _ in versions())
    site._installation.backup_store.remove_folder(Path(site.backup().path).name)

    erasure = mira.forget(seq)
    assert erasure.receipt.pending == []
    assert not any(SECRET.encode() in content for _, content in versions())
    assert sum("not ours" in key for key, _ in versions()) == 2

    other_host = sites(**stores)
    assert other_host.restore(kept.path).erased_again == erasure.erased
    assert other_host.verify().ok
    with pytest.raises(ServiceError, match="bucket exists"):
        site.backup("s3://Not A Bucket/x")
