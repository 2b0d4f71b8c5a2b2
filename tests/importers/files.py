"""The sample files, and ways to pack them."""

import base64
import io
import json
import struct
import zipfile
import zlib
from pathlib import Path

SAMPLES = Path(__file__).parent / "samples"
NAMES = sorted(path.name for path in SAMPLES.iterdir())


def sample(name):
    return (SAMPLES / name).read_text(encoding="utf-8")


def json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def png(kind=b"tEXt", **cards):
    """One grey pixel, with each card in a text chunk under its keyword."""
    chunks = [(b"IHDR", struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0)), (b"IDAT", zlib.compress(b"\0\x80"))]
    for keyword, card in cards.items():
        text = base64.b64encode(card.encode())
        data = {b"tEXt": text, b"zTXt": b"\0" + zlib.compress(text), b"iTXt": b"\0\0\0\0" + text}[kind]
        chunks.append((kind, keyword.encode() + b"\0" + data))
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        len(data).to_bytes(4) + name + data + zlib.crc32(name + data).to_bytes(4)
        for name, data in [*chunks, (b"IEND", b"")]
    )
