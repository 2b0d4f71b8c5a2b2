"""Schemathesis sends each route what its schema allows, and what it doesn't."""

import os
from collections import Counter

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

import memory_platform
from tests.support.command_line import CommandLine
from tests.support.decisions import decisions
from tests.support.scripted_llm import ScriptedLLM
from tests.support.serving import serving

CHECKS = [not_a_server_error, content_type_conformance, response_schema_conformance]
# For each route, both valid and not. Raise it for a longer search.
EXAMPLES = int(os.environ.get("FUZZED_EXAMPLES", "3"))


@pytest.fixture(scope="module")
def lived(home, platform):
    """A persona with something of every kind, so that requests get past the lookup."""
    # One reply that serves a chat, and the calls for facts, scenes and rings.
    reply = decisions(scenes=[], stage={"text": "", "lines": []})
    with ScriptedLLM(default_reply=reply) as llm, memory_platform.connect(home, llm_url=llm.url) as scripted:
        persona = scripted.create_persona("fuzzed")
        persona.chat("I am thrilled: I moved to Oslo!")
        persona.facts.add("Ana lives in Oslo.")
        persona.axioms.propose("I never lie.")
        persona.forecasts.add("It will rain.", 0.8, "2099-01-01")
        token = scripted.tokens.create(scope="admin", personas=[persona.name], requests_per_minute=1_000_000).token
        with serving(CommandLine.of(scripted)) as server:
            yield server, {"Authorization": f"Bearer {token}"}
        persona.delete()


def test_no_request_makes_the_server_fail_or_break_its_schema(lived):
    server, headers = lived
    schema = schemathesis.openapi.from_url(f"{server.url}/openapi.json", headers=headers)
    statuses = Counter()

    def send(case):
        if "persona" in (case.path_parameters or {}) and case.method != "DELETE":
            case.path_parameters["persona"] = "fuzzed"
        if isinstance(case.body, dict) and "model" in case.body:
            case.body["model"] = "fuzzed"
        if case.path.endswith("/stream"):
            # One that is accepted never ends.
            case.headers = {**(case.headers or {}), "Last-Event-ID": "9:9"}
        statuses[case.call_and_validate(headers=headers, checks=CHECKS).status_code] += 1

    for operation in (each.ok() for each in schema.get_all_operations()):
        takes_input = operation.body or operation.query
        for mode in GenerationMode if takes_input else [GenerationMode.POSITIVE]:
            few = settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
            few(given(operation.as_strategy(mode))(send))()

    assert min(statuses[200], statuses[400]) > 50
    assert not server.errors()
