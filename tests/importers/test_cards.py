import json
from uuid import uuid4

import pytest

from memory_platform import InvalidInputError
from memory_platform.schemas.limits import MAX_RECORD_CHARS
from tests.importers.files import SAMPLES, png, sample, zipped

CARD = SAMPLES / "card.json"
PORTRAIT = "Mira keeps the lighthouse at Skarv.\n\nDry, patient.\n\nMira shelters the user from a storm."


def test_a_card_becomes_anchors_and_knowledge_and_no_conversation(bring, logged):
    result = bring(CARD)
    assert {body["type"]: body["content"] for body in logged("anchor")} == {
        "name": "Mira",
        "role": "Mira keeps the lighthouse at Skarv.",
        "values": "Dry, patient.",
        "relationships": "Mira shelters the user from a storm.",
        "mission": "Keep the lamp lit.",
    }
    [lore] = logged("knowledge")
    assert (lore["text"], lore["keywords"]) == ("Skarv has one harbour, and Mira built it.", ["Skarv", "island"])
    assert (logged(), result.added, result.skipped) == ([], 6, 3)


def test_a_card_reads_the_same_in_every_version_and_wrapping(read, write):
    second = sample("card.json")
    first, third = json.dumps(json.loads(second)["data"]), second.replace("chara_card_v2", "chara_card_v3")
    stale = second.replace("Mira", "Older")
    pngs = [png(kind, chara=second) for kind in (b"tEXt", b"zTXt", b"iTXt")]
    for content in (first, third, *pngs, png(chara=stale, ccv3=third), zipped({"card.json": third})):
        assert read(write("card", content)).statements == read(CARD).statements


def test_a_compressed_card_of_some_megabytes_is_read(read, write):
    padded = sample("card.json") + " " * 2_000_000
    assert read(write("a.png", png(b"zTXt", Chara=padded))).statements == read(CARD).statements


def test_a_card_that_inflates_past_the_limit_is_refused(refusal, write):
    bomb = png(b"zTXt", chara=" " * (MAX_RECORD_CHARS * 3 // 4 + 100))
    assert "The card is over the limit" in refusal(write("a.png", bomb))


def test_a_card_with_one_changed_byte_is_refused(refusal, write):
    damaged = bytearray(png(chara=sample("card.json")))
    damaged[-100] ^= 1
    assert "cut short or damaged" in refusal(write("a.png", bytes(damaged)))


def test_a_nickname_stands_for_the_character_and_a_chinese_card_gets_a_chinese_user(read, write):
    card = {
        "spec": "chara_card_v3",
        "data": {"name": "林小满", "nickname": "小满", "description": "<BOT>是{{user}}的老朋友"},
    }
    assert read(write("a.json", json.dumps(card))).statements[1].content == "小满是用户的老朋友"


def test_a_card_fills_the_identity_and_so_reaches_the_prompt(bring, persona):
    bring(CARD)
    assert persona.settings()["identity"] == PORTRAIT
    assert "Mira keeps the lighthouse" in persona.context("Who are you?").prompt


def test_a_card_leaves_an_identity_that_is_set_and_says_so(bring, persona):
    persona.set("identity", "A baker.")
    assert "already set" in bring(CARD).notes[-1]
    assert persona.settings()["identity"] == "A baker."


def test_a_card_too_long_for_the_prompt_names_the_setting_to_raise(bring, write):
    assert "context_chars" in bring(write("a.json", sample("card.json").replace("Dry", "Dry, " * 5_000))).notes[-1]


def test_a_revised_card_adds_only_what_changed(bring, write):
    bring(CARD)
    assert bring(write("a.json", sample("card.json").replace("Dry", "Warm"))).added == 1


def test_a_persona_can_be_created_from_a_card(cli, platform, write):
    name = uuid4().hex
    cli.run("persona", "create", name, "--from", write("mira.png", png(chara=sample("card.json"))))
    assert platform.persona(name).settings()["identity"] == PORTRAIT
    assert platform.import_files(CARD, name).added == 0


def test_a_file_that_is_no_card_creates_no_persona(platform):
    name = uuid4().hex
    with pytest.raises(InvalidInputError, match="not one character card"):
        platform.create_persona(name, source=SAMPLES / "chatgpt.json")
    assert name not in [each.name for each in platform.personas()]


def test_erasing_an_anchor_erases_its_copy_in_the_identity_for_good(bring, persona):
    bring(CARD)
    persona.forget(persona.log(types=["anchor"], grep="lighthouse")[0].seq)
    bring(CARD)
    assert persona.log(grep="lighthouse") == []


def test_each_revision_of_a_card_reaches_the_prompt_even_one_that_goes_back(bring, platform, persona, write):
    revised = write("b.json", sample("card.json").replace("Dry", "Warm").replace("one harbour", "no harbour"))
    editions = [(CARD, "Dry", "one harbour"), (revised, "Warm", "no harbour")] * 2
    for card, manner, lore in editions:
        assert bring(card, dry_run=True).added == bring(card).added > 0
        assert persona.settings()["identity"] == PORTRAIT.replace("Dry", manner)
        assert [each.content for each in persona.identity.anchors() if each.type == "values"] == [f"{manner}, patient."]
        assert [each.text for each in persona.recall("Skarv harbour")] == [f"Skarv has {lore}, and Mira built it."]
        assert bring(card).added == 0
    assert platform.replay(persona.name, check=True).ok


def test_what_a_revised_card_leaves_out_no_longer_holds(bring, persona, write):
    bring(CARD)
    result = bring(write("b.json", json.dumps({"name": "Mira", "personality": ""})))
    assert "4 anchor(s) and 1 piece(s) of knowledge" in result.notes[0]
    assert [each.content for each in persona.identity.anchors()] == ["Mira"]
    assert (persona.settings()["identity"], list(persona.recall("Skarv harbour"))) == ("", [])


def test_a_revised_card_leaves_an_identity_that_an_admin_set_since(bring, persona, write):
    bring(CARD)
    persona.set("identity", "A baker.")
    bring(write("b.json", sample("card.json").replace("Dry", "Warm")))
    assert persona.settings()["identity"] == "A baker."


def test_two_cards_imported_together_keep_both_their_lore_and_add_nothing_again(bring, persona, write):
    other = write("b.json", sample("card.json").replace("Dry", "Warm").replace("one harbour", "an old harbour"))
    bring(CARD, other)
    assert (bring(CARD, other).added, len(persona.recall("Skarv harbour"))) == (0, 2)
