"""Searches files as someone who has the disk would."""

import gzip
from pathlib import Path


def readable(content):
    return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content


def files_holding(folder, text):
    found = []
    for path in Path(folder).rglob("*"):
        try:
            if path.is_file() and text.encode() in readable(path.read_bytes()):
                found.append(str(path.relative_to(folder)))
        except FileNotFoundError:
            continue
    return found
