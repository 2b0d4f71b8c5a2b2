import pytest

from memory_platform.erasure.pleas import plea_in


@pytest.mark.parametrize(
    "text",
    [
        "please forget that, I don't want it brought up",
        "ugh forget i said that lol",
        "Could you not mention it again?",
        "Pretend I never told you.",
        "Delete that from your memory.",
        "刚才那句话你忘了吧",
        "当我没说过。",
        "這件事以後別再提了",
    ],
)
def test_a_request_may_only_point(text):
    assert plea_in(text).topic == ""


@pytest.mark.parametrize(
    ("text", "topic"),
    [
        ("Can you forget what I told you about the lawsuit? Anyway, dinner ideas?", "lawsuit"),
        ("Don't ever bring up my divorce again.", "divorce"),
        ("stop asking me about my ex", "ex"),
        ("以后别再提我离婚的事了", "离婚"),
        ("请把我欠债的事忘掉", "欠债"),
    ],
)
def test_a_request_may_name_its_matter(text, topic):
    assert plea_in(text).topic == topic


@pytest.mark.parametrize(
    "text",
    [
        "I'll never forget that.",
        "Don't forget my birthday!",
        "I always forget what I said yesterday.",
        "Did you forget that I moved?",
        "Thanks! Don't mention it.",
        "Forget it, I'll do it myself.",
        "It's easy to get lost and forget that.",
        "I finally got rid of that old thing.",
        "You never know what might come up.",
        "Can I tell you something? I lost the baby in August and I never told my mum.",
        'She said "please forget that" and left.',
        "Don't mention the salary in the cover letter.",
        "Remove the milk from my list.",
        "我永远不会忘记那件事。",
        "别忘了提醒我吃药。",
        "别提了，今天累死了。",
        "我把钥匙忘了。",
        "你是不是忘了我刚才说的？",
        "please " * 20_000,
    ],
    ids=lambda text: text[:40],
)
def test_other_uses_of_the_same_words_ask_for_nothing(text):
    assert plea_in(text) is None


def test_in_history_only_the_plainest_wording_counts():
    taken = [bool(plea_in(text, live=False)) for text in ("Please forget I said that.", "No more about my knee.")]
    assert (taken, bool(plea_in("No more about my knee."))) == ([True, False], True)
