"""Runs each contender in a process and a database of its own, and each peer in its own environment."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from memory_platform import Platform
from memory_platform.config import cache_folder
from memory_platform.services.programs import Program

CONTENDERS = Path(__file__).parent / "contenders"
REQUIREMENTS = {
    "with_eventsourcing": ("eventsourcing[postgres]==9.5.6", "psycopg[binary]"),
    "with_mem0": ("mem0ai==2.2.1", "click", "psycopg[binary,pool]"),
    "with_hindsight": ("hindsight-api-slim==1.2.0",),
}
# mem0 finds entities and lemmas with this model, which PyPI doesn't have.
_WITH_SPACY = Program("python-spacy", ("python 3.11.*", "spacy-model-en_core_web_sm 3.8.*"), "mem0 needs it.")


class Runner:
    def __init__(self, platform: Platform) -> None:
        self._database = platform._database

    def run(self, script: str, job: dict[str, Any]) -> Any:
        name = f"peer_{secrets.token_hex(4)}"
        with self._database.connection() as connection, tempfile.TemporaryDirectory() as home:
            connection.execute(f"CREATE DATABASE {name}")
            url, result = f"{self._database.url.rpartition('/')[0]}/{name}", Path(home) / "result.json"
            told = json.dumps(job | {"database_url": url, "home": home, "result": str(result)})
            environment = os.environ | {"MEM0_TELEMETRY": "false", "MEM0_DIR": home, "NO_PROXY": "127.0.0.1"}
            if "checkout" in job:
                environment["PYTHONPATH"] = job["checkout"]
            command = [_python_for(script), CONTENDERS / f"{script}.py"]
            subprocess.run(command, input=told, env=environment, text=True, stdout=sys.stderr, check=True)
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
            return json.loads(result.read_text())


def _python_for(script: str) -> Path:
    if script not in REQUIREMENTS:
        return Path(sys.executable)
    folder, wanted = cache_folder() / "peers" / script, " ".join(REQUIREMENTS[script])
    python, marker = folder / "bin" / "python", folder / "installed"
    if not marker.exists() or marker.read_text() != wanted:
        base = [_WITH_SPACY.bin_folder() / "python"] if script == "with_mem0" else [sys.executable]
        inherit = ["--system-site-packages"] * (script == "with_mem0")
        subprocess.run([*base, "-m", "venv", "--clear", *inherit, folder], check=True)
        # pip takes many minutes over Hindsight's dependencies.
        subprocess.run([python, "-m", "pip", "install", "--quiet", "uv"], check=True)
        subprocess.run([python, "-m", "uv", "pip", "install", "--quiet", *REQUIREMENTS[script]], check=True)
        marker.write_text(wanted)
    return python
