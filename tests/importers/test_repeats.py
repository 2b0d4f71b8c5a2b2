"""Messages that look like stored ones, and are not."""

from datetime import timedelta

import pytest

from memory_platform.importers import repeats
from tests.importers.files import json_lines


def said(*texts):
    return [{"text": text} for text in texts]


@pytest.fixture
def texts(logged):
    return lambda: [body["text"] for body in logged() if body]


@pytest.fixture
def much_later(monkeypatch):
    monkeypatch.setattr(repeats, "RETRY_WINDOW", timedelta(0))


def test_two_tables_that_number_their_rows_alike_are_both_kept_once(bring, texts, write):
    first = write("a.csv", "id,at,text\n1,2021-03-14 09:30,Yes\n2,2021-03-14 09:31,Tea")
    second = write("b.csv", "id,at,text\n1,2022-03-14 09:30,Yes\n2,2022-03-14 09:31,Chess\n3,2022-03-14 09:32,Rain")
    assert bring(first, second, dry_run=True).added == bring(first, second).added == 5
    assert bring(second, first, timezone="Asia/Tokyo").added == 0
    assert texts() == ["Yes", "Tea", "Yes", "Chess", "Rain"]


def test_an_erased_row_of_either_table_stays_erased_and_a_doubtful_one_is_named(bring, persona, texts, write):
    first, second = write("a.csv", "id,text\n1,Tea\n2,Milk"), write("b.csv", "id,text\n1,Chess\n2,Go")
    bring(first, second)
    persona.forget(*(persona.log(types=["message"], grep=word)[0].seq for word in ("Tea", "Go")))
    assert bring(first, second).added == 0
    assert "id of an erased one" in bring(write("c.csv", "id,text\n1,Rain")).notes[0]
    assert texts() == ["Milk", "Chess"]


def test_a_program_that_uses_an_id_again_adds_nothing_and_is_told(persona):
    persona.perceive_many([{"id": 1, "text": "Tea"}])
    result = persona.perceive_many([{"id": 1, "text": "Chess"}])
    assert result.added == 0
    assert "another text, and were not added" in result.notes[0]


def test_a_line_of_another_file_that_is_taken_for_a_stored_one_is_named(bring, write):
    bring(write("a.jsonl", json_lines(*said("Tea?", "Yes"))))
    assert "b.jsonl, line 2" in bring(write("b.jsonl", json_lines(*said("Chess?", "Yes")))).notes[0]


@pytest.mark.parametrize("live", [False, True])
def test_the_same_answer_to_another_question_is_a_second_message_and_a_retry_is_not(persona, texts, live):
    for batch in (said("Tea?", "Yes"), said("Chess?", "Yes"), said("No"), said("Yes")):
        assert persona.perceive_many(batch, live=live).added == len(batch)
        retry = persona.perceive_many(batch, live=live)
        assert (retry.added, "neither id nor time" in retry.notes[0]) == (0, True)
    assert texts() == ["Tea?", "Yes", "Chess?", "Yes", "No", "Yes"]


@pytest.mark.parametrize("live", [False, True])
def test_todays_yes_is_not_yesterdays(persona, much_later, live):
    assert [persona.perceive_many(said("Yes"), live=live).added for _ in range(3)] == [1, 1, 1]


def test_a_history_sent_again_much_later_adds_only_its_new_end(persona, texts, much_later):
    for batch in (said("Tea?", "Yes"), said("Chess?", "Yes"), said("Tea?", "Yes"), said("Chess?", "Yes", "Good")):
        persona.perceive_many(batch)
    assert texts() == ["Tea?", "Yes", "Chess?", "Yes", "Good"]
