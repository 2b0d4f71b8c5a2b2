#!/bin/sh
# Writes the lock files from pyproject.toml. Needs uv; pass --upgrade for newer versions.
set -eu
cd "$(dirname "$0")/.."
compile="uv pip compile --quiet --universal --python-version 3.11 --no-annotate --custom-compile-command requirements/lock.sh"
$compile pyproject.toml -o requirements/base.txt "$@"
$compile pyproject.toml --extra redis --extra s3 --group dev -c requirements/base.txt -o requirements/dev.txt "$@"
$compile pyproject.toml --extra redis --extra s3 -c requirements/dev.txt -o requirements/image.txt "$@"
