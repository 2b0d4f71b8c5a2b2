import os
import subprocess
import sys

PROGRAM = "import memory_platform.models.encoder, onnxruntime, os; print(os.environ['ORT_DISABLE_TELEMETRY'])"


def test_onnx_runtime_loads_with_its_telemetry_off_and_stores_no_device_id(tmp_path):
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    printed = subprocess.run([sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True)
    assert printed.stdout == "1\n"
    assert list(tmp_path.rglob("*")) == []
