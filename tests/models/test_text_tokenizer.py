import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_platform.models.embedder import BUILT_IN_MODEL
from memory_platform.models.hub import download
from memory_platform.models.text_tokenizer import TextTokenizer, write_tokenizer

FRAGMENTS = [
    "What",
    " can't",
    " Ana",
    "\n",
    "我家的猫",
    "叫什么？",
    "…",
    "～",
    "ＡＢ",
    "é",
    "🙂",
    "<s>",
    "</s>",
    "½",
    "\ufffd",
    "𠀀",
]
TEXTS = st.lists(st.sampled_from(FRAGMENTS) | st.text(st.characters(categories=["L", "N", "P", "S"]), max_size=3)).map(
    "".join
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tokenizer")
    write_tokenizer(download(BUILT_IN_MODEL, "tokenizer.json"), folder)
    return folder


@pytest.fixture(scope="module")
def whole(folder):
    tokenizer = TextTokenizer(folder, 512)
    tokenizer.encode(["a text too long for a narrowed vocabulary " * 20])
    return tokenizer


@settings(max_examples=20)
@given(st.lists(TEXTS | st.tuples(TEXTS, TEXTS), min_size=3, max_size=6))
def test_the_quick_start_gives_the_same_tokens_as_the_whole_vocabulary(folder, whole, inputs):
    fresh = TextTokenizer(folder, 512)
    assert fresh.encode(inputs) == whole.encode(inputs)


def test_a_short_question_does_not_need_the_whole_vocabulary(folder, whole, tmp_path):
    (tmp_path / "pieces.json").symlink_to(folder / "pieces.json")
    assert TextTokenizer(tmp_path, 512).encode(["我的猫叫什么？"]) == whole.encode(["我的猫叫什么？"])
