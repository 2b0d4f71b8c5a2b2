"""Files that name the end users of an app."""

import json

import pytest

from tests.importers.files import json_lines

SAID = {"ana": "My locker word is quillfeather.", "ben": "My locker word is marrowbone."}
FILES = {
    "mem0.json": json.dumps([{"id": user, "memory": text, "user_id": user} for user, text in SAID.items()]),
    "table.csv": "User ID,message\n" + "".join(f"{user},{text}\n" for user, text in SAID.items()),
    "native.jsonl": json_lines(*({"text": text, "user_id": user} for user, text in SAID.items())),
    "requests.jsonl": json_lines(
        *({"user": user, "messages": [{"role": "user", "content": text}]} for user, text in SAID.items())
    ),
}


def recalled(persona):
    return [memory.text for memory in persona.recall("locker word")]


@pytest.mark.parametrize("name", FILES)
def test_each_users_lines_reach_that_user_alone_and_go_with_them(bring, persona, write, name):
    bring(write(name, FILES[name]))
    ana, ben = persona.user("ana"), persona.user("ben")
    assert (recalled(ana), recalled(ben), recalled(persona.user("cy"))) == ([SAID["ana"]], [SAID["ben"]], [])
    ana.delete()
    assert bring(write(name, FILES[name])).added == 0
    assert recalled(persona) == [SAID["ben"]]


def test_a_reply_that_names_no_user_is_as_private_as_its_question(bring, persona, write):
    bring(write("a.csv", "user_id,role,text\nana,user,Remind me.\n,assistant,Your locker word is quillfeather."))
    assert recalled(persona.user("ben")) == []


def test_two_users_who_say_the_same_in_two_files_each_keep_it(bring, logged, write):
    paths = [write(f"{user}.csv", f"user_id,text\n{user},I like tea.") for user in SAID]
    assert bring(*paths, dry_run=True).added == bring(*paths).added == 2
    assert bring(*paths).added == 0
    assert [body["user"] for body in logged()] == ["ana", "ben"]


def test_lines_that_were_imported_without_their_users_are_pointed_out(bring, write):
    path = write("a.csv", FILES["table.csv"])
    bring(path, columns={"user_id": ""})
    result = bring(path)
    assert (result.added, "already stored with none" in result.notes[0]) == (0, True)


def test_a_table_whose_user_column_is_ignored_is_background_for_all(bring, persona, write):
    bring(write("a.csv", FILES["table.csv"]), columns={"user_id": ""})
    assert sorted(recalled(persona.user("cy"))) == sorted(SAID.values())
