"""Which of a client's messages are conversation, and which are its own additions and side requests."""

import openai
import pytest

from memory_platform.models.roles import alternating
from tests.support.serving import assistant, close_the_scene, held, stored, system, talk, texts, types_logged, user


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
    *history, last = llm.requests[0]["messages"][1:]
    assert history == [
        user("[Example Chat]\n\nDo you like dragons?"),
        assistant("I adore dragons."),
        user("example_user: Do you ride?\n\n[Start a new Chat]"),
        assistant("Welcome, traveller!"),
    ]
    assert last["content"].endswith("Good evening.\n\n[Write the next reply only as Mira.]\n\nStay in character.")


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
    assert llm.requests[0]["messages"] == alternating(messages)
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
