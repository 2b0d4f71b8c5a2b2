import pytest

from memory_platform.memory.text.terms import terms


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ("What did she buy?", "I bought it"),
        ("Ana's hikes", "ana hiking"),
        ("cafe", "Café"),
        ("ＡＢＣ１２", "abc12"),
        ("我家的貓叫團子", "我家的猫叫团子"),
    ],
)
def test_forms_of_the_same_words_give_the_same_terms(asked, said):
    assert terms(asked) == terms(said) != []


def test_function_words_give_no_terms():
    assert terms("Why wouldn't they have been there?") == []


def test_one_chinese_character_is_a_term_of_a_sentence_that_holds_it():
    assert set(terms("猫")) < set(terms("我家的猫叫团子"))


def test_latin_words_inside_chinese_are_terms_of_their_own():
    assert "python" in terms("我在学Python编程")
