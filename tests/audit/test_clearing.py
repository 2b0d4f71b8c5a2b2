import json
import shutil
import threading
import time
from contextlib import nullcontext
from dataclasses import asdict, replace

import psycopg
import pytest

import memory_platform
from memory_platform import InvalidInputError
from memory_platform.erasure import scrubbing
from memory_platform.errors import BusyError
from memory_platform.services import rewriting
from memory_platform.services.files import scratch_folder
from tests.support.command_line import CommandLine
from tests.support.files import files_holding
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def own_home(tmp_path_factory):
    return tmp_path_factory.mktemp("cleared")


@pytest.fixture(scope="module")
def embedded(own_home):
    """With a Postgres of its own, whose files are searched."""
    off = dict.fromkeys(("backup_every_hours", "audit_every_hours", "drill_every_hours"), 0)
    with memory_platform.connect(own_home, clearing_wait_s=60, **off) as platform:
        yield platform
        platform.down()


def test_no_file_in_the_home_holds_what_was_forgotten_or_deleted(embedded, own_home):
    mira, doomed = embedded.create_persona("mira"), embedded.create_persona("Perpetua")
    seq = mira.perceive("My bank password is zebraquartz.", conversation="zebraquartz").seq
    mira.perceive("I like tea.")
    doomed.perceive("The safe is behind the yakopal.")
    for each in (mira, doomed):
        each.catch_up()
    embedded.backup()
    with pytest.raises(InvalidInputError):
        embedded.sql("SELECT 'zebraquartz\nzebraquartz'::int")
    scratch = embedded._installation.config.folder("scratch")
    (scratch / "of a killed import").mkdir()
    (scratch / "of a killed import" / "pipe").write_text("zebraquartz")
    holders = {path.split("/")[0] for path in files_holding(own_home, "zebraquartz")}
    assert holders == {"postgres", "backups", "logs", "scratch"}

    with scratch_folder(scratch) as of_a_running_import:
        receipt = mira.forget(seq).receipt
        assert of_a_running_import.exists()
    assert (receipt.pending, files_holding(own_home, "zebraquartz")) == ([], [])
    assert receipt.erased["message.perceived"] == 1
    doomed.delete()
    assert files_holding(own_home, "yakopal") == files_holding(own_home, "Perpetua") == []
    assert embedded.drill().personas == 1
    assert embedded.verify(receipt=receipt).notes == ["No file in reach holds erased text."]


def test_the_copy_that_a_crash_left_of_a_table_is_cleared_but_not_a_table_in_the_making(embedded, own_home):
    mira, data = embedded.create_persona("crashed"), own_home / "postgres" / "data"
    seq = mira.perceive("The key is under the lynxberyl.").seq
    with embedded._database.connection() as connection, embedded._database.connection() as other:
        connection.execute("CHECKPOINT")
        [(path,)] = connection.execute("SELECT pg_relation_filepath('log.body')")
        shutil.copy(data / path, (data / path).with_name("999999999"))
        with other.transaction(force_rollback=True):
            other.execute("CREATE TABLE public.in_the_making AS SELECT 1")
            with pytest.raises(BusyError):
                scrubbing._empty_orphans(connection, time.monotonic())
    assert mira.forget(seq).receipt.pending == []
    assert files_holding(own_home, "lynxberyl") == []


def test_large_tables_are_cleared_without_locking_them(embedded, own_home, monkeypatch):
    mira = embedded.create_persona("large")
    mira.perceive("A long one. " + "".join(f"{number:x} " for number in range(3_000)))
    seq = mira.perceive("I owe money to owlgarnet.").seq
    mira.catch_up()
    monkeypatch.setattr(scrubbing, "BYTES_A_SECOND", 70_000)
    in_use = []
    monkeypatch.setattr(rewriting, "rewrite_in_use", noting(rewriting.rewrite_in_use, in_use))
    assert mira.forget(seq).receipt.pending == []
    assert "log.body" in in_use
    assert files_holding(own_home, "owlgarnet") == []
    assert mira.perceive("Still here.").added
    assert (embedded.verify().ok, embedded.replay("large", check=True).ok) == (True, True)


def test_what_an_open_transaction_holds_up_is_pending_until_a_worker_clears_it(embedded, own_home):
    mira = embedded.create_persona("hurried")
    seq = mira.perceive("My PIN is newtopaz.").seq
    with memory_platform.connect(own_home, clearing_wait_s=1) as hurried, embedded._database.snapshot() as old:
        old.execute("SELECT 1")
        receipt = hurried.persona("hurried").forget(seq).receipt
    assert "An open transaction" in receipt.pending[0]
    assert "still hold" in embedded.verify(receipt=receipt).notes[0]
    assert files_holding(own_home, "newtopaz")
    embedded.up(workers=1)
    eventually(lambda: "No file" in embedded.verify(receipt=receipt).notes[0])
    assert files_holding(own_home, "newtopaz") == []


def noting(rewrite, tables):
    return lambda connection, table, deadline: (tables.append(table), rewrite(connection, table, deadline))


def test_a_table_that_is_rewritten_in_use_misses_no_write(new_database, monkeypatch):
    monkeypatch.setattr(rewriting, "_BATCH_PAGES", 2)
    url, stopping = new_database(), threading.Event()
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute("""
            CREATE EXTENSION amcheck;
            CREATE TABLE t (id int PRIMARY KEY, dropped text, n int, words text);
            CREATE INDEX ON t (n) WHERE n > 0;
            INSERT INTO t SELECT id, 'x', 0, repeat(md5(id::text), 1 + id / 1990 * 9000)
            FROM generate_series(1, 2000) id;
            ALTER TABLE t DROP dropped, ADD added int DEFAULT 7;
            CREATE TABLE twin AS TABLE t
        """)

        def write():
            with psycopg.connect(url) as writer:
                for step in range(1, 10**6):
                    for table in ("t", "twin"):
                        writer.execute(f"UPDATE {table} SET n = n + 1 WHERE id % 97 = {step % 97}")
                        writer.execute(f"DELETE FROM {table} WHERE id = {step * 37 % 1900}")
                        writer.execute(f"INSERT INTO {table} VALUES ({5000 + step}, 1, 'new', 0)")
                    writer.commit()
                    if stopping.wait(0.002):
                        return

        files = "SELECT array_agg(relfilenode) FROM pg_class WHERE relname IN ('t', 't_pkey', 't_n_idx')"
        [before], writer = admin.execute(files).fetchone(), threading.Thread(target=write)
        writer.start()
        try:
            for _ in range(2):
                rewriting.rewrite_in_use(admin, "public.t", time.monotonic() + 60)
            assert writer.is_alive()
        finally:
            stopping.set()
            writer.join()
        assert set(before).isdisjoint(admin.execute(files).fetchone()[0])
        assert admin.execute("(TABLE t EXCEPT TABLE twin) UNION ALL (TABLE twin EXCEPT TABLE t)").fetchall() == []
        assert admin.execute("SELECT * FROM verify_heapam('t', check_toast => true)").fetchall() == []
        admin.execute("SELECT bt_index_check('t_pkey', true), bt_index_check('t_n_idx', true)")
        admin.execute("VACUUM FULL t")
        admin.execute("DROP TABLE t")


def test_an_outside_server_is_not_locked_for_long_unasked(installations, monkeypatch):
    site = installations(clearing_wait_s=3_600)
    mira = site.create_persona("mira")
    monkeypatch.setattr(scrubbing, "BYTES_A_SECOND", 1_000)
    receipt = mira.forget(mira.perceive("A slip.").seq).receipt
    assert "forget --scrub" in receipt.pending[0]
    assert any("outside Postgres" in each for each in receipt.beyond_reach)
    assert site.scrub() == []
    assert site.verify(receipt=receipt).notes == ["No file in reach holds erased text."]


def test_a_receipt_is_checked_and_any_change_to_it_shows(own_platform, installations, tmp_path):
    site, cli = own_platform, CommandLine.of(own_platform)
    mira = site.create_persona("Perpetua")
    seq = mira.perceive("My PIN is 4821.").seq
    assert mira.forget(seq, preview=True).receipt is None
    result = cli.json("forget", seq, "-p", "Perpetua", "--yes")
    assert not any(each in json.dumps(result["receipt"]) for each in ("PIN", "Perpetua", str(tmp_path)))
    (tmp_path / "result.json").write_text(json.dumps(result))
    assert "is genuine: 1 event(s)" in cli.run("verify", tmp_path / "result.json").stdout
    assert site.verify(receipt=result["receipt"]["id"]).ok

    receipt, audit = mira.delete().receipt, site._installation.audit_store.address()
    assert installations().verify(receipt=asdict(receipt), heads=audit).ok
    assert not installations().verify(receipt=receipt).ok
    for change in ({"pending": []}, {"erased": {"message.perceived": 9}}, {"ledger_entries": {}}, {"signature": "zz"}):
        assert "altered" in site.verify(receipt=replace(receipt, **change)).problems[0].problem
    for bad in ({}, asdict(receipt) | {"also": "signed?"}, asdict(receipt) | {"erased": 3}, tmp_path / "nowhere"):
        with pytest.raises(InvalidInputError, match="receipt"):
            site.verify(receipt=bad)
    for name in receipt.ledger_entries:
        (site._installation.config.home / "audit" / "ledger" / name).unlink()
    assert "ledger lacks" in site.verify(receipt=receipt).problems[0].problem


@pytest.mark.parametrize(
    ("meanwhile", "is_rewritten"),
    [
        ("TRUNCATE t; INSERT INTO t VALUES ('B', 2), ('a', 2)", False),
        ("UPDATE t SET n = 2; CREATE INDEX ON t (n)", False),
        ("ALTER TABLE t RENAME n TO old; ALTER TABLE t ADD n int DEFAULT 2", False),
        ("SET LOCAL session_replication_role = replica; UPDATE t SET n = 2", True),
    ],
    ids=["truncated", "indexed", "widened", "triggers off"],
)
def test_a_table_that_is_changed_while_it_is_rewritten_loses_nothing(
    new_database, monkeypatch, meanwhile, is_rewritten
):
    with psycopg.connect(new_database(), autocommit=True) as admin:
        admin.execute("""
            CREATE EXTENSION amcheck;
            CREATE COLLATION by_letter (provider = icu, locale = 'en');
            CREATE TABLE t (id text COLLATE by_letter PRIMARY KEY, n int);
            INSERT INTO t VALUES ('B', 1), ('a', 1)
        """)
        monkeypatch.setattr(rewriting, "_outwait_snapshots", lambda *_: admin.execute(meanwhile))
        with nullcontext() if is_rewritten else pytest.raises(BusyError):
            rewriting.rewrite_in_use(admin, "public.t", time.monotonic() + 60)
        assert admin.execute("SELECT id, n FROM t ORDER BY id").fetchall() == [("a", 2), ("B", 2)]
        admin.execute("SELECT bt_index_check(indexrelid, true) FROM pg_index WHERE indrelid = 't'::regclass")
