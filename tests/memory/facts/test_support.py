import pytest

from memory_platform.memory.facts.support import statements_in, supporting_statement


def is_supported(message, fact):
    return supporting_statement(fact, "Ana" if fact.isascii() else "小林", statements_in(message)) is not None


@pytest.mark.parametrize(
    ("message", "fact"),
    [
        ("Guess what? I moved to Oslo last week!", "Ana moved to Oslo."),
        ("I have two cats, and I work as a bus driver.", "Ana works as a bus driver."),
        ("My sister is a nurse.", "Ana's sister is a nurse."),
        ("I don’t eat pork.", "Ana does not eat pork."),
        ('My dog is called "Rex".', "Ana's dog is called Rex."),
        ("I used to smoke.", "Ana used to smoke."),
        ("我最近搬到杭州了。", "小林搬到杭州了。"),
        ("我姐姐是護士。", "小林的姐姐是护士。"),
        ("我养了一只猫，叫团子。", "小林养了一只猫，叫团子。"),
    ],
)
def test_a_restatement_is_supported(message, fact):
    assert is_supported(message, fact)


@pytest.mark.parametrize(
    ("message", "fact"),
    [
        ("I visited Oslo.", "Ana lives in Oslo."),
        ("I have 2 cats.", "Ana has 3 cats."),
        ("My sister is a nurse.", "Ana is a nurse."),
        ("I think my sister is a nurse.", "Ana thinks she is a nurse."),
        ('My friend laughed. "I\'m a nurse."', "Ana is a nurse."),
        ("My friend said: I'm a nurse.", "Ana is a nurse."),
        ("> I'm a nurse.\nWho wrote that to me?", "Ana is a nurse."),
        ("Tom is a nurse, and I am proud.", "Ana is a nurse."),
        ("I don't eat pork.", "Ana eats pork."),
        ("I eat pork.", "Ana never eats pork."),
        ("I used to smoke.", "Ana smokes."),
        ("If I had a boat, I'd sail.", "Ana has a boat."),
        ("Am I diabetic?", "Ana is diabetic."),
        ("I love tea and hate coffee.", "Ana loves coffee."),
        ("我姐姐是护士。", "小林是护士。"),
        ("我朋友说：“我是护士。”", "小林是护士。"),
        ("我不喝酒。", "小林喝酒。"),
        ("我以前抽烟。", "小林抽烟。"),
        ("要是我有一条船就好了。", "小林有一条船。"),
    ],
)
def test_a_distortion_is_not(message, fact):
    assert not is_supported(message, fact)
