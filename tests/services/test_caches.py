import time

from memory_platform.services import caches
from memory_platform.services.caches import IDLE_S, RecentlyUsed, remembered


def test_a_full_cache_drops_what_was_longest_unused():
    cache = RecentlyUsed(2)
    cache.put("a", 1)
    cache.put("b", 2)
    assert cache.get("a") == 1
    cache.put("c", 3)
    assert cache.among("abc") == {"a": 1, "c": 3}


def test_idle_entries_are_let_go_except_for_the_newest_few():
    cache = RecentlyUsed(32)
    for number in range(10):
        cache.put(number, str(number))
    caches.release_idle(time.monotonic())
    assert len(cache.among(range(10))) == 10
    cache.get(3)
    caches.release_idle(time.monotonic() + IDLE_S)
    assert cache.among(range(10)) == {3: "3", 9: "9"}


def test_a_remembered_function_forgets_its_words_in_time():
    asked = []

    @remembered(10)
    def shout(word):
        asked.append(word)
        return word.upper()

    assert (shout("fig"), shout("fig"), asked) == ("FIG", "FIG", ["fig"])
    caches.release_idle(time.monotonic() + IDLE_S)
    assert (shout("fig"), asked) == ("FIG", ["fig", "fig"])
