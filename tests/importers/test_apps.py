"""What Open WebUI, Meta and Discord export, and what other apps leave hidden or missing."""

import json

import pytest

from tests.importers.files import SAMPLES, json_lines, sample, zipped


def at(clock, offset="+00:00"):
    return f"2021-03-14T{clock}:00{offset}"


def test_open_webui_gives_the_last_branch_without_reasoning_or_tools(read):
    result = read(SAMPLES / "open-webui.json")
    assert result.messages == [
        (at("09:30"), None, "user", "When is low tide at the pier?"),
        (at("09:31"), None, "assistant", "At six."),
        (at("09:32"), None, "user", "And tomorrow?"),
        (at("09:33"), None, "assistant", "Near seven."),
    ]
    left_out = {"messages on abandoned branches": 1, "attachments": 1, "reasoning": 2, "tool calls and results": 1}
    assert result.skipped == left_out


def test_open_webuis_earlier_layouts_read_alike(read, write):
    [record] = json.loads(sample("open-webui.json"))
    flat = [message for id, message in record["chat"]["history"]["messages"].items() if id != "b"]
    for layout in (record["chat"], {"chat": {"models": [], "messages": flat}}):
        assert read(write("a.json", json.dumps([layout]))).messages == read(SAMPLES / "open-webui.json").messages


def test_each_open_webui_users_chats_stay_theirs_unless_that_is_switched_off(bring, persona, logged, write):
    [zoe] = json.loads(sample("open-webui.json"))
    bring(write("all.json", json.dumps([zoe, zoe | {"id": "w-2", "user_id": "u-ben"}])))
    assert persona.recall("low tide")
    assert persona.user("u-ben").recall("low tide")
    assert not persona.user("u-eve").recall("low tide")
    bring(write("mine.json", json.dumps([zoe | {"id": "w-3"}])), columns={"user_id": ""})
    assert [body.get("user") for body in logged()] == ["u-zoe"] * 4 + ["u-ben"] * 4 + [None] * 4


def test_metas_download_is_decoded_put_in_order_and_rid_of_its_notices(read):
    result = read(SAMPLES / "meta.json")
    assert result.messages == [
        (at("09:30"), "Renée Li", "user", "Crêpes at the hut? 🥞"),
        (at("09:31"), "Mira", "user", "我带水"),
    ]
    assert result.conversations[0].startswith("Renée Li [")
    assert result.skipped == {"attachments": 2, "system notices": 2, "deleted messages": 1, "reactions": 1}


def test_what_only_sounds_like_one_of_metas_notices_is_kept(read, write):
    texts = ["Ben left the group.", "Ben sent a letter.", "café"]
    messages = [{"sender_name": "Ana", "timestamp_ms": 1615714200000, "content": text} for text in reversed(texts)]
    assert read(write("a.json", json.dumps({"messages": messages}))).texts == texts


def test_messengers_encrypted_chats_add_only_what_the_other_download_lacks(bring, logged, write):
    said = [("Renée Li", "Crêpes at the hut? 🥞"), ("Mira", "我带水"), ("Mira", "Leaving now"), ("Mira", "Unsent")]
    messages = [
        {"senderName": name, "text": text, "timestamp": 1615714200000 + 60_000 * n, "isUnsent": text == "Unsent"}
        for n, (name, text) in enumerate(said)
    ]
    chat = {"participants": ["Renée Li", "Mira"], "threadName": "Renée Li_4", "messages": messages}
    bring(SAMPLES / "meta.json", write("messages.zip", zipped({"Renée Li_4.json": json.dumps(chat)})))
    assert [(body["speaker"], body["text"]) for body in logged()] == said[:3]
    assert len({body["conversation"] for body in logged()}) == 1


def test_discords_package_is_in_utc_and_oldest_first_as_json_or_csv(read, write):
    rows = "".join(",".join(map(str, row.values())) + "\n" for row in json.loads(sample("discord.json")))
    table = f"ID,Timestamp,Contents,Attachments\n{rows}"
    resaved = write("resaved.csv", table.replace("2021-03-14", "14.03.2021"))
    for path in (SAMPLES / "discord.json", write("messages.csv", table), resaved):
        result = read(path)
        assert (result.format, result.texts) == ("discord", ["Raid tonight?", "Meet at the pier :wave:"])
        assert (result.times, result.skipped) == ([at("09:30"), at("09:31")], {"attachments": 1})


def test_discord_exporters_file_gives_what_people_wrote(read):
    result = read(SAMPLES / "discord-exporter.json")
    assert result.messages == [
        (at("10:30", "+01:00"), "Zoë", "user", "Raid tonight?"),
        (at("10:34", "+01:00"), "Mira", "user", "Count me in."),
        (at("10:35", "+01:00"), "Mira", "user", "[Forwarded] I'm a nurse."),
    ]
    assert result.conversations[0].startswith("general in Guild Hall [")


def test_a_message_in_both_of_discords_formats_is_added_once_at_its_instant(bring, persona, logged):
    persona.set("timezone", "Asia/Tokyo")
    bring(SAMPLES / "discord.json")
    assert logged()[0]["at"] == at("18:30", "+09:00")
    assert bring(SAMPLES / "discord-exporter.json").duplicates == 1


def test_sillytaverns_hidden_turns_are_kept_and_its_own_notes_are_not(read, write):
    lines = [
        {"name": "Zoë", "is_user": True, "mes": "The boat is blue."},
        {"name": "Mira", "mes": "Blue it is.", "extra": {"api": "openai"}},
        {"name": "Note", "mes": "Check the lore.", "extra": {"type": "comment"}},
        {"name": "SillyTavern System", "mes": "Tool calls", "extra": {"tool_invocations": []}},
    ]
    result = read(write("a.jsonl", json_lines(*(line | {"is_system": True} for line in lines))))
    assert [message[2:] for message in result.messages] == [("user", "The boat is blue."), ("assistant", "Blue it is.")]


def mem0_page(numbers, **more):
    return json.dumps({"results": [{"id": f"m{n}", "memory": f"Likes {n}"} for n in numbers], **more})


def test_mem0s_missing_pages_are_counted_over_all_files(read, write, tmp_path):
    write("pages/1.json", mem0_page(range(3), count=7))
    write("pages/2.json", mem0_page(range(3, 6), count=7))
    [note] = read(tmp_path / "pages").notes
    assert "6 of 7 items, so 1 are missing. Call get_all() with page=2" in note
    write("pages/3.json", mem0_page([6], count=7))
    assert read(tmp_path / "pages").notes == []


def test_a_mem0_list_that_ends_at_the_default_limit_is_pointed_out(read, write):
    assert "top_k" in read(write("a.json", mem0_page(range(20)))).notes[0]
    assert read(write("a.json", mem0_page(range(21)))).notes == []


@pytest.mark.parametrize("label", ["system/{}", "system/{}/core", "system/{}.md"])
def test_lettas_blocks_are_anchors_under_their_folders_too(read, write, label):
    file = json.loads(sample("letta.af"))
    for block in file["blocks"]:
        block["label"] = label.format(block["label"])
    role, relationships, _ = read(write("a.af", json.dumps(file))).statements
    assert (role.type, relationships.type) == ("role", "relationships")
