from concurrent.futures import ThreadPoolExecutor

from tests.support.locks import blocked_connections, holding, said_to, working_on
from tests.support.serving import Chat, user
from tests.support.waiting import eventually


def test_chats_with_a_persona_that_an_app_holds_are_refused_and_others_keep_their_memory(
    platform, persona, admin, client, llm
):
    other = platform.create_persona(f"{persona.name}-other")
    llm.default_reply = "Good to hear."

    def chat(number):
        return admin.post("/v1/chat/completions", json={"model": persona.name, "messages": [user(f"Hello {number}")]})

    with ThreadPoolExecutor(36) as pool, holding(platform, persona) as app:
        chats = [pool.submit(chat, number) for number in range(36)]
        eventually(lambda: blocked_connections(platform))
        assert Chat(client, other.name).say("I passed my driving test.").memory["mode"] == "on"
        answers = [each.result() for each in chats]

        assert {(each.status_code, each.headers["Retry-After"]) for each in answers} == {(503, "5")}
        error = answers[0].json()["error"]
        assert (error["code"], app.info.user in error["message"], "commit" in error["message"]) == ("busy", True, True)

    assert (said_to(persona), said_to(other), len(llm.requests)) == ([], ["I passed my driving test."], 1)
    assert chat(0).json()["memory"]["mode"] == "on"


def test_writes_that_wait_for_long_work_leave_the_servers_threads_to_others(platform, persona, admin):
    other = platform.create_persona(f"{persona.name}-other")

    def perceive(whom, text):
        return admin.post(f"/api/personas/{whom.name}/perceive", json={"text": text}).status_code

    with ThreadPoolExecutor(60) as pool, working_on(persona):
        writes = [pool.submit(perceive, persona, f"Note {number}") for number in range(60)]
        eventually(lambda: blocked_connections(platform) == 8)
        assert [perceive(other, f"Line {number}") for number in range(20)] == [200] * 20
        assert not any(write.done() for write in writes)

    assert [write.result() for write in writes] == [200] * 60
