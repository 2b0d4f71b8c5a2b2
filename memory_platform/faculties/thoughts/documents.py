"""Cutting a text or Markdown document into typed statements, with no language model."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from memory_platform.memory.summaries.statements import clipped, content_words
from memory_platform.memory.text.passages import sentences
from memory_platform.memory.text.terms import UNSPACED, fold
from memory_platform.schemas.knowledge import Kind

_CAUSE = re.compile(
    r"\b(?:because|caus\w+|due to|leads? to|led to|results? (?:in|from)|therefore|so that|makes?|triggers?|kills?"
    r"|damages?|destroys?|harms?|prevents?|protects?|stops|reduces?|increases?|raises?|lowers?|otherwise|if"
    r"|when(?:ever)?|unless)\b|因为|由于|导致|造成|引起|引发|所以|因此|使得?|会让|否则|如果|一旦|只要|就会|防止|会.{0,6}[死坏伤烂]"
)
_WATCH = re.compile(
    r"\b(?:watch|look out|beware|warn\w*|caution\w*|careful\w*|danger\w*|hazard\w*|risks?|signs? of|symptoms?"
    r"|avoid|never|do not|don['’]t|must|should|make sure|be sure|check|monitor|keep an eye|remember to)\b"
    r"|注意|小心|当心|警惕|警告|留意|提防|危险|风险|征兆|迹象|症状|避免|切勿|不要|禁止|务必|必须|应当|应该|检查"
)
# A sentence that opens so can't stand without the one before it.
_LEANS = re.compile(r"(?:it|its|this|these|those|that|they|their|otherwise|then|so)\b|[它这那其]|否则|因此|所以", re.I)
_ABBREVIATION = re.compile(r"\b(?:e\.g|i\.e|dr|mrs?|ms|st|vs|approx|fig)\.$", re.I)
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(?:[\w-]+:.*\n)(?:.*\n){0,100}?---[ \t]*\n")
_MARKUP = re.compile(r"<!--.*?(?:-->|$)|<(script|style)\b.*?(?:</\1>|$)|<[^<>]*>", re.S | re.I)
_WRAPPED_CHINESE = re.compile(f"(?<=[{UNSPACED}，。；：、！？])\n(?=[{UNSPACED}])")
_TYPED_BULLET = re.compile(r"^[ \t]*[•·●▪◦–][ \t]*", re.MULTILINE)
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_MOST_JOINED_CHARS = 400
_TITLE_BYTES = 120


class DocumentStatement(NamedTuple):
    text: str
    kind: Kind
    # The heading above it.
    title: str | None
    line: int


def statements_in(document: str) -> Iterator[DocumentStatement]:
    """Plain text is read as Markdown too. Fenced code, pictures and front matter are left out."""
    document = _FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), _COLOUR_CODE.sub("", document))
    for text, title, line in _blocks(_TYPED_BULLET.sub("- ", document)):
        for statement in _joined(sentences(" ".join(_WRAPPED_CHINESE.sub("", text).split()))):
            if len(content_words(statement)) >= 2:
                yield DocumentStatement(statement, _kind_of(statement, title), title, line)


def _blocks(document: str) -> Iterator[tuple[str, str | None, int]]:
    """Paragraphs, list items and table rows. An indented paragraph is prose more often than code."""
    tokens = MarkdownIt("commonmark").enable("table").disable("code").parse(document)
    title, line, lead_in = None, 1, ""
    header: list[str] = []
    cells: list[str] = []
    for before, token in zip([Token("", "", 0), *tokens], tokens, strict=False):
        line = token.map[0] + 1 if token.map else line
        if token.type == "html_block":
            yield html.unescape(_MARKUP.sub(" ", token.content)), title, line
        elif token.type == "table_open":
            header = []
        elif token.type == "tr_close" and cells:
            yield (
                "; ".join(f"{name}: {cell}".lstrip(": ") for name, cell in zip(header, cells, strict=False) if cell),
                title,
                line,
            )
            cells = []
        elif token.type == "inline":
            text = _plain(token)
            if before.type == "heading_open":
                title, lead_in = clipped(" ".join(text.split()), _TITLE_BYTES) or None, ""
            elif before.type in ("th_open", "td_open"):
                (header if before.type == "th_open" else cells).append(text)
            elif before.level:
                yield f"{lead_in} {text}", title, line
            else:
                # "Watch for:" belongs to each item of the list that follows it.
                lead_in = sentences(text)[-1] if text.endswith((":", "：")) else ""
                yield text.removesuffix(lead_in), title, line


def _plain(inline: Token) -> str:
    breaks = ("softbreak", "hardbreak")
    kept = (each for each in inline.children or () if each.type in ("text", "code_inline", *breaks))
    return "".join("\n" if each.type in breaks else each.content for each in kept).strip()


def _joined(parts: list[str]) -> list[str]:
    joined: list[str] = []
    for part in parts:
        goes_on = joined and (_LEANS.match(part) or _ABBREVIATION.search(joined[-1]))
        if goes_on and len(joined[-1]) + len(part) < _MOST_JOINED_CHARS:
            joined[-1] += f" {part}" if part[0].isascii() else part
        else:
            joined.append(part)
    return joined


def _kind_of(text: str, title: str | None) -> Kind:
    folded = fold(text)
    if _WATCH.search(folded):
        return "watch"
    if _CAUSE.search(folded):
        return "cause"
    return "watch" if title and _WATCH.search(fold(title)) else "statement"
