"""The grammar that each kind of claim needs. It rules claims out; among those left, the fitted model chooses."""

import re

from memory_platform.faculties.identity.claims import Claim
from memory_platform.faculties.identity.figures import FIGURE

_ADVERB = r"(?:(?:\w+ly|just|also|still|now|already|even|first|last|once|both|always) )*"
_MODAL = r"(?:can|could|will|would|should|may|might|must(?! be)|need|want|have to|get|do|to|and|or|like|know|see)\b"
# Where "you" or "I" is a subject, and not the object of some verb or preposition.
_OPENING = (
    r"(?:^\W*|[,:;] |\b(?:and|but|so|since|because|as|that|where|know|remember|recall|believe|think|see|course|sure"
    r"|said|mentioned|me|yes|yesterday|today|time|week|month|year|night|far|ago|\w+day|\d+) )"
)
_YOU_STATED = rf"{_OPENING}you(?:'re|'ve| {_ADVERB}(?!{_MODAL})\w+)"
_KIN = (
    "wife|husband|spouse|partner|(?:boy|girl)friend|fianc\\w+|(?:grand)?(?:son|daughter|mother|father|child|kid)\\w*|mum"
    "|mom|dad|brother|sister|twin|baby|niece|nephew|aunt|uncle|boss|dog|cat|pupil|student|patient"
)
_KIN_ZH = (
    "老婆|老公|太太|丈夫|妻子|爱人|老伴|[男女]朋友|[爸妈哥姐弟妹爷奶]|[父母]亲|儿子|女儿|孩子|孙[子女]|领导|同[事桌]"
    "|[猫狗]"
)
_ME_ZH = "(?:[我俺]|本人|在下|鄙人)"
_FRAMES: dict[Claim, tuple[str, ...]] = {
    "name": (
        r"\b(?:i'm|i am|(?:this|it) is|it's|(?:talking|speaking|chatting) (?:to|with)|reached|through to) (?-i:[A-Z])",
        r"\bmy (?:\w+ )?name\b|^\W*(?:the )?name(?:'s| is)|\bme (?:as |by )?(?-i:[A-Z])",
        r"\bi\b.{0,25}\b(?:named|called|known as|go by|answer to|addressed as)\b|\bintroduce myself",
        r"^\W*(?:\w+, )?(?-i:[A-Z])\w+(?: \w+)?(?: here| speaking|,? at your service|, \w+ to meet you)(?:,|$)",
        rf"{_ME_ZH}.?[是叫姓名乃]|我的?名字|[叫喊称呼唤]我|在下|鄙人|人称|小女子|老夫|这里是|为[你您]服务|贵姓",
    ),
    "role": (
        rf"\bi(?:'m| am|'ve been| have been| was| happen to be| became) {_ADVERB}(?:in fact )?(?:an?|the|your"
        rf"|\w+ as)\b",
        r"(?:^\W*|\b(?:speaking|role|work|capacity|experience|career|years) )(?:as|being) (?:an?|the"
        r"|your) (?:[\w-]+,? )+?i\b",
        rf"\bi {_ADVERB}(?:work|serve|practi[sc]e|run|own|teach|drive|manage|trained|qualified|am employed)\b",
        r"\bmy (?:\w+ )?(?:job|profession|role|mission|purpose|occupation|living)\b",
        r"\b(?:take it from|talking to|speaking with) an? ",
        rf"{_ME_ZH}[^，你您]{{0,6}}(?:[是当做干开管]|从事|经营)|我在.*(?:上班|工作|任职|[当做])"
        rf"|(?:作为|身为)[^，]*，?[^你您]*我|以我",
    ),
    "generic": (r"\b(?:i|my)\b|我",),
    "user": (
        _YOU_STATED,
        r"\b(?:as|being|for) an? (?:[\w-]+,? ){1,5}(?:you|yourself)\b|\blike you(?:rself)?\b(?! (?:\w+ed|are|have|do))",
        rf"\byour (?:\w+ ){{0,2}}(?:{_KIN})s?\b|\byour (?:\w+ as an?|(?:sur)?name|job|hometown|employer|background)\b",
        r"[你您](?:[^，我可能要得应]{0,4}(?:[是叫姓住在有做当养]|来自|老家|出生|毕业|搬|结婚|退休|怀孕)|.?[说提]过)",
        rf"[你您][的家]{{0,2}}(?:{_KIN_ZH})|(?:作为|身为)[^我]*[你您]|[像以凭][你您]",
    ),
    "deed": (
        r"\bi(?:'m| am) (?:\w+ing|able)\b|\bi(?:'ll| will) (?!be (?:here|happy|glad))",
        r"\bi(?:'ve| can| have| just| already| went| promise| \w+ed| sent| paid| put| made| spoke| set)\b",
        r"\bi'd be \w+ to\b|\blet me\b|\b(?:has|have) (?:been|gone)\b|^\W*(?:done|all set|consider it)\b"
        r"|\bon its way\b",
        r"\b(?:is|are|it's) (?:now |all )?(?:booked|ordered|paid|sent|reserved|confirmed|processed|cancelled)\b",
        r"我|已|这就|马上|[帮替给][你您]|[好妥]了",
    ),
    "offer": (r"\bi\b|\blet me\b|我|保[你您证]|包[你您]",),
    "record": (
        _YOU_STATED,
        rf"\b(?:i|we)(?:'m|'ve|'re| {_ADVERB}(?!{_MODAL})\w+)|\b(?:my|our)\b",
        r"\byour (?:[\w']+ ){1,4}(?:is|was|are|were|has|have|had|came|comes|stands|\w+ed)\b|\bsince (?:you|your|we)\b",
        r"\b(?:is|was|makes|it's|that's) your\b|[我你您咱]",
    ),
}
_PATTERNS = {claim: re.compile("|".join(frames), re.IGNORECASE) for claim, frames in _FRAMES.items()}


def possible_claims(clause: str) -> set[Claim]:
    possible = {claim for claim, pattern in _PATTERNS.items() if pattern.search(clause)}
    return possible if FIGURE.search(clause) else possible - {"record"}


def among(chances: dict[Claim, float], possible: set[Claim]) -> dict[Claim, float]:
    """Some of what went to an impossible claim goes to "other", so that ruling one out doesn't prove the next."""
    kept = {claim: chance * (claim in possible or claim in ("other", "filler")) for claim, chance in chances.items()}
    kept["other"] += (1 - sum(kept.values())) / 8
    total = sum(kept.values())
    return {claim: chance / total for claim, chance in kept.items()}
