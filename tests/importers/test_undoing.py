"""Taking an import back, and making it again."""

import json

import pytest

from memory_platform import InvalidInputError, NotFoundError
from tests.importers.files import SAMPLES, json_lines, sample

CHAT = "02/03/2021, 09:30 - Zoë: The kayak is red\n02/03/2021, 09:31 - Mira: A fine colour\n"


@pytest.fixture
def standing(logged):
    return lambda type="message": [body for body in logged(type) if body]


def test_an_import_is_taken_back_whole_and_made_again_with_other_options(bring, persona, platform, standing, write):
    path = write("chat.txt", CHAT)
    persona.perceive("Said live", speaker="Ben")
    other = bring(SAMPLES / "claude.json")
    wrong = bring(path, SAMPLES / "table.csv", date_order="dmy")
    listed = [(each.id, each.formats) for each in persona.imports.list()]
    assert listed == [(other.id, ["claude"]), (wrong.id, ["whatsapp", "csv"])]
    assert persona.imports.undo(wrong.id, preview=True).erased >= wrong.added
    assert bring(path, date_order="dmy").added == 0

    persona.imports.undo(wrong.id)
    assert (len(standing()), persona.log(grep="kayak")) == (1 + other.added, [])
    assert [each.id for each in persona.imports.list()] == [other.id]
    with pytest.raises(NotFoundError, match="taken back"):
        persona.imports.undo(wrong.id)

    options = {"date_order": "dmy", "persona_speakers": "Mira", "timezone": "Asia/Tokyo"}
    assert bring(path, dry_run=True, **options).added == 2
    again = bring(path, **options)
    assert (standing()[-1]["role"], standing()[-1]["at"]) == ("assistant", "2021-03-02T09:31:00+09:00")
    assert (again.added, bring(path, **options).added, bring(path, **options).id) == (2, 0, None)
    assert persona.recall("kayak")[0].text == "The kayak is red"
    assert platform.verify(persona.name).ok
    assert platform.replay(persona.name, check=True).ok


@pytest.mark.parametrize("name", ["native.jsonl", "chatgpt.json", "openai.json", "table.csv", "mem0.json", "letta.af"])
def test_every_kind_of_key_serves_again_after_each_undoing(bring, persona, name):
    first = latest = bring(SAMPLES / name)
    for _ in range(2):
        persona.imports.undo(latest.id)
        latest = bring(SAMPLES / name)
        assert latest.added == first.added
    assert bring(SAMPLES / name).added == 0


def test_a_message_that_was_forgotten_does_not_come_back_with_the_rest(bring, persona, standing, write):
    path = write("chat.txt", CHAT)
    first = bring(path, date_order="dmy")
    persona.forget(persona.log(grep="kayak", types=["message"])[0].seq)
    persona.imports.undo(first.id)
    bring(path, date_order="dmy")
    assert [body["text"] for body in standing()] == ["A fine colour"]


def test_undoing_a_later_export_leaves_what_the_earlier_one_brought(bring, persona, standing, write):
    bring(write("a.jsonl", json_lines({"id": 1, "text": "One"}, {"id": 2, "text": "Two"})))
    later = bring(write("b.jsonl", json_lines({"id": 2, "text": "Two"}, {"id": 3, "text": "Three"})))
    persona.imports.undo(later.id)
    assert [body["text"] for body in standing()] == ["One", "Two"]


def test_undoing_a_card_brings_back_the_identity_before_it(bring, persona, write):
    bring(SAMPLES / "card.json")
    before = persona.settings()["identity"]
    card = json.loads(sample("card.json"))
    card["data"]["description"] = "A baker in Lyon."
    path = write("baker.json", json.dumps(card))
    persona.imports.undo(bring(path).id)
    assert persona.settings()["identity"] == before
    assert not persona.log(grep="baker")
    bring(path)
    assert "baker" in persona.settings()["identity"]


def test_a_fork_loses_the_import_too_and_can_make_it_again(bring, persona, platform):
    imported = bring(SAMPLES / "claude.json")
    fork = persona.fork(f"{persona.name}-fork")
    persona.imports.undo(imported.id)
    assert fork.imports.list() == []
    assert platform.import_files(SAMPLES / "claude.json", fork.name).added == imported.added


def test_history_with_no_record_of_its_import_is_found_by_when_it_was_logged(persona, standing):
    def history(*texts):
        return [{"text": text, "at": "2021-03-14T09:30"} for text in texts]

    persona.perceive_many(history("One", "Secret", "Two"))
    persona.perceive("Said live")
    persona.perceive_many(history("Three"))
    persona.forget(persona.log(grep="Secret")[0].seq)
    first, second = persona.imports.list()
    assert (first.messages, first.formats, second.messages) == (2, [], 1)
    persona.imports.undo(first.id)
    assert [body["text"] for body in standing()] == ["Said live", "Three"]
    assert persona.perceive_many(history("One", "Secret", "Two")).added == 2


def test_undoing_nothing_is_refused(persona):
    with pytest.raises(InvalidInputError, match="Say which import"):
        persona.imports.undo()


def test_the_command_says_how_to_take_an_import_back_and_does_it(cli, persona, standing):
    told = cli.run("import", SAMPLES / "whatsapp.txt", "-p", persona.name).stderr.splitlines()[-1]
    assert "whatsapp: 4 message(s) of 2021-03-02 to 2021-03-14" in cli.run("imports", "list", "-p", persona.name).stdout
    assert cli.json(*told.partition("memory-platform ")[2].split(), "--yes")["erased"] >= 4
    assert standing() == []
