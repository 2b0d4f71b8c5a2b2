import json

import openai
import pytest
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter

from tests.support.scripted_llm import DONE, chunk
from tests.support.serving import assistant, stored, texts, user
from tests.support.tables import tables_holding

TOOLS = [{"type": "function", "name": "tide", "description": "The next high tide.", "parameters": {"type": "object"}}]


def call(id, port):
    return {"id": id, "type": "function", "function": {"name": "tide", "arguments": json.dumps({"port": port})}}


def call_tools(llm, *calls, saying=""):
    llm.stream([chunk(saying), *(chunk(tool_calls=[each]) for each in calls), chunk(None, "stop"), DONE])


def result(id, output):
    return {"type": "function_call_output", "call_id": id, "output": output}


def history_sent(llm):
    return llm.requests[-1]["messages"][1:-1]


def prompt_sent(llm):
    return json.dumps(llm.requests[-1]["messages"])


@pytest.fixture
def respond(client, persona, llm):
    persona.set("verifier", "relaxed")
    llm.behave(lambda _: [chunk(f"Reply number {len(llm.requests)}.", "stop")])

    def create(input, after=None, **options):
        options |= {"previous_response_id": after.id} if after else {}
        return client.responses.create(model=persona.name, input=input, **options)

    return create


def test_a_chain_is_one_conversation_whose_instructions_hold_for_one_request(respond, llm, persona):
    first = respond([{"role": "developer", "content": "Be brief."}, user("I row on Sundays.")], instructions="Rhyme.")
    second = respond("Which day was that?", first)
    third = respond("Thanks.", second)

    assert Response.model_validate(third.model_dump()).output_text == "Reply number 3."
    assert history_sent(llm) == [
        user("I row on Sundays."),
        assistant("Reply number 1."),
        user("Which day was that?"),
        assistant("Reply number 2."),
    ]
    assert ["Rhyme." in str(each) for each in llm.requests] == [True, False, False]
    assert "Be brief." in prompt_sent(llm)
    assert texts(persona, first.memory["conversation"]) == [*(each["content"] for each in history_sent(llm)), "Thanks."]


def test_tools_go_round_by_the_id_alone_and_stay_in_the_history(respond, llm, persona):
    calls = [call("a", "Brest"), call("b", "Cork")]
    call_tools(llm, *calls, saying="One moment.")
    asked = respond("When is high tide?", tools=TOOLS, tool_choice={"type": "function", "name": "tide"})
    answered = respond([result("b", "14:10"), result("a", "")], asked, tools=TOOLS)
    respond("And tomorrow?", respond("Thanks.", answered))

    assert [each.type for each in asked.output] == ["message", "function_call", "function_call"]
    assert llm.requests[0]["tools"][0]["function"] == {name: TOOLS[0][name] for name in list(TOOLS[0])[1:]}
    assert llm.requests[0]["tool_choice"] == {"type": "function", "function": {"name": "tide"}}
    assert history_sent(llm)[1:4] == [
        assistant("One moment.", tool_calls=calls),
        {"role": "tool", "tool_call_id": "b", "content": "14:10"},
        {"role": "tool", "tool_call_id": "a", "content": ""},
    ]
    assert texts(persona) == ["When is high tide?", "Reply number 2.", "Thanks.", "Reply number 3.", "And tomorrow?"]


def test_a_stream_fits_the_official_types_and_holds_no_thinking(client, persona, llm, database):
    llm.stream(
        [
            *(chunk(reasoning="Quibbleworth"), chunk("Let me"), chunk(" look.")),
            *(chunk(tool_calls=[call("a", "Brest")]), chunk(None, "stop"), DONE),
        ]
    )
    persona.set("verifier", "relaxed")
    options = {"model": persona.name, "input": "High tide?", "tools": TOOLS, "stream": True}
    with client.responses.with_streaming_response.create(**options) as raw:
        lines = list(raw.iter_lines())

    sent = [json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: ")]
    events = [TypeAdapter(ResponseStreamEvent).validate_python(each) for each in sent]
    assert [f"event: {each.type}" for each in events] == [line for line in lines if line.startswith("event: ")]
    assert [each.sequence_number for each in events] == list(range(len(events)))
    assert [each.delta for each in events if each.type == "response.output_text.delta"] == ["Let me", " look."]
    assert [each.item for each in events if each.type == "response.output_item.done"] == events[-1].response.output
    assert (events[0].response.id, events[-1].type) == (events[-1].response.id, "response.completed")
    assert "Quibbleworth" not in str(lines)
    assert not tables_holding(database, "Quibbleworth")


def test_a_failure_in_mid_stream_is_raised_by_the_client(respond, llm):
    llm.stream([chunk("Half a"), {"error": {"message": "engine died", "code": 500}}])
    with pytest.raises(openai.APIError, match="engine died"):
        list(respond("Hello?", stream=True))


@pytest.mark.parametrize(("reason", "given"), [("length", "max_output_tokens"), ("content_filter", "content_filter")])
def test_a_reply_that_was_cut_off_is_incomplete(respond, llm, reason, given):
    llm.say('{"port": "Br', finish_reason=reason)
    wanted = {"type": "json_schema", "name": "Port", "schema": {"type": "object"}}
    response = respond("Which port?", max_output_tokens=16, text={"format": wanted})

    assert (response.status, response.incomplete_details.reason) == ("incomplete", given)
    assert llm.requests[0]["max_tokens"] == 16
    assert llm.requests[0]["response_format"]["json_schema"] == {"name": "Port", "schema": {"type": "object"}}


@pytest.mark.parametrize("shared_memory", [False, True])
def test_nobody_else_can_go_on_from_a_users_response(respond, llm, persona, platform, shared_memory):
    persona.set("shared_memory", shared_memory)
    anas = respond("My salary is 91,000.", user="ana")
    respond("Hello.", user="bo")
    personas = len(platform.personas())

    for who in ({"user": "bo"}, {"user": "cy"}, {}):
        with pytest.raises(openai.NotFoundError):
            respond("What was that?", anas, **who)
        with pytest.raises(openai.NotFoundError):
            respond([{"type": "item_reference", "id": anas.output[0].id}, user("What was that?")], **who)
    assert (len(llm.requests), len(platform.personas())) == (2, personas)
    respond("What is the salary?", user="bo")
    assert ("91,000" in prompt_sent(llm)) == shared_memory
    respond("What was that?", anas, safety_identifier="ana")
    assert history_sent(llm)[0] == user("My salary is 91,000.")


@pytest.mark.parametrize("removal", ["forget", "retract"])
@pytest.mark.parametrize("mode", ["on", "off"])
def test_what_was_taken_out_of_memory_is_gone_from_a_chain(respond, llm, persona, removal, mode):
    call_tools(llm, call("a", "Zanzibrook"))
    secret = respond("I hide in Zanzibrook.", tools=TOOLS)
    last = respond("I like plums.", respond([result("a", "Zanzibrook: 09:00")], secret))
    getattr(persona, removal)(secret.memory["message_seq"])

    respond("Go on.", last, extra_headers={"X-Memory": mode})
    assert "Zanzibrook" not in prompt_sent(llm)
    assert user("I like plums.") in llm.requests[-1]["messages"]


def test_a_chain_goes_on_through_commands(respond, persona):
    told = respond("My locker is 4821.")
    preview = respond("!forget", respond("!why", told))
    assert "!forget yes" in preview.output_text
    respond("Hello again.", respond("!forget yes", preview))
    assert texts(persona) == ["Hello again."]


def test_going_on_twice_from_one_response_deletes_neither_branch(respond, llm, persona):
    root = None
    for number in range(4):
        root = respond(f"Step {number} of the plan.", root)
    left = respond("Suppose that we sail.", root)
    respond("不，坐火车去。", root)
    respond("Pack the oilskins.", left)

    assert "火车" not in str(history_sent(llm))
    assert {"Suppose that we sail.", "不，坐火车去。"} <= set(texts(persona))


def test_an_image_is_sent_once_and_its_message_stays_the_same_line(respond, llm, persona):
    persona.set("captions", False)
    image = {"type": "input_image", "image_url": "data:image/png;base64,AAAA"}
    respond("Nice?", respond([user([{"type": "input_text", "text": "My boat."}, image])]))

    assert llm.requests[0]["messages"][-1]["content"][0]["image_url"]["url"] == image["image_url"]
    assert stored(persona) == [("user", "My boat."), ("assistant", "Reply number 1."), ("user", "Nice?")]


def test_an_earlier_output_can_be_referred_to(respond, llm):
    first = respond("Hello.")
    respond([user("Hello."), {"type": "item_reference", "id": first.output[0].id}, user("Again.")])
    assert history_sent(llm) == [user("Hello."), assistant("Reply number 1.")]


@pytest.mark.parametrize("options", [{"store": False}, {"extra_headers": {"X-Memory": "read"}}])
def test_a_response_that_is_not_stored_says_so(respond, options):
    response = respond("Hello.", **options)
    assert response.model_dump()["store"] is False
    with pytest.raises(openai.NotFoundError, match="whole history"):
        respond("And?", response)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tools": [{"type": "web_search"}]}, "type function"),
        ({"conversation": "conv_1"}, "X-Conversation-Id"),
        ({"input": [result("a", "09:00")]}, "no earlier function_call"),
        ({"input": [user([{"type": "input_file", "file_id": "file-1"}])]}, "file_data"),
        ({"input": []}, "from 1 to"),
    ],
)
def test_what_cannot_be_served_is_refused_with_nothing_stored(respond, persona, options, cause):
    head = persona.head
    with pytest.raises(openai.BadRequestError, match=cause):
        respond(**{"input": "Hello."} | options)
    assert persona.head == head


def test_a_bare_yes_to_a_subject_never_erases_the_whole_chain(respond, persona):
    told = respond("I like plums.", respond("My locker is 4821."))
    preview = respond("!forget my locker", told)
    with pytest.raises(openai.BadRequestError, match="subject again"):
        respond("!forget yes", preview)
    respond("!forget yes my locker", preview)
    assert ("I like plums." in texts(persona), "4821" in str(texts(persona))) == (True, False)
