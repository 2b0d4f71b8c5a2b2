"""Programs from conda-forge, fetched into the user's cache on first use."""

import logging
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from memory_platform.config import cache_folder
from memory_platform.errors import ServiceError

logger = logging.getLogger(__name__)

_INSTALL_TIMEOUT_S = 1800


@dataclass(frozen=True)
class Program:
    name: str
    packages: tuple[str, ...]
    # What a user can do when the download fails.
    remedy: str

    @property
    def is_installed(self) -> bool:
        return self._marker.exists()

    def bin_folder(self) -> Path:
        if not self.is_installed:
            self._prefix.parent.mkdir(exist_ok=True)
            with FileLock(f"{self._prefix}.lock"):
                if not self.is_installed:
                    self._install()
        return self._prefix / "bin"

    @property
    def _prefix(self) -> Path:
        return cache_folder() / "programs" / self.name

    @property
    def _marker(self) -> Path:
        return self._prefix / "installed"

    def _install(self) -> None:
        logger.info("Fetching %s from conda-forge (first use only)", self.name)
        shutil.rmtree(self._prefix, ignore_errors=True)
        # rattler can crash as it exits, so it gets its own process, and the marker counts instead of the exit status.
        command = [sys.executable, "-m", "memory_platform.services.conda_install", str(self._marker), *self.packages]
        try:
            complaint = subprocess.run(command, capture_output=True, text=True, timeout=_INSTALL_TIMEOUT_S).stderr
        except subprocess.TimeoutExpired:
            complaint = f"no answer in {_INSTALL_TIMEOUT_S} s"
        if not self.is_installed:
            cause = complaint.strip().rpartition("\n")[2]
            raise ServiceError(f"Could not fetch {self.name} from conda-forge: {cause}. {self.remedy}")
