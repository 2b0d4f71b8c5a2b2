"""Postgres refuses to run as root. This finds a way to launch it as someone else."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from memory_platform.errors import ServiceError

_NOBODY = 65534


@dataclass(frozen=True)
class Launcher:
    prefix: tuple[str, ...]
    # Who must own the data folder, as seen from outside the launched process; None if it needs no change.
    owner: int | None

    def hand_over(self, folder: Path) -> None:
        if self.owner is not None and folder.stat().st_uid != self.owner:
            # The folder itself goes last, so that an interrupted hand-over is taken up again.
            for path in [*folder.rglob("*"), folder]:
                os.chown(path, self.owner, self.owner, follow_symlinks=False)


USER_NAMESPACE = Launcher(("unshare", "--user", f"--map-user={_NOBODY}", f"--map-group={_NOBODY}"), owner=0)
# For containers that forbid namespaces. The one capability lets it through root's private folders.
OTHER_USER = Launcher(
    (
        "setpriv",
        f"--reuid={_NOBODY}",
        f"--regid={_NOBODY}",
        "--clear-groups",
        "--securebits=+no_setuid_fixup",
        "--inh-caps=+dac_override",
        "--ambient-caps=+dac_override",
    ),
    owner=_NOBODY,
)


def find_launcher() -> Launcher:
    if os.geteuid() != 0:
        return Launcher((), owner=None)
    for launcher in (USER_NAMESPACE, OTHER_USER):
        try:
            subprocess.run([*launcher.prefix, "true"], check=True, capture_output=True, timeout=10)
        except (OSError, subprocess.SubprocessError):
            continue
        return launcher
    raise ServiceError(
        "Postgres cannot run as root, and neither unshare nor setpriv works here. "
        "Run as an ordinary user, install util-linux, or set MEMORY_PLATFORM_DATABASE_URL."
    )
