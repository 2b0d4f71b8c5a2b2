"""Seeing and forgetting, from a chat or by an admin."""

import openai
import pytest

from tests.support.serving import assistant, stored, system, talk, texts, user
from tests.support.tables import tables_holding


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


@pytest.mark.parametrize(
    ("told", "command", "confirmation"),
    [
        ("My PIN is {}.", "!forget my PIN", "!forget yes"),
        ("我的银行卡密码是{}。", "！忘记我的密码", "!忘记 确认 我的密码"),
    ],
)
def test_a_user_can_forget_a_subject_after_a_preview(chat, llm, persona, database, told, command, confirmation):
    secret = f"77{persona.id.int % 10**9}"
    background = persona.perceive(told.format("unknown")).seq
    talk(chat, llm, "I like tea.", told.format(secret), "I like chess.")
    preview = chat.say(command).choices[0].message.content
    assert (told.format(secret) in preview, "unknown" in preview, "tea" in preview) == (True, False, False)
    assert tables_holding(database, secret)
    with pytest.raises(openai.BadRequestError, match="not this user's"):
        chat.send([*chat.messages, user(f"!forget yes #{background} my PIN")])

    chat.say(confirmation)
    talk(chat, llm, "Hello again.")
    assert not tables_holding(database, secret)
    assert secret not in str(llm.requests[-1])
    assert {"I like tea.", "I like chess.", told.format("unknown")} <= set(texts(persona))


def test_a_bare_yes_to_a_subject_never_erases_the_chat_of_a_client_that_sends_no_history(new_chat, llm, persona):
    llm.say("I see.")
    llm.say("Noted.")

    def send(text):
        return new_chat({"X-Conversation-Id": "c1"}).say(text).choices[0].message.content

    for text in ("I like tea.", "My PIN is 7731.", "!forget my PIN"):
        send(text)
    assert "Name the subject again" in send("!forget yes")
    assert {"I like tea.", "My PIN is 7731."} <= set(texts(persona))
    send("!forget")
    assert send("!forget yes").startswith("This chat is forgotten.")


@pytest.mark.parametrize("memory", ["on", "read"])
def test_what_is_left_alone_is_taken_out_of_the_history_that_the_client_resends(chat, llm, memory):
    talk(chat, llm, "I like tea.", "I was arrested in Lisbon.")
    call = {"id": "1", "type": "function", "function": {"name": "note", "arguments": '{"fact": "arrested"}'}}
    chat.messages[3:3] = [
        assistant(None, tool_calls=[call]),
        {"role": "tool", "tool_call_id": "1", "content": "arrested"},
    ]
    talk(chat, llm, "Please forget that.")
    assert "arrested" not in str(llm.requests[-1])

    llm.say("Fine.")
    chat.say("How are you?", extra_headers={"X-Memory": memory})
    sent = llm.requests[-1]["messages"]
    assert ("arrested" in str(sent), "I like tea." in str(sent)) == (False, True)
    assert [each["tool_call_id"] for each in sent if each["role"] == "tool"] == ["1"]
