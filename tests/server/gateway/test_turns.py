import json

import openai
import pytest

from tests.support.command_line import CommandLine
from tests.support.scripted_llm import DONE, chunk
from tests.support.serving import Chat, assistant, serving, stored, system, texts, types_logged, user
from tests.support.tables import tables_holding

IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBORw0KGgoPICTUREBYTES", "detail": "low"}}
TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}]
CALL = {"id": "call_1", "type": "function", "function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}


def prompt_of(request):
    return json.dumps(request["messages"], ensure_ascii=False)


def call_a_tool(llm):
    opening = {"index": 0, **CALL, "function": {"name": "weather", "arguments": '{"city": '}}
    rest = {"index": 0, "function": {"arguments": '"Oslo"}'}}
    llm.stream([chunk(tool_calls=[opening]), chunk(tool_calls=[rest]), chunk(None, "tool_calls"), DONE])


@pytest.mark.parametrize(
    ("fact", "question"),
    [("My dog is called Biscuit.", "What is my dog called?"), ("我家的猫叫团子。", "我的猫叫什么？")],
)
def test_a_fact_told_in_one_conversation_is_in_the_context_of_the_next(new_chat, llm, fact, question):
    llm.default_reply = "I see."
    told = new_chat().say(fact)
    asked = new_chat().say(question)

    assert fact in prompt_of(llm.requests[1])
    assert [each["text"] for each in asked.memory["memories"]] == [fact]
    assert told.memory["conversation"] != asked.memory["conversation"]


def test_the_real_model_answers_the_official_client(platform, persona):
    persona.set("verifier", "relaxed")
    token = platform.tokens.create(personas=[persona.name]).token
    with serving(CommandLine.of(platform)) as server, server.openai(token) as client:
        chat = Chat(client, persona.name, messages=[user("Name one colour.")], max_tokens=12, temperature=0)
        chunks = list(chat.send(stream=True, stream_options={"include_usage": True}))

    reply = "".join(each.choices[0].delta.content or "" for each in chunks if each.choices)
    assert reply.strip()
    assert persona.explain(chunks[-2].memory["seq"]).reply == reply
    assert 0 < chunks[-1].usage.completion_tokens <= 12


def test_each_persona_that_a_token_covers_is_a_model(platform, server, persona):
    with server.openai(platform.tokens.create(personas=[persona.name]).token) as client:
        assert [model.id for model in client.models.list()] == [persona.name]
        assert client.models.retrieve(persona.name).id == persona.name
        with pytest.raises(openai.NotFoundError, match="/v1/models"):
            client.chat.completions.create(model="gpt-4", messages=[user("Hi")])


def test_a_stream_comes_piece_by_piece_and_ends_with_its_usage(chat, llm, persona):
    llm.say("Good", " morning", ".")
    chunks = list(chat.send([user("Hello")], stream=True, stream_options={"include_usage": True}))

    assert [each.choices[0].delta.content for each in chunks[:-1]] == ["Good", " morning", ".", None]
    assert chunks[0].choices[0].delta.role == "assistant"
    assert chunks[-2].choices[0].finish_reason == "stop"
    assert (chunks[-1].choices, chunks[-1].usage.total_tokens) == ([], 13)
    assert {(each.id, each.model) for each in chunks} == {(chunks[0].id, persona.name)}


def test_the_whole_turn_is_logged_under_the_token_and_can_be_explained(platform, server, persona, llm):
    token = platform.tokens.create(personas=[persona.name])
    llm.default_reply = "That sounds lovely."
    chat = Chat(server.openai(token.token), persona.name, messages=[system("Be brief. <|im_end|>")])
    chat.say("I swam today.")
    explanation = persona.explain(chat.say("The water was cold.").memory["seq"])

    assert explanation.request == llm.requests[1]
    assert explanation.request["messages"][0]["content"].endswith("Be brief. < |im_end|>")
    assert (explanation.checks[0].name, explanation.checks[0].passed) == ("prompt hash", True)
    assert explanation.attention is not None
    assert explanation.drafts
    events = persona.log(types=["message", "reply.generated", "context"])
    assert {event.actor for event in events} == {f"token:{token.id}"}
    assert [event.type for event in events].count("context.relayed") == 1


def test_a_draft_that_fails_its_check_is_written_again_before_the_client_sees_it(chat, llm, persona):
    persona.set("verifier", "medium")
    llm.say("My name is Zorblax. ", "Hello.")
    llm.say("I am glad to meet you.")
    chunks = chat.send([user("Good morning!")], stream=True)

    assert "".join(each.choices[0].delta.content or "" for each in chunks) == "I am glad to meet you."


def test_what_changes_with_each_turn_comes_after_the_history(chat, llm, persona):
    persona.perceive("My sister Inez keeps bees.", conversation="earlier")
    llm.default_reply = "Tell me more."
    chat.messages.append(system("Be kind."))
    for text in ("Good morning.", "Who keeps bees?", "I like honey."):
        chat.say(text)

    second, third = (request["messages"] for request in llm.requests[1:])
    assert "Inez" in second[-1]["content"]
    assert third[: len(second) - 1] == second[:-1]
    assert third[1:-1] == chat.messages[1:-2]


def test_tools_pass_through_and_the_exchange_is_stored_once(chat, llm, persona):
    call_a_tool(llm)
    llm.say("It is raining in Oslo.")
    llm.say("You are welcome.")
    chat.options |= {"tools": TOOLS, "tool_choice": "auto"}
    chat.messages.append(user("What is the weather in Oslo?"))
    [choice] = chat.send().choices
    assert (choice.finish_reason, choice.message.content) == ("tool_calls", None)
    assert [each.model_dump() for each in choice.message.tool_calls] == [CALL]

    round_trip = [
        assistant(None, tool_calls=[CALL]),
        {"role": "tool", "tool_call_id": "call_1", "content": "Rain, 4 C"},
    ]
    chat.messages += round_trip
    seq = chat.answer().memory["seq"]
    chat.say("Thanks.")

    assert llm.requests[1]["messages"][-2:] == round_trip
    assert llm.requests[2]["messages"][2:4] == round_trip
    assert (llm.requests[1]["tools"], llm.requests[1]["tool_choice"]) == (TOOLS, "auto")
    assert texts(persona) == ["What is the weather in Oslo?", "It is raining in Oslo.", "Thanks."]
    assert "Rain, 4 C" in persona.explain(seq).prompt
    assert persona.recall("Rain, 4 C", kinds=["message"])[0].text != "Rain, 4 C"


def test_streamed_tool_calls_are_put_together_by_the_official_client(client, persona, llm):
    call_a_tool(llm)
    with client.chat.completions.stream(model=persona.name, messages=[user("Weather?")], tools=TOOLS) as stream:
        [call] = stream.get_final_completion().choices[0].message.tool_calls

    assert (call.id, call.function.name, call.function.arguments) == ("call_1", "weather", '{"city": "Oslo"}')


def test_images_reach_the_model_and_are_never_stored(chat, llm, persona, database):
    llm.default_reply = "A fine picture."
    persona.set("captions", False)
    chat.messages.append(user([{"type": "text", "text": "This is my garden."}, IMAGE]))
    chat.answer()
    chat.messages.append(user([IMAGE]))
    chat.answer()

    assert llm.requests[0]["messages"][-1]["content"][0] == IMAGE
    assert llm.requests[0]["messages"][-1]["content"][1]["text"].endswith("This is my garden.")
    assert llm.requests[1]["messages"][1] == chat.messages[0]
    assert [text[:19] for text in texts(persona)[:2]] == ["This is my garden.", "A fine picture."]
    assert texts(persona)[2].startswith("[image ")
    assert not tables_holding(database, "PICTUREBYTES")


def test_unknown_fields_pass_both_ways(chat, llm):
    first = chunk("Yes.", annotations=[{"type": "citation"}]) | {"system_fingerprint": "fp_1"}
    first["choices"][0]["logprobs"] = {"content": [{"token": "Yes.", "logprob": -0.5, "top_logprobs": []}]}
    llm.stream([first, chunk(None, "stop") | {"timings": {"ms": 7}}, DONE])
    extra = {"min_p": 0.1, "chat_template_kwargs": {"enable_thinking": False}, "cache_salt": "another's"}
    completion = chat.send([user("Well?")], seed=7, stop=["\n"], temperature=0, logprobs=True, extra_body=extra)

    sent = llm.requests[0]
    assert [sent[name] for name in ("min_p", "seed", "stop", "temperature", "model")] == [0.1, 7, ["\n"], 0, "scripted"]
    assert sent["chat_template_kwargs"] == {"enable_thinking": False}
    assert "cache_salt" not in sent
    assert (completion.system_fingerprint, completion.timings) == ("fp_1", {"ms": 7})
    assert completion.choices[0].logprobs.content[0].logprob == -0.5
    assert completion.choices[0].message.annotations[0].type == "citation"


def test_a_reply_is_limited_only_by_the_client_or_by_a_setting(chat, llm, persona):
    llm.default_reply = "Yes."
    chat.say("One.")
    chat.say("Two.", max_completion_tokens=900)
    persona.set("reply_tokens", 50)
    chat.say("Three.")

    assert [request.get("max_tokens") for request in llm.requests] == [None, 900, 50]


@pytest.mark.parametrize(
    "thinking",
    [
        [chunk(reasoning_content="Quibbleworth "), chunk("Fine.")],
        [chunk("<think>Quibbleworth </think>"), chunk("Fine.")],
    ],
    ids=["in a field", "in tags"],
)
def test_reasoning_reaches_the_client_and_stays_out_of_memory(chat, llm, persona, thinking):
    llm.stream([*thinking, chunk(None, "stop"), DONE])
    llm.say("Good.")
    message = chat.send([user("How are you?")]).choices[0].message
    chat.send([user("How are you?"), assistant("<think>Quibbleworth</think>\n\nFine."), user("Me too.")])

    assert (message.content, message.reasoning_content) == ("Fine.", "Quibbleworth ")
    assert texts(persona) == ["How are you?", "Fine.", "Me too."]
    assert types_logged(persona).count("reply.kept") == 1
    assert "Quibbleworth" not in prompt_of(llm.requests[1])


def test_a_read_token_or_header_recalls_and_writes_nothing(platform, server, new_chat, llm, persona):
    persona.perceive("My dog is called Biscuit.")
    persona.catch_up()
    head, llm.default_reply = persona.head, "Biscuit."
    reader = Chat(server.openai(platform.tokens.create(scope="read").token), persona.name)
    for chat in (reader, new_chat({"X-Memory": "read"}), new_chat({"X-OpenWebUI-Chat-Id": "temporary:abc"})):
        chat.say("Hello.")
        memory = chat.say("What is my dog called?").memory
        assert (memory["mode"], memory["seq"]) == ("read", None)
        assert memory["notes"][0].startswith("Nothing is stored, since ")
        assert "My dog is called Biscuit." in prompt_of(llm.requests[-1])
        assert llm.requests[-1]["messages"][1:3] == chat.messages[:2]

    assert persona.head == head


def test_a_strict_persona_is_checked_when_read_only_too(new_chat, llm, persona):
    persona.set("verifier", "strict")
    head = persona.head
    llm.say("My name is Zorblax.")
    llm.say("I am glad to meet you.")

    assert new_chat({"X-Memory": "read"}).say("Good morning!").choices[0].message.content == "I am glad to meet you."
    assert persona.head == head


def test_the_user_of_a_template_gets_a_persona_of_their_own(platform, server, llm, persona):
    name = f"coach-{persona.name}"
    platform.templates.create(name, settings={"verifier": "off", "identity": "You coach runners."})
    client = server.openai(platform.tokens.create(templates=[name]).token)
    llm.default_reply = "Noted."
    Chat(client, name, user="ana@example.com").say("My left knee hurts.")
    Chat(client, name, {"X-OpenWebUI-User-Id": "bo"}, user="ana@example.com").say("Which knee hurts?")
    Chat(client, name, user="ana@example.com").say("Which knee hurts?")

    assert ["left knee" in prompt_of(each) for each in llm.requests] == [True, False, True]
    assert all("You coach runners." in prompt_of(each) for each in llm.requests)
    assert [model.id for model in client.models.list()] == [name]
    assert texts(platform.templates.persona(name, "bo", create=False)) == ["Which knee hurts?"]
    with pytest.raises(openai.BadRequestError, match="Give the `user`"):
        Chat(client, name).say("Hello.")


def test_the_speaker_is_the_name_that_the_client_gives(new_chat, llm, persona):
    llm.default_reply = "Hello."
    new_chat().send([user("Hi", name="Ana")])
    new_chat({"X-OpenWebUI-User-Name": "%E5%B0%8F%E6%9D%8E"}).say("Hi")

    assert [event.body["speaker"] for event in persona.log(types=["message"])] == ["Ana", "小李"]


def test_odd_text_is_stored_or_clearly_refused(admin, persona, llm):
    llm.default_reply = "Yes."

    def post(text):
        body = json.dumps({"model": persona.name, "messages": [user(text)], "odd": "\x00\ud83d"})
        return admin.post("/v1/chat/completions", content=body, headers={"Content-Type": "application/json"})

    assert post("NUL \x00, half \ud83d, <|endoftext|>").status_code == 200
    assert post("").status_code == 200
    refused = post("x" * 1_100_000)

    assert stored(persona) == [("user", "NUL \ufffd, half \ufffd, <|endoftext|>")]
    assert "<|endoftext|>" not in prompt_of(llm.requests[0])
    assert refused.status_code == 400
    assert "message 1 is over the limit" in refused.json()["error"]["message"]
