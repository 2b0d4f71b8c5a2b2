"""Model files from the Hugging Face hub, or from a folder."""

import logging
from pathlib import Path

from memory_platform.errors import ModelError

_log = logging.getLogger(__name__)


def download(repo: str, filename: str) -> Path:
    """One file of a model. `repo` is a hub name or a folder. A file fetched earlier costs no network call."""
    if Path(repo).expanduser().is_dir():
        return _from_folder(Path(repo).expanduser(), filename)
    # Imported late: it takes a good part of a second, and a model that is already built never gets here.
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(repo, filename)
        if isinstance(cached, str):
            return Path(cached)
        _log.info("Downloading %s of %s (first use only)", filename, repo)
        return Path(hf_hub_download(repo, filename))
    except Exception as error:  # The hub's client raises its own errors, its HTTP library's and the disk's.
        cause = next((line for line in str(error).splitlines() if line.strip()), type(error).__name__)
        raise ModelError(
            f"Cannot download {filename} of {repo}: {cause.rstrip('.')}. "
            "Check the model's name, the network and the free disk space. HF_ENDPOINT selects a mirror."
        ) from error


def _from_folder(folder: Path, filename: str) -> Path:
    path = folder / filename
    if not path.is_file():
        raise ModelError(f"The model folder {folder} has no {filename}. Copy that file of the model into it.")
    return path
