"""Damaged files are read or refused, and never crash. FUZZ_ROUNDS asks for a longer run."""

import json
import os
import random
import re
from contextlib import suppress

import pytest

from memory_platform import InvalidInputError
from memory_platform.importers.date_order import Times
from memory_platform.importers.registry import BUILT_IN
from memory_platform.importers.shapes import ShapeError
from tests.importers.files import NAMES, SAMPLES, png, sample, zipped

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "80"))
FILES = {name: (SAMPLES / name).read_bytes() for name in NAMES} | {
    "card.png": png(b"zTXt", chara=sample("card.json")),
    "export.zip": zipped({"conversations.json": sample("chatgpt.json")}),
    "nested.zip": zipped({"a.zip": zipped({"Messages/c1/messages.json": sample("discord.json")})}),
}
SPLICES = [b"\0", b"\xff\xfe", b'"', b"\\", b"\r", b"\n", b"[", b"}", b",", b":", b"9" * 30, b"\\ud800", "²٣".encode()]
ODD_VALUES = [
    *(None, True, 0, -1, 1e308, float("nan"), 10**400, "", " ", "n2", "\0\ud800", "x" * 300),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59Z", [], [[]], [None], [1, "a"], {}, {"text": {}}, [{"a": []}]),
]


def damaged_bytes(chance, content):
    content = bytearray(content)
    for _ in range(chance.randint(1, 3)):
        start = chance.randrange(len(content) + 1)
        other = chance.randrange(len(content) + 1)
        insert = chance.choice([b"", chance.randbytes(1), chance.choice(SPLICES), content[other : other + 40]])
        content[start : start + chance.choice([0, 1, len(insert), 20, 10_000])] = insert
    return bytes(content)


def damaged_value(chance, value):
    if not value or not isinstance(value, dict | list) or chance.random() < 0.1:
        return chance.choice(ODD_VALUES)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if chance.random() < 0.1:
        del value[key]
    else:
        value[key] = damaged_value(chance, value[key])
    return value


@pytest.mark.parametrize("name", FILES)
def test_damaged_bytes_are_read_or_refused(read, write, name):
    chance = random.Random(name)
    formats = [None, read(write(name, FILES[name])).format]
    for _ in range(ROUNDS):
        format = chance.choice([*formats, *formats, chance.choice(BUILT_IN).name])
        with suppress(InvalidInputError):
            read(write(name, damaged_bytes(chance, FILES[name])), format=format)


@pytest.mark.parametrize("name", [name for name in NAMES if re.search(r"\.(jsonl?|af)$", name)])
def test_valid_json_of_the_wrong_shape_is_read_or_refused(read, write, name):
    chance = random.Random(name)
    format = read(SAMPLES / name).format
    for _ in range(ROUNDS):
        records = sample(name).splitlines() if name.endswith("l") else [sample(name)]
        which = chance.randrange(len(records))
        records[which] = json.dumps(damaged_value(chance, json.loads(records[which])))
        with suppress(InvalidInputError):
            for body in read(write(name, "\n".join(records)), format=format).statements:
                body.model_dump_json()


def test_scraps_of_dates_are_read_or_refused():
    chance = random.Random(0)
    scraps = ["2021", "03", "14", "0", "99", "²", "٣", "Mar", "pm", "下午", "年", "Z", "+08", "T", "h", *"-/.:, "]
    for _ in range(50 * ROUNDS):
        with suppress(ShapeError):
            Times(None).read("".join(chance.choices(scraps, k=chance.randint(1, 12))), "")


@pytest.mark.timeout(60)
@pytest.mark.parametrize("unit", [" ", '"', "\\", "1", "#", "*", "(", "<", "【", "\ue200", "\u200e", ": ", " - ", "{{"])
def test_a_long_run_of_one_mark_does_not_hang_any_reader(read, write, unit):
    run = unit * 100_000
    escaped = json.dumps(run)[1:-1]
    for name, content in {
        "a.txt": run,
        "b.txt": f"14/03/2021, 09:30 - Ana: a{run}a\n{run}a",
        "a.md": f"# 2021-03-14\n# {run}a\n{run}a",
        "a.csv": f"text,{run}\na",
        "a.json": "{" + run,
        "b.json": sample("chatgpt.json").replace("Yes", escaped),
        "d.json": sample("meta.json").replace("hut", escaped),
        "e.json": sample("open-webui.json").replace("At six", escaped),
        "c.json": sample("card.json").replace("Skarv", escaped),
    }.items():
        with suppress(InvalidInputError):
            read(write(name, content))
