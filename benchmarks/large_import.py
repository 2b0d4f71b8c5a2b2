"""Peak memory and time for a large ChatGPT export, which it generates: python -m benchmarks.large_import

It measures `import --dry-run`, then a real import up to the end of its log stage. Indexing is left out, since its
time is the embedder's.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from typing import IO
from uuid import UUID

import memory_platform

_TEXT = (
    "the a of to and in we you it was for on with harbour bread winter lamp café naïve 团子 周末 train garden letter "
    "remember yesterday because although quickly seventeen function table river window"
)
_WORDS = _TEXT.split()
_TURNS = 20


class _LoggedError(Exception):
    """Ends the import once its messages are in the log."""


def _conversation(chance: random.Random, number: int) -> dict[str, object]:
    mapping: dict[str, object] = {}
    parent = None
    started = 1_600_000_000 + 3_600 * number
    for turn in range(_TURNS):
        id = str(UUID(int=chance.getrandbits(128)))
        words = chance.randint(50, 450) if turn % 2 else chance.randint(5, 60)
        message = {
            "id": id,
            "author": {"role": "assistant" if turn % 2 else "user", "name": None, "metadata": {}},
            "create_time": started + 30.5 * turn,
            "content": {"content_type": "text", "parts": [" ".join(chance.choices(_WORDS, k=words))]},
            "status": "finished_successfully",
            "metadata": {"finish_details": {"type": "stop"}, "citations": []},
            "recipient": "all",
        }
        mapping[id] = {"id": id, "message": message, "parent": parent, "children": []}
        parent = id
    return {"title": f"Chat {number}", "mapping": mapping, "current_node": parent, "id": f"chat-{number}"}


def _write_export(file: IO[bytes], size: int) -> int:
    chance = random.Random(1)
    written = number = 0
    while written < size:
        written += file.write((("," if number else "[") + json.dumps(_conversation(chance, number))).encode())
        number += 1
    file.write(b"]")
    return number * _TURNS


def _log_only(path: str) -> None:
    def stop_when_logged(stage: str, done: int, total: int) -> None:
        if stage == "log" and done == total:
            raise _LoggedError

    with memory_platform.connect() as platform:
        try:
            platform.import_files(path, "large", on_progress=stop_when_logged)
        except _LoggedError:
            print(f"{platform.persona('large').head:,} events in the log", file=sys.stderr)


def _measure(label: str, *arguments: object, status: int = 0) -> None:
    started = time.monotonic()
    process = subprocess.Popen([sys.executable, "-m", *map(str, arguments)], stdout=sys.stderr)
    _, ended, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(ended) != status:
        raise SystemExit(f"{label} ended with the wrong status")
    peak_mb = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(
        f"{label:<14}{time.monotonic() - started:7.1f} s {usage.ru_utime:7.1f} s of CPU {peak_mb:6.0f} MB", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1_000)
    parser.add_argument("--zip", action="store_true", help="put the export in a zip")
    parser.add_argument("--log-only", metavar="FILE", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.log_only:
        _log_only(options.log_only)
        return
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MEMORY_PLATFORM_HOME"] = f"{folder}/home"
        os.environ.pop("MEMORY_PLATFORM_DATABASE_URL", None)
        path = Path(folder, "export.zip" if options.zip else "conversations.json")
        if options.zip:
            with (
                zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
                archive.open("conversations.json", "w", force_zip64=True) as member,
            ):
                messages = _write_export(member, options.megabytes * 10**6)
        else:
            with path.open("wb") as file:
                messages = _write_export(file, options.megabytes * 10**6)
        print(f"{messages:,} messages, {path.stat().st_size / 1e6:,.0f} MB on disk", flush=True)
        with memory_platform.connect() as platform:
            try:
                _measure("dry run", "memory_platform", "import", path, "-p", "large", "--dry-run")
                _measure("read and log", "benchmarks.large_import", "--log-only", path)
                os.truncate(path, path.stat().st_size * 9 // 10)
                _measure("cut short", "memory_platform", "import", path, "-p", "large", status=1)
            finally:
                platform.down()


if __name__ == "__main__":
    main()
