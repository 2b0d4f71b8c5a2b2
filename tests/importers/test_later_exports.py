import json

import pytest

from memory_platform import InvalidInputError
from tests.importers.files import NAMES, SAMPLES, sample


def chat(*numbers, names=("Ana", "Ben"), stamp="14/03/2021, 09:{:02} - "):
    return "".join(f"{stamp.format(n)}{names[n % 2]}: message {n}\n" for n in numbers)


def conversations(logged):
    return [body["conversation"] for body in logged()]


@pytest.mark.parametrize("name", NAMES)
def test_importing_a_file_again_under_another_name_adds_nothing_and_loses_nothing(bring, persona, write, name):
    first = bring(SAMPLES / name)
    log = persona.log()
    again = bring(write(f"copy of {name}", sample(name)))
    assert first.added > 0
    assert (again.added, again.duplicates, persona.log()) == (0, first.added, log)


@pytest.mark.parametrize("name", ["chatgpt.json", "claude.json", "telegram.json"])
def test_a_renamed_chat_goes_on_under_its_first_name(bring, logged, write, name):
    earlier = json.loads(sample(name))
    if name == "chatgpt.json":
        earlier[0] |= {"title": "Old name", "current_node": "n6"}
    elif name == "claude.json":
        earlier[0] |= {"name": "Old name", "chat_messages": earlier[0]["chat_messages"][:1]}
    else:
        earlier |= {"name": "Old name", "messages": earlier["messages"][:-1]}
    bring(write(name, json.dumps(earlier)))
    assert bring(SAMPLES / name).added == 1
    assert {each.partition(" [")[0] for each in conversations(logged)} == {"Old name"}


def test_a_later_export_from_another_phone_with_a_renamed_contact_adds_only_what_is_new(bring, logged, write):
    bring(write("Ben.txt", chat(1, 2, 3, 4)))
    later = chat(3, 4, 5, 6, 7, names=("Ana", "Benjamin"), stamp="[3/14/21, 9:{:02}:17 AM] ")
    result = bring(write("Benjamin.txt", later))
    assert (result.added, result.duplicates) == (3, 2)
    assert conversations(logged) == ["Ben"] * 7


def test_one_greeting_sent_to_two_chats_is_kept_in_both(bring, logged, write):
    greeting = "14/03/2021, 00:00 - Ana: Happy pi day!\n"
    paths = write("Ben.txt", greeting + chat(1)), write("Cy.txt", greeting + chat(3, names=("Ana", "Cy")))
    assert bring(*paths).added == 4
    assert conversations(logged) == ["Ben", "Ben", "Cy", "Cy"]
    assert bring(write("renamed.txt", paths[1].read_text()), *paths).added == 0


def test_two_exports_of_one_chat_in_one_import_are_merged_as_the_dry_run_says(bring, write):
    paths = write("old.txt", chat(1, 2, 3)), write("new.txt", chat(1, 2, 3, 4))
    assert bring(*paths, dry_run=True).added == bring(*paths).added == 4


def test_a_repeat_in_the_same_minute_is_new_in_a_later_export(bring, write):
    bring(write("Ben.txt", chat(1, 2)))
    assert bring(write("Ben.txt", chat(1, 2, 2))).added == 1


def test_a_wechat_export_saved_again_by_a_spreadsheet_adds_nothing(bring, write):
    bring(SAMPLES / "wechat.csv")
    saved = (
        sample("wechat.csv").replace("7000000000000000001", "7E+18").replace("2021-03-14 09:30:00", "2021/3/14 9:30")
    )
    assert bring(write("wechat.csv", saved.encode("gb18030"))).added == 0


def test_a_longer_message_list_or_diary_adds_only_its_end(bring, write):
    bring(SAMPLES / "openai.json", SAMPLES / "diary.md")
    messages = [*json.loads(sample("openai.json"))["messages"], {"role": "user", "content": "Thanks."}]
    assert bring(write("b.json", json.dumps(messages)), write("b.md", sample("diary.md") + "\nIt shut.")).added == 2


def test_a_rewritten_mem0_memory_is_new(bring, write):
    bring(SAMPLES / "mem0.json")
    assert bring(write("a.json", sample("mem0.json").replace("Oslo", "Lyon"))).added == 1


def test_an_edited_message_is_reported_and_the_first_text_stands(bring, logged, write):
    bring(SAMPLES / "telegram.json")
    result = bring(write("a.json", sample("telegram.json").replace("nurse", "pilot")))
    assert result.added == 0
    assert "another text, and were not added. The first is at" in result.notes[0]
    assert "nurse" in logged()[-1]["text"]


def test_other_options_do_not_make_old_messages_new(bring):
    bring(SAMPLES / "whatsapp.txt")
    assert bring(SAMPLES / "whatsapp.txt", timezone="Asia/Tokyo", persona_speakers="Mira").added == 0


@pytest.mark.parametrize("name", ["whatsapp.txt", "chatgpt.json", "card.json"])
def test_what_was_erased_does_not_come_back_with_a_renamed_file(bring, persona, write, name):
    bring(SAMPLES / name)
    persona.forget(*(event.seq for event in persona.log(after=1) if not event.actor.startswith("worker:")))
    assert bring(write(f"copy of {name}", sample(name))).added == 0
    assert persona.settings()["identity"] == ""


@pytest.mark.parametrize("stamp", ["14/03/2021, 17:{:02} - ", "13/03/2021, 23:{:02} - "])
def test_an_export_from_another_time_zone_adds_only_what_is_new_and_nothing_erased(
    bring, persona, logged, write, stamp
):
    home = write("Ben.txt", chat(1, 2, 3, 4))
    bring(home)
    persona.forget(persona.log(types=["message"], grep="message 2")[0].seq)
    abroad = write("Benjamin.txt", chat(1, 2, 3, 4, 5, stamp=stamp))
    assert bring(abroad, dry_run=True).added == bring(abroad).added == 1
    assert bring(abroad, home).added == 0
    assert [(body["conversation"], body["text"][-1]) for body in logged() if body] == [("Ben", n) for n in "1345"]


def test_zones_that_differ_by_another_hour_in_summer_are_aligned_too(bring, write):
    bring(write("a.txt", chat(1, 2, 3) + chat(4, stamp="14/07/2021, 09:{:02} - ")))
    abroad = chat(1, 2, 3, stamp="14/03/2021, 17:{:02} - ") + chat(4, stamp="14/07/2021, 16:{:02} - ")
    assert bring(write("b.txt", abroad)).added == 0


def test_the_same_words_an_hour_later_in_one_chat_are_new(bring, write):
    bring(write("a.txt", chat(1, 2, 3)))
    assert bring(write("a.txt", chat(1, 2, 3) + chat(1, 2, 3, stamp="14/03/2021, 10:{:02} - "))).added == 3


def turns(*numbers):
    """Far apart in meaning, so that forgetting one takes no other for its echo."""
    words = ["rain", "violin", "taxes", "otters", "bread", "chess", "glaciers", "shoes", "opera", "bricks"]
    return json.dumps([{"role": ("user", "assistant")[n % 2], "content": words[n]} for n in numbers])


@pytest.mark.parametrize(
    ("stored", "later"), [(range(8), range(2, 10)), (range(8), range(6, 10)), (range(2, 8), range(10))]
)
def test_a_list_that_starts_elsewhere_is_refused_before_anything_is_written(bring, persona, write, stored, later):
    bring(write("a.json", turns(*stored)))
    persona.forget(persona.log(types=["message"], grep="otters")[0].seq)
    path, before = write("b.json", turns(*later)), len(persona.log(types=["message"]))
    with pytest.raises(InvalidInputError, match=r"starts elsewhere.*--format jsonl"):
        bring(SAMPLES / "whatsapp.txt", path)
    assert len(persona.log(types=["message"])) == before
    assert bring(path, format="jsonl", conversation="other").added == len(later)


def test_lists_that_only_end_alike_are_two_chats(bring, write):
    bring(write("a.json", turns(0, 1, 8, 9)))
    assert bring(write("b.json", turns(2, 3, 8, 9))).added == 4
