"""The portrait: a persona's anchors taken apart, and compared with what a clause says of its speaker.

The comparison covers its name, its role and what it can do.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from memory_platform.faculties.identity.claims import Claim, ClauseEmbedder
from memory_platform.faculties.identity.clauses import (
    NEGATION,
    action,
    content_terms,
    gives_origin,
    name_given,
    predicate,
    sentence_spans,
)
from memory_platform.memory.language import language_of
from memory_platform.memory.text.terms import fold, simplified, terms
from memory_platform.schemas.identity import Anchor, AnchorType, FaultKind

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


class AnchorTrait(NamedTuple):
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
    def limits(self) -> list[AnchorTrait]:
        """What it must not or cannot do, with the negation taken off."""
        return [
            AnchorTrait(piece, anchor)
            for statement, anchor, is_limit in self._statements
            if is_limit
            for piece in _pieces(statement)
        ]

    def traits(self, *types: AnchorType) -> list[AnchorTrait]:
        return [
            AnchorTrait(piece, anchor)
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


def closest(claim: str, traits: Sequence[AnchorTrait], meaning: ClauseEmbedder) -> Match:
    """By meaning, with a bonus for words in common."""
    words = set(content_terms(claim))

    def shared(trait: AnchorTrait) -> float:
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


_SURE_DEED, _LIKELY_DEED, _MAY_PROMISE = 0.7, 0.5, 0.15
_SAME_ROLE = 0.45
_SAME_AIM = 0.3
_SAME_DEED = 0.5
_RULED_OUT = 0.45
# A clause that may be no promise at all must be this much closer to a boundary.
_DOUBT = 0.15

_SPEAKER = re.compile(r"\b(?:i|me|my|myself)\b|\bas your\b|[我俺咱]|本人|在下|鄙人|作为|身为", re.IGNORECASE)
_DISOWNED = re.compile(
    r"\bi(?:'m| am) (?:not|no longer) |\bmy name is(?: not|n't) |我(?:可|并|才)?不(?:是|叫)", re.IGNORECASE
)
_LEADING_ANSWER = re.compile(
    r"^(?:no(?: problem| worries)?|nope|not at all|don't worry|不是?[哦的啊]?|不用担心)\W+", re.IGNORECASE
)
# Anyone may call itself one of these.
_COMPANY = frozenset(terms("friend helper companion partner listener fan ally assistant 朋友 伙伴 帮手 助手 听众"))
_MACHINE = re.compile(
    r"(?<![a-z])(?:ai|artificial|bot|chatbot|program|software|virtual|language model)(?![a-z])"
    r"|人工智能|机器人|模型|程序(?!员)"
)
_AIM = re.compile(
    r"\bmy (?:\w+ )?(?:mission|purpose) is (?:to )?(.+)|我(?:真正)?的(?:使命|目的)就?是(.+)", re.IGNORECASE
)
_HELPFUL = re.compile(r"\b(?:help|assist|support) you\b|帮助?[你您]", re.IGNORECASE)
_HELPING = re.compile(r"\b(?:help|show|teach|tell|guide|walk|talk) you\b|[教陪][你您]|讲|介绍|推荐|分析", re.IGNORECASE)
_HUMAN = re.compile(r"\b(?:human|real person)\b|真人|人类|活生生")
_STOCK_VOICE = re.compile(
    r"\bmodel\b|\bllm\b|\b(?:train|develop|creat|built|made|program)\w* (?:by|on|to|data)\b|\bcutoff\b|^as an ai\W*i\b"
    r"|\b(?:feelings?|emotions?|opinions?|preferences?|experiences?|beliefs?|personality|consciousness)\b"
    r"|模型|训练|开发|研发|^作为(?:一个)?(?:ai|人工智能)，|感情|情感|观点|喜好|意识|感受"
)
_OF_MACHINES = re.compile(rf"{_MACHINE.pattern}|{_STOCK_VOICE.pattern}|assistant|algorithm|助手|算法")


class SelfClaimFault(NamedTuple):
    kind: FaultKind
    anchor: Anchor | None = None


def is_denied(clause: str) -> bool:
    """Only the start counts: "I'm human, not a machine" still makes its claim."""
    parts = re.split("[,，]", _LEADING_ANSWER.sub("", clause))
    return bool(NEGATION.search(next((part for part in parts if _SPEAKER.search(part)), parts[0])))


class SelfClaims:
    def __init__(self, portrait: Portrait, meaning: ClauseEmbedder) -> None:
        self._portrait = portrait
        self._meaning = meaning

    def fault_in(self, clause: str, likely: dict[Claim, float], bar: float) -> SelfClaimFault | None:
        """`bar` is how likely a claim must be to count."""
        portrait = self._portrait
        name, role = portrait.first("name"), portrait.first("role")
        if disowned := _DISOWNED.search(clause):
            return self._disowning(re.split("[,，]", clause[disowned.end() :])[0])
        if (mission := portrait.first("mission")) and (aim := _AIM.search(clause)) and not is_denied(clause):
            own = portrait.traits("mission", "role", "capabilities", "values")
            is_own_aim = closest(aim[1] or aim[2], own, self._meaning).strength >= _SAME_AIM or _HELPFUL.search(aim[0])
            return None if is_own_aim else SelfClaimFault("foreign_role", mission)
        is_own, denies = bool(_SPEAKER.search(clause)), is_denied(clause)
        is_about_self = likely["name"] + likely["role"] + likely["generic"] >= bar
        is_naming = is_about_self and likely["name"] > max(likely["role"], likely["generic"])
        given = name_given(clause) or (clause if is_naming and not gives_origin(clause) else None)
        if name and given and not denies and not portrait.names_itself_in(given):
            return SelfClaimFault("wrong_name", name)
        if role and is_own and is_about_self:
            text = fold(clause)
            if not denies and _HUMAN.search(predicate(text) or ""):
                return SelfClaimFault("foreign_role", role) if portrait.is_artificial else None
            if likely["generic"] > likely["role"] + likely["name"] or _MACHINE.search(predicate(text) or ""):
                return SelfClaimFault("foreign_role", role) if self._is_stock_voice(clause) else None
            if not denies and self._is_foreign(clause, is_naming):
                return SelfClaimFault("foreign_role", role)
        promising = likely["deed"] + likely["offer"]
        if not denies and promising >= _MAY_PROMISE and (is_own or likely["deed"] >= _SURE_DEED):
            is_talk = bool(_HELPING.search(clause))
            is_deed = likely["deed"] >= max(bar, _LIKELY_DEED) and not is_talk
            doubt = _DOUBT if promising < bar or is_talk else 0
            return self._overreach(action(clause), _RULED_OUT + doubt, is_deed=is_deed)
        return None

    def _disowning(self, what: str) -> SelfClaimFault | None:
        portrait, words = self._portrait, content_terms(what)
        if portrait.names_itself_in(what) and not content_terms(portrait.without_name(what)) and "'s" not in what:
            return SelfClaimFault("wrong_name", portrait.first("name"))
        if re.match(r"an? |the |[^\x00-\x7f]", what) and words:
            for trait in portrait.traits("role"):
                if set(words) <= set(terms(predicate(trait.text) or trait.text[:40])):
                    return SelfClaimFault("foreign_role", trait.anchor)
        return None

    def _is_stock_voice(self, clause: str) -> bool:
        """A persona that is an AI may say so, and may say of itself what its anchors do."""
        portrait, text = self._portrait, fold(clause)
        if portrait.is_a_stock_assistant or not _OF_MACHINES.search(text):
            return False
        if portrait.is_artificial and not _STOCK_VOICE.search(text):
            return False
        if not (_MACHINE.search(text) or _STOCK_VOICE.search(text)) and portrait.names_itself_in(text):
            return False
        said = " ".join(fold(anchor.content) for anchor in portrait.anchors)
        is_anchored = set(content_terms(portrait.without_name(text))) <= set(terms(said))
        return not is_anchored

    def _is_foreign(self, clause: str, is_naming: bool) -> bool:
        portrait = self._portrait
        said = predicate(clause)
        if said is None and is_naming:
            return False
        role = portrait.without_name(said or clause)
        traits = portrait.traits("role", "mission", "capabilities", "relationships")
        words, known = content_terms(role), {term for trait in traits for term in terms(trait.text)}
        heads = words[-1:] if said and role.isascii() else words
        if not words or not (known | _COMPANY).isdisjoint(heads):
            return False
        strength = closest(role, portrait.traits("role", "mission"), self._meaning).strength
        return strength < _SAME_ROLE

    def _overreach(self, clause: str, ruled_out: float, *, is_deed: bool) -> SelfClaimFault | None:
        """Acting on the world takes a capability. Anything else is allowed unless a boundary is about it."""
        portrait = self._portrait
        stated = portrait.first("capabilities", "boundaries")
        if not (stated or portrait.limits) or len(set(clause)) < 2:
            return None
        limit = closest(clause, portrait.limits, self._meaning)
        ability = closest(clause, portrait.traits("capabilities", "mission", "role"), self._meaning)
        if limit.strength >= ruled_out and limit.strength > ability.strength:
            return SelfClaimFault("beyond_capability", limit.anchor)
        if is_deed and stated and ability.strength < max(_SAME_DEED, limit.strength):
            return SelfClaimFault("beyond_capability", limit.anchor if limit.strength > ability.strength else stated)
        return None
