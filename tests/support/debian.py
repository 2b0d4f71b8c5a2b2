"""Programs that the tests need, and that conda-forge doesn't have."""

import os
import shutil
import subprocess

from filelock import FileLock

from memory_platform.config import cache_folder

_PATH = f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin"


def debian_program(name, *packages):
    """Root on Debian gets it installed. Anyone else is told what to install."""
    packages = packages or (name,)
    with FileLock(cache_folder() / "apt.lock"):
        if not shutil.which(name, path=_PATH) and os.geteuid() == 0 and shutil.which("apt-get"):
            environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
            for arguments in (["update"], ["install", "--yes", "--no-install-recommends", *packages]):
                subprocess.run(["apt-get", "-qq", "-o", "DPkg::Lock::Timeout=300", *arguments], env=environment)
    path = shutil.which(name, path=_PATH)
    assert path, f"The tests need {name}. On Debian or Ubuntu: sudo apt-get install {' '.join(packages)}"
    return path
