"""What clients do to a conversation."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import openai
import pytest

from tests.support.serving import (
    HEADERS,
    assistant,
    close_the_scene,
    held,
    stored,
    system,
    talk,
    texts,
    types_logged,
    user,
)
from tests.support.waiting import eventually


def test_only_new_turns_are_stored_and_a_repeat_is_not_dropped(any_chat, llm, persona):
    llm.default_reply = "Fine."
    conversations = {any_chat.say("ok").memory["conversation"] for _ in range(4)}

    assert texts(persona) == ["ok", "Fine."] * 3 + ["ok"]
    assert len(conversations) == 1
    assert "event.retracted" not in types_logged(persona)


def test_a_reply_has_no_effect_until_the_next_request_shows_it(any_chat, llm, persona):
    llm.say("The harbour seal is my favourite.")
    any_chat.say("Name an animal.")
    llm.say("The arctic puffin is my favourite.")
    any_chat.regenerate()
    assert texts(persona) == ["Name an animal."]
    assert not persona.log(types=["reply.kept", "emotion.recalled"])

    talk(any_chat, llm, "Why that one?")

    assert stored(persona) == held(any_chat)
    assert not any("seal" in each.text for each in persona.recall("harbour seal"))
    assert len(eventually(lambda: persona.log(types=["emotion.recalled"]))) == 1
    assert types_logged(persona).count("message.perceived") == 2


def test_a_message_that_is_answered_again_neither_recalls_itself_nor_moves_the_mood_twice(any_chat, llm, persona):
    talk(any_chat, llm, "Hello there.")
    first = talk(any_chat, llm, "My grandmother died and I am devastated.")
    llm.say("I am so sorry.")
    second = any_chat.regenerate()

    assert str(llm.requests[-1]).count("I am devastated") == str(llm.requests[-2]).count("I am devastated")
    assert [point.cause for point in persona.emotion.mood().history].count("perception") == 2
    assert [persona.explain(each.memory["seq"]).request for each in (first, second)] == llm.requests[-2:]


def test_of_several_choices_the_one_that_comes_back_is_kept(any_chat, llm, persona):
    for colour in ("Red is the one that I would choose.", "Green is the one that I would choose.", "Blue."):
        llm.say(colour)
    choices = any_chat.send([user("Pick a colour.")], n=3).choices
    any_chat.messages = [user("Pick a colour."), assistant(choices[1].message.content)]
    talk(any_chat, llm, "Good choice.")

    assert [choice.index for choice in choices] == [0, 1, 2]
    assert texts(persona) == ["Pick a colour.", "Green is the one that I would choose.", "Good choice."]


def test_the_latest_reply_is_kept_when_the_scene_closes(any_chat, llm, persona, platform):
    talk(any_chat, llm, "Hello there.", "Name an animal.")
    llm.say("A puffin.")
    llm.say("A seal.")
    any_chat.messages.pop()
    seq = any_chat.answer(n=2).memory["seq"]
    persona.catch_up()
    assert "A puffin." not in texts(persona)
    [reply] = persona.log(after=seq - 1, types=["reply.generated"])[:1]
    with persona._database.connection() as connection:
        waiting = connection.execute("SELECT subject, due_at FROM projection.unkept WHERE persona = %s", [persona.id])
        assert waiting.fetchall() == [(seq, reply.at + timedelta(minutes=30))]

    close_the_scene(persona)
    assert texts(persona)[-2:] == ["Name an animal.", "A puffin."]

    llm.say("An otter.")
    any_chat.regenerate()
    talk(any_chat, llm, "Nice.")
    assert stored(persona) == held(any_chat)
    assert platform.replay(persona.name, check=True).ok


def test_an_edited_turn_is_retracted_with_all_that_followed_and_is_not_in_the_next_prompt(any_chat, llm, persona):
    talk(any_chat, llm, "Hello there.", "I live in Lyon.", "I like it in that city.")
    del any_chat.messages[2:]
    talk(any_chat, llm, "I live in Oslo.")

    assert stored(persona) == held(any_chat)
    assert "Lyon" not in str(llm.requests[-1])
    assert not any("Lyon" in each.text for each in persona.recall("Do I live in Lyon?"))


def test_an_edit_in_place_keeps_its_place_and_the_turns_after_it(any_chat, llm, persona):
    talk(any_chat, llm, "Hello there.", "I live in Lyon.", "Do I live in a city?")
    any_chat.messages[2:4] = user("I live in Oslo."), assistant("Oslo is cold.")
    llm.say("Yes.")
    any_chat.regenerate()

    assert stored(persona) == held(any_chat)
    assert "Lyon" not in str(llm.requests[-1])


def test_a_turn_deleted_near_the_end_is_retracted_at_once_and_the_notes_say_so(any_chat, llm, persona):
    talk(any_chat, llm, "Hello there.", "One apple.", "Two pears.", "Three plums.")
    seq = talk(any_chat, llm, "I live in Lyon.").memory["message_seq"]
    assert talk(any_chat, llm, "I like tea.").memory["notes"] == []
    del any_chat.messages[8:10]
    [note] = talk(any_chat, llm, "I like chess.").memory["notes"]

    assert stored(persona) == held(any_chat)
    assert note.startswith(f"Retracted 2 line(s) that the client has edited or deleted: event(s) {seq}, ")


def test_a_turn_deleted_further_back_is_retracted_once_the_history_has_outgrown_it(any_chat, llm, persona):
    persona.set("emotion", False)
    talk(any_chat, llm, *"abcd", "I live in Lyon.", *"efgh")
    del any_chat.messages[8:10]
    talk(any_chat, llm, "I like chess.")
    assert "I live in Lyon." in texts(persona)

    talk(any_chat, llm, "I like long walks in the rain, and hot soup afterwards.")
    assert stored(persona) == held(any_chat)


def test_lines_that_go_from_just_behind_the_opening_are_taken_for_trimmed(any_chat, llm, persona):
    talk(any_chat, llm, "Hello there.", "I live in Lyon.", "I like tea.")
    del any_chat.messages[2:4]
    talk(any_chat, llm, "I like chess.", "I like long walks in the rain, and hot soup afterwards.")

    assert "event.retracted" not in types_logged(persona)


@pytest.mark.parametrize(("pinned", "recent"), [(2, 9), (6, 3), (1, 4)])
def test_a_window_that_slides_behind_a_pinned_opening_loses_nothing(any_chat, llm, persona, pinned, recent):
    persona.set("emotion", False)
    for number in range(9):
        whole = [*any_chat.messages, user(f"This is remark number {number}.")]
        llm.say(reply := f"I have noted remark number {number}.")
        memory = any_chat.send([*whole[:pinned], *whole[pinned:][-recent:]]).memory
        any_chat.messages = [*whole, assistant(reply)]
        assert memory["notes"] == []

    assert stored(persona) == held(any_chat)


def test_an_erased_line_at_the_edge_of_a_window_is_no_edit_of_the_line_before_it(any_chat, llm, persona):
    turns = [talk(any_chat, llm, f"This is remark number {number}.") for number in range(4)]
    persona.retract(turns[2].memory["message_seq"])
    del any_chat.messages[2:4]
    talk(any_chat, llm, "That is all.")

    assert "This is remark number 1." in texts(persona)
    assert "This is remark number 2." not in texts(persona)


def test_a_summary_in_place_of_the_middle_retracts_nothing(any_chat, llm, persona):
    talk(any_chat, llm, "Hello there.", "One apple.", "Two pears.", "Three plums.")
    before = held(any_chat)
    any_chat.messages[2:6] = [user("[So far: fruit was counted.]")]
    talk(any_chat, llm, "Four figs.")

    assert set(before) <= set(stored(persona))


def test_examples_before_each_lone_message_retract_nothing(new_chat, llm, persona):
    said = [f"Translate the word for number {number}." for number in range(4)]
    for text in said:
        talk(new_chat(HEADERS["named"], [user("Translate cat."), assistant("Chat.")]), llm, text)

    assert [text for role, text in stored(persona) if role == "user"] == ["Translate cat.", *said]
    assert len(stored(persona)) == 9


def test_two_branches_of_an_unnamed_chat_both_stay(new_chat, llm, persona):
    first = new_chat()
    talk(first, llm, "Hello there.", "I keep bees.")
    second = new_chat(messages=first.messages[:2])
    for chat, text in [(second, "Tell me a joke."), (first, "Four hives."), (second, "Why?"), (first, "Honey!")] * 2:
        talk(chat, llm, text + "!" * len(chat.messages))

    assert {*held(first), *held(second)} <= set(stored(persona))
    assert "event.retracted" not in types_logged(persona)


@pytest.mark.parametrize("header", ["named", "Open WebUI"])
def test_every_reply_to_lone_messages_sent_at_once_is_kept(new_chat, llm, persona, header):
    persona.set("emotion", False)
    llm.default_reply = "I have noted that."

    def stream(number):
        return list(new_chat(HEADERS[header]).send([user(f"This is remark number {number}.")], stream=True))

    with ThreadPoolExecutor(12) as pool:
        list(pool.map(stream, range(12)))
    close_the_scene(persona)

    assert sorted(role for role, _ in stored(persona)) == ["assistant"] * 12 + ["user"] * 12


def test_open_webui_can_edit_the_first_message(new_chat, llm, persona):
    chat = new_chat(HEADERS["Open WebUI"])
    talk(chat, llm, "I live in Lyon.", "I like tea.")
    chat.messages.clear()
    talk(chat, llm, "I live in Oslo.")

    assert texts(persona) == ["I live in Oslo."]


def test_a_history_trimmed_at_the_front_is_no_deletion(any_chat, llm, persona):
    talk(any_chat, llm, "One apple.", "Two pears.", "Three plums.")
    trimmed = any_chat.messages[:5]
    any_chat.messages[:5] = [system("Summary: fruit."), user("[A summary of what was said before]")]
    talk(any_chat, llm, "Four figs.")

    assert texts(persona) == [each["content"] for each in (*trimmed, *any_chat.messages[2:-1])]
    assert "event.retracted" not in types_logged(persona)


def test_a_client_that_sends_no_history_gets_it_from_the_log(new_chat, llm, persona):
    for text in ("ok", "I like tea.", "I like chess.", "ok"):
        talk(new_chat(HEADERS["named"]), llm, text)

    assert [text for role, text in stored(persona) if role == "user"] == ["ok", "I like tea.", "I like chess.", "ok"]
    assert [each["content"] for each in llm.requests[-1]["messages"][1:-1]] == texts(persona)[:-1]


def test_a_request_that_failed_can_be_sent_again(any_chat, llm, persona):
    talk(any_chat, llm, "Hello there.")
    llm.fail(503)
    with pytest.raises(openai.InternalServerError):
        any_chat.say("I like tea.")
    llm.say("So do I.")
    any_chat.answer()

    assert stored(persona) == held(any_chat)
    assert types_logged(persona).count("message.perceived") == 2


def test_two_chats_that_open_alike_stay_apart(new_chat, llm, persona):
    first, second = (new_chat(messages=[assistant("Welcome, traveller!")]) for _ in range(2))
    llm.say("Well met, stranger. What brings you here?")
    first.say("hi")
    llm.say("Good day to you. Where are you going?")
    second.say("hi")
    names = [talk(chat, llm, text).memory["conversation"] for text in ("One.", "Two.") for chat in (first, second)]

    assert names[0] == names[2] != names[1] == names[3]
    assert stored(persona, names[0]) == held(first)
    assert stored(persona, names[1]) == held(second)[1:]


@pytest.mark.parametrize("alike", [["Hi"], ["Hi", "Let us begin."]])
def test_two_chats_with_the_very_same_opening_are_two_conversations(new_chat, llm, persona, alike):
    first, second = new_chat(), new_chat()
    for text in alike:
        for chat in (first, second):
            talk(chat, llm, text)
    turns = [(first, "I live in Lyon."), (second, "I live in Oslo."), (first, "By the river."), (second, "By the sea.")]
    names = [talk(chat, llm, text).memory["conversation"] for chat, text in turns]

    assert names[0] == names[2] != names[1] == names[3]
    assert (stored(persona, names[0]), stored(persona, names[1])) == (held(first), held(second))


def test_a_chat_that_began_elsewhere_is_taken_in_as_history(any_chat, llm, persona):
    any_chat.messages = [
        user("I keep bees."),
        assistant("How many hives?"),
        user("Four."),
        assistant("That is plenty."),
    ]
    talk(any_chat, llm, "It is.", "Really.")

    assert stored(persona) == held(any_chat)
    assert [event.body["live"] for event in persona.log(types=["message"])] == [False] * 4 + [True] * 2


def test_a_header_cannot_retract_what_came_by_another_way(new_chat, llm, persona):
    persona.perceive_many({"text": text, "conversation": "c1"} for text in ("Hello.", "I like tea.", "I like chess."))
    talk(new_chat(HEADERS["Open WebUI"], [user("Hello."), assistant("Yes?")]), llm, "I like coffee.")

    assert "event.retracted" not in types_logged(persona)


def test_a_long_history_is_cut_in_steps_so_that_its_start_stays_put(chat, llm, persona):
    persona.set("client_history", 16)
    chat.messages = [each(f"Line {number}.") for number in range(7) for each in (user, assistant)]
    talk(chat, llm, "A.", "B.", "C.", "D.", "E.")

    starts = [request["messages"][1]["content"] for request in llm.requests]
    assert starts == ["Line 0.", "Line 0.", "Line 2.", "Line 2.", "Line 4."]
    assert stored(persona) == held(chat)
