"""Erasures that nobody asked for, those that were asked for, and going on after damage."""

import json
import shutil
from contextlib import contextmanager
from itertools import count
from types import SimpleNamespace
from unittest import mock
from uuid import uuid4

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_platform import ServiceError, verify_pack
from memory_platform.audit import verifying
from memory_platform.audit.heads import read_head
from memory_platform.erasure import forgetting
from memory_platform.log.personas import SYSTEM
from memory_platform.operations import upkeep
from tests.support.command_line import CommandLine
from tests.support.serving import serving
from tests.support.superuser import appended, forged_erasure, tamper
from tests.support.tables import tables_holding

SECRET = "zebraquartz"
MINE = "persona = %(p)s"
FORGED_DELETION = (
    appended("persona.deleted"),
    f"UPDATE log.stream SET name = NULL, template_name = NULL, secret = NULL WHERE {MINE}",
    f"DELETE FROM log.body WHERE {MINE} AND seq < (SELECT head FROM log.stream WHERE {MINE})",
)


@pytest.fixture
def site(installations):
    return installations(backups_kept=1)


def signed_persona(site, name="mira"):
    """Event 2 holds the secret."""
    persona = site.create_persona(name)
    persona.perceive_many([{"text": f"My password is {SECRET}."}, {"text": "It rains."}, {"text": "It snows."}])
    site.verify(name)
    return persona


def signed_seq(site, persona):
    return read_head(site._installation.audit_store, persona.id).seq


def copy_of_the_store(site, target):
    return shutil.copytree(site._installation.config.home / "audit", target)


def failing(verification):
    return {problem.persona: problem.seq for problem in verification.problems}


@contextmanager
def crashing_after_the_ledger():
    def write_and_crash(store, entry, write=forgetting.write_entry):
        write(store, entry)
        raise SystemExit

    with mock.patch.object(forgetting, "write_entry", write_and_crash), pytest.raises(SystemExit):
        yield


def test_a_forged_erasure_fails_everywhere_and_pushes_no_backup_out(site, tmp_path):
    mira, other = signed_persona(site), signed_persona(site, "other")
    good = upkeep.back_up(site._installation, None, scheduled=True).path
    tamper(site, mira, *forged_erasure(2))
    other.perceive("Later.")

    [shown] = site.status().damage
    assert (shown.persona, shown.seq) == ("mira", 5)
    assert shown.problem == "The ledger doesn't vouch for this erasure, and the body of event 2 is gone."
    assert site.verify(heads=copy_of_the_store(site, tmp_path / "copy")).problems == [shown]
    site._installation.sign_heads()
    assert (signed_seq(site, mira), signed_seq(site, other)) == (4, 5)
    assert site.verify().problems == site.status().damage == [shown]
    for work in (
        lambda: upkeep.audit(site._installation),
        lambda: upkeep.back_up(site._installation, None, scheduled=True),
        lambda: mira.export(tmp_path / "pack"),
        site.accept_rollback,
    ):
        with pytest.raises(ServiceError, match=r"verify|acknowledge"):
            work()
    assert {check.name: check.passed for check in site.doctor()}["logs"] is False
    assert ([each.path for each in site.backups()], signed_seq(site, mira)) == ([good], 4)

    site.restore(good)
    assert mira.log(grep=SECRET)
    assert site.verify().problems == site.status().damage == []


def test_each_kind_of_forgery_is_refused_by_the_signer_and_can_be_acknowledged(site, installations):
    def forked(name):
        return appended("persona.forked", f"'{json.dumps({'name': name, 'origin': str(uuid4())})}'")

    forgeries = {
        "body not yet deleted": forged_erasure(2)[:1],
        "names nothing": [appended("log.erased")],
        "deleted": FORGED_DELETION,
        "deletion only logged": FORGED_DELETION[:1],
        "forked": [forked("forked")],
    }
    victims = [(signed_persona(site, name), statements) for name, statements in forgeries.items()]
    site.grant("shop", "all")
    template = site.templates.create("helper")
    victims += [
        (signed_persona(site, "origin").fork("fork"), forged_erasure(2)),
        (template, forged_erasure(1)),
        (site.templates.create("doomed"), FORGED_DELETION),
        (SimpleNamespace(id=SYSTEM), forged_erasure(1)),
    ]
    assert site.verify().ok
    before = [signed_seq(site, victim) for victim, _ in victims]
    for victim, statements in victims:
        tamper(site, victim, *statements)

    assert len(site.status().damage) == len(victims)
    site._installation.sign_heads()
    assert [signed_seq(site, victim) for victim, _ in victims] == before
    assert sorted(failing(site.verify()).values()) == sorted(seq + 1 for seq in before)

    site.acknowledge_damage()
    assert [signed_seq(site, victim) for victim, _ in victims] == [seq + 2 for seq in before]
    assert site.persona("body not yet deleted").log(grep=SECRET)
    upkeep.audit(site._installation)
    assert len(site.verify().acknowledged) == len(victims)
    there = installations()
    there.restore(site.backup().path)
    assert there.verify().problems == []


def test_an_entry_vouches_only_for_the_personas_that_it_covers(site, installations, tmp_path):
    mira, there = signed_persona(site), installations()
    twin = mira.fork("twin")
    there.import_files(mira.fork("traveller").export(tmp_path / "out").path)
    there.persona("traveller").forget(2)
    site.import_files(there.persona("traveller").export(tmp_path / "back").path)
    for at in (None, 3):
        site.persona("traveller").fork(f"fork at {at}", at=at)
    assert site.verify().ok

    tamper(site, twin, *forged_erasure(2))
    origin = json.dumps({"name": "mira", "origin": str(site.persona("traveller").id)})
    tamper(site, mira, appended("persona.forked", f"'{origin}'"), *forged_erasure(2))
    assert failing(site.verify()) == {"mira": 5, "twin": 6}


def test_a_log_or_a_ledger_entry_that_cannot_be_read_leaves_no_other_log_unsigned(site):
    erased, unreadable, other = (signed_persona(site, name) for name in ("a", "b", "c"))
    (site._installation.config.home / "audit" / "ledger").mkdir()
    (site._installation.config.home / "audit" / "ledger" / "torn.json").write_text("{")
    for persona in (unreadable, other):
        persona.perceive("Later.")
    tamper(site, unreadable, f"UPDATE log.event SET at = '294276-12-30' WHERE {MINE} AND seq = 5")
    other.perceive("Later still.")
    erased.forget(2)
    assert [signed_seq(site, each) for each in (erased, unreadable, other)] == [4, 4, 6]


def test_a_vanished_persona_fails_the_backup(site):
    mira = signed_persona(site)
    tamper(site, mira, *(f"DELETE FROM log.{table} WHERE {MINE}" for table in ("event", "body", "stream")))
    with pytest.raises(ServiceError, match="no backup was made"):
        site.backup()
    assert [problem.persona for problem in site.status().damage] == [str(mira.id)]


def test_real_work_neither_completes_a_forgery_nor_covers_for_it(site, tmp_path):
    mira = signed_persona(site)
    pack = mira.export(tmp_path / "pack").path
    tamper(site, mira, forged_erasure(3)[0], *forged_erasure(4))

    assert mira.forget(2).erased == 1
    site.import_files(pack)
    assert tables_holding(site._database, SECRET) == []
    assert mira.log(grep="It rains")
    assert failing(site.verify()) == {"mira": 5}
    assert mira.delete().erased > 0
    assert site.verify().ok


def test_what_a_forger_deleted_can_still_be_forgotten_for_real(site):
    mira = signed_persona(site)
    mira.catch_up()
    backup = site.backup().path
    tamper(site, mira, *forged_erasure(2))
    assert 2 in [each.seq for each in mira.forget(2).events]
    assert tables_holding(site._database, SECRET) == []
    site.restore(backup)
    assert tables_holding(site._database, SECRET) == []


@pytest.mark.parametrize("erase", [lambda mira: mira.forget(2), lambda mira: mira.delete()], ids=["forget", "delete"])
@pytest.mark.parametrize("then", ["verify", "backup"])
def test_a_crash_after_the_ledger_is_no_alarm_and_the_erasure_gets_finished(site, tmp_path, erase, then):
    mira = signed_persona(site)
    mira.fork("fork")
    with crashing_after_the_ledger():
        erase(mira)
    mira.perceive("After the crash.")
    mira.catch_up()

    audited = site.verify(heads=copy_of_the_store(site, tmp_path / "copy"))
    assert (audited.ok, site.status().damage) == (True, [])
    assert "interrupted" in audited.notes[0]
    getattr(site, then)()
    assert tables_holding(site._database, SECRET) == []
    assert (site.verify().problems, site.verify().notes) == ([], [])


@pytest.mark.parametrize("step", ["read_heads", "read_ledger"])
def test_an_erasure_that_commits_while_verify_runs_is_no_alarm(site, monkeypatch, step):
    mira, real = signed_persona(site), getattr(verifying, step)

    def interrupted(*arguments):
        monkeypatch.setattr(verifying, step, real)
        mira.forget(2)
        found = real(*arguments)
        mira.forget(3)
        return found

    monkeypatch.setattr(verifying, step, interrupted)
    assert site.verify().problems == []
    assert site.verify().erased == 2


def test_an_auditor_with_an_old_copy_tells_real_erasures_from_forged_ones(site, installations, tmp_path):
    mira, doomed = signed_persona(site), signed_persona(site, "doomed")
    copy = copy_of_the_store(site, tmp_path / "copy")
    auditor = installations(database_url=site.grant("audit", "all", auditor=True).database_url)
    mira.forget(2)
    mira.fork("fork", at=3)
    doomed.delete()
    site.templates.create("helper")
    site.templates.delete("helper")
    assert site.verify(heads=copy).problems == []
    assert auditor.verify(heads=copy).problems == auditor.verify().problems == []
    assert any("no head of fork" in note for note in auditor.verify(heads=copy).notes)

    with site._database.connection() as connection:
        [real] = connection.execute("SELECT body FROM log.body WHERE persona = %s AND seq = 5", [mira.id]).fetchone()
    tamper(site, mira, forged_erasure(3)[0].replace("'{}'", f"'{real}'"), forged_erasure(3)[1])
    assert failing(auditor.verify(heads=copy)) == {"mira": 6}


def test_an_acknowledgement_is_logged_and_excuses_nothing_else(site):
    mira, cli = signed_persona(site), CommandLine.of(site)
    mira.catch_up()
    tamper(site, mira, *forged_erasure(2), appended("damage.acknowledged", """'{"seq": 5, "problem": ""}'"""))
    assert "DAMAGED   mira" in cli.run("status").stdout
    cli.run("acknowledge", status=1)
    assert cli.json("acknowledge", "--dry-run")["preview"]
    assert "memory-platform acknowledge" in cli.run("verify", status=1).stdout

    [problem] = cli.json("acknowledge", "--reason", "A bad script.", stdin="y\n")["problems"]
    [logged] = mira.log(last=1)
    assert (logged.type, logged.actor) == ("damage.acknowledged", "login:memory_admin")
    assert logged.body == {"seq": problem["seq"], "problem": problem["problem"], "reason": "A bad script."}
    assert "Acknowledged damage in mira" in cli.run("verify").stdout
    assert site.replay(check=True).ok
    assert cli.json("acknowledge", "--yes")["problems"] == []

    tamper(site, mira, f"DELETE FROM log.body WHERE {MINE} AND seq = 3")
    assert failing(site.verify()) == {"mira": 3}


def test_the_last_good_backup_outlives_an_acknowledgement_and_restoring_it_ends_that(site):
    mira = signed_persona(site)
    good = upkeep.back_up(site._installation, None, scheduled=True).path
    tamper(site, mira, f"DELETE FROM log.body WHERE {MINE} AND seq = 2")
    site.acknowledge_damage("mira")
    later = [upkeep.back_up(site._installation, None, scheduled=True).path for _ in range(2)]
    assert [each.path for each in site.backups()] == [good, later[1]]
    assert site.drill().path == later[1]

    site.restore(good)
    assert mira.log(grep=SECRET)
    tamper(site, mira, f"DELETE FROM log.body WHERE {MINE} AND seq = 2")
    assert failing(site.verify()) == {"mira": 2}


def test_an_acknowledgement_that_no_trusted_key_signed_counts_for_nothing(site):
    mira = signed_persona(site)
    tamper(site, mira, *forged_erasure(2))
    site.acknowledge_damage()
    [file] = (site._installation.config.home / "audit" / "ledger").iterdir()
    entry = json.loads(file.read_text())
    entry["acknowledged"]["fingerprints"].append("0" * 32)
    file.write_text(json.dumps(entry))
    assert failing(site.verify()) == {"mira": 5}


def test_acknowledged_damage_goes_along_into_forks_and_packs(site, installations, tmp_path):
    mira, there = signed_persona(site), installations()
    tamper(site, mira, *forged_erasure(2), f"UPDATE log.body SET body = replace(body, 'rains', 'pours') WHERE {MINE}")
    site.acknowledge_damage()
    mira.fork("whole")
    mira.fork("early", at=3)
    assert site.verify().ok

    pack = mira.export(tmp_path / "pack").path
    assert (verify_pack(pack).ok, verify_pack(pack).acknowledged[0].seq) == (True, 3)
    assert "an admin acknowledged" in there.import_files(pack).notes[0]
    there.import_files(pack, "as a fork")
    assert (there.verify().ok, len(there.verify().acknowledged)) == (True, 2)


def test_damage_is_seen_and_acknowledged_over_http(site):
    mira = signed_persona(site)
    tamper(site, mira, *forged_erasure(2))
    token = site.tokens.create(scope="admin")
    with serving(CommandLine.of(site)) as server, server.http(token.token) as admin:
        [problem] = admin.get("/api/damage").json()
        assert "memory_platform_damaged_logs 1.0" in admin.get("/metrics").text
        answer = admin.post("/api/damage/acknowledge", json={"persona": "mira"}).json()
        assert (answer["problems"], admin.get("/api/damage").json()) == ([problem], [])
    assert token.id in mira.log(types=["damage"])[0].actor


HONEST = ("forget", "crash", "fork", "delete", "broadcast", "backup", "restore", "pack")


def test_no_honest_work_raises_an_alarm_and_a_forgery_after_it_always_does(installations, tmp_path):

    @settings(max_examples=6)
    @given(st.lists(st.tuples(st.sampled_from(HONEST), st.integers(0, 99)), min_size=6, max_size=9))
    def live(steps):
        site, new_names = installations(), (f"persona {number}" for number in count())
        first = signed_persona(site, next(new_names))
        backup, pack = site.backup().path, first.export(tmp_path / "pack").path
        for step, choice in steps:
            names = [each.name for each in site.personas()]
            persona = site.persona(names[choice % len(names)])
            seq = persona.perceive(f"note {choice}").seq
            if step == "forget":
                persona.forget(persona.log(types=["message"])[0].seq, seq)
            elif step == "crash":
                with crashing_after_the_ledger():
                    persona.forget(seq)
            elif step == "fork":
                persona.fork(next(new_names), at=1 + choice % seq)
            elif step == "delete" and len(names) > 1:
                persona.delete(keep_forks=choice % 2 == 0)
            elif step == "broadcast" and len(names) > 1:
                persona.forget(persona.broadcast("News.", to=[name for name in names if name != persona.name]).seq)
            elif step == "backup":
                backup = site.backup().path
            elif step == "restore":
                site.restore(backup)
                signed_persona(site, next(new_names))
            elif step == "pack":
                site.import_files(pack, next(new_names))
            assert site.status().damage == []
        assert site.verify().problems == []

        victim = site.persona(site.personas()[0].name)
        tamper(site, victim, *forged_erasure(victim.perceive("Never forgotten.").seq))
        assert failing(site.verify()) == {victim.name: victim.head}
        site.close()

    live()
