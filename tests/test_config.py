import pytest

from memory_platform import InvalidInputError
from memory_platform.config import load_config


def test_arguments_override_the_environment_which_overrides_the_file(tmp_path, monkeypatch):
    (tmp_path / "config.toml").write_bytes(
        b'\xef\xbb\xbfllm_url = "file"\r\nLLM_MODEL = "file"\r\npersona = "file"\r\n'
    )
    monkeypatch.setenv("MEMORY_PLATFORM_LLM_URL", "environment")
    monkeypatch.setenv("MEMORY_PLATFORM_LLM_MODEL", "environment")
    monkeypatch.setenv("MEMORY_PLATFORM_PERSONA", "")
    config = load_config(home=tmp_path, llm_url="argument", llm_model=None)
    assert (config.llm_url, config.llm_model, config.persona) == ("argument", "environment", "file")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('lm_url = "x"', 'Did you mean "llm_url"'),
        ("llm_url = http://x", "must be TOML"),
        ("llm_timeout_s = -1", "whole number"),
        ("backups_kept = true", "whole number"),
        ("llm_model = 7", "in quotes"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, content, cause):
    (tmp_path / "config.toml").write_text(content)
    with pytest.raises(InvalidInputError, match=cause) as caught:
        load_config(home=tmp_path)
    assert "config.toml" in str(caught.value)


def test_a_home_that_is_a_file_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InvalidInputError, match="MEMORY_PLATFORM_HOME"):
        load_config(home=tmp_path / "file").folder("run")
