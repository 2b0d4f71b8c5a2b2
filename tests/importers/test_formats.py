import json

import pytest

from tests.importers.files import NAMES, SAMPLES, json_lines, sample, zipped


def at(clock, day="14", offset="+00:00"):
    return f"2021-03-{day}T{clock}{offset}"


@pytest.mark.parametrize("name", NAMES)
def test_a_format_is_recognised_by_content_whatever_the_file_is_called(read, write, name):
    formats = {"table.csv": "csv", "table.jsonl": "jsonl", "wechatmsg.csv": "wechat"}
    assert read(write("download", sample(name))).format == formats.get(name, name.partition(".")[0])


def test_chatgpt_gives_only_the_visible_turns_of_the_last_branch(read):
    result = read(SAMPLES / "chatgpt.json")
    assert result.messages == [
        (at("09:30:00.500000"), None, "user", "Is this a queen bee?"),
        (at("09:31:00"), None, "assistant", "Yes, she is."),
        (at("09:32:00"), None, "user", "ok"),
        (at("09:32:00"), None, "user", "ok"),
    ]
    assert result.skipped == {
        "messages on abandoned branches": 1,
        "hidden messages": 1,
        "attachments": 1,
        "system and tool messages": 2,
    }


def test_chatgpt_without_a_current_node_follows_its_newest_leaf(read, write):
    conversations = json.loads(sample("chatgpt.json"))
    conversations[0]["current_node"] = None
    conversations[0]["mapping"]["old"]["message"]["create_time"] += 10_000
    assert read(write("a.json", json.dumps(conversations))).texts == ["Is this a queen bee?", "It is a wasp."]


def test_chatgpt_keeps_the_words_inside_an_entity_marker(read, write):
    marked = 'Go to \ue200entity\ue202[\\"city\\",\\"Oslo\\",0]\ue201\ue200cite\ue202turn0search1\ue201'
    assert "Go to Oslo." in read(write("a.json", sample("chatgpt.json").replace("Yes, she is", marked))).texts


def test_two_conversations_with_one_title_stay_apart(read, write):
    [first] = json.loads(sample("chatgpt.json"))
    result = read(write("a.json", json.dumps([first, first | {"conversation_id": "c-2"}])))
    assert (len(result.conversations), len(result.messages)) == (2, 8)


def test_a_zip_gives_every_part_of_its_conversations_and_names_the_rest(read, write):
    other = sample("chatgpt.json").replace("c-1", "c-2")
    members = {"x/conversations-000.json": sample("chatgpt.json"), "x/conversations-001.json": other, "user.json": "{}"}
    result = read(write("export.zip", zipped(members)))
    assert len(result.messages) == 8
    assert "user.json" in result.notes[0]


def test_claude_leaves_out_reasoning_and_a_regenerated_reply(read):
    result = read(SAMPLES / "claude.json")
    assert result.messages == [
        (at("09:30:00"), None, "user", "Why is my bread flat?"),
        (at("09:32:00"), None, "assistant", "The yeast is old."),
    ]
    assert result.skipped == {"attachments": 1, "messages on abandoned branches": 1, "reasoning": 1}


@pytest.mark.parametrize("parents", [[None, None, None], ["root", "m1", "gone"]])
def test_claude_keeps_every_message_when_the_links_are_missing_or_broken(read, write, parents):
    [conversation] = json.loads(sample("claude.json"))
    for message, parent in zip(conversation["chat_messages"], parents, strict=True):
        message["parent_message_uuid"] = parent
    assert len(read(write("a.json", json.dumps([conversation]))).messages) == 3


def test_an_openai_list_reads_the_same_bare_wrapped_or_by_line(read, write):
    messages = json.loads(sample("openai.json"))["messages"]
    for content in (sample("openai.json"), json.dumps(messages), json_lines(*messages), json.dumps([messages])):
        result = read(write("a.json", content))
        assert result.messages == [(None, "Zoë", "user", "Where is Tromsø?"), (None, None, "assistant", "In Norway.")]
        assert result.skipped == {"system and tool messages": 2, "attachments": 1, "tool calls": 1}


def test_openai_conversations_that_open_alike_are_all_kept(read, write):
    chat = json.loads(sample("openai.json"))
    for line in (chat, chat["messages"]):
        result = read(write("tuning.jsonl", json_lines(line, line)))
        assert (len(result.conversations), len(result.messages)) == (2, 4)


def test_sillytavern_gives_the_chosen_swipe_and_reads_each_of_its_time_styles(read):
    result = read(SAMPLES / "sillytavern.jsonl")
    assert result.messages == [
        (at("21:30:00"), "Mira", "assistant", "The lamp is lit."),
        (at("21:31:05.020000"), "Zoë", "user", "I brought oil."),
        (at("21:32:00"), "Mira", "assistant", "Thank you."),
    ]
    assert result.skipped == {"swipes not chosen": 1, "system notices": 1}


def test_telegram_reads_the_same_as_one_chat_or_an_account_in_any_key_order(read, write):
    chat = json.loads(sample("telegram.json"))
    single = read(SAMPLES / "telegram.json")
    assert single.messages == [
        (at("10:31:00", offset="+01:00"), "Zoë", "user", "See the map (https://example.org)."),
        (at("10:33:00", offset="+01:00"), "Mira", "user", "[Forwarded from Ben] I'm a nurse."),
    ]
    assert single.skipped == {"system notices": 1, "attachments": 1}
    for layout in (chat, {"about": "", "chats": {"about": "", "list": [chat]}}, {"left_chats": {"list": [chat]}}):
        for sort_keys in (False, True):
            assert read(write("result.json", json.dumps(layout, sort_keys=sort_keys))) == single


def test_whatsapp_joins_lines_keeps_repeats_and_skips_notices(read):
    result = read(SAMPLES / "whatsapp.txt")
    assert result.messages == [
        (at("09:30:00", "02"), "Zoë", "user", "Café at ten?\nBring: the keys"),
        (at("09:31:00", "02"), "Mira", "user", "ok"),
        (at("09:31:00", "02"), "Mira", "user", "ok"),
        (at("21:07:00"), "Zoë", "user", "Yesterday was lovely."),
    ]
    assert result.skipped == {"system notices": 2, "attachments": 1}


@pytest.mark.parametrize(
    "opening",
    [
        "3/14/21, 9:05\u202fPM - ",
        "\u200e[14.03.21, 21:05:00] ",
        "[3/14/21, 9:05:00\u202fPM] ~\u202f",
        "14/3/2021 9:05 p.\xa0m. - ",
        "14.03.21, 21.05 – ",
        "2021/3/14 下午9:05 - ",
        "[2021/3/14 晚上9:05:00] ",
        "[21:05, 14/03/2021] ",
        "14-03-2021 21:05 - ",
    ],
)
def test_whatsapp_is_read_from_any_platform_and_locale(read, write, opening):
    result = read(write("chat.txt", f"{opening}\u202aAna „Annie“ Lee\u202c: See you: soon"))
    assert result.messages == [(at("21:05:00"), "Ana „Annie“ Lee", "user", "See you: soon")]


def test_an_iphone_zip_is_named_after_the_zip_and_keeps_captions(read, write):
    chat = (
        "[14/03/2021, 09:30:00] Hikers: \u200eZoë added you\n"
        "\u200e[14/03/2021, 09:31:00] Zoë: The summit \u200e<attached: 01.jpg>\n"
        "\u200e[14/03/2021, 09:32:00] Zoë: \u200eimage omitted\n"
        "[14/03/2021, 09:33:00] Zoë: He wrote\n14/03/2020, 08:00 - Ben: hello \u200e<This message was edited>\n"
    )
    result = read(write("Hikers.zip", zipped({"_chat.txt": chat, "01.jpg": b"\xff\xd8"})))
    assert result.texts == ["The summit", "He wrote\n14/03/2020, 08:00 - Ben: hello"]
    assert (result.conversations, result.skipped) == (["Hikers"], {"system notices": 1, "attachments": 2})


def test_wechat_tells_its_owner_from_the_other_person_in_both_layouts(read):
    assert read(SAMPLES / "wechat.csv").messages == [
        (at("09:30:00"), "wxid_lin", "user", "我家的猫叫团子"),
        (at("09:32:00"), "我", "user", "真可爱,几岁了？"),
    ]
    assert read(SAMPLES / "wechatmsg.csv").messages == [
        (at("09:30:00"), "小林", "user", "周末去爬山吗"),
        (at("09:31:00"), "阿明", "user", "好啊"),
    ]


def test_wechat_reads_the_older_column_that_packs_its_text_in_json(read, write):
    table = 'type_name,is_sender,talker,content,CreateTime\n文本,1.0,我,"{""msg"": ""你好""}",2021/3/14 9:30\n'
    assert read(write("a.csv", table)).messages == [(at("09:30:00"), "我", "user", "你好")]


def test_columns_are_recognised_and_the_rest_can_be_mapped(read, write, refusal):
    assert read(SAMPLES / "table.jsonl", columns={"speaker": "author.name"}).messages[0][1:] == (
        "Zoë",
        "user",
        "Café at ten?",
    )
    path = write("a.csv", "Tag;Uhr;Wer;Gesagt\n14.03.2021;09:30;Zoë;Hallo\n")
    assert "among: Tag, Uhr, Wer, Gesagt. Name it with --column text=NAME" in refusal(path)
    columns = {"text": "gesagt", "speaker": "Wer", "at": "Tag", "clock": "Uhr"}
    assert read(path, columns=columns).messages == [(at("09:30:00"), "Zoë", "user", "Hallo")]
    assert 'no column for "speaker"' in refusal(path, columns=columns | {"speaker": "Who"})


def test_a_table_with_no_header_is_mapped_by_position(read, write):
    result = read(write("a.csv", "Zoë;Hello\nMira;Hi\n"), columns={"speaker": "1", "text": "2"})
    assert result.messages == [(None, "Zoë", "user", "Hello"), (None, "Mira", "user", "Hi")]


def test_a_list_of_messages_is_found_inside_a_wrapper(read, write):
    wrapped = {"version": 2, "data": [{"sender": "bot", "message": 42}]}
    assert read(write("a.json", json.dumps(wrapped, indent=2))).messages == [(None, "bot", "assistant", "42")]


def test_wrapped_lists_keep_their_conversations_apart(read, write):
    chats = [{"title": title, "log": [{"id": 1, "text": title}]} for title in ("Bees", "Bread")]
    assert read(write("a.json", json.dumps(chats))).conversations == ["Bees", "Bread"]


def test_a_diary_gives_a_message_for_each_paragraph_under_its_date(read):
    result = read(SAMPLES / "diary.md")
    assert list(zip(result.times, result.texts, strict=True)) == [
        (at("00:00:00", "02"), "First swim\nThe water was cold.\nI stayed in anyway."),
        (at("00:00:00", "02"), "14 March 2021 is when the café opens."),
        (at("21:05:00"), "It opened."),
    ]
    assert result.skipped == {"paragraphs above the first date": 1}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("2021-03-14.md", "Rain."),
        ("a.md", "---\ntags: [x]\ndate: 2021-03-14\n---\nRain."),
        ("a.md", "# 2021\n\n## March 14\n\nRain."),
        ("a.md", "**Sunday, 14th March 2021**\nRain."),
        ("a.txt", "March 14, 2021\n==============\nRain."),
        ("a.txt", "14/03/2021: Rain."),
        ("a.txt", "2021年3月14日 星期日\nRain."),
    ],
)
def test_a_diary_is_dated_however_its_writer_does_it(read, write, name, content):
    assert read(write(name, content)).messages == [(at("00:00:00"), None, "user", "Rain.")]


def test_a_date_noted_inside_an_entry_does_not_redate_it(read, write):
    result = read(write("a.md", "# 2021-03-14\nPlans:\n- 2021-05-01: dentist\n\nRain."))
    assert (result.texts, set(result.times)) == (["Plans:\n- 2021-05-01: dentist", "Rain."], {at("00:00:00")})


def test_a_diary_heading_with_no_year_is_refused(refusal, write):
    assert "line 1: This date has no year" in refusal(write("a.md", "## March 14, 10:30\nRain."))


def test_a_folder_of_daily_notes_is_read_whole(read, write, tmp_path):
    for name, text in {"2021-03-14.md": "Rain.", "old/2021-03-02.md": "Sun.", "recipes.md": "Soup."}.items():
        write(f"notes/{name}", text)
    result = read(tmp_path / "notes")
    assert result.texts == ["Rain.", "Sun."]
    assert "recipes.md" in result.notes[0]


def test_mem0_memories_are_dated_by_their_last_change(read, write):
    memories = json.loads(sample("mem0.json"))["results"]
    for content in (sample("mem0.json"), json.dumps(memories), json.dumps({"memories": memories})):
        assert read(write("a.json", content)).messages == [
            (at("09:30:00", offset="-07:00"), "zoë", "user", "Is allergic to milk"),
            (at("09:30:00", "15", "-07:00"), "zoë", "user", "Lives in Oslo"),
        ]


def test_letta_gives_what_was_said_and_its_blocks_in_every_layout(read, write):
    file = json.loads(sample("letta.af"))
    older = json.dumps(file["agents"][0] | {"core_memory": file["blocks"]}).replace("+00:00", "")
    for content in (sample("letta.af"), older, json.dumps(older)):
        result = read(write("a.af", content))
        assert result.messages == [
            (at("09:30:00"), None, "user", "I keep bees."),
            (at("09:31:00"), None, "assistant", "How many hives?"),
        ]
        role, relationships, tides = result.statements
        assert (role.type, relationships.content, tides.title) == ("role", "Zoë keeps bees.", "tides")


def test_the_named_speaker_becomes_the_persona(read, refusal):
    result = read(SAMPLES / "whatsapp.txt", persona_speakers=["mira"])
    assert [message[2] for message in result.messages] == ["user", "assistant", "assistant", "user"]
    assert "one of: Zoë, Mira" in refusal(SAMPLES / "whatsapp.txt", persona_speakers=["Myra"])


def test_a_forced_format_reads_what_would_not_be_recognised(read, write, refusal):
    path = write("notes.txt", "No dates here.\n\nNone at all.")
    assert "Name it with --format" in refusal(path)
    assert read(path, format="diary").texts == ["No dates here.", "None at all."]
