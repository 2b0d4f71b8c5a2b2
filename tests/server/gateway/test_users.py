"""Several users of one persona."""

import json

import openai
import psycopg
import pytest

from tests.support.serving import Chat, assistant, texts, user
from tests.support.tables import tables_holding

WAYS_TO_NAME = {
    "user": lambda name: {"user": name},
    "safety_identifier": lambda name: {"safety_identifier": name},
    "Open WebUI": lambda name: {"headers": {"X-OpenWebUI-User-Id": name}},
}


@pytest.fixture(autouse=True)
def _the_model_agrees(llm):
    llm.default_reply = "I see."


def prompt_for(chat, llm, text):
    chat.say(text)
    return json.dumps(llm.requests[-1]["messages"], ensure_ascii=False)


def reply_to(chat, text):
    return chat.say(text).choices[0].message.content


def names_under(platform, persona):
    return [each.name for each in platform.personas() if each.template == persona.name]


@pytest.mark.parametrize("way", WAYS_TO_NAME)
def test_each_user_has_a_memory_of_their_own_and_an_id_is_never_a_name(new_chat, llm, persona, way):
    ana, bo = WAYS_TO_NAME[way]("7c1e90aa41"), WAYS_TO_NAME[way]("d40b22f7e3")
    told = new_chat(**ana).say("My rent is 1,450 a month.")
    bos_chat = new_chat(**bo)

    assert "1,450" not in prompt_for(bos_chat, llm, "How much is the rent?") + reply_to(bos_chat, "!why")
    assert "1,450" not in prompt_for(new_chat(), llm, "How much is the rent?")
    prompt = prompt_for(new_chat(**ana), llm, "How much is the rent?")
    assert "1,450" in prompt
    assert "7c1e90aa41" not in prompt
    assert f"You are {persona.name}." in prompt
    assert told.memory["persona"] == persona.user("7c1e90aa41", create=False).name


def test_the_background_reaches_every_user_as_it_is_now(new_chat, llm, persona, platform):
    new_chat(user="ana").say("Hello.")
    persona.set("identity", "You keep a lighthouse.")
    persona.axioms.approve(persona.axioms.propose("Never guess a tide.").id)
    persona.facts.add("The lamp burns whale-free oil.", subject="the lamp", pinned=True)
    ferry = persona.perceive("The ferry to the island leaves at dawn.", speaker="Harbour office").seq

    for name in ("ana", "bo"):
        chat = new_chat(user=name)
        prompt = prompt_for(chat, llm, "When does the ferry leave?")
        assert [each for each in ("lighthouse", "guess a tide", "whale-free", "at dawn") if each not in prompt] == []
        assert "Harbour office: The ferry" in reply_to(chat, "!why")
    ana = persona.user("ana")
    told = ana.explain(new_chat(user="ana").say("When does the ferry leave?").memory["seq"])
    assert (told.request, told.checks[0].passed) == (llm.requests[-1], True)
    assert len(ana.log(types=["background"])) == 2
    assert [each.seq for each in ana.recall("ferry at dawn") if each.background] == [-ferry]

    persona.retract(ferry)
    persona.set("identity", None)
    prompt = prompt_for(new_chat(user="ana"), llm, "When does the ferry leave?")
    assert "at dawn" not in prompt
    assert "lighthouse" not in prompt
    ana.catch_up()
    assert platform.replay(ana.name, check=True).ok
    assert platform.verify(ana.name).ok


def test_a_users_persona_keeps_what_it_has_set_for_itself(persona):
    persona.set("temperature", 0.1)
    persona.user("ana").set("timezone", "Asia/Shanghai")
    persona.set("timezone", "Europe/Oslo")
    persona.set("temperature", 0.2)

    settings = persona.user("ana").settings()
    assert (settings["timezone"], settings["temperature"]) == ("Asia/Shanghai", 0.2)


def test_what_was_said_in_a_chat_with_the_persona_itself_is_no_background(new_chat, llm, persona, admin):
    said = new_chat().say("My rent is 1,450 a month.").memory["message_seq"]
    persona.facts.add("The rent is 1,450.", subject="rent", sources=[said], pinned=True)
    llm.fail(400)
    admin.post(f"/api/personas/{persona.name}/chat", json={"message": "The rent goes up to 1,450 in May."})
    assert len(persona.recall("rent")) == 3

    assert "1,450" not in prompt_for(new_chat(user="bo"), llm, "How much is the rent?")


def test_erasing_background_reaches_the_users_copies_and_echoes(new_chat, llm, persona, database):
    code, motto = f"Wexmoor{persona.name[-8:]}", f"Lumbago{persona.name[-8:]}"
    seqs = persona.perceive(f"The gate code is {code}.").seq, persona.set("identity", f"Your motto is {motto}.")
    llm.say(f"It is {code}.")
    chat = new_chat(user="ana")
    chat.say("What is the gate code?")
    chat.say("Thanks.")
    persona.forget(*seqs)

    assert not tables_holding(database, code)
    assert not tables_holding(database, motto)
    assert texts(persona.user("ana")) == ["What is the gate code?", "Thanks."]
    persona.set("identity", "You are a gardener.")
    assert "gardener" in prompt_for(new_chat(user="ana"), llm, "Hello.")


def test_a_household_can_share_one_memory(new_chat, llm, persona, platform):
    persona.set("shared_memory", True)
    new_chat({"X-OpenWebUI-User-Id": "7c1e90aa41", "X-OpenWebUI-User-Name": "Ana"}).say("The key is under the fern.")
    new_chat(user="d40b22f7e3").say("The spare key is in the shed.")
    prompt = prompt_for(new_chat(user="cy"), llm, "Where is the key?")

    assert 'Ana said: \\"The key is under the fern.' in prompt
    assert 'The user said: \\"The spare key is in the shed.' in prompt
    assert names_under(platform, persona) == []


@pytest.mark.parametrize("shared", [False, True])
def test_nobody_can_forget_or_edit_another_users_chat(new_chat, llm, persona, shared):
    persona.set("shared_memory", shared)
    header = {"X-Conversation-Id": "c1"}
    ana = new_chat(header, user="ana")
    for text in ("Hello.", "I live in Lyon.", "By the river."):
        ana.say(text)
    holder = persona if shared else persona.user("ana")
    before = texts(holder)

    for intruder in ({"user": "bo"}, {}):
        assert "forgotten." not in reply_to(new_chat(header, **intruder), "!forget yes").split("only they")[0]
    new_chat(header, ana.messages[:2], user="bo").say("I live in Oslo.")
    reply_to(new_chat(header, user="bo"), "!forget yes")
    assert texts(holder)[: len(before)] == before
    assert "I live in Oslo." not in texts(holder)

    assert reply_to(ana, "!forget yes").startswith("This chat is forgotten.")
    assert texts(holder) == []


def test_once_memory_is_no_longer_shared_each_user_recalls_only_their_own_earlier_talk(new_chat, llm, persona):
    persona.set("shared_memory", True)
    new_chat(user="ana").say("My rent is 1,450 a month.")
    # As the first release stored them: by the speaker alone.
    new_chat().send([user("My rent is 2,900 a month.", name="d40b22f7e3")])
    new_chat().send([user("My rent is 3,300 a month.", name="Cy")])
    persona.set("shared_memory", False)
    persona.user("e9").set("earlier_speaker", "Cy")

    rents = {"ana": "1,450", "d40b22f7e3": "2,900", "e9": "3,300", "newcomer": None}
    for name, own in rents.items():
        prompt = prompt_for(new_chat(user=name), llm, "How much is my rent?")
        assert [rent for rent in rents.values() if rent and rent in prompt] == ([own] if own else [])
        assert "d40b22f7e3" not in prompt


def test_a_request_hides_what_its_user_said_while_memory_was_shared_until_it_is_undone(new_chat, llm, persona):
    persona.set("shared_memory", True)
    new_chat(user="ana").say("My rent is 1,450 a month.")
    new_chat(user="bo").say("My rent is 2,900 a month.")
    persona.set("shared_memory", False)

    def is_recalled(name, rent):
        return rent in prompt_for(new_chat(user=name), llm, "How much is my rent?")

    new_chat(user="ana").say("Please forget what I told you about my rent.")
    assert (is_recalled("ana", "1,450"), is_recalled("bo", "2,900")) == (False, True)
    [matter] = persona.user("ana").left_alone.list()
    persona.user("ana").left_alone.undo(matter.id)
    assert is_recalled("ana", "1,450")


def test_a_chat_that_began_while_memory_was_shared_can_still_be_forgotten(new_chat, llm, persona, database):
    first, second = (f"{word}{persona.name[-8:]}" for word in ("Orrery", "Sextant"))
    persona.set("shared_memory", True)
    chat = new_chat(user="ana")
    seq = chat.say(f"My password is {first}.").memory["message_seq"]
    llm.say("That is a fine name for a boat, I think.")
    chat.say(f"My boat is called {second}.")
    persona.forget(seq)
    persona.set("shared_memory", False)

    assert first not in prompt_for(chat, llm, "Hello again.")
    chat.say("!forget yes")
    assert not tables_holding(database, first)
    assert not tables_holding(database, second)


def test_deleting_a_user_erases_all_of_theirs_and_deleting_the_persona_every_user(
    new_chat, admin, persona, platform, database
):
    early, late, other = (f"{word}{persona.name[-8:]}" for word in ("Orrery", "Sextant", "Gimbal"))
    persona.set("shared_memory", True)
    new_chat(user="ana").say(f"I own the {early}.")
    persona.set("shared_memory", False)
    new_chat(user="ana").say(f"I own the {late}.")
    new_chat(user="bo").say(f"I own the {other}.")
    persona.set("shared_memory", True)

    assert admin.delete(f"/api/personas/{persona.name}", params={"user": "ana"}).status_code == 200
    assert [bool(tables_holding(database, word)) for word in (early, late, other)] == [False, False, True]
    assert admin.delete(f"/api/personas/{persona.name}", params={"user": "ana"}).status_code == 404

    bo = persona.user("bo")
    assert persona.delete(preview=True).erased > persona.head
    persona.delete()
    assert not tables_holding(database, other)
    assert bo.name not in [each.name for each in platform.personas()]


@pytest.mark.parametrize("origin", ["persona", "template"])
def test_reads_create_nobody(client, admin, llm, persona, platform, origin):
    name = persona.name
    persona.set("identity", "You keep a lighthouse.")
    persona.perceive("The ferry leaves at dawn.")
    if origin == "template":
        name = platform.templates.create(f"like-{name}", like=name).name
    before = len(platform.personas())

    for path in ("", "/facts", "/recall?query=ferry", "/wake", "/settings"):
        url = f"/api/personas/{name}{path}{'&' if '?' in path else '?'}user=typo"
        assert admin.get(url).status_code == 404
    for path, body in {"context": {"message": "Hi"}, "forget": {"seqs": [2]}, "facts/2/pin": {}}.items():
        assert admin.post(f"/api/personas/{name}/{path}?user=typo", json=body).status_code == 404
    for command in ("!why", "!forget yes"):
        assert reply_to(Chat(client, name, user="typo"), command) == "Nothing of this chat is stored."
    Chat(client, name, {"X-Task": "title"}, user="typo").say("Hi")
    llm.say("Your ferry leaves at dawn, and you are a sailor.")
    prompt = prompt_for(Chat(client, name, {"X-Memory": "read"}, user="typo"), llm, "When does the ferry leave?")

    assert "You keep a lighthouse." in prompt
    assert ("The ferry leaves at dawn." in prompt) == (origin == "persona")
    assert len(platform.personas()) == before


def test_a_token_or_login_for_a_persona_covers_its_users_and_no_others(as_token, server, new_chat, persona, platform):
    memory = new_chat(user="ana").say("I keep bees.").memory
    stranger = platform.create_persona(f"other-{persona.name}")
    own, foreign = (as_token(scope="admin", personas=[each.name]) for each in (persona, stranger))
    path = f"/api/personas/{memory['persona']}/explain/{memory['seq']}"

    assert (own.get(path).status_code, foreign.get(path).status_code) == (200, 404)
    assert [each["id"] for each in own.get("/v1/models").json()["data"]] == [persona.name]
    assert "I keep bees." in own.get(f"/api/personas/{persona.name}/recall?query=bees&user=ana").text
    for each, expected in ((persona, [(None,), ("ana",)]), (stranger, [(None,)])):
        with psycopg.connect(platform.grant(f"login-{each.name}", [each.name]).database_url) as login:
            assert login.execute("SELECT template_user FROM memory.personas ORDER BY 1 DESC").fetchall() == expected


def test_one_users_persona_is_not_a_model_for_another(client, persona):
    anas = persona.user("ana").name
    Chat(client, anas, messages=[user("Hi"), assistant("Hello.")], user="ana").say("I keep bees.")

    with pytest.raises(openai.BadRequestError, match="belongs to another user"):
        Chat(client, anas, user="bo").say("Who keeps bees?")


def test_users_survive_a_backup(installations):
    platform = installations()
    mira = platform.create_persona("mira")
    mira.perceive("The ferry leaves at dawn.")
    mira.user("ana").perceive("I take the ferry to work.")
    restored = installations()
    restored.restore(platform.backup().path)

    found = restored.persona("mira").user("ana", create=False).recall("ferry")
    assert [(each.text, each.background) for each in found] == [
        ("I take the ferry to work.", False),
        ("The ferry leaves at dawn.", True),
    ]
    assert restored.verify().ok


def test_a_misspelt_query_parameter_is_refused_and_widens_nothing(admin, persona):
    ana, path = persona.user("ana"), f"/api/personas/{persona.name}"
    responses = [
        admin.delete(f"{path}?user_id=ana"),
        admin.delete(f"{path}?user=ana&dry_run=true"),
        admin.post(f"{path}/perceive?userid=ana", json={"text": "My rent is 1,450."}),
        admin.post(f"/mcp?persona={persona.name}&usr=ana", json={}),
    ]

    assert [each.status_code for each in responses] == [400] * 4
    assert "'dry_run'. This takes: user, preview." in responses[1].json()["error"]["message"]
    assert (persona.head, persona.user("ana", create=False).id) == (1, ana.id)


def test_a_template_made_like_a_persona_takes_nothing_that_was_drawn_from_its_memories(platform, persona):
    said = persona.perceive("I drink too much.").seq
    persona.axioms.approve(persona.axioms.propose("Never offer Ana wine.", sources=[said]).id)
    persona.axioms.approve(persona.axioms.propose("Be honest.").id)
    persona.set("shared_memory", True)
    template = platform.templates.create(f"like-{persona.name}", like=persona.name)

    assert template.axioms == ["Be honest."]
    assert "shared_memory" not in template.settings


@pytest.mark.parametrize("shared_at_first", [False, True])
def test_a_chat_that_spans_a_switch_of_sharing_is_edited_and_erased_in_both_logs(
    new_chat, llm, persona, database, shared_at_first
):
    erased, later, last = (f"{word}{persona.name[-8:]}" for word in ("Orrery", "Sextant", "Gimbal"))
    persona.set("shared_memory", shared_at_first)
    first_log = persona if shared_at_first else persona.user("ana")
    chat = new_chat({"X-Conversation-Id": "c1"}, user="ana")
    seqs = [chat.say(f"I own the {word}.").memory["message_seq"] for word in (last, erased, later)]
    chat.say("My rent is 1,450.")
    first_log.forget(seqs[1])
    persona.set("shared_memory", not shared_at_first)

    assert erased not in prompt_for(chat, llm, "Hello again.")
    first_log.forget(seqs[2])
    assert [bool(tables_holding(database, word)) for word in (erased, later, last)] == [False, False, True]
    chat.messages[6] = user("My rent is 1,540.")
    chat.say("I mistyped.")
    assert "My rent is 1,450." not in texts(persona) + texts(persona.user("ana"))
    chat.say("!forget yes")
    assert not tables_holding(database, last)


def test_what_one_member_of_a_group_had_forgotten_does_not_come_back_with_anothers_history(new_chat, llm, persona):
    persona.set("shared_memory", True)
    chat = new_chat({"X-Conversation-Id": "c1"})
    for name, text in (("bo", "Hello."), ("ana", "My PIN is 7731."), ("bo", "Careful."), ("ana", "!forget yes")):
        chat.say(text, user=name)
    chat.say("Who is coming tonight?", user="bo")

    assert "7731" not in str(llm.requests[-1]["messages"]) + str(texts(persona))


def test_what_the_api_stores_for_a_user_of_a_shared_persona_stays_theirs(admin, persona, database):
    word, path = f"Orrery{persona.name[-8:]}", f"/api/personas/{persona.name}"
    persona.set("shared_memory", True)
    admin.post(f"{path}/perceive?user=ana", json={"text": f"I bought the {word}."})
    admin.post(f"{path}/perceive-many?user=ana", json={"messages": [{"text": f"I polished the {word}."}]})
    admin.post(f"{path}/chat?user=ana", json={"message": f"I sold the {word}."})
    admin.post(f"{path}/facts?user=ana", json={"text": f"She had the {word}."})
    persona.set("shared_memory", False)

    assert persona.user("bo").recall(word) == []
    assert admin.delete(f"{path}?user=ana").status_code == 200
    assert not tables_holding(database, word)


def test_a_fact_is_background_if_all_that_it_rests_on_is(new_chat, persona):
    said = new_chat().say("I drink at the harbour pub.").memory["message_seq"]
    for text, sources in (("The pub closes at ten.", []), ("Ana drinks at the pub.", [said])):
        first = persona.facts.add(text, sources=sources)
        persona.facts.add(f"It follows that: {text}", sources=[first.id])

    found = {each.text for each in persona.user("bo").recall("the pub")}
    assert found == {"The pub closes at ten.", "It follows that: The pub closes at ten."}


@pytest.mark.parametrize(
    ("route", "body", "fault"),
    [
        ("POST perceive", {"text": "Hi"}, {"expected_head": 900}),
        ("POST perceive-many", {"messages": [{"text": "Hi"}]}, {"messages": [{"text": "Hi", "at": "soon"}]}),
        ("POST facts", {"text": "Ana rows."}, {"sources": [900]}),
        ("POST axioms", {"text": "Be fair."}, {"replaces": 900}),
        ("POST forecasts", {"conclusion": "It will snow.", "probability": 0.5, "due": "2099-01-01"}, {"due": "1999"}),
        ("POST chat", {"message": "Hi"}, {"speaker": "A" * 300}),
        ("PUT settings/temperature", {"value": 1}, {"value": "warm"}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_write_makes_a_newcomers_persona_only_if_it_is_taken(admin, platform, persona, llm, route, body, fault):
    llm.default_reply = "Hello."
    method, path = route.split()

    def status_of(body):
        return admin.request(method, f"/api/personas/{persona.name}/{path}?user=ana", json=body).status_code

    assert (status_of(body | fault) in (400, 404, 409), names_under(platform, persona)) == (True, [])
    assert (status_of(body) in (200, 201), len(names_under(platform, persona))) == (True, 1)


def test_a_pack_does_not_bring_back_a_users_copy_of_erased_background(installations, llm, tmp_path):
    here, there = installations(), installations(llm_url=llm.url, llm_api_key="the-model-key")
    mira = here.create_persona("mira")
    seq = mira.perceive("The vault code is Pellucid.").seq
    there.import_files(mira.export(tmp_path / "first.zip").path)
    llm.say("It is Pellucid.")
    there.persona("mira").user("ana").chat("What is the vault code?")
    exported = there.persona("mira").export(tmp_path / "second.zip")
    mira.forget(seq)
    here.import_files(exported.path, "copy")

    assert not tables_holding(here._database, "Pellucid")
    assert here.verify().ok
