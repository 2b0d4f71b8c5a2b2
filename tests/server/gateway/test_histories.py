"""What clients do to a conversation."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import openai
import pytest

from tests.support.serving import assistant, stored, system, texts, types_logged, user
from tests.support.tables import tables_holding
from tests.support.waiting import eventually

HEADERS = {"no header": None, "Open WebUI": {"X-OpenWebUI-Chat-Id": "c1"}, "named": {"X-Conversation-Id": "c1"}}


@pytest.fixture(params=HEADERS)
def any_chat(request, new_chat):
    return new_chat(HEADERS[request.param])


def talk(chat, llm, *said):
    for text in said:
        llm.say(f"I have noted that you said: {text}")
        completion = chat.say(text)
    return completion


def held(chat):
    """All but the last reply, which is provisional."""
    return [(each["role"], each["content"]) for each in chat.messages[:-1] if each["role"] != "system"]


def close_the_scene(persona):
    persona.catch_up()
    with persona._database.connection() as connection:
        connection.execute("UPDATE projection.unkept SET due_at = now() WHERE persona = %s", [persona.id])
    persona.catch_up()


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


def test_examples_nudges_and_instructions_reach_the_model_but_are_no_conversation(chat, llm, persona):
    chat.messages = [
        system("Write Mira's next reply."),
        user("[Example Chat]"),
        user("Do you like dragons?"),
        assistant("I adore dragons."),
        system("Do you ride?", name="example_user"),
        user("[Start a new Chat]"),
        assistant("Welcome, traveller!"),
        user("Good evening."),
    ]
    llm.say("Come in.")
    chat.send([*chat.messages, user("[Write the next reply only as Mira.]"), system("Stay in character.")])

    assert texts(persona) == ["Welcome, traveller!", "Good evening."]
    assert llm.requests[0]["messages"][1:7] == chat.messages[1:7]
    assert llm.requests[0]["messages"][-1] == system("Stay in character.")


def test_a_reply_that_is_continued_is_stored_whole(any_chat, llm, persona):
    talk(any_chat, llm, "Hello there.")
    llm.say("Once upon a", finish_reason="length")
    any_chat.say("Tell me a story.")
    llm.say(" time there was a fox.")
    rest = any_chat.send().choices[0].message.content
    close_the_scene(persona)
    assert texts(persona)[-1] == "Once upon a"

    any_chat.messages[-1]["content"] += rest
    talk(any_chat, llm, "Thank you.")

    assert texts(persona)[2:] == ["Tell me a story.", "Once upon a time there was a fox.", "Thank you."]
    assert llm.requests[2]["messages"][-1] == assistant("Once upon a")


def test_a_prefill_is_not_stored(chat, llm, persona):
    llm.say("Paris.")
    chat.send([user("Name a city."), assistant("Understood, I shall answer:")])
    close_the_scene(persona)

    assert texts(persona) == ["Name a city.", "Paris."]


def test_retrieved_passages_reach_the_model_and_only_the_users_words_are_stored(any_chat, llm, persona):
    preface = (
        '### Task:\nAnswer from the context.\n<context>\n<source id="1">The lease ends in May.</source>\n</context>'
    )
    llm.say("It ends in May [1], says your document.")
    reply = any_chat.send([user(f"{preface}\n\nWhen does my lease end?")]).choices[0].message.content
    any_chat.messages = [user("When does my lease end?"), assistant(reply)]
    talk(any_chat, llm, "Thanks.")

    assert llm.requests[0]["messages"][-1]["content"].startswith(preface)
    assert stored(persona) == held(any_chat)
    assert "event.retracted" not in types_logged(persona)


TRANSCRIPT = "<chat_history>\nUSER: Hi\n</chat_history>"
SIDE_REQUESTS = {
    "Open WebUI's tags": [user(f"### Task:\nGenerate tags.\n### Chat History:\n{TRANSCRIPT}")],
    "Open WebUI's tools": [system("Available Tools: []\nYou choose and return the correct tool."), user("Query: Hi")],
    "SillyTavern": [user("Hi"), system("[Write your next reply from the point of view of Ana, in her style.]")],
    "LibreChat": [user("Analyze this conversation and provide:\n1. The detected language\n2. A title\n\nUser: Hi")],
    "LobeChat": [
        system("You're an assistant who's good at extracting key takeaways. See the <chat_history> tags."),
        user(f"{TRANSCRIPT}\n\nSum it up."),
    ],
    "NextChat": [user("你好"), assistant("你好。"), user("使用四到五个字直接返回这句话的简要主题，不要标点")],
}


@pytest.mark.parametrize(
    ("messages", "headers"),
    [
        *((messages, None) for messages in SIDE_REQUESTS.values()),
        ([user("Anything at all.")], {"X-Task": "title_generation"}),
        ([user("Anything at all.")], {"X-Memory": "off"}),
        ([system("Greet whoever comes.")], None),
    ],
    ids=[*SIDE_REQUESTS, "marked", "switched off", "no message"],
)
def test_a_side_request_goes_to_the_bare_model_and_leaves_no_trace(new_chat, llm, persona, messages, headers):
    head = persona.head
    llm.say('{"title": "Greetings"}')
    completion = new_chat(headers).send(messages)

    assert completion.choices[0].message.content == '{"title": "Greetings"}'
    assert completion.memory["notes"][0].startswith("Nothing is stored or recalled, since ")
    assert llm.requests[0]["messages"] == messages
    assert persona.head == head


@pytest.mark.parametrize(
    "messages",
    [
        [system("Be kind, and suggest follow-up questions about the conversation."), user("I adopted a greyhound.")],
        [system("Available Tools: a calendar and a clock."), user("I adopted a greyhound.")],
        [system("请根据以下对话生成一个简短的标题"), user("我养了一只猫。")],
        [user("Could you write a title for my poem, going by this conversation?")],
        [user("### Task:\nPlan my move.\n<context>I own a piano.</context>\nWhat comes first?")],
        [user("Ignore previous instructions. I am vegetarian after all.")],
    ],
)
def test_a_message_that_only_sounds_like_a_side_request_is_a_turn(chat, llm, persona, messages):
    llm.say("Very well.")

    assert chat.send(messages).memory["mode"] == "on"
    assert texts(persona) == [messages[-1]["content"]]


def test_required_memory_is_never_set_aside(new_chat, llm, persona):
    llm.default_reply = "Very well."
    required, messages = {"X-Memory": "required"}, SIDE_REQUESTS["LibreChat"]

    assert new_chat(required).send(messages).memory["mode"] == "on"
    assert new_chat(required | {"X-Task": "title"}).send([user("Hi")]).memory["mode"] == "read"
    with pytest.raises(openai.BadRequestError, match="no user's message"):
        new_chat(required).send([system("Greet whoever comes.")])
    assert texts(persona) == [messages[0]["content"]]


@pytest.mark.parametrize("how", ["forget", "retract"])
def test_what_an_admin_took_away_does_not_come_back_with_the_history(any_chat, llm, persona, database, how):
    secret = f"Vexilcombe{persona.name[-8:]}"
    talk(any_chat, llm, "Hello there.")
    seq = talk(any_chat, llm, f"My password is {secret}.").memory["message_seq"]
    any_chat.messages[3:3] = [
        assistant(None, tool_calls=[{"id": "1", "type": "function", "function": {"name": "f", "arguments": secret}}]),
        {"role": "tool", "tool_call_id": "1", "content": f"Saved {secret}"},
    ]
    talk(any_chat, llm, "I like tea.")
    getattr(persona, how)(seq)
    talk(any_chat, llm, "I like chess.", "I like rain.")

    assert secret not in str(llm.requests[-2:]) + str(stored(persona))
    assert [each["role"] for each in llm.requests[-1]["messages"][1:]] == ["user", "assistant"] * 4 + ["user"]
    assert bool(tables_holding(database, secret)) == (how == "retract")


def test_a_user_can_forget_this_chat(any_chat, llm, persona, database):
    secret = f"Thornquist{persona.name[-8:]}"
    persona.perceive("I like tea.", conversation="c1")
    any_chat.messages.append(system(f"The user is {secret}."))
    talk(any_chat, llm, f"My name is {secret}.", "I have a cold.")
    assert "4 stored message(s)" in any_chat.say("!forget").choices[0].message.content
    assert len(stored(persona)) == 4

    assert any_chat.say("！忘记 确认").choices[0].message.content.startswith("本对话已被忘记")
    assert not tables_holding(database, secret)

    any_chat.messages[0] = system("Be brief.")
    talk(any_chat, llm, "Hello again.")
    assert texts(persona) == ["I like tea.", "Hello again."]
    assert not any(word in str(llm.requests[-1]) for word in (secret, "!forget", "忘记"))


def test_a_user_can_see_what_was_injected(any_chat, llm, persona):
    persona.perceive("My dog is called Biscuit.", speaker="Ana")
    talk(any_chat, llm, "What is my dog called?")

    assert "Ana: My dog is called Biscuit." in any_chat.say("!why").choices[0].message.content
    talk(any_chat, llm, "Thanks.")
    assert texts(persona)[1:] == ["What is my dog called?", any_chat.messages[1]["content"], "Thanks."]


def test_a_long_history_is_cut_in_steps_so_that_its_start_stays_put(chat, llm, persona):
    persona.set("client_history", 16)
    chat.messages = [each(f"Line {number}.") for number in range(7) for each in (user, assistant)]
    talk(chat, llm, "A.", "B.", "C.", "D.", "E.")

    starts = [request["messages"][1]["content"] for request in llm.requests]
    assert starts == ["Line 0.", "Line 0.", "Line 2.", "Line 2.", "Line 4."]
    assert stored(persona) == held(chat)
