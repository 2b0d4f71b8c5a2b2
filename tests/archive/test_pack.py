import json
import shutil
import zipfile

import pytest

import memory_platform
from memory_platform import ConflictError, InvalidInputError, verify_pack
from memory_platform.operations.upkeep import enforce_ledger
from tests.support.command_line import CommandLine
from tests.support.tables import view_rows


@pytest.fixture
def mira(installations, llm):
    mira = installations(llm_url=llm.url).create_persona("mira")
    mira.set("timezone", "Asia/Shanghai")
    mira.perceive("# Not a heading\n<script>x</script> 猫\u2028", speaker="*Ana*", at="2026-03-01T20:00:00Z", id="m1")
    mira.forget(mira.perceive("A mistake.", id="m2").seq)
    llm.say("A cat.")
    mira.chat("猫?")
    mira.facts.add("Ana has a cat.", subject="Ana", valid_from="2026-03-02")
    mira.catch_up()
    return mira


@pytest.fixture
def pack(mira, tmp_path):
    return mira.export(tmp_path / "mira.pack").path


def repacked(pack, target, change):
    with zipfile.ZipFile(pack) as source, zipfile.ZipFile(target, "w") as copy:
        for name in source.namelist():
            if (content := change(name, source.read(name))) is not None:
                copy.writestr(name, content)
    return target


def test_a_pack_becomes_the_same_persona_on_another_installation(mira, pack, installations):
    there = installations()
    imported = CommandLine.of(there).json("import", pack)
    assert (imported["persona"], imported["added"], imported["head"]) == ("mira", mira.head, mira.head)
    assert view_rows(there) == view_rows(mira)
    moved = there.persona("mira")
    assert there.verify().ok
    assert moved.explain(mira.log(types=["reply.generated"])[0].seq).checks[0].passed
    assert not moved.perceive("A mistake.", id="m2").added


def test_a_later_pack_adds_only_what_is_new_and_brings_its_erasures(mira, pack, installations, tmp_path):
    there = installations()
    there.import_files(pack)
    before = mira.head
    mira.perceive("News.")
    mira.forget(3)
    later = there.import_files(mira.export(tmp_path / "later.pack").path)
    # The message, the erasure, and the note of what stays for the model to review.
    assert (later.added, later.duplicates) == (3, before)
    assert there.import_files(pack).added == 0
    assert "<script>" not in repr(view_rows(there))
    assert there.verify().ok

    there.persona("mira").perceive("Here.")
    mira.perceive("There.")
    with pytest.raises(ConflictError, match="-p NAME"):
        there.import_files(mira.export(tmp_path / "diverged.pack").path)


def test_under_another_name_it_is_a_fork_and_a_namesake_is_left_alone(pack, installations):
    there = installations()
    there.create_persona("mira")
    with pytest.raises(ConflictError, match="-p NAME"):
        there.import_files(pack)
    assert there.import_files(pack, "twin", dry_run=True).added > 0
    assert len(there.personas()) == 1
    assert there.import_files(pack, "twin").added > 0
    assert there.import_files(pack, "twin").added == 0
    assert there.verify().ok


def test_the_markdown_copy_reads_as_text(mira, pack):
    text = zipfile.ZipFile(pack).read("persona.md").decode()
    assert "### 2026-03-02, default\n\n**\\*Ana\\***, 04:00 (3)\n> \\# Not a heading\n> \\<script\\>" in text
    assert "A cat." in text
    assert f"- **Ana**, from 2026-03-02 ({mira.facts.list()[0].id}): Ana has a cat." in text
    assert "A mistake" not in text


def test_a_damaged_pack_is_refused_and_leaves_nothing(pack, installations, tmp_path):
    def events(change):
        return lambda name, content: change(content) if name == "events.jsonl" else content

    def version_two(name, content):
        return json.dumps(json.loads(content) | {"version": 2}) if name == "pack.json" else content

    cut = tmp_path / "cut"
    cut.write_bytes((tmp_path / "mira.pack").read_bytes()[:-200])
    damaged = {
        cut: "cut short or altered",
        repacked(pack, tmp_path / "a", events(lambda content: content.replace(b"A cat", b"A dog"))): "body was altered",
        repacked(
            pack, tmp_path / "b", events(lambda content: b"".join(content.splitlines(True)[:-1]))
        ): "ends at|was cut",
        repacked(pack, tmp_path / "c", events(lambda content: content + b"[1]\n")): "cannot be read",
        repacked(pack, tmp_path / "d", lambda name, content: None if name == "head.json" else content): "missing",
        repacked(pack, tmp_path / "e", version_two): "later version",
    }
    there = installations()
    for path, cause in damaged.items():
        with pytest.raises(InvalidInputError, match=cause):
            there.import_files(path)
    assert there.personas() == []


def test_an_auditor_verifies_a_pack_with_no_database(mira, pack, tmp_path):
    mira.perceive("After the export.")
    mira._installation.sign_heads()
    heads = shutil.copytree(mira._installation.config.home / "audit", tmp_path / "heads")
    [key] = (heads / "keys").iterdir()
    auditor = CommandLine({"MEMORY_PLATFORM_HOME": str(tmp_path / "never made")})
    result = auditor.json("verify", pack, "--heads", heads, "--public-key", key)
    assert (result["ok"], result["erased"], result["unsigned"]) == (True, 1, 0)
    assert "gone on" in result["notes"][0]
    assert not (tmp_path / "never made").exists()

    altered = repacked(pack, tmp_path / "altered", lambda _, content: content.replace(b"Ana", b"Eve"))
    assert [problem.seq for problem in verify_pack(altered, public_key=key).problems] == [3]


@pytest.mark.parametrize("name", ["mira", "renamed"])
def test_a_pack_carries_the_personas_users(installations, tmp_path, name):
    old, new = installations(), installations()
    mira = old.create_persona("mira")
    mira.perceive("The ferry leaves at dawn.")
    mira.user("ana").perceive("I take the ferry to work.")
    mira.user("bo").perceive("The ferry makes me sick.")
    exported = mira.export(tmp_path / "mira.zip")

    assert memory_platform.verify_pack(exported.path).events == exported.events
    assert new.import_files(exported.path, name).added == exported.events
    assert new.import_files(exported.path, name).added == 0
    found = new.persona(name).user("ana", create=False).recall("ferry")
    assert [each.text for each in found] == ["I take the ferry to work.", "The ferry leaves at dawn."]
    assert new.verify().ok

    mira.user("bo").delete()
    assert "deleted here" in old.import_files(exported.path, "copy").notes[0]
    assert [each.user for each in old.personas() if each.template == "copy"] == ["ana"]


def test_a_persona_that_has_moved_outlives_its_deletion_where_it_was(installations, tmp_path):
    old, new = installations(tmp_path / "home"), installations(tmp_path / "home")
    old.create_persona("mira").perceive("The ferry leaves at dawn.")
    new.import_files(old.persona("mira").export(tmp_path / "mira.zip").path)
    old.persona("mira").delete()

    assert enforce_ledger(new._installation) == 0
    new.verify()
    assert new.persona("mira").recall("ferry")[0].text == "The ferry leaves at dawn."
