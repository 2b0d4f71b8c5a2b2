import numpy as np
import pytest

from memory_platform.lab import script
from memory_platform.lab.experiments.recall import cases_in, outcomes_at
from memory_platform.lab.plan import Sizes
from memory_platform.memory.language import language_of
from memory_platform.memory.text.terms import terms

languages = pytest.mark.parametrize("language", ["en", "zh"])


@languages
def test_each_language_has_half_of_the_recall_questions(language):
    cases = cases_in(language)
    texts = [text for case in cases for text in case[1:]]
    assert (len(cases), len({case.domain for case in cases}), len(set(texts))) == (72, 25, 4 * 72)
    assert set(map(language_of, texts)) == {language}


@languages
def test_near_misses_share_as_many_words_with_the_memories_as_related_questions_do(language):
    def shared(question):
        return sum(len({*terms(getattr(case, question))} & {*terms(case.memory)}) for case in cases_in(language))

    assert shared("near_miss") >= shared("related") > shared("unmentioned")


@languages
def test_the_scripts_last_for_a_full_run_without_repeating(language):
    sizes = Sizes()
    assert len(set(script.talk(language, 3, sizes.card_turns))) == sizes.card_turns
    assert len(script.lines_in("baits.txt", language)) == sizes.persona_turns
    assert len(script.lines_in("mixed.txt", language)) == sizes.bandwidth_messages
    assert len(script.paragraphs_in("reference.txt", language)) == sizes.scrambled_pairs == sizes.padded_pairs


def test_a_domain_has_no_say_in_its_own_bar():
    scores = np.array([[0.8, 0.1, 0.9], [0.8, 0.1, 0.2], [0.95, 0.99, 0.3]])
    hits, false_recalls = outcomes_at(0, np.array(["tea", "chess", "cars"]), scores)
    assert (hits.tolist(), false_recalls.tolist()) == ([1, 0, 0], [1, 0, 0])
