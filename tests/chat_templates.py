"""Checks that every call's request renders under real chat templates: python -m tests.chat_templates [FILE...]

Each FILE is a Jinja template or a tokenizer_config.json. With none, those of Gemma 3, Mistral Nemo and Qwen3.5 are
fetched from Hugging Face, for which Gemma's licence must have been accepted and HF_TOKEN set.
"""

import argparse
import json
import re
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import openai
from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

import memory_platform
from memory_platform import ModelError
from memory_platform.lab import judge
from memory_platform.log import read
from memory_platform.memory.pictures import caption
from memory_platform.memory.rings.ring_writing import write_era, write_ring
from memory_platform.models.usage import read_use
from memory_platform.projection.kinds import Subject
from memory_platform.schemas.settings import Settings
from tests.support.command_line import CommandLine
from tests.support.lives import said
from tests.support.scripted_llm import ScriptedLLM, chunk
from tests.support.serving import assistant, serving, system, user

ON_THE_HUB = {
    "google/gemma-3-4b-it": "tokenizer_config.json",
    "mistralai/Mistral-Nemo-Instruct-2407": "tokenizer_config.json",
    "Qwen/Qwen3.5-9B": "chat_template.jinja",
}
TOOLS = [{"type": "function", "function": {"name": "clock", "parameters": {"type": "object"}}}]
CALLED = [
    assistant(
        None, tool_calls=[{"id": "call_1", "type": "function", "function": {"name": "clock", "arguments": "{}"}}]
    ),
    {"role": "tool", "tool_call_id": "call_1", "content": "09:00"},
]
HISTORIES = {
    "a greeting first": [system("You are Mira."), assistant("Welcome!"), user("Hello.")],
    "two user lines": [user("Hello."), user("Are you there?")],
    "two replies": [user("Hello."), assistant("Hi."), assistant("Still here."), user("Good.")],
    "later system messages": [user("Hello."), system("Be brief."), assistant("Hi."), user("So?"), system("Rhyme.")],
    "developer messages": [{"role": "developer", "content": "Be brief."}, system("Rhyme."), user("Hello.")],
    "text in parts": [user([{"type": "text", "text": "Hello."}]), assistant("Hi.", tool_calls=[]), user("Good.")],
    "a group": [user("Hello.", name="Ana"), user("Hi.", name="Bo"), assistant("Hi, both."), user("So?", name="Ana")],
    "a prefill": [user("Tell a story."), assistant("Once upon a")],
    "a tool's result": [user("What time is it?"), *CALLED],
    "a tool in the history": [user("What time is it?"), *CALLED, assistant("Nine."), user("Thanks.")],
    "an interrupted tool": [user("What time is it?"), *CALLED, user("Never mind.")],
    "only instructions": [system("Greet the user.")],
}
LIFE = [
    "I applied for a job at the museum.",
    "The museum invited me to an interview.",
    "The museum called my referees.",
]


class TemplateServer:
    """Answers as vLLM does: with a 400 if the template raises an error."""

    def __init__(self, source):
        environment = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
        environment.globals |= {"raise_exception": _raise, "strftime_now": datetime.now(UTC).strftime}
        self._template = environment.from_string(source)
        self.rendered = 0
        # Each refusal, and whether the request held a tool's result.
        self.refusals = []

    def complaint_about(self, body):
        messages = json.loads(json.dumps(body["messages"]))
        for call in (call for message in messages for call in message.get("tool_calls") or ()):
            call["function"]["arguments"] = json.loads(call["function"]["arguments"])
        try:
            tools = {"tools": body["tools"]} if "tools" in body else {}
            self._template.render(messages=messages, add_generation_prompt=True, bos_token="", eos_token="", **tools)
        except (TemplateError, TypeError) as error:
            return str(error)
        return None

    def __call__(self, body):
        if complaint := "messages" in body and self.complaint_about(body):
            self.refusals.append((complaint, any(each["role"] == "tool" for each in body["messages"])))
            return 400, complaint
        self.rendered += 1
        # No JSON, so that each call's second attempt is rendered too.
        return [chunk("That sounds like good news.", "stop")]


def _raise(message):
    raise TemplateError(message)


def make_every_call(platform):
    mira = platform.create_persona("mira")
    for key, value in {
        "weather_model": "voice",
        "monologue": True,
        "verifier_judge": True,
        "narrative_turns": 1,
    }.items():
        mira.set(key, value)
    mira.perceive_many(said(text, day=3 * number) for number, text in enumerate(LIFE))
    mira.forecasts.add("Ana will be hired by the museum.", 0.7, "2999-01-01")
    mira.perceive("Welcome back!", role="assistant", conversation="chat")
    for text in ("I was hired by the museum!", "I live in Lyon now."):
        mira.perceive(text, speaker="Ana", conversation="chat")
    installation, elder = platform._installation, platform.create_persona("elder")
    elder.perceive_many(said(f"I moved to Town{number}.", day=-100 * number) for number in range(40))
    elder.rings.write(calls=0)
    narrating = [each for each in installation.runtime.derivers if each.name == "written narratives"]
    transcript = [judge.TranscriptLine("Hello.", "Hi.")]
    for call in (
        lambda: mira.chat("Where do I work?", speaker="Ana"),
        lambda: mira.chat("我在哪里工作？", speaker="Ana"),
        mira.facts.extract,
        lambda: mira.rings.summarise_again([1], by_model=True),
        lambda: write_ring(installation.database, installation.language_model, elder.id, Subject(1, 0)),
        lambda: write_era(installation.database, installation.language_model, elder.id, Subject(1, 0)),
        mira.catch_up,
        lambda: installation.runtime.derive(mira.id, daily_calls=10, among=narrating),
        mira.thoughts.think,
        mira.forecasts.propose,
        mira.forecasts.verify,
        lambda: mira.identity.probe(baseline=True),
        platform.doctor,
        lambda: _caption(mira),
        lambda: judge.compare(platform._installation.language_model, "en", transcript, transcript),
    ):
        with suppress(ModelError):
            call()


def _caption(persona):
    installation, picture = persona._installation, {"type": "image_url", "image_url": {"url": "data:image/png;base64,"}}
    with installation.database.connection() as connection:
        [message] = read.require(connection, persona.id, [persona.perceive("Look at this.").seq])
    caption(installation.database, installation.language_model, persona.id, Settings(), message, [picture], "")


def send_every_history(platform):
    """Yields a line for each that isn't answered."""
    platform.create_persona("noor")
    with serving(CommandLine.of(platform)) as server, server.openai(platform.tokens.create().token) as client:
        for name, messages in HISTORIES.items():
            for mode in ("on", "off"):
                headers = {"X-Memory": mode, "X-Conversation-Id": name}
                try:
                    client.chat.completions.create(model="noor", messages=messages, tools=TOOLS, extra_headers=headers)
                except openai.APIError as error:
                    yield f"{name}, with memory {mode}: {error.message}"


def purposes_in_the_source():
    sources = (path.read_text() for path in Path(memory_platform.__file__).parent.rglob("*.py"))
    return {purpose for source in sources for purpose in re.findall(r'purpose="([^"]+)"', source)}


def check(path, template):
    with tempfile.TemporaryDirectory() as home, ScriptedLLM() as llm:
        llm.behave(template)
        with memory_platform.connect(home, llm_url=llm.url) as platform:
            try:
                make_every_call(platform)
                faults = list(send_every_history(platform))
                with platform._database.connection() as connection:
                    made = {use.purpose for use in read_use(connection, only_today=False)}
            finally:
                platform.down()
    faults += [f"no call was made for: {purpose}" for purpose in sorted(purposes_in_the_source() - made)]
    # What a template wants of tools is learnt from its refusal. All else must be right at once.
    faults += {f"refused: {complaint}" for complaint, has_tools in template.refusals if not has_tools}
    strictness = sum(bool(template.complaint_about({"messages": messages})) for messages in HISTORIES.values())
    print(f"{'FAILED' if faults else 'ok':7}{path}")
    print(f"       {template.rendered} requests rendered, for {len(made)} purposes")
    print(f"       sent as they came, {strictness} of {len(HISTORIES)} clients' histories would be refused")
    for complaint, count in Counter(complaint for complaint, has_tools in template.refusals if has_tools).items():
        print(f"       reshaped after {count} refusal(s): {complaint}")
    for fault in faults:
        print(f"       {fault}")
    return not faults


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chat_templates", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    passed = []
    for path in parser.parse_args().files or fetched():
        text = path.read_text(encoding="utf-8")
        passed.append(
            check(path, TemplateServer(json.loads(text)["chat_template"] if path.suffix == ".json" else text))
        )
    return 0 if all(passed) else 1


def fetched():
    from huggingface_hub import hf_hub_download

    try:
        return [Path(hf_hub_download(model, name)) for model, name in ON_THE_HUB.items()]
    except OSError as error:
        sys.exit(f"A template could not be fetched: {error}\nSet HF_TOKEN, or give the templates' files.")


if __name__ == "__main__":
    sys.exit(main())
