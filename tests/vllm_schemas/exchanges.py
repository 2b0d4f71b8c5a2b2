"""The product's side of the check: what the real clients send, and what they make of vLLM's replies."""

from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from memory_platform.config import Config
from memory_platform.errors import ModelError
from memory_platform.models.chat import ChatMessage, ChatRequest, Sampling
from memory_platform.models.embedder import open_embedder
from memory_platform.models.language_model import open_language_model
from tests.support.scripted_llm import DONE, ScriptedLLM

_MESSAGES = (
    ChatMessage("system", "You are Mira."),
    ChatMessage("user", "我家的猫叫团子。"),
    ChatMessage("assistant", "A fine name."),
    ChatMessage("user", "What is my cat called?"),
)
# None of these is a default of vLLM's, so a value that is lost shows.
_SAMPLING = Sampling(temperature=0.35, top_p=0.8, max_tokens=77)
_TEXTS = ["My cat is called Tuanzi.", "我家的猫叫团子。"]


class Pet(BaseModel):
    name: str
    species: Literal["cat", "dog"]


class Household(BaseModel):
    pets: list[Pet]


def recorded_cases(home: Path) -> dict[str, dict]:
    """Each case is a request as it arrived, and what vLLM should take it to mean."""
    messages = [message.as_sent() for message in _MESSAGES]
    chat = {"model": "base", "messages": messages, **asdict(_SAMPLING), "streams": True, "reports_usage": True}
    cases = {}
    with ScriptedLLM(models=["base"], owned_by="vllm", default_reply='{"pets": []}') as llm:
        llm.routes["/v1/embeddings"] = lambda _: {"data": [{"index": n, "embedding": [1, n]} for n in (0, 1)]}
        config = Config(home, llm_url=llm.url, embedder_url=llm.url, embedder_model="encoder")

        def record(name, **meaning):
            cases[name] = {"path": llm.received[-1].path, "body": llm.received[-1].body, "meaning": meaning}

        with closing(open_language_model(config)) as model:
            model.complete(ChatRequest(_MESSAGES, _SAMPLING, cache_salt="persona-1"))
            record("chat stream", **chat, cache_salt="persona-1", json_schema=None)
            model.complete(ChatRequest(_MESSAGES, _SAMPLING, cache_salt="base/64==", model="adapter"))
            record("chat with a LoRA name and an awkward salt", **chat | {"model": "adapter"}, is_salted=True)
            [probe] = [each for each in llm.received if each.body and each.body.get("return_token_strs")][:1]
            cases["the prompt's last tokens"] = {
                "path": probe.path,
                "body": probe.body,
                "meaning": {"return_token_strs": True},
            }
            model.complete(ChatRequest(_MESSAGES[:-1], _SAMPLING))
            record("a prefill", continue_final_message=True, add_generation_prompt=False)
            model.count_tokens(_MESSAGES[:-1])
            record("tokenize a prefill", continue_final_message=True, add_generation_prompt=False)
            # With room for white space.
            chat["max_tokens"] *= 2
            model.complete_json(ChatRequest(_MESSAGES, _SAMPLING), Household)
            record("guided JSON", **chat, json_schema=Household.model_json_schema())
            model.complete_guided(ChatRequest(_MESSAGES, _SAMPLING, "persona-1", as_text=True), Household)
            record(
                "guided JSON from a base model",
                **{name: value for name, value in chat.items() if name != "messages"},
                prompt="".join(message.content for message in _MESSAGES),
                stop=["\n\n"],
                cache_salt="persona-1",
                json_schema=Household.model_json_schema(),
            )
            model.count_tokens(_MESSAGES)
            record("tokenize", model="base", messages=messages, add_generation_prompt=True)
        open_embedder(config).embed(_TEXTS)
        record("embeddings", model="encoder", input=_TEXTS, encoding_format="float")
    return cases


def broken_cases(cases: dict[str, dict]) -> dict[str, dict]:
    """Mistakes that the check has to catch, or it proves nothing."""

    def altered(name, without="", **added):
        body = {field: value for field, value in cases[name]["body"].items() if field != without}
        return cases[name] | {"body": body | added}

    return {
        "the old guided_json field": altered("guided JSON", "response_format", guided_json={"type": "object"}),
        "a misspelt top_p": altered("chat stream", "top_p", topp=0.8),
        "a misspelt stream option": altered("chat stream", stream_options={"include_usage": True, "usage": True}),
        "a slash in cache_salt": altered("chat stream", cache_salt="a/b"),
        "llama.cpp's tokenize body": altered("tokenize", "messages", content="Hello"),
    }


def misread_replies(home: Path, replies: dict) -> list[str]:
    """Plays bodies that vLLM's response classes wrote to the real clients."""
    with ScriptedLLM() as llm:
        llm.routes |= {path: lambda _, body=body: body for path, body in replies["routes"].items()}
        llm.stream([*replies["stream"], DONE])
        llm.stream([*replies["text_stream"], DONE])
        llm.respond(replies["unknown_model"], status=404)
        config = Config(home, llm_url=llm.url, embedder_url=llm.url)
        with closing(open_language_model(config)) as model:
            reply = model.complete(ChatRequest(_MESSAGES))
            continuation = model.complete(ChatRequest(_MESSAGES, as_text=True))
            try:
                refusal = model.complete(ChatRequest(_MESSAGES, model="typo")).text
            except ModelError as error:
                refusal = str(error)
            readings = {
                "reply": ((reply.text, reply.reasoning, reply.prompt_tokens), ("Tuanzi.", "The cat.", 31)),
                "base model's reply": ((continuation.text, continuation.finish_reason), ("Tuanzi.", "stop")),
                "window": (model.context_tokens(), 8192),
                "token count": (model.count_tokens(_MESSAGES), 3),
                "served names in the error": ("serves 'base'" in refusal, True),
                "embeddings": (open_embedder(config).embed(_TEXTS).tolist(), [[1, 0], [0, 1]]),
            }
    return [f"{name} was read as {got!r}, not {want!r}" for name, (got, want) in readings.items() if got != want]
