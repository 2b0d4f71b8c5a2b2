import gzip
import json
import shutil
import zipfile
from pathlib import Path

import pytest

from memory_platform import ConflictError, InvalidInputError, NotFoundError, ServiceError
from memory_platform.operations import upkeep
from tests.support.command_line import CommandLine
from tests.support.tables import tables_holding

SECRET = "zebraquartz"
CONFESSION = f"My bank password is {SECRET}."


@pytest.fixture
def site(installations, llm):
    """A whole installation, since these tests search every table."""
    return installations(llm_url=llm.url)


def say(persona, llm, message, reply, **options):
    llm.say(reply)
    return persona.chat(message, **options)


def holders(site, text=SECRET):
    with site._database.connection() as connection:
        connection.execute("ANALYZE")
    return tables_holding(site._database, text)


def test_a_forgotten_secret_is_in_no_table_pack_backup_or_fork(site, llm, tmp_path):
    mira = site.create_persona("mira")
    told = say(mira, llm, CONFESSION, "I will keep that safe.")
    echo = say(mira, llm, "What is my bank password?", f"It is {SECRET}.")
    second_hand = say(mira, llm, "Say that again?", f"{SECRET.upper()}, as I said.")
    unrelated = say(mira, llm, "What is the capital of Peru?", "Lima.")
    fork = mira.fork("copy")
    in_fork = say(fork, llm, "And the password once more?", f"Still {SECRET}.")
    for each in (mira, fork):
        each.catch_up()
    site.backup()
    assert {"log.body", "projection.message"} <= set(holders(site))

    preview = mira.forget(told.message_seq, preview=True)
    assert holders(site)
    result = mira.forget(told.message_seq, reason="asked to")

    replies = {(each.persona, each.seq) for each in result.events if each.type == "reply.generated"}
    repeating = [told.seq, echo.seq, second_hand.seq]
    assert replies == {*(("mira", seq) for seq in repeating), *(("copy", seq) for seq in [*repeating, in_fork.seq])}
    assert {each.seq for each in result.kept} == {unrelated.seq}
    assert preview.erased == result.erased
    assert SECRET not in repr(result)
    assert holders(site) == []
    assert SECRET not in repr([mira.recall("bank password"), fork.recall("bank password")])
    assert site.verify().ok
    assert site.replay(check=True).ok
    [erasure] = mira.log(types=["log.erased"])
    assert (erasure.body["reason"], erasure.actor) == ("asked to", "login:memory_admin")

    with zipfile.ZipFile(mira.export(tmp_path / "mira.zip").path) as pack:
        assert not any(SECRET.encode() in pack.read(name).lower() for name in pack.namelist())
    parts = [gzip.decompress(part.read_bytes()) for part in Path(site.backup().path).iterdir() if not part.suffix]
    assert any(b"Lima" in part for part in parts)
    assert not any(SECRET.encode() in part.lower() for part in parts)


def test_the_vectors_go_too_also_from_a_warm_process(site, installations):
    mira = site.create_persona("mira")
    seq = mira.perceive(CONFESSION).seq
    warm = installations(database_url=site.status().database_url).persona("mira")
    assert warm.recall("bank password")[0].seq == seq
    mira.forget(seq)
    assert warm.recall("bank password") == []
    with site._database.connection() as connection:
        assert connection.execute("SELECT count(*) FROM projection.embedding").fetchone() == (0,)


def test_a_hundred_later_replies_can_still_be_explained(site, llm):
    mira = site.create_persona("mira")
    # A narrative would quote the secret, and so bring it into every later prompt.
    mira.set("narrative_turns", 0)
    told = say(mira, llm, f"Please remember that I like my password, {SECRET}.", "Of course.")
    turns = [
        say(mira, llm, f"What is {n} plus one?", f"I remember that one: {n + 1}. I like sums.") for n in range(100)
    ]
    assert [each.seq for each in mira.forget(told.message_seq).events if each.type == "reply.generated"] == [told.seq]

    explanations = [mira.explain(turn.seq) for turn in turns]
    assert [each.reply for each in explanations] == [turn.reply for turn in turns]
    assert SECRET not in repr(explanations)
    first, last = explanations[0], explanations[-1]
    assert (told.message_seq in first.erased, "[erased]" in first.prompt, first.checks[0].passed) == (True, True, None)
    assert (last.erased, last.checks[0].passed) == ([], True)
    with pytest.raises(NotFoundError, match="erased"):
        mira.explain(told.seq)


def test_a_chinese_echo_is_erased_and_other_talk_is_not(site, llm):
    xiaoyu = site.create_persona("小雨")
    told = say(xiaoyu, llm, "我的保险箱藏在阁楼里。", "好的。")
    echo = say(xiaoyu, llm, "东西放哪儿了？", "在閣樓。")
    other = say(xiaoyu, llm, "明天吃什么？", "我觉得可以吃饺子，在家里吃。")
    result = xiaoyu.forget(told.message_seq)
    assert echo.seq in {each.seq for each in result.events}
    assert [each.seq for each in result.kept] == [other.seq]


def test_it_stays_gone_when_the_file_or_an_older_backup_or_pack_comes_back(site, tmp_path):
    file = tmp_path / "life.jsonl"
    file.write_text("\n".join(json.dumps(each) for each in [{"text": "Hello."}, {"text": CONFESSION}]))
    mira = site.create_persona("mira")
    before_the_import = site.backup().path
    site.import_files(file, "mira")
    with_the_secret, pack = site.backup().path, mira.export(tmp_path / "old.zip").path
    gone = {each.type for each in mira.forget(3).events}
    assert gone == {
        "message.perceived",
        "emotion.appraised",
        "item.attended",
        "scene.summarised",
        "chapter.written",
        "ring.described",
    }

    assert site.import_files(file, "mira").added == 0
    assert site.import_files(pack, "from the pack").notes[0].startswith("6 event(s) in the pack have been forgotten")
    assert holders(site) == []

    assert site.restore(with_the_secret).erased_again == 6
    assert holders(site) == []
    assert site.verify().ok

    site.restore(before_the_import)
    assert site.import_files(file, "mira").added == 1
    assert holders(site) == []
    assert site.verify().ok


def test_it_stays_gone_when_the_audit_store_is_lost_with_the_database(site, installations, tmp_path):
    mira = site.create_persona("mira")
    mira.perceive(CONFESSION)
    backup = site.backup(tmp_path / "another disk").path
    mira.forget(2)
    new_host = installations()
    assert new_host.restore(shutil.copytree(backup, tmp_path / "carried away alone")).erased_again == 1
    assert holders(new_host) == []
    assert new_host.verify().ok


def test_after_a_restore_by_other_means_verify_fails_until_the_rollback_is_accepted(site, installations, database):
    mira = site.create_persona("mira")
    mira.perceive(CONFESSION)
    url, home = site.status().database_url, site._installation.config.home
    site.close()
    name = url.rpartition("/")[2]
    with database.connection() as admin:
        admin.execute(f"CREATE DATABASE {name}_copy TEMPLATE {name}")
    mira.forget(2)

    old = installations(home, f"{url}_copy")
    assert "forgotten, and is back" in old.verify("mira").problems[0].problem
    assert upkeep.enforce_ledger(old._installation) == 1
    assert holders(old) == []
    with pytest.raises(ServiceError, match="no backup was made"):
        old.backup()

    CommandLine.of(old).run("restore", "--accept-rollback", "--yes")
    verification = old.verify()
    assert (verification.ok, [each.epoch for each in verification.restores if each.persona == "mira"]) == (True, [1])
    assert old.drill(old.backup().path).personas == 1


def test_a_conversation_or_a_speaker_is_forgotten_whole(site, llm):
    mira = site.create_persona("mira")
    mira.perceive("About boats.", speaker="Ondine", conversation="harbour")
    mira.perceive("About trains.", speaker="Ben", conversation="station")
    say(mira, llm, "About planes.", "They fly.", speaker="Ben", conversation="aerodrome")
    say(mira, llm, "Who spoke of boats?", "Ondine did.", speaker="Ben", conversation="station")

    mira.forget(conversation="aerodrome")
    mira.forget(speaker="ondine")
    assert holders(site, "aerodrome") == holders(site, "ondine") == []
    assert [row["text"] for row in site.sql("SELECT text FROM messages ORDER BY seq")] == [
        "About trains.",
        "Who spoke of boats?",
    ]


@pytest.mark.parametrize(
    ("seqs", "filters", "error"),
    [
        ((), {}, InvalidInputError),
        ((), {"conversation": ""}, InvalidInputError),
        ((), {"conversation": "default", "speaker": " "}, InvalidInputError),
        ((2,), {"speaker": "Ana"}, InvalidInputError),
        ((1,), {}, InvalidInputError),
        ((2, 99), {}, NotFoundError),
        ((), {"conversation": "%"}, NotFoundError),
    ],
    ids=str,
)
def test_an_unscoped_or_mistaken_request_erases_nothing(persona, seqs, filters, error):
    persona.perceive("Keep me.", speaker="Ana")
    with pytest.raises(error):
        persona.forget(*seqs, **filters)
    assert [event.body is not None for event in persona.log()] == [True, True]


def test_the_command_previews_and_asks_first(site):
    cli = CommandLine.of(site).with_environment(MEMORY_PLATFORM_PERSONA="mira")
    site.create_persona("mira").perceive(CONFESSION)
    cli.run("forget", "--conversation", "", "--yes", status=2)
    cli.run("persona", "delete", "--yes", status=2)
    assert SECRET in cli.run("forget", 2, status=1).stderr
    assert holders(site)
    assert cli.json("forget", 2, stdin="y\n")["erased"] == 1
    assert cli.json("forget", 2, "--yes")["erased"] == 0


def test_a_reply_is_dropped_if_its_memory_is_erased_while_the_model_answers(site, llm):
    mira = site.create_persona("mira")
    mira.perceive(CONFESSION)
    llm.say(f"It is {SECRET}.")
    with pytest.raises(ConflictError, match="erased while"):
        mira.chat("What is my bank password?", on_text=lambda _: mira.forget(2))
    assert holders(site) == []


def test_nothing_is_erased_if_the_ledger_cannot_be_written(installations, tmp_path):
    (tmp_path / "a file").touch()
    mira = installations(audit_store=str(tmp_path / "a file")).create_persona("mira")
    mira.perceive(CONFESSION)
    with pytest.raises(ServiceError, match=r"Cannot write .*a file/ledger"):
        mira.forget(2)
    assert mira.log(last=1)[0].body["text"] == CONFESSION


def test_a_deleted_persona_leaves_no_text_frees_its_name_and_stays_deleted(site):
    doomed = site.create_persona("Perpetua")
    doomed.perceive(CONFESSION)
    doomed.catch_up()
    fork = doomed.fork("fork")
    fork.perceive("The fork's own words.")
    backup = site.backup().path

    assert doomed.delete().erased == 10
    assert holders(site) == holders(site, "Perpetua") == []
    assert [memory.text for memory in fork.recall("own words")] == ["The fork's own words."]
    with pytest.raises(NotFoundError, match="deleted"):
        doomed.perceive("Anyone there?")
    assert site.verify().ok

    site.restore(backup)
    assert [each.name for each in site.personas()] == ["fork"]
    assert holders(site) == holders(site, "Perpetua") == []
    assert site.verify().ok
    assert site.create_persona("Perpetua").head == 1


def test_deleting_a_fork_spares_its_origin_and_keep_forks_spares_the_forks(site):
    mira = site.create_persona("mira")
    mira.perceive("The lease ends in June.")
    mira.fork("trial").delete()
    heir = mira.fork("heir")
    assert mira.recall("lease")
    mira.delete(keep_forks=True)
    assert heir.recall("lease")
    assert site.verify().ok


def test_the_echo_of_a_secret_told_twice_goes_with_its_last_copy(site, llm):
    mira = site.create_persona("mira")
    first = mira.perceive(CONFESSION).seq
    say(mira, llm, "What is my bank password?", f"It is {SECRET}.")
    second = mira.perceive(CONFESSION, conversation="again").seq
    mira.forget(first)
    mira.forget(second)
    assert holders(site) == []


def test_forgetting_a_corrected_fact_forgets_its_earlier_versions(site):
    mira = site.create_persona("mira")
    fact = mira.facts.add(CONFESSION)
    for day in ("2020-01-01", "2021-01-01"):
        fact = mira.facts.correct(fact.id, valid_from=day)
    mira.forget(fact.id)
    assert holders(site) == []


def test_forgetting_a_setting_says_that_the_earlier_value_returns(scripted, llm):
    scripted.set("temperature", 0.1)
    seq = scripted.set("temperature", 0.2)
    turn = say(scripted, llm, "Hello.", "Hello.")
    assert "value before" in scripted.forget(seq).events[0].why
    assert {check.name: check.passed for check in scripted.explain(turn.seq).checks}["settings"] is None


def test_an_erasure_that_comes_in_a_pack_reaches_forks_and_survives_a_restore(site, installations, tmp_path):
    mira, there = site.create_persona("mira"), installations()
    mira.perceive(CONFESSION)
    there.import_files(mira.export(tmp_path / "first").path)
    there.persona("mira").fork("fork")
    backup = there.backup().path
    mira.forget(2)
    there.import_files(mira.export(tmp_path / "second").path)
    assert (holders(there), there.verify().notes) == ([], [])
    there.restore(backup)
    assert holders(there) == []


def test_deleting_a_persona_in_the_middle_of_a_line_of_forks_unhides_nothing(site, installations, tmp_path):
    first = site.create_persona("first")
    first.perceive(CONFESSION)
    second = first.fork("second")
    second.retract(2)
    third = second.fork("third")
    second.delete()
    assert (third.recall("bank password"), len(first.recall("bank password"))) == ([], 1)

    there = installations()
    there.import_files(first.export(tmp_path / "pack").path, "imported")
    there.persona("imported").fork("its fork")
    there.persona("imported").delete()
    first.delete()
    assert holders(there) == holders(site) == []
