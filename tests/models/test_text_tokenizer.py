import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_platform.models.embedder import BUILT_IN_MODEL
from memory_platform.models.hub import download
from memory_platform.models.reranker import ENGLISH_MODEL
from memory_platform.models.text_tokenizer import TextTokenizer, write_tokenizer

WINDOW = 32
FRAGMENTS = [
    "What",
    " can't",
    " Ana",
    "\n",
    "  ",
    "我家的猫",
    "叫什么？",
    "…",
    "～",
    "ＡＢ",
    "é",
    "🙂",
    "½",
    "\0",
    "𠀀",
]
TEXTS = st.lists(st.sampled_from(FRAGMENTS) | st.text(st.characters(categories=["Ll", "Nd"]), max_size=3)).map("".join)


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("converted")
    write_tokenizer(download(BUILT_IN_MODEL, "tokenizer.json"), folder)
    assert [path.name for path in folder.iterdir()] == ["sentencepiece.model"]
    return TextTokenizer(folder, WINDOW)


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    shutil.copyfile(download(BUILT_IN_MODEL, "tokenizer.json"), folder / "tokenizer.json")
    return TextTokenizer(folder, WINDOW)


@settings(max_examples=200)
@given(st.lists(TEXTS | st.tuples(TEXTS, TEXTS), min_size=1, max_size=4))
def test_sentencepiece_gives_the_tokens_of_the_published_tokenizer(converted, published, inputs):
    assert converted.encode(inputs) == published.encode(inputs)


@pytest.mark.parametrize(("first", "second"), [(3, 60), (60, 3), (60, 60), (14, 15), (20, 60), (0, 60)])
def test_long_texts_are_cut_as_the_published_tokenizer_cuts_them(converted, published, first, second):
    inputs = [("cat " * first, "dog " * second), "dog " * second]
    assert converted.encode(inputs) == published.encode(inputs)


def test_the_name_of_a_special_token_is_plain_text(converted, tmp_path):
    [tokens] = converted.encode(["<s> a </s><pad><mask>"])
    assert {0, 1, 2, 250_001}.isdisjoint(tokens.ids[1:-1])

    write_tokenizer(download(ENGLISH_MODEL, "tokenizer.json"), tmp_path)
    [tokens] = TextTokenizer(tmp_path, WINDOW).encode(["[CLS] a [SEP]"])
    assert {tokens.ids[0], tokens.ids[-1]}.isdisjoint(tokens.ids[1:-1])
