"""The real server, in a process of its own, and a chat client that talks to it."""

import json
import socket
import subprocess
import tempfile
from contextlib import contextmanager

import httpx2
import openai

HEADERS = {"no header": None, "Open WebUI": {"X-OpenWebUI-Chat-Id": "c1"}, "named": {"X-Conversation-Id": "c1"}}


class Server:
    def __init__(self, process, url, log):
        self.process = process
        self.url = url
        self._log = log

    def log(self):
        self._log.seek(0)
        return self._log.read()

    def errors(self, since=0):
        """Whatever is no JSON line, such as a traceback, counts too."""
        lines = self.log()[since:].splitlines()
        return [line for line in lines if not line.startswith("{") or json.loads(line)["level"] == "error"]

    def http(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx2.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False, verify=False)

    def connect(self):
        return socket.create_connection(("127.0.0.1", int(self.url.rpartition(":")[2])), timeout=120)

    def openai(self, token):
        return openai.OpenAI(base_url=f"{self.url}/v1", api_key=token, max_retries=0, http_client=self.http())


@contextmanager
def serving(command_line, *options):
    """One process and no workers, unless `options` ask for more. Left to itself, it adds a process when it is busy."""
    with tempfile.TemporaryFile("a+") as log:
        arguments = ("serve", "--port", 0, "--workers", 0, "--processes", 1, "--json", *options)
        with command_line.start(*arguments, stdout=subprocess.PIPE, stderr=log) as process:
            try:
                server = Server(process, json.loads(process.stdout.readline() or "{}").get("url"), log)
                assert server.url, server.log()
                yield server
            finally:
                process.terminate()


def user(text, **fields):
    return {"role": "user", "content": text, **fields}


def assistant(text, **fields):
    return {"role": "assistant", "content": text, **fields}


def system(text, **fields):
    return {"role": "system", "content": text, **fields}


class Chat:
    """Resends its whole history, as chat clients do."""

    def __init__(self, client, model, headers=None, messages=(), **options):
        self._client = client
        self.options = {"model": model, "extra_headers": headers, **options}
        self.messages = list(messages)

    def send(self, messages=None, **options):
        """Leaves the history as it is."""
        return self._client.chat.completions.create(messages=messages or self.messages, **self.options | options)

    def say(self, text, **options):
        self.messages.append(user(text))
        return self.answer(**options)

    def answer(self, **options):
        completion = self.send(**options)
        self.messages.append(assistant(completion.choices[0].message.content))
        return completion

    def regenerate(self):
        self.messages.pop()
        return self.answer()


def talk(chat, llm, *said):
    for text in said:
        llm.say(f"I have noted that you said: {text}")
        completion = chat.say(text)
    return completion


def held(chat):
    """All but the last reply, which is provisional."""
    return [(each["role"], each["content"]) for each in chat.messages[:-1] if each["role"] != "system"]


def close_the_scene(persona):
    persona.catch_up()
    with persona._database.connection() as connection:
        connection.execute("UPDATE projection.unkept SET due_at = now() WHERE persona = %s", [persona.id])
    persona.catch_up()


def stored(persona, conversation=None):
    """The lines that stand, in their order, as (role, text)."""
    runtime = persona._installation.runtime
    standing = runtime.advance(persona.id, runtime.projectors)
    assert not standing.lag(runtime.projectors), standing
    with persona._database.connection() as connection:
        return connection.execute(
            "SELECT role, text FROM memory.messages WHERE persona = %s AND conversation = coalesce(%s, conversation) "
            "ORDER BY at, seq",
            [persona.name, conversation],
        ).fetchall()


def texts(persona, conversation=None):
    return [text for _, text in stored(persona, conversation)]


def types_logged(persona, after=0):
    return [event.type for event in persona.log(after=after)]
