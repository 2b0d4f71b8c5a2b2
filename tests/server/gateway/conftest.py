import pytest

from tests.support.serving import HEADERS


@pytest.fixture(params=HEADERS)
def any_chat(request, new_chat):
    return new_chat(HEADERS[request.param])
