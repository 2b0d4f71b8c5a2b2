import pytest

from memory_platform.errors import ModelError
from memory_platform.models.reranker import Reranker


def tell(persona, *texts):
    persona.perceive_many({"text": text, "conversation": str(number)} for number, text in enumerate(texts))
    persona.catch_up()


@pytest.mark.parametrize(
    ("query", "first_hop", "second_hop", "other"),
    [
        ("Tell me about my sister", "My sister is Wilhelmina.", "Wilhelmina sells tractors.", "Gus sells carpets."),
        ("我姐姐是谁", "我姐姐叫欧阳婧", "欧阳婧在卖拖拉机", "老王在卖地毯"),
    ],
)
def test_a_second_hop_reaches_what_the_question_alone_does_not(persona, query, first_hop, second_hop, other):
    tell(persona, first_hop, second_hop, other)
    found = persona.recall(query, deep=True)
    assert [memory.text for memory in found] == [first_hop, second_hop]
    assert found[1].why["second_hop"] > 0


def test_the_closer_readings_favour_the_memory_that_answers(persona):
    tell(persona, "Last week I bought a sofa and a wardrobe.", "Last week I bought a sandwich and a newspaper.")
    found = persona.recall("What furniture did I buy?", deep=True)
    assert "sofa" in found[0].text
    assert min(found[0].why["related_words"], found[0].why["reranker"]) > 0
    assert found.notes == []


def test_without_a_reranker_deep_recall_answers_and_says_so(own_platform, tmp_path):
    persona = own_platform.create_persona("mira")
    tell(persona, "I keep bees.")
    own_platform._installation.recall._deep._reranker = Reranker(str(tmp_path), str(tmp_path))
    found = persona.recall("bees", deep=True)
    assert len(found) == 1
    assert "not re-ranked" in found.notes[0]


def test_only_english_falls_back_on_the_english_reranker(tmp_path):
    reranker = Reranker(multilingual=str(tmp_path))
    answer, other = reranker.scores("What is the cat called?", ["Our cat is Miso.", "It rained."], is_english=True)
    assert answer > other
    with pytest.raises(ModelError, match=r"has no config\.json"):
        reranker.scores("猫叫什么？", ["猫叫团子"], is_english=False)
