"""The tables are read without their library, so a new release of it must not change their form unnoticed."""

import lemminflect
import pytest

from memory_platform.memory.summaries.dictionary import classes_of, plural_of

WORDS = ["run", "runs", "Better", "might", "all", "mouse", "abdomen", "a", "zzz", "well-being", "run,noun"]


@pytest.mark.parametrize("word", WORDS)
def test_the_tables_give_what_their_library_does(word):
    assert classes_of(word) == set(lemminflect.getAllLemmas(word))
    assert plural_of(word.lower()) == lemminflect.getAllInflections(word.lower(), "NOUN").get("NNS", [None])[0]
