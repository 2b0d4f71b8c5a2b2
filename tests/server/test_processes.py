"""Several processes of one server, and several servers, behave as one."""

import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from threading import Event
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from memory_platform.access.listening import is_listening
from memory_platform.errors import ModelError
from memory_platform.server.balancing import is_least_busy, is_overloaded
from memory_platform.server.console.decisions import _deciding
from memory_platform.server.console.replies import Replies
from memory_platform.server.siblings import Siblings
from memory_platform.server.spawning import room_for
from tests.support.command_line import CommandLine
from tests.support.scripted_llm import DONE, chunk
from tests.support.serving import Chat, serving, types_logged, user
from tests.support.waiting import eventually


@pytest.mark.parametrize(
    ("cores", "gigabytes", "connections", "expected"),
    [(2, 16, 200, 2), (64, 256, 200, 4), (8, 3, 200, 1), (8, 16, 100, 1), (0.5, 16, 20, 1)],
)
def test_the_default_fits_the_cores_the_memory_and_the_database(cores, gigabytes, connections, expected):
    assert room_for(cores, gigabytes * 1e9, connections) == expected


def test_the_first_process_takes_a_light_load_alone_and_an_overloaded_one_sheds_connections():
    assert is_least_busy({0: 1, 1: 0}, 0)
    assert is_least_busy({0: 2, 1: 0}, 1)
    assert is_overloaded({0: 6, 1: 0}, 0)
    assert not is_overloaded({0: 55, 1: 45}, 0)
    assert not is_overloaded({0: 100}, 0)


def test_siblings_see_each_others_load_and_notes_until_one_leaves():
    first = Siblings()
    second = Siblings(3, first.descriptor)
    second.show_life()
    second.add_waiting(2)
    second.write_note(b"a long note")
    second.write_note(b"short")
    assert (first.waiting(), first.read_notes()) == ({0: 0, 3: 2}, {3: b"short"})
    second.leave()
    assert first.waiting() == {0: 0}


def figures(client):
    families = text_string_to_metric_families(client.get("/metrics").raise_for_status().text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def children_of(process):
    found = subprocess.run(["pgrep", "-P", str(process.pid)], capture_output=True, text=True)
    return [int(pid) for pid in found.stdout.split()]


def test_two_processes_share_a_port_a_rate_and_their_figures_and_a_dead_one_is_replaced(
    platform, persona, llm, admin_token
):
    persona.set("verifier", "off")
    llm.default_reply = "Hello."
    command_line = CommandLine.of(platform).with_environment(
        MEMORY_PLATFORM_LLM_URL=llm.url,
        MEMORY_PLATFORM_LLM_MODEL="scripted",
        MEMORY_PLATFORM_LLM_API_KEY="the-model-key",
    )
    with serving(command_line, "--processes", 2) as server, ExitStack() as stack:
        first = stack.enter_context(closing(server.http(admin_token)))
        eventually(lambda: ("process_resident_memory_bytes", "1") in figures(first))
        [sibling] = children_of(server.process)
        # A process that hangs gets no connections, so this one is the other's.
        server.process.send_signal(signal.SIGSTOP)
        try:
            os.waitid(os.P_PID, server.process.pid, os.WSTOPPED)
            second = stack.enter_context(closing(server.http(admin_token)))
            second.get("/healthz").raise_for_status()
        finally:
            server.process.send_signal(signal.SIGCONT)

        slow = {"Authorization": f"Bearer {platform.tokens.create(requests_per_minute=3).token}"}
        statuses = [each.get("/v1/models", headers=slow).status_code for each in (first, second, first, second)]
        assert statuses == [200, 200, 200, 429]

        call, chats = {"model": persona.name, "messages": [user("Hi.")]}, ("memory_platform_chats_total", "on")
        for client in (first, second):
            client.post("/v1/chat/completions", json=call).raise_for_status()
        eventually(lambda: figures(first).get(chats) == figures(second).get(chats) == 2)

        started = figures(first)["process_start_time_seconds", "1"]
        os.kill(sibling, signal.SIGKILL)
        assert Chat(server.openai(admin_token), persona.name).say("Still there?").memory["seq"]
        eventually(lambda: figures(first)["process_start_time_seconds", "1"] > started)
        assert figures(first)[chats] == 3

        server.process.kill()
        eventually(lambda: not is_listening("127.0.0.1", int(server.url.rpartition(":")[2])))


def test_another_process_sees_watches_and_stops_a_reply_under_way(database, admin, persona, llm):
    persona.set("verifier", "off")
    path, is_done = f"/api/console/personas/{persona.id}/messages", Event()
    elsewhere = Replies(database)

    def reply():
        yield chunk("Once upon")
        is_done.wait(120)
        yield from (chunk(" a time."), chunk(None, "stop"), DONE)

    llm.stream(reply())
    seq = admin.post(path, json={"text": "A story?", "conversation": "c"}).json()["seq"]
    assert elsewhere.attempts(persona.id, [seq])[seq].under_way
    assert elsewhere.begin(persona.id, seq) is None
    assert next(filter(None, elsewhere.pieces(persona.id, seq))) == "Once upon"
    elsewhere.stop(persona.id, seq)
    is_done.set()
    assert elsewhere.attempts(persona.id, [seq]) == {}
    assert "reply.generated" not in types_logged(persona)

    llm.fail(400, "I can't take: A story?")
    admin.post(f"{path}/{seq}/reply").raise_for_status()
    assert not any(elsewhere.pieces(persona.id, seq))
    assert "A story?" in elsewhere.attempts(persona.id, [seq])[seq].failure
    persona.forget(seq)
    assert elsewhere.attempts(persona.id, [seq]) == {}


def test_a_failure_is_no_longer_shown_once_another_process_has_tried_again(database, persona):
    here, elsewhere, seq = Replies(database), Replies(database), persona.perceive("A story?").seq

    def refuse(on_text, cancellation):
        raise ModelError("The model is away.")

    here.begin(persona.id, seq).run(refuse)
    assert here.attempts(persona.id, [seq])[seq].failure == "The model is away."
    elsewhere.begin(persona.id, seq).run(lambda on_text, cancellation: SimpleNamespace(notes=[]))
    assert here.attempts(persona.id, [seq]) == {}


def test_a_decision_waits_for_one_that_another_process_is_making(admin, persona, connection):
    axiom = persona.axioms.propose("I never lie.")
    [seen] = admin.get(f"/api/personas/{persona.id}/axioms").json()["items"]
    path = f"/api/console/personas/{persona.id}/axioms/{axiom.id}/approve"
    trying = "SELECT FROM pg_stat_activity WHERE query LIKE '%pg_try_advisory%' AND pid <> pg_backend_pid()"
    with ThreadPoolExecutor(1) as pool:
        with _deciding(persona):
            approving = pool.submit(admin.post, path, json={"seen": seen})
            eventually(lambda: connection.execute(trying).rowcount)
            persona.axioms.reject(axiom.id)
        assert approving.result().json()["error"]["code"] == "stale"


def test_a_decision_holds_no_table_that_its_erasure_must_rewrite(persona, connection):
    with _deciding(persona):
        held = connection.execute(
            """
            SELECT relation::regclass::text FROM pg_locks WHERE locktype = 'relation' AND pid IN (
                SELECT pid FROM pg_locks JOIN pg_database d ON d.oid = database
                WHERE locktype = 'advisory' AND datname = current_database()
            )
            """
        )
        assert held.fetchall() == []
