"""Finds the GGUF file for the embedded server: the model that is configured, or the first default to be had."""

import hashlib
import logging
import re
import time
from pathlib import Path

from filelock import FileLock

from memory_platform.config import cache_folder
from memory_platform.errors import ModelError
from memory_platform.models.hub import download
from memory_platform.services.model_server import ModelFile

logger = logging.getLogger(__name__)

# In order of preference. Qwen speaks Chinese as well as English.
DEFAULT_MODELS = (
    "Qwen/Qwen2.5-0.5B-Instruct-GGUF/qwen2.5-0.5b-instruct-q8_0.gguf",
    "HuggingFaceTB/SmolLM2-360M-Instruct",
)
_PASS_OVER_S = 24 * 3600
_HUB_MODEL = re.compile(r"(?P<repo>\w[\w.-]*/\w[\w.-]*)(?:/(?P<file>.+\.gguf))?")


def absolute_choice(llm_model: str | None) -> str | None:
    """A path made absolute, so that it means one model in every working directory. A hub name is left as it is."""
    if llm_model and (path := Path(llm_model).expanduser()).exists():
        return str(path.absolute())
    return llm_model


def fetch_model(choice: str | None) -> ModelFile:
    return _fetch(choice) if choice else fetch_first_available(DEFAULT_MODELS)


def fetch_first_available(choices: tuple[str, ...]) -> ModelFile:
    """A model that fails is passed over for a day, so that no later start waits for it. The last is always tried."""
    for choice in choices[:-1]:
        failed = _cache_path(choice, ".unavailable")
        if failed.exists() and time.time() - failed.stat().st_mtime < _PASS_OVER_S:
            continue
        try:
            return _fetch(choice)
        except ModelError as error:
            logger.info("%s is not available, so the next model on the list is used", choice.removesuffix(".gguf"))
            failed.write_text(f"{error}\n")
    return _fetch(choices[-1])


def _fetch(choice: str) -> ModelFile:
    path = Path(choice)
    on_hub = _HUB_MODEL.fullmatch(choice)
    if path.is_file():
        return ModelFile(path.stem, _checked_gguf(path))
    if path.is_dir():
        return ModelFile(path.name, _converted(choice))
    if on_hub and on_hub["file"]:
        return ModelFile(path.stem, _checked_gguf(download(on_hub["repo"], on_hub["file"])))
    if on_hub and not choice.lower().endswith("gguf"):
        return ModelFile(choice, _converted(choice))
    raise ModelError(
        f'llm_model is "{choice}", which names no local model. Give the path of a .gguf file, or '
        '"owner/repository/file.gguf" on Hugging Face, or a SmolLM2 model such as HuggingFaceTB/SmolLM2-1.7B-Instruct. '
        "If it is a model on a server, set MEMORY_PLATFORM_LLM_URL as well."
    )


def _checked_gguf(path: Path) -> Path:
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise ModelError(f"Cannot read {path}: {error.strerror}. Check the file's permissions.") from error
    if magic != b"GGUF":
        raise ModelError(f"{path} is not a GGUF file. Download it again, or set llm_model to another model.")
    return path


def _converted(repo: str) -> Path:
    # A folder's weights can be replaced in place, by further training for example.
    weights = Path(repo) / "model.safetensors"
    target = _cache_path(repo, f"-{weights.stat().st_mtime_ns}-q8_0.gguf" if weights.exists() else "-q8_0.gguf")
    with FileLock(f"{target}.lock"):
        if not target.exists():
            # Imported late, because it brings numpy.
            from memory_platform.models.gguf_conversion import convert_to_gguf

            logger.info("Preparing the language model %s (first use only)", repo)
            convert_to_gguf(repo, target)
    return target


def _cache_path(choice: str, ending: str) -> Path:
    folder = cache_folder() / "language-models"
    folder.mkdir(exist_ok=True)
    digest = hashlib.sha256(choice.encode(errors="replace")).hexdigest()[:8]
    return folder / f"{Path(choice).name[:60]}-{digest}{ending}"
