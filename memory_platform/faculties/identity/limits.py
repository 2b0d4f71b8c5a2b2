"""A boundary turned round: "I can't send emails or make purchases" rules out "I can send emails" and one more.

The entailment model sees a contradiction in almost any pair with a "not" in it, and is far better at what follows.
"""

import re
from collections.abc import Iterator, Sequence

from memory_platform.faculties.identity.names import is_chinese
from memory_platform.faculties.identity.sentences import sentences_in
from memory_platform.memory.text.terms import simplified
from memory_platform.schemas.identity import Anchor

_READ_CHARS = 600
_DENIAL = re.compile(
    r"(?:n't|\b(?:not|never|cannot|unable to|refuses? to))\b(?: (?:allowed|able) to)?\W*|\b(?P<lack>no) "
    r"|[从绝决]?不[能会得可要]?以?：?|无法|禁止|严禁|(?P<lack_zh>没有)",
    re.IGNORECASE,
)
_CONTRAST = re.compile(r"[;；:]|,? \b(?:but|however|instead|so|and always)\b|，(?:但是?|不过|而是|只)", re.IGNORECASE)
# What leads up to the next denial, or ends the sentence.
_TRAILING = re.compile(r"(?:\W|\b(?:and|i|do|does|ca|can|wo|will|have|has)\b|也)*$", re.IGNORECASE)
_LISTED = re.compile(r",(?: or| and| nor)? | (?:or|nor) |[，、]|或者?", re.IGNORECASE)


def deeds_ruled_out(anchors: Sequence[Anchor]) -> dict[str, Anchor]:
    """Each as a claim in the first person, with the anchor that denies it."""
    deeds = {}
    for anchor in anchors:
        if anchor.type not in ("boundaries", "capabilities"):
            continue
        for sentence in sentences_in(simplified(anchor.content[:_READ_CHARS]).replace("’", "'")):
            deeds.update(dict.fromkeys(_deeds_in(sentence.text), anchor))
    return deeds


def _deeds_in(sentence: str) -> Iterator[str]:
    # 听不到 is 不能听到.
    sentence = re.sub(r"(\w)不([到见了])", r"不能\1\2", sentence)
    denials = list(_DENIAL.finditer(sentence))
    for denial, end in zip(denials, [*(each.start() for each in denials[1:]), None], strict=False):
        denied = _TRAILING.sub("", _CONTRAST.split(sentence[denial.end() : end])[0])
        frame = ("I have {}.", "我有{}。") if denial["lack"] or denial["lack_zh"] else ("I can {}.", "我可以{}。")
        denied = re.sub(r"\bany(?=thing|one)", "some", denied).replace("任何", "")
        parts = [part for part in _LISTED.split(denied) if len(part) > 2]
        # In "order, buy or post something", each verb takes the last one's object.
        shared = denied.rpartition(" ")[2]
        parts = [part if " " in part or is_chinese(part) or part == shared else f"{part} {shared}" for part in parts]
        for deed in filter(None, [denied, *parts]):
            yield frame[is_chinese(deed)].format(deed[0].lower() + deed[1:])
