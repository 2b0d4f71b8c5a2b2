import json
import os

import pytest

from memory_platform.errors import ModelError
from memory_platform.models import local_models
from memory_platform.models.hub import download
from memory_platform.models.local_models import absolute_choice, fetch_first_available, fetch_model


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(local_models, "cache_folder", lambda: tmp_path)
    return tmp_path / "language-models"


def test_a_default_that_cannot_be_had_is_passed_over_for_a_day(tmp_path, cache):
    first, second = tmp_path / "first.gguf", tmp_path / "second.gguf"
    choices = (str(first), str(second))
    second.write_bytes(b"GGUF")
    assert fetch_first_available(choices).name == "second"
    first.write_bytes(b"GGUF")
    assert fetch_first_available(choices).name == "second"
    os.utime(next(cache.glob("*.unavailable")), (0, 0))
    assert fetch_first_available(choices).name == "first"


def test_a_gguf_file_on_the_hub_is_named_by_repository_and_file(tmp_path, monkeypatch):
    file = tmp_path / "small.gguf"
    file.write_bytes(b"GGUF")
    monkeypatch.setattr(local_models, "download", lambda *name: {("owner/repo", "q8/small.gguf"): file}[name])
    assert fetch_model("owner/repo/q8/small.gguf").path == file


def test_a_relative_path_is_pinned_to_the_working_directory(tmp_path, monkeypatch):
    (tmp_path / "mine.gguf").touch()
    monkeypatch.chdir(tmp_path)
    assert absolute_choice("mine.gguf") == str(tmp_path / "mine.gguf")
    assert absolute_choice("owner/repo") == "owner/repo"


@pytest.mark.parametrize("choice", ["gpt-4o", "models/missing.gguf", "/no/such/file.gguf", "owner/repo-GGUF"])
def test_a_name_that_is_no_local_model_lists_the_forms(choice):
    with pytest.raises(ModelError, match=r"\.gguf file.*LLM_URL"):
        fetch_model(choice)


def test_a_file_of_another_format_is_refused(tmp_path):
    (tmp_path / "page.gguf").write_text("<html>")
    with pytest.raises(ModelError, match="not a GGUF file"):
        fetch_model(str(tmp_path / "page.gguf"))


def test_another_architecture_is_refused_before_its_weights_are_fetched(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "gpt2"}))
    with pytest.raises(ModelError, match="built like SmolLM2"):
        fetch_model(str(tmp_path))


def test_a_failed_conversion_leaves_no_model_behind(tmp_path, cache):
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json"):
        (tmp_path / name).symlink_to(download("HuggingFaceTB/SmolLM2-135M-Instruct", name))
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(ModelError, match="not as expected"):
        fetch_model(str(tmp_path))
    assert [path for path in cache.iterdir() if path.suffix != ".lock"] == []
