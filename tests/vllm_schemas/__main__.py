"""Checks the product's requests against the vllm package's own classes: python -m tests.vllm_schemas"""

import argparse
import hashlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from memory_platform.config import cache_folder
from tests.vllm_schemas.exchanges import broken_cases, misread_replies, recorded_cases

VLLM = "vllm==0.35.0"
_HERE = Path(__file__).parent
_INSTALL_TIMEOUT_S = 3600
_JUDGE_TIMEOUT_S = 600


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.vllm_schemas", description=__doc__)
    parser.add_argument("--python", type=Path, help=f"an interpreter that has vllm, instead of installing {VLLM}")
    python = parser.parse_args().python or _scratch_python()
    with tempfile.TemporaryDirectory() as scratch:
        cases = recorded_cases(Path(scratch))
        broken = broken_cases(cases)
        exchange = Path(scratch) / "exchange.json"
        exchange.write_text(json.dumps(cases | broken))
        judge = subprocess.run(
            [python, _HERE / "judge.py", exchange], capture_output=True, text=True, timeout=_JUDGE_TIMEOUT_S
        )
        if judge.returncode:
            sys.exit(f"{judge.stderr}\nvLLM's classes could not be run. They may have moved in this release.")
        verdict = json.loads(exchange.read_text())
        faults = verdict["faults"] | {"replies built by vLLM": misread_replies(Path(scratch), verdict["replies"])}
    print(f"vllm {verdict['version']}")
    failed = [name for name, found in faults.items() if bool(found) != (name in broken)]
    for name, found in faults.items():
        outcome = "FAILED" if name in failed else "caught" if name in broken else "ok"
        print(f"{outcome:7}{name}", *found, sep="\n         ")
    return 1 if failed else 0


def _scratch_python() -> Path:
    requirements = _HERE / "requirements.txt"
    environment = cache_folder() / "vllm-schemas"
    python, marker = environment / "bin" / "python", environment / "installed"
    wanted = hashlib.sha256(VLLM.encode() + requirements.read_bytes()).hexdigest()
    if not marker.exists() or marker.read_text() != wanted:
        print(f"Installing {VLLM} into {environment}", file=sys.stderr)
        install = [python, "-m", "pip", "install", "--quiet", "--no-compile"]
        for command in (
            [sys.executable, "-m", "venv", "--clear", environment],
            [*install, "--requirement", requirements],
            [*install, "--no-deps", "--only-binary", "vllm", VLLM],
        ):
            subprocess.run(command, check=True, timeout=_INSTALL_TIMEOUT_S)
        marker.write_text(wanted)
    return python


if __name__ == "__main__":
    sys.exit(main())
