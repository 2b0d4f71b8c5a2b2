import json

from tests.support.scripted_llm import DONE, chunk
from tests.support.waiting import eventually

PICTURE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
CAPTION = "A red canoe on a frozen lake."


def seeing(caption):
    def answer(body):
        is_asked = "caption" in json.dumps(body["messages"])
        return [chunk(json.dumps({"caption": caption}) if is_asked else "Lovely.", "stop"), DONE]

    return answer


def test_a_picture_is_remembered_by_its_caption_and_goes_with_its_message(new_chat, llm, persona):
    llm.behave(seeing(CAPTION))
    new_chat().say([PICTURE])
    eventually(lambda: persona.log(types=["picture"]))

    assert llm.requests[-1]["messages"][0]["content"][0] == PICTURE
    prompt = persona.context("Did I show you my canoe?").prompt
    assert f'The user sent a picture, which showed: "{CAPTION}"' in prompt
    assert "[image" not in prompt
    assert CAPTION not in persona.user("another").context("Did I show you my canoe?").prompt

    [message] = persona.log(types=["message"])
    persona.retract(message.seq)
    assert not persona.recall("canoe")
    persona.forget(message.seq)
    assert not persona.log(grep="canoe")


def test_where_no_model_can_see_it_a_picture_leaves_no_memory(new_chat, llm, persona):
    llm.behave(seeing(None))
    new_chat().say([PICTURE])
    eventually(lambda: len(llm.requests) == 2)
    [message] = persona.log(types=["message"])
    persona.catch_up()

    assert message.seq not in [each.seq for each in persona.recall(message.body["text"])]
    assert "[image" not in persona.context("image", conversation=message.body["conversation"]).prompt
    assert "[image" not in persona.wake().text
