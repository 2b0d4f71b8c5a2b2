import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
MAPPED = ("cli", "migrations", "schemas", "workers")


def test_the_wheel_holds_the_whole_tree_under_one_name(tmp_path):
    source = tmp_path / "source"
    leftovers = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist")
    shutil.copytree(ROOT, source, symlinks=True, ignore=leftovers)
    expected = {
        path.relative_to(source).as_posix().removeprefix("memory_platform/")
        for folder in ("memory_platform", *MAPPED)
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    subprocess.run([sys.executable, "-m", "build", "--wheel", source], check=True, capture_output=True)
    [wheel] = (source / "dist").iterdir()
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert packed == {f"memory_platform/{name}" for name in expected}
