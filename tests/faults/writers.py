"""Steady writes. Each writer repeats a request until it is acknowledged, and remembers what was."""

import threading
import time
from collections import Counter
from itertools import count

import httpx2
import openai

from memory_platform import ServiceError
from tests.faults.rig import SERVER_PORT
from tests.support.serving import Chat, Server, assistant, stored, user

SERVER = Server(None, f"http://127.0.0.1:{SERVER_PORT}", None)
# What a caller can expect while something is broken. Any other error fails the run.
EXPECTED_STATUSES = (429, 502, 503)


class NotYetError(Exception):
    pass


class Writer(threading.Thread):
    pause_s = 0.15
    needs_the_model = False

    def __init__(self, persona, token):
        super().__init__(daemon=True)
        self.persona, self.token = persona, token
        self.acknowledged = 0
        self.surprises = []
        self.stopping = threading.Event()

    def run(self):
        for number in count():
            while not self._succeeds(number):
                time.sleep(0.3)
            self.acknowledged += 1
            if self.stopping.wait(self.pause_s):
                return

    def _succeeds(self, number):
        try:
            self.write(number)
        except (NotYetError, ServiceError, httpx2.TransportError, openai.APIConnectionError):
            return False
        except (httpx2.HTTPStatusError, openai.APIStatusError) as error:
            if error.response.status_code not in EXPECTED_STATUSES:
                self.surprises.append(f"{error.response.status_code} {error.response.text}")
            return False
        except Exception as error:
            self.surprises.append(repr(error))
            return False
        return True

    def texts(self):
        return {event.seq: event.body and event.body["text"] for event in self.persona.log(types=["message"])}


class OverHttp(Writer):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._client, self._seqs = SERVER.http(self.token), {}

    def write(self, number):
        request = {"json": {"text": f"Note {number} was sent."}, "headers": {"Idempotency-Key": str(number)}}
        response = self._client.post(f"/api/personas/{self.persona.name}/perceive", **request).raise_for_status()
        self._seqs[response.json()["seq"]] = request["json"]["text"]

    def is_whole(self):
        return self.texts() == self._seqs


class Importing(Writer):
    pause_s = 1.5

    def write(self, number):
        self.persona.perceive_many({"text": text, "conversation": f"c{number}"} for text in self._batch(number))

    def is_whole(self):
        expected = Counter(text for number in range(self.acknowledged) for text in self._batch(number))
        return Counter(self.texts().values()) == expected

    def _batch(self, number):
        return [f"Line {line} of file {number}." for line in range(5)]


class Forgetting(Writer):
    pause_s = 3

    def write(self, number):
        self.persona.perceive(f"I shall keep note {number}.", id=f"kept {number}")
        self.persona.forget(self.persona.perceive(f"My secret is Zq{number}x.", id=f"secret {number}").seq)

    def is_whole(self):
        kept = [f"I shall keep note {number}." for number in range(self.acknowledged)]
        return list(filter(None, self.texts().values())) == kept and not self.persona.log(grep="My secret is")


class Chatting(Writer):
    pause_s = 1
    needs_the_model = True

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._chat = Chat(SERVER.openai(self.token), self.persona.name, {"X-Conversation-Id": "c1"})

    def write(self, number):
        said = user(f"Here is my remark number {number}.")
        answer = self._chat.send([*self._chat.messages[-20:], said])
        # A turn is acknowledged by the seq of its reply.
        if answer.memory["seq"] is None:
            raise NotYetError
        self._chat.messages += [said, assistant(answer.choices[0].message.content)]

    def is_whole(self):
        return stored(self.persona) == [(each["role"], each["content"]) for each in self._chat.messages[:-1]]
