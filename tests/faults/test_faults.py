import json
import subprocess
import sys
from pathlib import Path

from tests.faults.faults import FAULTS


def test_one_fault_of_each_kind_loses_nothing():
    command = [sys.executable, "-m", "tests.faults", "--quick", "--faults", str(len(FAULTS))]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)

    assert result.returncode == 0, result.stdout + result.stderr
    report = json.loads(result.stdout)
    assert (report["problems"], report["faults"]) == ([], dict.fromkeys(FAULTS, 1))
    assert min(report["acknowledged"].values()) > 0
    assert min(report["work"][each] for each in ("facts", "erasures_that_cleared_the_files")) > 0
