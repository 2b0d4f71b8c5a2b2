from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory_platform.memory.text.numbers import numbers_given
from memory_platform.memory.text.provenance import Provenance

TUESDAY = date(2025, 3, 4)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1,250 euros", 1_250),
        ("twenty-three", 23),
        ("two hundred and six", 206),
        ("about 6k", 6_000),
        ("1.5 million", 1_500_000),
        ("四十万", 400_000),
        ("七万二", 72_000),
        ("一百零五", 105),
        ("3万5千", 35_000),
        ("二〇二四年", 2_024),
        ("２９岁", 29),
    ],
)
def test_numbers_are_read_however_they_are_written(text, value):
    assert value in numbers_given(text)


@pytest.mark.parametrize(
    ("line", "claim", "missing"),
    [
        ("off to edinbrugh", "Ana is going to Edinburgh.", []),
        ("i love italy", "Ana loves Italian things.", []),
        ("dentist tomorrow at 3pm", "Ana sees the dentist on Wednesday 5 March 2025 at 15:00.", []),
        ("been a nurse for six years", "Ana has been a nurse since 2019.", []),
        ("我们分手了", "Ana和男友两人十分难过地分手了。", []),
        ("my birthday is on 14 May", "Ana's birthday is on 14 June.", ["June"]),
        ("my birthday is on 14 May", "Ana's birthday is on 17 May.", ["17"]),
        ("I moved to Bergen", "Ana moved to Berlin with Tom.", ["Berlin", "Tom"]),
        ("我在南京上班", "Ana在北京的华为上班，有五个同事。", ["北京", "华为", "五"]),
    ],
)
def test_a_paraphrase_passes_and_a_planted_name_or_number_does_not(line, claim, missing):
    assert Provenance([(line, TUESDAY)], ["Ana"]).missing(claim) == missing


@given(st.text(st.sampled_from("Aa Bb,.-0159k十万二三个年北京李") | st.characters(codec="utf-8"), max_size=60))
def test_a_line_quoted_whole_always_has_its_source(line):
    assert Provenance([(line, TUESDAY)]).missing(line) == []
