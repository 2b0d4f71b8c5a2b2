"""Reads labelled conversations: JSON Lines, plain or gzipped, with one case on each line.

A case has `turns`, in the native import format, and `questions`, each with `query`, `at` and `evidence` (message ids).
"""

import gzip
import json
from pathlib import Path
from typing import Any

import memory_platform

Case = dict[str, Any]


def read_cases(path: Path) -> list[Case]:
    data = path.read_bytes()
    return [json.loads(line) for line in (gzip.decompress(data) if path.suffix == ".gz" else data).splitlines()]


def persona_named(platform: memory_platform.Platform, name: str) -> memory_platform.Persona:
    try:
        return platform.persona(name)
    except memory_platform.NotFoundError:
        return platform.create_persona(name)
