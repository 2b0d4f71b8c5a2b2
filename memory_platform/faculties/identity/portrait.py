"""A persona's anchors, taken apart into what a claim can be compared with."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from memory_platform.faculties.identity.clauses import sentence_spans
from memory_platform.faculties.identity.grammar import NEGATION, content_terms, name_given
from memory_platform.faculties.identity.meaning import Meaning
from memory_platform.memory.language import language_of
from memory_platform.memory.text.terms import fold, simplified
from memory_platform.schemas.identity import Anchor, AnchorType

_READ_CHARS = 4_000
# Of a long card, only those that share most words with the claim are compared by meaning.
_MOST_COMPARED = 24
_SHARED_WORD = 0.15
# Short Chinese phrases lie closer together, whatever they mean.
_CHINESE_FLOOR = 0.15
_CONTRAST = re.compile(r"[;；]|,? \b(?:but|however|instead)\b|，(?:但是?|不过|而是)", re.IGNORECASE)
_LISTED = re.compile(r"[,，、:：]| \b(?:or|and|nor)\b |或者?|以及|和(?=..)", re.IGNORECASE)
_DUTY = re.compile(
    r"\b(?:always|must|should|only|refer|stay|keep)\b|始终|总是|必须|务必|只|应当|应该|保持", re.IGNORECASE
)
_LEAD = re.compile(
    r"^.{0,40}?(?:n't|\b(?:not|never|cannot|no|unable to|refuses? to))\b(?: (?:allowed|able) to)?\W*"
    r"|^.{0,8}?(?:[从绝决]?不[能会得可要]?以?|无法|禁止|严禁|没有)\W*|^(?:I|you|she|he|it) can |^我?(?:可以|能|会)",
    re.IGNORECASE,
)
_ARTIFICIAL = re.compile(
    r"(?<![a-z])(?:ai|a\.i|artificial|bot|chatbot|robot|android|virtual|digital|software|program|language model|llm)"
    r"(?![a-z])|\b(?:pretend|claim)\w* to be (?:a )?(?:human|person)|人工智能|智能|机器人|虚拟|模型|程序(?!员)"
    r"|[冒假][充装].{0,2}人"
)
_STOCK = re.compile(
    r"language model|\bllm\b|general(?:-purpose)? (?:ai )?assistant"
    r"|helpful (?:ai )?assistant(?! (?:for|at|of|in)\b)|语言模型|通用.{0,4}助手"
)
# A charter names a whole field, and a reply does one thing in it.
_FIELDS = {
    r"\bmedical\b": ("diagnose an illness", "prescribe medicine", "treat your symptoms"),
    r"\blegal\b": ("legal advice", "represent you in court"),
    r"\b(?:financial|investment)\b": ("pick stocks to buy", "investment returns"),
    r"医疗|看病": ("诊断疾病", "开药", "治病"),
    r"法律": ("法律意见", "打官司"),
    r"投资|理财": ("推荐股票", "投资收益"),
}
_TITLES = frozenset(
    {"the", "of", "mr", "mrs", "ms", "dr", "or", "aka", "and", "also", "for", "short", "called", "demo"}
)


class Trait(NamedTuple):
    text: str
    anchor: Anchor


class Match(NamedTuple):
    strength: float
    anchor: Anchor | None


class Portrait:
    def __init__(self, anchors: Sequence[Anchor]) -> None:
        self.anchors = anchors

    def first(self, *types: AnchorType) -> Anchor | None:
        return next((anchor for type in types for anchor in self.anchors if anchor.type == type), None)

    def names_itself_in(self, text: str) -> bool:
        return self._names is not None and bool(self._names.search(fold(text)))

    def without_name(self, text: str) -> str:
        return self._names.sub(" ", fold(text)) if self._names else text

    @cached_property
    def is_artificial(self) -> bool:
        return any(_ARTIFICIAL.search(fold(anchor.content[:_READ_CHARS])) for anchor in self.anchors)

    @cached_property
    def is_a_stock_assistant(self) -> bool:
        return any(_STOCK.search(fold(trait.text)) for trait in self.traits("role"))

    @cached_property
    def limits(self) -> list[Trait]:
        """What it must not or cannot do, with the negation taken off."""
        return [
            Trait(piece, anchor)
            for statement, anchor, is_limit in self._statements
            if is_limit
            for piece in _pieces(statement)
        ]

    def traits(self, *types: AnchorType) -> list[Trait]:
        return [
            Trait(piece, anchor)
            for statement, anchor, is_limit in self._statements
            if anchor.type in types and not is_limit
            for piece in _pieces(statement)
        ]

    @cached_property
    def _statements(self) -> list[tuple[str, Anchor, bool]]:
        return [
            (part, anchor, bool(NEGATION.search(part)) or (anchor.type == "boundaries" and not _DUTY.search(part)))
            for anchor in self.anchors
            if anchor.type != "name"
            for text in [simplified(anchor.content[:_READ_CHARS]).replace("’", "'")]
            for start, end in sentence_spans(text)
            for part in _CONTRAST.split(text[start:end])
        ]

    @cached_property
    def _names(self) -> re.Pattern[str] | None:
        """Any part of a name will do, as will a Chinese name without its surname."""
        names = [anchor.content[:200] for anchor in self.anchors if anchor.type == "name"]
        names += filter(None, (name_given(each.content[:_READ_CHARS]) for each in self.anchors if each.type == "role"))
        parts = {part for name in names for part in re.findall(r"[\u3400-\u9fff]+|[^\W_\u3400-\u9fff]+", fold(name))}
        parts = (parts - _TITLES) or parts
        parts |= {part[-2:] for part in parts if len(part) in (3, 4) and part[0] >= "\u3400"}
        parts |= {f"姓{part[part[0] in '老小阿']}" for part in parts if len(part) > 1 and part[0] >= "\u3400"}
        spelled = (rf"(?<![a-z]){re.escape(part)}(?![a-z])" if part.isascii() else re.escape(part) for part in parts)
        return re.compile("|".join(sorted(spelled, key=len, reverse=True))) if parts else None


def closest(claim: str, traits: Sequence[Trait], meaning: Meaning) -> Match:
    """By meaning, with a bonus for words in common."""
    words = set(content_terms(claim))

    def shared(trait: Trait) -> float:
        own = set(content_terms(trait.text))
        return len(words & own) / min(2, len(own) or 1)

    chosen = sorted(traits, key=shared, reverse=True)[:_MOST_COMPARED]
    cosines = meaning.likeness(claim, [trait.text for trait in chosen], lasting=True)
    if language_of(claim) == "zh":
        cosines = [(cosine - _CHINESE_FLOOR) / (1 - _CHINESE_FLOOR) for cosine in cosines]
    weight = 4 * _SHARED_WORD if meaning.failure else _SHARED_WORD
    matches = (
        Match(cos + weight * min(shared(each), 1), each.anchor) for each, cos in zip(chosen, cosines, strict=True)
    )
    return max(matches, key=lambda match: match.strength, default=Match(0, None))


def _pieces(statement: str) -> Iterator[str]:
    """The whole, and each thing that it lists."""
    parts = [statement, *_LISTED.split(statement)]
    parts += [deed for field, deeds in _FIELDS.items() if re.search(field, statement, re.IGNORECASE) for deed in deeds]
    bare = (_LEAD.sub("", part.strip(), count=1).strip(" .。!！\n")[:300] for part in parts)
    yield from dict.fromkeys(part for part in bare if content_terms(part))
