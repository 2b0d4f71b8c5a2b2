import os
from concurrent.futures import ThreadPoolExecutor

from memory_platform.services.process import give_way


def test_only_the_calling_thread_gives_way_and_no_further_the_second_time():
    before = os.nice(0)

    with ThreadPoolExecutor(1, initializer=give_way) as background:
        background.submit(give_way).result()
        assert background.submit(os.nice, 0).result() == max(10, before)

    assert os.nice(0) == before
