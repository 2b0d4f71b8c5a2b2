from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory_platform.models.chat import ChatMessage, ChatRequest
from memory_platform.models.roles import alternating
from tests.support.scripted_llm import ScriptedLLM
from tests.support.serving import assistant, system, user

CALL = {"id": "call_0123456789", "type": "function", "function": {"name": "clock", "arguments": "{}"}}
CALLED = [assistant(None, tool_calls=[CALL]), {"role": "tool", "tool_call_id": CALL["id"], "content": "09:00"}]
IMAGE = {"type": "image_url", "image_url": {"url": "data:,"}}


def request_of(*messages):
    return ChatRequest(tuple(ChatMessage(each["role"], each["content"] or "", each) for each in messages))


@given(st.lists(st.sampled_from(["system", "developer", "user", "assistant", "tools"]), max_size=8))
def test_any_order_of_roles_comes_out_alternating_with_no_text_lost(roles):
    said = [CALLED if role == "tools" else [{"role": role, "content": f"<{n}>"}] for n, role in enumerate(roles)]
    merged = alternating(message for messages in said for message in messages)

    turns = merged[1:] if merged[0]["role"] == "system" else merged
    spoken = [each["role"] for each in turns if each["role"] != "tool" and "tool_calls" not in each]
    assert spoken == [("user", "assistant")[n % 2] for n in range(len(spoken))]
    assert all("tool_calls" in before for before, each in pairwise(turns) if each["role"] == "tool")
    assert all(f"<{n}>" in str(merged) for n, role in enumerate(roles) if role != "tools")
    assert alternating(merged) == merged


def test_a_shared_turn_keeps_its_speakers_and_its_images():
    assert alternating([user("Hi", name="Ana"), user("Hello", name="Bo")]) == [user("Ana: Hi\n\nBo: Hello")]
    assert alternating([user([IMAGE]), user("Who?")]) == [user([IMAGE, {"type": "text", "text": "Who?"}])]


@pytest.mark.parametrize(("owner", "goes_on"), [("vllm", True), ("llamacpp", None)])
def test_vllm_is_told_to_go_on_from_a_prefill(connect, owner, goes_on):
    with ScriptedLLM(owned_by=owner, default_reply="time") as llm:
        sent = connect(llm.url).complete(request_of(user("A story?"), assistant("Once upon a"))).parameters
    assert sent.get("continue_final_message") is goes_on
    assert sent.get("add_generation_prompt") is (False if goes_on else None)


@pytest.mark.parametrize(
    ("status", "complaint", "is_mended"),
    [
        (400, "System role not supported", lambda sent: sent[0] == user("Be kind.\n\nTime?")),
        (
            500,
            "Jinja Exception: Tool call IDs should be alphanumeric strings with length 9!",
            lambda sent: sent[2]["tool_calls"][0]["id"] == sent[3]["tool_call_id"][:9] == sent[3]["tool_call_id"],
        ),
        (400, "Conversation roles must alternate", lambda sent: sent[3] == user("Result of the tool: 09:00")),
        (
            400,
            "The `reasoning_content` in the thinking mode must be passed back to the API.",
            lambda sent: sent[2]["reasoning_content"],
        ),
        (400, "Function call is missing a thought_signature", lambda sent: sent[2]["tool_calls"][0]["extra_content"]),
        (400, "This model does not support assistant message prefill", lambda sent: sent[-1]["role"] == "user"),
    ],
)
def test_messages_take_the_form_that_a_server_asks_for_from_then_on(llm, model, status, complaint, is_mended):
    llm.fail(status, complaint)
    llm.default_reply = "nine."
    for _ in range(2):
        model.complete(request_of(system("Be kind."), user("Time?"), *CALLED, assistant("It is")))
    assert len(llm.requests) == 3
    assert all(is_mended(each["messages"]) for each in llm.requests[1:])
