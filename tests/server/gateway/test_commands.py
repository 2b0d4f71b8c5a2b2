"""Seeing and forgetting, from a chat or by an admin."""

import pytest

from tests.support.serving import assistant, stored, system, talk, texts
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
