# Sourced by ./run and ./run-tests, with $root set. `prepare NAME` brings .venv up to requirements/NAME.txt.

venv="$root/.venv"

find_python() {
    for candidate in "${PYTHON:-python3}" python3.14 python3.13 python3.12 python3.11 python; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    echo "memory-platform needs Python 3.11 or later. Install it, or name it in PYTHON." >&2
    return 1
}

prepare() {
    lock="$root/requirements/$1.txt"
    stamp="$venv/installed-$1"
    wanted="$root $(cat "$lock" "$root/pyproject.toml" | cksum)"
    if [ -f "$stamp" ] && [ "$(cat "$stamp")" = "$wanted" ]; then
        return
    fi
    echo "Installing into $venv (first use only)" >&2
    if ! "$venv/bin/python" -m pip --version >/dev/null 2>&1; then
        python=$(find_python)
        "$python" -m venv --clear "$venv" >&2
    fi
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps -r "$lock" -e "$root" >&2
    echo "$wanted" >"$stamp"
}
