"""The published format, checked by code that is written from the page and shares nothing with the product's."""

import hashlib
import json
import re
import zipfile
from pathlib import Path
from uuid import UUID

from cryptography.hazmat.primitives.serialization import load_pem_public_key

PAGE = (Path(__file__).parents[2] / "docs" / "log-format.md").read_text(encoding="utf-8")


def head_of(persona, lines):
    def number(value, size=8):
        return value.to_bytes(size, "big", signed=True)

    last = bytes(32)
    for event in map(json.loads, lines):
        if event["body"] is not None:
            assert (
                hashlib.sha256(bytes.fromhex(event["salt"]) + event["body"].encode()).hexdigest() == event["commitment"]
            )
        links = [b"".join(UUID(uid).bytes for uid in event[name]) for name in ("sources", "saw")]
        sized = [event["type"].encode(), event["actor"].encode(), *links, bytes.fromhex(event["key"] or "")]
        fixed = number(event["seq"]) + UUID(event["uid"]).bytes + number(event["at_us"]) + number(event["recorded_us"])
        rest = bytes.fromhex(event["commitment"]) + b"".join(number(len(part), 4) + part for part in sized)
        last = hashlib.sha256(last + UUID(persona).bytes + fixed + rest).digest()
        assert last.hex() == event["hash"]
    return last.hex()


def test_the_test_vectors_follow_the_page():
    persona, lines = re.search(r"persona `(\S+)` are test vectors.*?```jsonl\n(.*?)```", PAGE, re.DOTALL).groups()
    assert head_of(persona, lines.splitlines()) == "12088b54e681af59a12933c33dbe8cf1f476ccf11e1c71faec72d58e1a18f734"


def test_what_the_database_chains_and_signs_follows_the_page(scripted, llm, tmp_path):
    scripted.perceive("猫 in 1900", at="1900-01-01T00:00:00.000001+08:00", id="m1")
    scripted.forget(scripted.perceive("A slip.").seq)
    llm.say("Yes.")
    scripted.chat("猫?")
    with zipfile.ZipFile(scripted.export(tmp_path / "pack.zip").path) as pack:
        head = json.loads(pack.read("head.json"))
        assert [scripted.head, head_of(str(scripted.id), pack.read("events.jsonl").splitlines())] == head["marks"][-1]
        lines = ["memory-platform head 1", head["persona"], head["epoch"], head["signed_at"]]
        statement = "".join(f"{line}\n" for line in [*lines, *(f"{seq} {mark}" for seq, mark in head["marks"])])
        load_pem_public_key(pack.read("keys.pem")).verify(bytes.fromhex(head["signature"]), statement.encode())
