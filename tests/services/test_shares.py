import threading
from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from memory_platform.services.shares import Shares


class Work(threading.Thread):
    def __init__(self, shares, key):
        super().__init__(daemon=True)
        self.shares, self.key, self.may_end = shares, key, threading.Event()

    def run(self):
        with self.shares.one_of(self.key):
            self.may_end.wait()

    def stands(self):
        """Whether it is admitted or waiting; None before it has asked."""
        with self.shares._lock:
            share = self.shares._shares.get(self.key)
            for place in ("admitted", "waiting") if share else ():
                if self.ident in [claim.thread for claim in getattr(share, place)]:
                    return place
        return None


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from("abcd"), st.integers(-6, 12)), max_size=10))
def test_every_persona_gets_a_connection_in_order_and_none_gets_too_many(steps):
    shares, works = Shares(), []

    def end(key):
        first = next(work for work in works if work.key == key)
        first.may_end.set()
        first.join()
        works.remove(first)

    for key, change in steps:
        for _ in range(change):
            works.append(Work(shares, key))
            works[-1].start()
            while works[-1].stands() is None:
                works[-1].join(0.0005)
        for _ in range(min(-change, sum(work.key == key for work in works))):
            end(key)

        admitted = Counter(work.key for work in works if work.stands() == "admitted")
        further = admitted.total() - len(admitted)
        assert further <= 12
        for each, asked in Counter(work.key for work in works).items():
            places = [work.stands() for work in works if work.key == each]
            assert places == sorted(places)
            assert 1 <= admitted[each] <= 8
            assert admitted[each] == min(asked, 8) or further == 12

    while works:
        end(works[0].key)
    assert shares._shares == {}
