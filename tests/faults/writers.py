"""Steady writes. Each writer repeats a request until it is acknowledged, and remembers what was."""

import json
import threading
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import count, cycle

import httpx2
import openai

from memory_platform import BusyError, ServiceError
from tests.faults.rig import SERVER_PORTS, kill
from tests.support.files import files_holding
from tests.support.serving import Server, assistant, stored, user

SERVERS = [Server(None, f"http://127.0.0.1:{port}", None) for port in SERVER_PORTS]
# What a caller can expect while something is broken. Any other error fails the run.
EXPECTED_STATUSES = (429, 502, 503)
ERASER = "eraser"


class NotYetError(Exception):
    pass


class Writer(threading.Thread):
    pause_s = 1.0
    needs_the_model = False

    def __init__(self, rig, platform, name, token):
        super().__init__(daemon=True, name=name)
        self.rig, self.platform, self.token = rig, platform, token
        self.persona = self.new_persona(name)
        self.acknowledged = 0
        self.surprises = []
        self.stopping = threading.Event()

    def new_persona(self, name):
        persona = self.platform.create_persona(name)
        for key, value in {"verifier": "relaxed", "write_summaries": False, "background_calls": 100_000}.items():
            persona.set(key, value)
        return persona

    def run(self):
        for number in count():
            self.insist(self.write, number)
            self.acknowledged += 1
            if self.rest():
                return

    def rest(self):
        """Returns whether to stop."""
        return self.stopping.wait(self.pause_s)

    def insist(self, write, number):
        while not self._succeeds(write, number):
            time.sleep(0.3)

    def _succeeds(self, write, number):
        try:
            write(number)
        except (NotYetError, BusyError, ServiceError, httpx2.TransportError, openai.APIConnectionError):
            return False
        except (httpx2.HTTPStatusError, openai.APIStatusError) as error:
            if error.response.status_code not in EXPECTED_STATUSES:
                self.surprises.append(f"{error.response.status_code} {error.response.text}")
            return False
        except Exception as error:
            self.surprises.append(repr(error))
            return False
        return True

    def problems(self):
        if not self.is_whole():
            yield f"What {self.name} was told is not what is stored."
        yield from (f"{self.name} got {surprise}" for surprise in set(self.surprises))


def texts_of(persona):
    return {event.seq: event.body and event.body["text"] for event in persona.log(types=["message"])}


def _in_turn(clients):
    """Most requests go to the server that is killed most, and a repeat may reach the other."""
    return cycle([clients[0], clients[0], clients[1]])


def _long_ago(number):
    """Talk of that time is over, so it is consolidated at once."""
    return datetime(2025, 1, 1, tzinfo=UTC) + timedelta(seconds=number)


class OverHttp(Writer):
    pause_s = 0.7

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._clients, self._seqs = _in_turn([server.http(self.token) for server in SERVERS]), {}

    def write(self, number):
        request = {"json": {"text": f"Note {number} was sent."}, "headers": {"Idempotency-Key": str(number)}}
        response = next(self._clients).post(f"/api/personas/{self.name}/perceive", **request).raise_for_status()
        self._seqs[response.json()["seq"]] = request["json"]["text"]

    def is_whole(self):
        return texts_of(self.persona) == self._seqs


class Importing(Writer):
    pause_s = 2

    def write(self, number):
        self.persona.perceive_many({"text": text, "conversation": f"c{number // 10}"} for text in self._batch(number))

    def is_whole(self):
        expected = Counter(text for number in range(self.acknowledged) for text in self._batch(number))
        return Counter(texts_of(self.persona).values()) == expected

    def _batch(self, number):
        return [f"Line {line} of file {number}." for line in range(3)]


class Chatting(Writer):
    needs_the_model = True

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._clients, self._messages = _in_turn([server.openai(self.token) for server in SERVERS]), []

    def write(self, number):
        said = user(f"Here is my remark number {number}.")
        answer = next(self._clients).chat.completions.create(
            model=self.name, messages=[*self._messages[-20:], said], extra_headers={"X-Conversation-Id": "c1"}
        )
        # A turn is acknowledged by the seq of its reply.
        if answer.memory["seq"] is None:
            raise NotYetError
        self._messages += [said, assistant(answer.choices[0].message.content)]

    def is_whole(self):
        return stored(self.persona) == [(each["role"], each["content"]) for each in self._messages[:-1]]


class Telling(Writer):
    """Each line holds a fact, for the workers to consolidate. While one persona's job is lost, the others' go on."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.personas = [self.persona, *(self.new_persona(f"{self.name}-{n}") for n in range(4))]
        self._seqs = {persona: {} for persona in self.personas}

    def write(self, number):
        persona, text = self.personas[number % len(self.personas)], f"I own a lamp with the serial number {number}."
        told = persona.perceive(text, speaker="Ana", conversation="c", at=_long_ago(number), live=True, id=str(number))
        self._seqs[persona][told.seq] = text

    def is_whole(self):
        return all(texts_of(persona) == seqs for persona, seqs in self._seqs.items())

    def problems(self):
        yield from super().problems()
        for persona, seqs in self._seqs.items():
            examined = Counter(seq for event in persona.log(types=["fact.consolidated"]) for seq in event.body["seqs"])
            if examined != Counter(list(seqs)):
                yield f"Not every line of {persona.name} was examined once: {examined}"
            learned = persona.log(types=["fact.added", "fact.confirmed"])
            if Counter(seq for event in learned for seq in event.body["source_seqs"]) != Counter(list(seqs)):
                yield f"Not every line of {persona.name} gave its fact once."


class Forgetting(Writer):
    """It tells a secret, and erases the one before, which consolidation and a backup may have taken up by then."""

    pause_s = 10

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.is_wanted = threading.Event()
        self.erased, self.cleared = 0, 0
        self._seqs, self._erasing, self._leaks = {}, None, []

    def run(self):
        self.insist(self._tell, 0)
        super().run()
        self.insist(self._erase, self.acknowledged)

    def rest(self):
        self.is_wanted.wait(self.pause_s)
        self.is_wanted.clear()
        return self.stopping.is_set()

    def kill(self):
        """Returns whether an erasure was running."""
        if erasing := self._erasing:
            kill(erasing.pid)
        return bool(erasing)

    def write(self, number):
        self.insist(self._tell, number + 1)
        if number % 5 == 0:
            self.insist(self._back_up, number)
        self._erase(number)

    def _tell(self, number):
        when = {"speaker": "Ana", "conversation": "c", "at": _long_ago(number), "live": True}
        self.persona.perceive(f"I shall keep note {number}.", id=f"kept {number}", **when)
        self._seqs[number] = self.persona.perceive(
            f"I named my boat {_secret(number)}.", id=f"told {number}", **when
        ).seq

    def _back_up(self, _):
        self.platform.backup()

    def _erase(self, number):
        """Every other time, it leaves the files to the workers."""
        output, wait_s = self.rig.logs / "erasure.json", 60 if number % 2 or self.stopping.is_set() else 0
        output.write_text("")
        command = ("forget", self._seqs[number], "-p", self.name, "--yes", "--json")
        self._erasing = self.rig.command(ERASER, *command, output=output, clearing_wait_s=wait_s)
        status, self._erasing = self._erasing.wait(), None
        if status:
            raise NotYetError
        self.erased += 1
        if not json.loads(output.read_text())["receipt"]["pending"]:
            self.cleared += 1
            if holding := files_holding(self.rig.settings["home"], _secret(number)):
                self._leaks.append(f"A receipt called the files clear of {_secret(number)}, which was in {holding}")

    def is_whole(self):
        kept = [f"I shall keep note {number}." for number in range(self.acknowledged + 1)]
        return list(filter(None, texts_of(self.persona).values())) == kept

    def problems(self):
        yield from (*super().problems(), *self._leaks)


SECRETS_BEGIN = "zqxv"


def _secret(number):
    return f"{SECRETS_BEGIN}{number}x"
