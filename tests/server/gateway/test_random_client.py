"""A client that regenerates, edits, deletes, trims and retries at random."""

from itertools import count
from uuid import uuid4

import openai
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.support.scripted_llm import chunk
from tests.support.serving import Chat, assistant, stored, user

ACTIONS = ("say", "say", "say ok", "regenerate", "choose", "edit", "rewrite", "delete", "trim", "retry", "hang up")
STEPS = st.lists(st.tuples(st.sampled_from(ACTIONS), st.integers(0, 50)), min_size=4, max_size=12)


class RandomClient:
    """It keeps the whole conversation, and sends it from `start` on."""

    def __init__(self, chat, llm):
        self._chat, self._llm = chat, llm
        self._numbers = count()
        self.lines = []
        self.start = 0
        self.abandoned = set()

    def step(self, action, number):
        # A change to the first line that is sent can't be told from trimming, or from a new chat.
        users = [n for n, line in enumerate(self.lines) if line["role"] == "user" and n > self.start + 1]
        place = users[number % len(users)] if users else None
        if action == "regenerate" and len(self.lines) - self.start > 2:
            self._drop(len(self.lines) - 1, len(self.lines))
            return self._answer(action, number)
        if action == "edit" and place:
            self._drop(place, len(self.lines))
        elif action == "rewrite" and place:
            place += number % 2
            self.abandoned.add(self.lines[place]["content"])
            self.lines[place] = {"role": self.lines[place]["role"], "content": self._text()}
        elif action == "delete" and place:
            self._drop(place, place + 2)
        elif action == "trim" and place:
            self.start = place - number % 2
        self.lines.append(user("ok" if action == "say ok" else self._text()))
        return self._answer(action, number)

    def _answer(self, action, number):
        sent = self.lines[self.start :]
        if action == "retry":
            self._llm.fail(500) if number % 2 else self._llm.stream([chunk(self._abandoned_text())])
            with pytest.raises(openai.APIError):
                list(self._chat.send(sent, stream=True))
        if action == "hang up":
            self._llm.hang(after=(part := self._text()))
            with self._chat.send(sent, stream=True) as stream:
                next(stream)
            return self.lines.append(assistant(part))
        replies = [self._abandoned_text() for _ in range(3 if action == "choose" else 1)]
        for reply in replies:
            self._llm.say(reply)
        chosen = self._chat.send(sent, n=len(replies)).choices[number % len(replies)].message.content
        self.abandoned.remove(chosen)
        return self.lines.append(assistant(chosen))

    def _drop(self, start, end):
        self.abandoned.update(line["content"] for line in self.lines[start:end])
        del self.lines[start:end]

    def _text(self):
        return f"Here is a remark about marker{next(self._numbers)}x, and nothing else."

    def _abandoned_text(self):
        self.abandoned.add(text := self._text())
        return text


@pytest.mark.parametrize("header", [None, "X-OpenWebUI-Chat-Id"])
@settings(max_examples=5, phases=[Phase.generate])
@given(steps=STEPS)
def test_what_is_recallable_is_the_conversation_that_the_client_ended_with(platform, client, llm, header, steps):
    persona = platform.create_persona(f"random-{uuid4().hex[:8]}")
    persona.set("verifier", "off")
    talker = RandomClient(Chat(client, persona.name, header and {header: "c1"}), llm)
    for step in [("say", 0), ("say", 0), *steps, ("say", 0)]:
        talker.step(*step)
        assert stored(persona) == [(line["role"], line["content"]) for line in talker.lines[:-1]]

    held = [line["content"] for line in talker.lines[:-1]]
    for text in {*held, *talker.abandoned, talker.lines[-1]["content"]} - {"ok"}:
        found = [each.text for each in persona.recall(text.split()[5], k=100, kinds=["message"])]
        assert (text in found) == (text in held)
        assert set(found) <= set(held)
    persona.catch_up()
    assert platform.replay(persona.name, check=True).ok
