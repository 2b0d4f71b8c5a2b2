import json
import multiprocessing

import numpy as np
import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from tokenizers import Tokenizer

from memory_platform.config import Config
from memory_platform.errors import ModelError
from memory_platform.models import encoder
from memory_platform.models.bert_graph import int8_rows
from memory_platform.models.embedder import BUILT_IN_MODEL, local_embedder, open_embedder
from memory_platform.models.hub import download
from memory_platform.models.recent_vectors import RecentVectors

TEXTS = [
    "The ferry to the island leaves at dawn.",
    "ok",
    "My sister repairs violins, and last winter she taught me to carve a bridge. " * 5,
]


def test_a_converted_checkpoint_agrees_with_an_independent_onnx_export():
    session = onnxruntime.InferenceSession(download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    tokenizer = Tokenizer.from_file(str(download("sentence-transformers/all-MiniLM-L6-v2", "tokenizer.json"))).compile()
    ours = local_embedder("sentence-transformers/all-MiniLM-L6-v2").embed(TEXTS)
    for text, vector in zip(TEXTS, ours, strict=True):
        ids = np.array([tokenizer.encode(text, padding=None, truncation=None).ids])
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        expected = session.run(None, feed)[0][0].mean(axis=0)
        assert vector @ expected / np.linalg.norm(expected) > 0.97


def test_a_modernbert_checkpoint_gives_the_cosines_that_its_makers_publish():
    # The texts and the figures are from the model's card, by IBM (Apache-2.0).
    embedder = local_embedder("ibm-granite/granite-embedding-97m-multilingual-r2")
    queries = ["What is the tallest mountain in Japan?", "Wer hat das Lied Achy Breaky Heart geschrieben?"]
    passage = "富士山は、静岡県と山梨県にまたがる活火山で、標高3776.12 mで日本最高峰の独立峰である。"

    assert embedder.embed_queries(queries) @ embedder.embed([passage])[0] == pytest.approx([0.8869, 0.6792], abs=0.01)


def test_a_model_gets_the_prefixes_and_the_pooling_that_its_files_ask_for(tmp_path, monkeypatch):
    repo, folder = "sentence-transformers/all-MiniLM-L6-v2", tmp_path / "model"
    plain = local_embedder(repo).embed(["query: ferries", "passage: ferries"])
    (folder / "1_Pooling").mkdir(parents=True)
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        (folder / name).symlink_to(download(repo, name))
    prefixes = {"prompts": {"query": "query: ", "passage": "passage: "}}
    (folder / "config_sentence_transformers.json").write_text(json.dumps(prefixes))
    monkeypatch.setattr(encoder, "cache_folder", lambda: tmp_path)

    (folder / "1_Pooling/config.json").write_text(json.dumps({"pooling_mode_weightedmean_tokens": True}))
    with pytest.raises(ModelError, match="pools its tokens by weightedmean_tokens"):
        local_embedder(str(folder)).embed(["ferries"])

    (folder / "1_Pooling/config.json").write_text(json.dumps({"pooling_mode_mean_tokens": True}))
    embedder = local_embedder(str(folder))
    np.testing.assert_array_equal([*embedder.embed_queries(["ferries"]), *embedder.embed(["ferries"])], plain)


def test_a_translation_lies_closer_than_another_topic():
    english, chinese, other = local_embedder().embed(["I'm allergic to milk.", "我对牛奶过敏。", "The bus was late."])
    assert english @ chinese > 0.8 > 0.3 > english @ other


def test_a_vector_depends_neither_on_its_batch_nor_on_the_cores_that_it_gets(monkeypatch):
    monkeypatch.setattr(encoder, "may_take_another_core", lambda: True)
    monkeypatch.setattr(encoder, "_LONE_TEXTS_BEFORE_WIDENING", 1)
    one_by_one = encoder.Encoder(BUILT_IN_MODEL)
    alone = [one_by_one.encode([text])[0] for text in TEXTS]
    np.testing.assert_array_equal(encoder.Encoder(BUILT_IN_MODEL).encode(TEXTS), alone)

    child = multiprocessing.get_context("fork").Process(target=one_by_one.encode, args=[["After a fork."]], daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_a_recent_input_is_run_once_and_a_failed_one_again():
    recent, runs = RecentVectors(), []

    def compute(inputs):
        runs.append(inputs)
        if len(runs) == 2:
            raise ModelError("down")
        return np.array([[len(each)] for each in inputs], np.float32)

    assert recent.get(["a", "bb", "a"], compute).tolist() == [[1], [2], [1]]
    with pytest.raises(ModelError):
        recent.get(["a", "ccc"], compute)
    assert recent.get(["ccc", "bb"], compute).tolist() == [[3], [2]]
    assert runs == [["a", "bb"], ["ccc"], ["ccc"]]


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.text(st.characters() | st.sampled_from("\0\ud800")) | st.sampled_from(["<|endoftext|></s>", "猫 " * 500_000]))
def test_any_text_gets_a_unit_vector(text):
    assert np.linalg.norm(local_embedder().embed([text])[0]) == pytest.approx(1, abs=1e-5)


def test_a_model_is_named_without_being_loaded_and_says_what_it_lacks(tmp_path):
    embedder = open_embedder(Config(home=tmp_path, embedder_model=str(tmp_path)))
    assert embedder.name == f"local:{tmp_path}"
    with pytest.raises(ModelError, match=r"has no config\.json"):
        embedder.embed(["hello"])


def test_an_unsupported_architecture_is_pointed_to_a_server(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "mpnet"}))
    with pytest.raises(ModelError, match="MEMORY_PLATFORM_EMBEDDER_URL"):
        local_embedder(str(tmp_path)).embed(["hello"])


def test_the_fast_kernel_gives_what_the_one_that_cannot_overflow_does(monkeypatch):
    texts = ["I moved to Oslo, near a tram stop.", "我养了一只猫，它叫团子。"]
    fast = encoder.Encoder(BUILT_IN_MODEL).encode(texts)
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", "1")
    monkeypatch.setattr(onnxruntime, "SessionOptions", lambda: options)

    assert np.array_equal(encoder.Encoder(BUILT_IN_MODEL).encode(texts), fast)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(arrays(np.float32, array_shapes(min_dims=2, max_dims=2), elements=st.floats(-8, 8, width=32)))
def test_no_input_overflows_a_pair_of_weights(matrix):
    weights, scales = int8_rows(matrix, pairs_fit=True)

    for start in range(0, matrix.shape[1], 2):
        pair = weights[:, start : start + 2].astype(int)
        assert 255 * max(pair.clip(min=0).sum(axis=1).max(), -pair.clip(max=0).sum(axis=1).min()) < 2**15
    assert (abs(weights * scales - matrix) <= 0.501 * scales).all()
