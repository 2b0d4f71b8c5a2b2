"""Takes a Markdown or plain-text file apart into headings, items, table rows and paragraphs."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Literal, NamedTuple

# Below every numbered level: a bold line, or one that ends in a colon.
MINOR = 7

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_INVISIBLE = re.compile(r"[\u200b\u200e\u200f\u2060\ufeff]|\x1b\[[\d;]*m")
_HEADING = re.compile(r"([#＃]{1,6})\s*(.*)")
_CHINESE_HEADING = re.compile(r"(?:[一二三四五六七八九十]+、|第.{1,3}[章节部]分?)\s*([^。，]{1,14})|【(.{1,14})】")
_BOLD_LINE = re.compile(r"(?:\d+[.)]\s*)?(\*\*|__)([^*_.。]{1,60})\1[:：]?")
_BULLET = re.compile(
    r"(?:[-*+]\s+|-(?=[^\x00-\x7f])|[•·●▪◦–—]\s*|\d{1,3}(?:[.)]\s+|[.、）](?!\d))|[(（]\w{1,3}[)）])(?:\[.\]\s*)?"
)
_RULE = re.compile(r"(?:[-*_=]\s*){3,}")
_TABLE_RULE = re.compile(r"[|:\s-]+")
_MARKUP = re.compile(
    r"!\[[^\]]{0,200}\]\([^)]{0,500}\)|\]\([^)]{0,500}\)|\[(?=[^\]]{0,200}\]\()|\*+|`|\b_+|_+\b|</?\w{1,8}\s?/?>"
)
_LABELLED = re.compile(r"[^:：.。,，]{1,30}[:：]")
_ENDED = re.compile(r"[.!?。！？；;]$")


class Block(NamedTuple):
    kind: Literal["heading", "item", "paragraph", "header", "row", "code"]
    line: int
    text: str
    # Of a heading, or the indent of an item.
    level: int = 0
    cells: tuple[str, ...] = ()


def blocks(text: str) -> list[Block]:
    found: list[Block] = []
    is_open = in_code = False
    for number, raw in _lines(text):
        line, indent = raw.strip().lstrip("> "), len(raw) - len(raw.lstrip())
        last = found[-1] if found and is_open else None
        is_open = True
        if line.startswith(("```", "~~~")):
            in_code, is_open = not in_code, False
        elif in_code:
            if line:
                found.append(Block("code", number, line))
        elif _RULE.fullmatch(line) or not line:
            is_underline = line[:1] in ("=", "-") and last and last.kind == "paragraph" and last.line == number - 1
            if last and is_underline and not _LABELLED.match(last.text):
                found[-1] = last._replace(kind="heading", level=1 if line[0] == "=" else 2)
            is_open = False
        elif "|" in line and _TABLE_RULE.fullmatch(line):
            if last:
                found[-1] = last._replace(kind="header", cells=last.cells or _cells(last.text))
        elif line[0] in "|｜" or ("|" in line and last and last.cells):
            found.append(Block("row", number, _plain(line), cells=_cells(line)))
        elif heading := _heading(number, line):
            found.append(heading)
        elif bullet := _BULLET.match(line):
            found.append(Block("item", number, _plain(line[bullet.end() :]), indent))
        elif last and _goes_on(last, line, indent):
            gap = " " if last.text[-1:].isascii() or line[0].isascii() else ""
            found[-1] = last._replace(text=f"{last.text}{gap}{_plain(line)}")
        else:
            found.append(Block("paragraph", number, _plain(line)))
    return [block for block in found if block.text]


def _lines(text: str) -> Iterator[tuple[int, str]]:
    text = _INVISIBLE.sub("", unicodedata.normalize("NFC", text)).replace("\x1a", "")
    text = _COMMENT.sub(lambda comment: "\n" * (len(comment[0].splitlines()) - 1), re.sub(r"\r+\n?", "\n", text))
    return enumerate(text.expandtabs(4).splitlines(), start=1)


def _heading(number: int, line: str) -> Block | None:
    if marked := _HEADING.fullmatch(line):
        return Block("heading", number, _plain(marked[2].rstrip("# ")), len(marked[1]))
    if numbered := _CHINESE_HEADING.fullmatch(line):
        return Block("heading", number, _plain(numbered[1] or numbered[2]), MINOR - 1)
    if _BOLD_LINE.fullmatch(line) or (line[-1] in ":：" and len(line) <= 60 and not _BULLET.match(line)):
        return Block("heading", number, _plain(line), MINOR)
    return None


def _goes_on(last: Block, line: str, indent: int) -> bool:
    """A wrapped line continues a sentence. A line with a label of its own starts afresh."""
    if last.kind not in ("item", "paragraph") or _ENDED.search(last.text) or _LABELLED.match(_plain(line)):
        return False
    return (
        (line[0].islower() and last.text.count(" ") > 1)
        or len(last.text.encode(errors="replace")) > 55
        or indent > last.level
    )


def _cells(line: str) -> tuple[str, ...]:
    return tuple(map(_plain, re.split(r"(?<!\\)[|｜]", line.strip("|｜"))))


def _plain(text: str) -> str:
    return " ".join(_MARKUP.sub("", text).split())
