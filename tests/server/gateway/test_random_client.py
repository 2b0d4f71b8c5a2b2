"""Clients that regenerate, edit, delete, retry and slide windows at random, for several users and in twin chats."""

import json
from collections import Counter
from itertools import count
from uuid import uuid4

import openai
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.support.scripted_llm import chunk
from tests.support.serving import Chat, assistant, stored, user

ACTIONS = ("say", "say", "say ok", "regenerate", "choose", "edit", "rewrite", "delete", "trim", "retry", "hang up")
STEP = st.tuples(st.sampled_from(ACTIONS), st.integers(0, 50))
# How many lines of the opening a client keeps in view, and how many of the latest.
WINDOW = st.tuples(st.sampled_from([0, 1, 2, 4, 6]), st.sampled_from([3, 4, 5, 9, 1_000]))
GREETING = "Good day to you! What shall we talk about?"


class RandomClient:
    """It keeps the whole conversation, and sends its pinned opening and its latest lines from `start` on."""

    def __init__(self, chat, llm, marker="marker", window=(0, 1_000)):
        self._chat, self._llm, self._marker = chat, llm, marker
        self._pinned, self._recent = window
        self._numbers = count()
        self.lines = []
        self.start = 0
        # What must not be remembered; and what may be, since nobody could tell that it was deleted.
        self.abandoned, self.doubtful = set(), set()
        self.answers = []
        self._cut_off = set()

    def step(self, action, number):
        # A change to the first line that is sent can't be told from trimming, or from a new chat.
        first = max(self.start, len(self.lines) + 1 - self._recent) + 1
        users = [n for n, line in enumerate(self.lines) if line["role"] == "user" and n > first]
        place = users[number % len(users)] if users else None
        if action == "regenerate" and len(self.lines) - self.start > 2:
            self._drop(len(self.lines) - 1, len(self.lines), self.abandoned)
            return self._answer(action, number)
        if action == "edit" and place:
            is_alike = self.lines[place]["content"] != "ok"
            self._drop(place, len(self.lines), self.abandoned if is_alike else self.doubtful)
        elif action == "rewrite" and place:
            place += number % 2
            self.abandoned.add(self.lines[place]["content"])
            self.lines[place] = {"role": self.lines[place]["role"], "content": self._text()}
        elif action == "delete" and place:
            self._drop(place, place + 2, self.doubtful)
        elif action == "trim" and place:
            self.start = place - number % 2
        self.lines.append(user("ok" if action == "say ok" else self._text()))
        return self._answer(action, number)

    def open_as_every_chat_does(self):
        self._llm.say(GREETING)
        self._chat.send([user("Hi")])
        self.lines = [user("Hi"), assistant(GREETING)]

    def ask_why(self):
        self.answers.append(self._chat.send([*self._sent(), user("!why")]))

    def held(self):
        """All but the last reply, which is provisional."""
        return [(line["role"], line["content"]) for line in self.lines[:-1]]

    def _sent(self):
        rest = self.lines[max(self.start, self._pinned) :]
        return [*self.lines[: self._pinned], *rest[-self._recent :]]

    def _answer(self, action, number):
        sent = self._sent()
        if all(line["role"] == "user" or line["content"] in self._cut_off for line in sent) and self.start:
            # With no whole reply of ours in view, it may be taken for another chat, and stored again.
            self.doubtful.update(line["content"] for line in self.lines)
        if action == "retry":
            self._llm.fail(500) if number % 2 else self._llm.stream([chunk(self._abandoned_text())])
            with pytest.raises(openai.APIError):
                list(self._chat.send(sent, stream=True))
        if action == "hang up":
            self._llm.hang(after=(part := self._text()))
            with self._chat.send(sent, stream=True) as stream:
                next(stream)
            self._cut_off.add(part)
            return self.lines.append(assistant(part))
        replies = [self._abandoned_text() for _ in range(3 if action == "choose" else 1)]
        for reply in replies:
            self._llm.say(reply)
        self.answers.append(self._chat.send(sent, n=len(replies)))
        chosen = self.answers[-1].choices[number % len(replies)].message.content
        self.abandoned.remove(chosen)
        return self.lines.append(assistant(chosen))

    def _drop(self, start, end, into):
        into.update(line["content"] for line in self.lines[start:end])
        del self.lines[start:end]

    def _text(self):
        return f"Here is a remark about {self._marker}{next(self._numbers)}x, and nothing else."

    def _abandoned_text(self):
        self.abandoned.add(text := self._text())
        return text


def new_persona(platform):
    persona = platform.create_persona(f"random-{uuid4().hex[:8]}")
    persona.set("verifier", "off")
    return persona


@pytest.mark.parametrize("header", [None, "X-OpenWebUI-Chat-Id"])
@settings(max_examples=5, phases=[Phase.generate])
@given(steps=st.lists(STEP, min_size=4, max_size=12))
def test_what_is_recallable_is_the_conversation_that_the_client_ended_with(platform, client, llm, header, steps):
    persona = new_persona(platform)
    talker = RandomClient(Chat(client, persona.name, header and {header: "c1"}), llm)

    def sure(lines):
        return [line for line in lines if line[1] not in talker.doubtful]

    for step in [("say", 0), ("say", 0), *steps, ("say", 0)]:
        talker.step(*step)
        assert sure(stored(persona)) == sure(talker.held())

    held = [text for _, text in talker.held()]
    for text in {*held, *talker.abandoned, talker.lines[-1]["content"]} - {"ok"}:
        found = [each.text for each in persona.recall(text.split()[5], k=100, kinds=["message"])]
        assert (text in found) == (text in held)
        assert set(found) <= {*held, *talker.doubtful}
    persona.catch_up()
    assert platform.replay(persona.name, check=True).ok


@pytest.mark.parametrize("header", [None, "X-Conversation-Id", "X-OpenWebUI-Chat-Id"])
@settings(max_examples=3, phases=[Phase.generate])
@given(
    windows=st.tuples(WINDOW, WINDOW, WINDOW),
    steps=st.lists(st.tuples(st.integers(0, 2), STEP), min_size=14, max_size=24),
)
def test_no_line_is_lost_and_no_users_words_reach_another(platform, client, llm, header, windows, steps):
    persona = new_persona(platform)
    # Ana has twin chats, and Bo's has the same name as one of hers.
    owners, names, others = ("ana", "ana", "bo"), ("c1", "c2", "c1"), {"ana": "zibeline", "bo": "quagga"}
    talkers = [
        RandomClient(Chat(client, persona.name, header and {header: name}, user=owner), llm, marker, window)
        for owner, name, marker, window in zip(owners, names, ("quaggaA", "quaggaB", "zibeline"), windows, strict=True)
    ]
    for talker in talkers:
        talker.open_as_every_chat_does()
    for chat, step in [*((chat, ("say", 0)) for chat in range(3)), *steps]:
        talker, owner, asked = talkers[chat], owners[chat], len(llm.requests)
        talker.step(*step)
        talker.ask_why()

        assert others[owner] not in json.dumps([llm.requests[asked:], *(each.to_dict() for each in talker.answers)])
        held = Counter(
            line for each, whose in zip(talkers, owners, strict=True) if whose == owner for line in each.held()[2:]
        )
        assert held - Counter(stored(persona.user(owner))) == Counter()

    assert stored(persona) == []
    assert platform.replay(persona.user("ana").name, check=True).ok
