import os
import subprocess
import sys

import pytest

_EIGHT_THREADS = """
import ctypes, threading
from memory_platform.services.process import limit_arenas

limit_arenas()
all_alive = threading.Barrier(8)
threads = [threading.Thread(target=lambda: (bytearray(10_000), all_alive.wait())) for _ in range(8)]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
ctypes.CDLL(None).malloc_stats()
"""


@pytest.mark.parametrize(("chosen", "arenas"), [({}, 2), ({"MALLOC_ARENA_MAX": "5"}, 5)])
def test_threads_share_two_arenas_unless_the_operator_chooses(chosen, arenas):
    environment = {name: value for name, value in os.environ.items() if name != "MALLOC_ARENA_MAX"} | chosen
    command = [sys.executable, "-c", _EIGHT_THREADS]

    report = subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stderr

    assert report.count("Arena ") == arenas
