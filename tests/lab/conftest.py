import json
from itertools import count

import pytest

import memory_platform
from memory_platform.lab.bench import Bench, StepJournal
from memory_platform.lab.plan import Plan, Sizes
from tests.support.scripted_llm import ScriptedLLM


class Model(ScriptedLLM):
    """Its reply is `answer` of the prompt, so a test can stage a model that heeds one part of it."""

    def __init__(self):
        super().__init__()
        self.answer = lambda _: "The tide is out."
        self.routes["/v1/chat/completions"] = self._reply

    def _reply(self, body):
        self.requests.append(body)
        answer = self.answer("\n".join(message["content"] for message in body["messages"]))
        text = answer if isinstance(answer, str) else json.dumps(answer)
        return {"choices": [{"message": {"content": text}, "finish_reason": "stop"}]}


@pytest.fixture
def model():
    with Model() as model:
        yield model


@pytest.fixture
def lab(platform, home, model):
    with memory_platform.connect(home, llm_url=model.url) as lab:
        yield lab


@pytest.fixture
def benches(lab, tmp_path):
    """Opens a bench on a subject that is there already."""
    numbers, opened = count(), []

    def bench(subject, **sizes):
        journal = StepJournal(tmp_path / f"{next(numbers)}.jsonl")
        journal.add("subject", subject.name)
        opened.append(Bench(lab, Plan((), sizes=Sizes(**sizes)), journal))
        return opened[-1]

    yield bench
    for each in opened:
        each.close()


@pytest.fixture
def bare(persona):
    """With only identity switched on, which makes its turns quick."""
    for key in ("emotion", "engine", "recall", "rings", "thoughts", "profile"):
        persona.set(key, False)
    return persona
