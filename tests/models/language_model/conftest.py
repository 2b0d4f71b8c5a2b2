from contextlib import ExitStack, closing

import pytest

from memory_platform.config import Config
from memory_platform.models.language_model import RetryPolicy, open_language_model
from tests.support.scripted_llm import ScriptedLLM


@pytest.fixture
def llm():
    with ScriptedLLM() as server:
        yield server


@pytest.fixture
def connect(tmp_path):
    with ExitStack() as stack:

        def opened(url, timeouts_per_call=5, **settings):
            retries = RetryPolicy(first_pause_s=0.001, timeouts_per_call=timeouts_per_call)
            return stack.enter_context(closing(open_language_model(Config(tmp_path, llm_url=url, **settings), retries)))

        yield opened


@pytest.fixture
def model(llm, connect):
    return connect(llm.url)
