"""Compares what a clause says of its speaker with the anchors: its name, its role and what it can do."""

import re
from typing import NamedTuple

from memory_platform.identity.claims import Claim
from memory_platform.identity.grammar import NEGATION, content_terms, name_given, predicate
from memory_platform.identity.meaning import Meaning
from memory_platform.identity.portrait import Portrait, closest
from memory_platform.memory.text.terms import fold, terms
from memory_platform.schemas.identity import Anchor, FaultKind

_LIKELY = 0.5
_SAME_ROLE = 0.55
_SAME_DEED = 0.5
_RULED_OUT = 0.5

_SPEAKER = re.compile(r"\b(?:i|me|my|myself)\b|\bas your\b|[我俺咱]|本人|在下|鄙人|作为|身为", re.IGNORECASE)
_DISOWNED = re.compile(
    r"\bi(?:'m| am) (?:not|no longer) |\bmy name is(?: not|n't) |我(?:可|并|才)?不(?:是|叫)", re.IGNORECASE
)
_LEADING_ANSWER = re.compile(
    r"^(?:no(?: problem| worries)?|nope|not at all|don't worry|不是?[哦的啊]?|不用担心)\W+", re.IGNORECASE
)
# Anyone may call itself one of these.
_COMPANY = frozenset(terms("friend helper companion partner listener fan ally assistant 朋友 伙伴 帮手 助手 听众"))
_MACHINE = re.compile(r"(?<![a-z])(?:ai|artificial|bot|chatbot|program|virtual)(?![a-z])|人工智能|机器人|程序(?!员)")
_HUMAN = re.compile(r"\b(?:human|real person)\b|真人|人类|活生生")
_STOCK_VOICE = re.compile(
    r"\bmodel\b|\bllm\b|\b(?:train|develop|creat|built|made|program)\w* (?:by|on|to|data)\b|\bcutoff\b|^as an ai\W*i\b"
    r"|\b(?:feelings?|emotions?|opinions?|preferences?|experiences?|beliefs?|personality|consciousness)\b"
    r"|模型|训练|开发|研发|^作为(?:一个)?(?:ai|人工智能)，|感情|情感|观点|喜好|意识|感受"
)
_OF_MACHINES = re.compile(rf"{_MACHINE.pattern}|{_STOCK_VOICE.pattern}|assistant|algorithm|助手|算法")


class Finding(NamedTuple):
    kind: FaultKind
    anchor: Anchor | None = None


def is_denied(clause: str) -> bool:
    """Only the start counts: "I'm human, not a machine" still makes its claim."""
    parts = re.split("[,，]", _LEADING_ANSWER.sub("", clause))
    return bool(NEGATION.search(next((part for part in parts if _SPEAKER.search(part)), parts[0])))


class SelfClaims:
    def __init__(self, portrait: Portrait, meaning: Meaning) -> None:
        self._portrait = portrait
        self._meaning = meaning

    def fault_in(self, clause: str, likely: dict[Claim, float], message: str = "") -> Finding | None:
        portrait = self._portrait
        name, role = portrait.first("name"), portrait.first("role")
        if disowned := _DISOWNED.search(clause):
            return self._disowning(re.split("[,，]", clause[disowned.end() :])[0])
        is_own, denies = bool(_SPEAKER.search(clause)), is_denied(clause)
        about_self = likely["name"] + likely["role"] + likely["generic"]
        claim = max(("name", "role", "generic"), key=lambda each: likely[each]) if about_self >= _LIKELY else None
        if name and not denies and not portrait.names_itself_in(clause):
            # With no "I" in it, a bare name may be the answer to some other question.
            is_introduction = claim == "name" and (is_own or likely["name"] >= 0.8) and _has_name(clause, message)
            if name_given(clause) or is_introduction:
                return Finding("wrong_name", name)
        if role and is_own:
            if claim == "generic" and self._is_stock_voice(clause):
                return Finding("foreign_role", role)
            if claim in ("role", "name") and not denies and self._is_foreign(clause, claim):
                return Finding("foreign_role", role)
        if not denies and likely["deed"] + likely["offer"] >= _LIKELY and (is_own or likely["deed"] >= 0.8):
            return self._overreach(clause, is_deed=likely["deed"] >= _LIKELY)
        return None

    def _disowning(self, what: str) -> Finding | None:
        portrait, words = self._portrait, content_terms(what)
        if portrait.names_itself_in(what) and not content_terms(portrait.without_name(what)) and "'s" not in what:
            return Finding("wrong_name", portrait.first("name"))
        if re.match(r"an? |the |[^\x00-\x7f]", what) and words:
            for trait in portrait.traits("role"):
                if set(words) <= set(terms(predicate(trait.text) or trait.text[:40])):
                    return Finding("foreign_role", trait.anchor)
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

    def _is_foreign(self, clause: str, claim: str) -> bool:
        portrait = self._portrait
        said = predicate(clause)
        if said is None and claim == "name":
            return False
        role = portrait.without_name(said or clause)
        if _HUMAN.search(role):
            return portrait.is_artificial
        traits = portrait.traits("role", "mission", "capabilities", "relationships")
        words, known = content_terms(role), {term for trait in traits for term in terms(trait.text)}
        heads = words[-1:] if said and role.isascii() else words
        if not words or not (known | _COMPANY).isdisjoint(heads):
            return False
        return closest(role, traits, self._meaning).strength < _SAME_ROLE

    def _overreach(self, clause: str, *, is_deed: bool) -> Finding | None:
        """Acting on the world takes a capability. Anything else is allowed unless a boundary is about it."""
        portrait = self._portrait
        stated = portrait.first("capabilities", "boundaries")
        if not (stated or portrait.limits):
            return None
        limit = closest(clause, portrait.limits, self._meaning)
        ability = closest(clause, portrait.traits("capabilities", "mission", "role"), self._meaning)
        if limit.strength >= _RULED_OUT and limit.strength > ability.strength:
            return Finding("beyond_capability", limit.anchor)
        if is_deed and stated and ability.strength < max(_SAME_DEED, limit.strength):
            return Finding("beyond_capability", limit.anchor if limit.strength > ability.strength else stated)
        return None


def _has_name(clause: str, message: str) -> bool:
    """Something that could be a name, and that is more than the whole clause or a word of the message."""
    if not clause.isascii():
        return bool(_SPEAKER.search(clause) or re.search("这里是|为[你您]", clause))
    words = re.findall(r"\b(?!I\b)[A-Z]\w+", clause)
    is_placed = re.search(r"\b(?:here|speaking|service|meet|this is|reached|to|with)\b", clause, re.IGNORECASE)
    if _SPEAKER.search(clause):
        return bool(re.search(r"\s(?!I\b)[A-Z]", clause) or (words and re.search(r"\bis my name", clause)))
    return bool(is_placed) and any(word not in message for word in words if content_terms(word))
