import json
import shutil

import pytest

from memory_platform import ServiceError
from memory_platform.audit.heads import read_head
from tests.support.command_line import CommandLine
from tests.support.superuser import FIX_HEAD, RECHAIN, cut_after, rewritten_body, tamper

MINE = "persona = %(p)s"


def with_history(platform, name):
    """Ten events, signed at 4 and at 10."""
    persona = platform.create_persona(name)
    for number in range(2, 11):
        persona.perceive(f"note {number}", id=str(number))
        if number in (4, 10):
            assert platform.verify(name).ok
    return persona


TAMPERING = {
    "an edited body": (
        6,
        "body was altered",
        [f"UPDATE log.body SET body = replace(body, 'note', 'lie') WHERE {MINE} AND seq >= 6"],
    ),
    "a body shifted into its salt": (
        6,
        "body was altered",
        [f"UPDATE log.body SET salt = salt || '{{', body = substr(body, 2) WHERE {MINE} AND seq = 6"],
    ),
    "an edited time": (5, "hash is wrong", [f"UPDATE log.event SET at = at + '1 us' WHERE {MINE} AND seq = 5"]),
    "an infinite time": (5, "hash is wrong", [f"UPDATE log.event SET at = 'infinity' WHERE {MINE} AND seq = 5"]),
    "an edited actor": (5, "hash is wrong", [f"UPDATE log.event SET actor = 'x' WHERE {MINE} AND seq = 5"]),
    "an edited link": (5, "hash is wrong", [f"UPDATE log.event SET saw = ARRAY[uid] WHERE {MINE} AND seq = 5"]),
    "a removed key": (5, "hash is wrong", [f"UPDATE log.event SET key = NULL WHERE {MINE} AND seq = 5"]),
    "a removal": (7, "missing", [f"DELETE FROM log.event WHERE {MINE} AND seq = 7"]),
    "a reordering": (
        5,
        "hash is wrong",
        [
            statement
            for table in ("event", "body")
            for statement in (
                f"UPDATE log.{table} SET seq = -seq WHERE {MINE} AND seq IN (5, 6)",
                f"UPDATE log.{table} SET seq = 11 + seq WHERE {MINE} AND seq < 0",
            )
        ],
    ),
    "an event before the first": (
        0,
        "out of place",
        [
            f"INSERT INTO log.event SELECT persona, 0, gen_random_uuid(), "
            "at, recorded_at, type, actor, sources, saw, "
            f"NULL, commitment, hash FROM log.event WHERE {MINE} AND seq = 2"
        ],
    ),
    "a missing body": (8, "no erasure", [f"DELETE FROM log.body WHERE {MINE} AND seq = 8"]),
    "a cut tail": (8, "was cut", cut_after(7)),
    "a lowered head": (8, "its head", [f"UPDATE log.stream SET head = 7 WHERE {MINE}"]),
    "a rewritten chain": (5, "from 5 to 10", rewritten_body(6)),
    "a closed stream": (11, "was closed", [f"UPDATE log.stream SET secret = NULL WHERE {MINE}"]),
    "a hidden name": (11, "name was changed", [f"UPDATE log.stream SET name = NULL WHERE {MINE}"]),
    "a vanished persona": (
        1,
        "vanished",
        [f"DELETE FROM log.{table} WHERE {MINE}" for table in ("event", "body", "stream")],
    ),
}


def test_every_kind_of_tampering_is_caught_at_its_first_event(own_platform):
    personas = {kind: with_history(own_platform, kind) for kind in TAMPERING}
    with_history(own_platform, "untouched")
    for kind, (_, _, statements) in TAMPERING.items():
        tamper(own_platform, personas[kind], *statements)

    result = own_platform.verify()
    found = {problem.persona: problem for problem in result.problems}
    assert not result.ok
    assert len(found) == len(TAMPERING)
    for kind, (seq, cause, _) in TAMPERING.items():
        problem = found.get(kind) or found[str(personas[kind].id)]
        assert (problem.seq, cause in problem.problem) == (seq, True), (kind, problem)
    assert own_platform.verify("untouched").ok
    assert own_platform.status().damage == sorted(result.problems, key=lambda problem: problem.persona)


def test_every_kind_of_tampering_can_be_acknowledged_and_then_backed_up(own_platform, installations):
    personas = [with_history(own_platform, kind) for kind in TAMPERING]
    for persona in personas:
        tamper(own_platform, persona, *TAMPERING[persona.name][2])

    assert len(own_platform.acknowledge_damage().problems) == len(TAMPERING)
    for persona in personas[:-1]:
        persona.perceive("Life goes on.")
    assert own_platform.verify().problems == own_platform.status().damage == []
    assert own_platform.verify().unsigned == 0
    there = installations()
    there.restore(own_platform.backup().path)
    assert there.verify().problems == []
    assert [each.name for each in there.personas()] == sorted(set(TAMPERING) - {"a vanished persona"})


def test_a_restore_keeps_every_kind_of_tampered_log_that_it_replaces(own_platform):
    personas = [with_history(own_platform, kind) for kind in TAMPERING]
    good = own_platform.backup().path
    for persona in personas:
        tamper(own_platform, persona, *TAMPERING[persona.name][2])
    personas[0].perceive("Only in the damaged log.")

    restored = own_platform.restore(good)
    assert own_platform.verify().ok
    assert own_platform.status().damage == []
    assert not personas[0].log(grep="Only in the damaged log")

    own_platform.restore(restored.replaced_backup)
    assert personas[0].log(grep="Only in the damaged log")
    assert "body was altered" in own_platform.verify("an edited body").problems[0].problem


@pytest.mark.parametrize("statements", [cut_after(7), rewritten_body(6)], ids=["cut", "rewritten"])
def test_the_signer_never_covers_for_tampering(own_platform, statements):
    mira = with_history(own_platform, "mira")
    tamper(own_platform, mira, *statements)
    mira.perceive_many({"text": f"later {number}"} for number in range(6))
    own_platform._installation.sign_heads()
    assert read_head(own_platform._installation.audit_store, mira.id).seq == 10
    assert not own_platform.verify().ok


def test_a_forged_restore_does_not_excuse_a_cut_tail(own_platform):
    mira = with_history(own_platform, "mira")
    forged = """
        SELECT log.append(persona, NULL, '{log.restored}', NULL, ARRAY[json_build_object(
            'epoch', 1, 'abandoned_seq', 10, 'abandoned_hash', '00', 'resumed_hash', encode(hash, 'hex'),
            'key_id', 'x', 'signature', '00')::text], NULL, NULL, NULL)
        FROM log.stream WHERE persona = %(p)s
    """
    tamper(
        own_platform, mira, *cut_after(7), forged, f"UPDATE log.stream SET epoch = 1 WHERE {MINE}", RECHAIN, FIX_HEAD
    )
    own_platform._installation.sign_heads()
    [problem] = own_platform.verify().problems
    assert (problem.seq, "no trusted key" in problem.problem) == (8, True)


def test_the_unsigned_tail_is_reported_and_then_signed(platform, persona):
    platform.verify(persona.name)
    persona.perceive("one")
    persona.perceive("two")
    assert [platform.verify(persona.name).unsigned for _ in range(2)] == [2, 0]


def test_an_altered_head_file_is_caught(own_platform):
    mira = with_history(own_platform, "mira")
    path = own_platform._installation.config.home / "audit" / "heads" / f"{mira.id}.json"
    head = json.loads(path.read_text())
    tamper(own_platform, mira, *cut_after(4))
    for content in (json.dumps(head | {"marks": head["marks"][:1]}), "{"):
        path.write_text(content)
        assert "signed head" in own_platform.verify().problems[0].problem
    own_platform.acknowledge_damage()
    assert own_platform.verify().ok
    assert read_head(own_platform._installation.audit_store, mira.id).seq == mira.head == 5


def test_marks_stay_few_and_keep_the_oldest(platform, persona, monkeypatch):
    monkeypatch.setattr("memory_platform.audit.heads._MOST_MARKS", 8)
    for _ in range(30):
        persona.perceive("more")
        platform._installation.sign_heads(persona.id)
    marks = [seq for seq, _ in read_head(platform._installation.audit_store, persona.id).marks]
    assert (len(marks), marks[0], marks[-2:]) == (8, 2, [30, 31])


def test_an_auditor_needs_only_a_login_a_copy_of_the_heads_and_the_key(own_platform, installations, tmp_path):
    mira = with_history(own_platform, "mira")
    with_history(own_platform, "not granted")
    copy = shutil.copytree(own_platform._installation.config.home / "audit", tmp_path / "copy")
    [key] = (copy / "keys").iterdir()
    url = own_platform.grant("audit", ["mira"], auditor=True).database_url
    auditor = CommandLine({"MEMORY_PLATFORM_HOME": str(tmp_path / "auditor"), "MEMORY_PLATFORM_DATABASE_URL": url})
    command = ("verify", "--heads", copy, "--public-key", key)

    result = auditor.json(*command)
    assert (result["ok"], result["personas"], result["events"], result["unsigned"]) == (True, 1, 10, 0)

    stranger = installations()
    with_history(stranger, "other")
    [strangers_key] = (stranger._installation.config.home / "audit" / "keys").iterdir()
    assert "isn't trusted" in auditor.run("verify", "--heads", copy, "--public-key", strangers_key, status=1).stdout

    tamper(own_platform, mira, f"DELETE FROM log.stream WHERE {MINE}")
    assert "vanished" in auditor.run(*command, status=1).stdout


def test_an_apps_login_cannot_pass_for_an_audit(own_platform, installations):
    with_history(own_platform, "mira")
    app = installations(database_url=own_platform.grant("shop", ["mira"]).database_url)
    with pytest.raises(ServiceError, match="may not audit"):
        app.verify()


def test_a_log_longer_than_a_page_verifies_to_its_end(platform, persona, monkeypatch):
    monkeypatch.setattr("memory_platform.log.records._PAGE_EVENTS", 7)
    persona.perceive_many({"text": f"note {number}"} for number in range(20))
    result = platform.verify(persona.name)
    assert (result.ok, result.events) == (True, 21)
