import json

import pytest


@pytest.fixture
def import_card(platform, persona, tmp_path):
    def bring(personality):
        lore = {"keys": ["Vellmarsh"], "name": "Vellmarsh", "content": "The town floods every spring tide."}
        data = {"name": "Wren", "personality": personality, "character_book": {"entries": [lore]}}
        (tmp_path / "card.json").write_text(json.dumps({"spec": "chara_card_v2", "data": data}))
        platform.import_files(tmp_path / "card.json", persona.name)

    return bring


def test_a_revised_card_replaces_the_anchors_that_changed(cli, platform, persona, import_card):
    import_card("Patient.")
    import_card("Impatient.")
    shown = cli.json("identity", "show", "-p", persona.name)["anchors"]
    expected = [("name", "Wren", 1.0), ("values", "Impatient.", 0.8)]
    assert [(each["type"], each["content"], each["confidence"]) for each in shown] == expected
    rows = platform.sql(f"SELECT type, content, confidence FROM anchors WHERE persona = '{persona.name}' ORDER BY seq")
    assert [tuple(row.values()) for row in rows] == expected
    assert platform.replay(persona.name, check=True).ok


def test_lore_reaches_the_prompt_when_it_is_asked_about(persona, import_card):
    import_card("Patient.")
    assert 'A fact about Vellmarsh: "The town floods' in persona.context("When does Vellmarsh flood?").prompt
    assert "floods" not in persona.context("Who won the chess championship?").prompt
    assert persona.recall("When does the town flood?", kinds=["message"]) == []
