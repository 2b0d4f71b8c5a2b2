"""Schemathesis sends each route what its schema allows, and what it doesn't."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

import memory_platform
from tests.support.command_line import CommandLine
from tests.support.scripted_llm import ScriptedLLM
from tests.support.serving import serving


@pytest.fixture(scope="module")
def lived(home, platform):
    """A persona with something of every kind, so that requests get past the lookup."""
    with ScriptedLLM(default_reply="I see.") as llm, memory_platform.connect(home, llm_url=llm.url) as scripted:
        persona = scripted.create_persona("fuzzed")
        persona.chat("I am thrilled: I moved to Oslo!")
        persona.facts.add("Ana lives in Oslo.")
        persona.axioms.propose("I never lie.")
        persona.forecasts.add("It will rain.", 0.8, "2099-01-01")
        token = scripted.tokens.create(scope="admin", personas=[persona.name], requests_per_minute=1_000_000).token
        with serving(CommandLine.of(scripted)) as server:
            yield server, {"Authorization": f"Bearer {token}"}
        persona.delete()


@pytest.fixture(scope="module")
def described(lived):
    server, headers = lived
    schema = schemathesis.openapi.from_url(f"{server.url}/openapi.json", headers=headers)
    schema.config.phases.update(phases=["fuzzing"])
    return schema


schema = schemathesis.pytest.from_fixture("described")


@schema.parametrize()
@settings(max_examples=12, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
def test_no_request_makes_the_server_fail_or_break_its_schema(case, lived):
    server, headers = lived
    if "persona" in (case.path_parameters or {}) and case.method != "DELETE":
        case.path_parameters["persona"] = "fuzzed"
    if isinstance(case.body, dict) and "model" in case.body:
        case.body["model"] = "fuzzed"
    if case.path.endswith("/stream"):
        # One that is accepted never ends.
        case.headers = {**(case.headers or {}), "Last-Event-ID": "9:9"}
    checks = [not_a_server_error, content_type_conformance, response_schema_conformance]

    case.call_and_validate(headers=headers, checks=checks)
    assert " ERROR " not in server.log()
