import threading
from concurrent.futures import ThreadPoolExecutor

from memory_platform.turn.limiter import Limiter
from tests.support.waiting import eventually


def test_turns_enter_in_the_order_that_they_came_once_there_is_room():
    pacing, entered = Limiter(at_once=1, longest_s=600), []

    def turn(number):
        with pacing.in_order():
            entered.append(number)

    with ThreadPoolExecutor(20) as pool, pacing.in_order():
        for number in range(20):
            pool.submit(turn, number)
            eventually(lambda count=number + 1: len(pacing._waiting) == count)
        assert entered == []
    assert entered == list(range(20))


def another_enters(pacing):
    entered = threading.Event()

    def turn():
        with pacing.in_order():
            entered.set()

    threading.Thread(target=turn, daemon=True).start()
    return entered.wait(30)


def test_a_turn_that_is_stuck_does_not_hold_up_the_next():
    with (pacing := Limiter(at_once=1, longest_s=0.05)).in_order():
        assert another_enters(pacing)


def test_a_turn_that_waits_for_a_model_makes_room():
    with (pacing := Limiter(at_once=1, longest_s=600)).in_order():
        pacing.step_aside()
        assert another_enters(pacing)
