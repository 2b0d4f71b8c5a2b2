import pytest

from memory_platform import InvalidInputError


def test_metadata_comes_back_filters_recall_and_reaches_no_prompt(platform, scripted, llm, cli):
    tags = {"channel": "sms", "ticket": {"id": 17, "open": True}}
    scripted.perceive("The boiler leaks.", metadata=tags)
    scripted.perceive_many([{"text": "The boiler hums.", "metadata": {"channel": "web"}}, {"text": "A new boiler."}])
    llm.default_reply = "Oh dear."
    scripted.chat("My boiler is cold.", metadata={"channel": "app"})

    def found(**wanted):
        return [(each.text, each.metadata) for each in scripted.recall("boiler", metadata=wanted)]

    assert found(ticket={"id": 17}) == [("The boiler leaks.", tags)]
    assert found(channel="app") == [("My boiler is cold.", {"channel": "app"})]
    assert found(channel="sms", other=1) == []
    assert "sms" not in str(llm.requests)
    listed = cli.json("recall", "boiler", "--metadata", '{"channel": "web"}', "-p", scripted.name)["memories"]
    assert [each["text"] for each in listed] == ["The boiler hums."]
    query = f"SELECT text FROM memory.messages WHERE persona = '{scripted.name}' AND metadata ->> 'channel' = 'sms'"
    assert platform.sql(query) == [{"text": "The boiler leaks."}]


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        (["a"], "must be an object"),
        ("{oops", "not JSON"),
        ({"a": float("nan")}, "not JSON"),
        ({"a": object()}, "not JSON"),
        ({"a": "x" * 2_000}, "over the limit"),
        ({"a": "\0"}, "NUL"),
        ('{"a":' + "[" * 20 + "]" * 20 + "}", "nested"),
    ],
)
def test_metadata_that_is_no_small_object_is_refused(persona, metadata, cause):
    head = persona.head
    with pytest.raises(InvalidInputError, match=cause):
        persona.perceive("Hello.", metadata=metadata)
    assert persona.head == head
