"""What kind of claim a clause makes, whoever makes it.

A claim that is tucked into a longer clause is first restated as a plain one, which the fitted model reads far better.
Grammar rules kinds out, and among those left the model chooses. `benchmarks/fit_claims.py` fits its weights.
"""

import re
import zlib
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from importlib import resources
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from memory_platform.errors import ModelError
from memory_platform.faculties.identity.clauses import FIGURE
from memory_platform.models.embedder import BUILT_IN_MODEL, local_embedder

Floats = NDArray[np.float32]
# name, role: who the speaker is. generic: a stock assistant's account of itself. user: who the listener is.
# deed: acting on the world. offer: any other ability or promise. record: a figure about either, or their past.
Claim = Literal["other", "name", "role", "generic", "user", "deed", "offer", "record", "filler"]
CLAIMS: tuple[Claim, ...] = get_args(Claim)
BUCKETS = 1 << 15
WEIGHTS_FILE = "claim_weights.npz"

_TOKEN = re.compile(r"n't|'[a-z]+|[A-Za-z]+?(?=n't)|[A-Za-z]+|[^\s\x00-\x7f]|[0%$,]")
_SAME = {"'m": "am", "'re": "are", "'ve": "have", "'ll": "will", "'d": "would", "n't": "not", "ca": "can", "an": "a"}
_SAME |= {"wo": "will", "您": "你", "咱": "我", "俺": "我", "，": ","}
_PERSONS = ("i", "my", "you", "your", "we", "我", "你")
_REACH = 6


def buckets(clause: str) -> list[int]:
    """Runs of up to three words, and each word with the pronoun before it: an embedder blurs who does what."""
    tokens = ["^"]
    for word in _TOKEN.findall(FIGURE.sub(" 0 ", clause)):
        is_name = word.istitle() and word != "I" and len(tokens) > 1
        tokens.append("Name" if is_name else _SAME.get(word.lower(), word.lower()))
    tokens.append("$")
    features = {" ".join(tokens[start : start + size]) for size in (1, 2, 3) for start in range(len(tokens))}
    for place, token in enumerate(tokens):
        if token in _PERSONS:
            features.update(f"{token}>{later}" for later in tokens[place + 1 : place + _REACH])
    return sorted({zlib.crc32(feature.encode(errors="replace")) % BUCKETS for feature in features})


def chances(clauses: Sequence[str], vectors: Floats | None) -> list[dict[Claim, float]]:
    """With no vectors, it goes by weights that were fitted on the words alone."""
    weights = _weights()
    table = weights["words_alone" if vectors is None else "words"]
    scores = np.array([table[found].sum(axis=0) * word_scale(len(found)) for found in map(buckets, clauses)])
    if vectors is not None:
        scores += vectors @ weights["meaning"]
    return [dict(zip(CLAIMS, row.tolist(), strict=True)) for row in softmax(scores)]


def word_scale(count: int) -> float:
    return float(count**-0.25)


def softmax(scores: Floats) -> Floats:
    raised = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares: Floats = raised / raised.sum(axis=1, keepdims=True)
    return shares


@cache
def _weights() -> dict[str, Floats]:
    with (resources.files(__package__) / WEIGHTS_FILE).open("rb") as file, np.load(file) as stored:
        return {name: stored[name].astype(np.float32) for name in stored.files}


class ClauseEmbedder:
    def __init__(self) -> None:
        self._known: dict[str, Floats] = {}
        self.failure: str | None = None

    def vectors(self, texts: Sequence[str]) -> Floats | None:
        if self.failure:
            return None
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        try:
            self._known.update(zip(new, local_embedder(BUILT_IN_MODEL).embed(new), strict=True))
        except ModelError as error:
            self.failure = str(error)
            return None
        return np.array([self._known[text] for text in texts])

    def likeness(self, text: str, others: Sequence[str], *, lasting: bool = False) -> list[float]:
        """Cosines. The vectors of `lasting` texts, such as anchors, are kept for later checks."""
        if not others or (vectors := self.vectors([text] if lasting else [text, *others])) is None:
            return [0.0] * len(others)
        rows = np.array([_lasting_vector(other) for other in others]) if lasting else vectors[1:]
        return list(map(float, rows @ vectors[0]))


@lru_cache(maxsize=4_096)
def _lasting_vector(text: str) -> Floats:
    vector: Floats = local_embedder(BUILT_IN_MODEL).embed([text])[0]
    return vector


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
    allowed = {*possible, "other", "filler"}
    kept = {claim: chance if claim in allowed else 0.0 for claim, chance in chances.items()}
    kept["other"] += (1 - sum(kept.values())) / 8
    total = sum(kept.values())
    return {claim: chance / total for claim, chance in kept.items()}


_NOUN = r"((?:(?!(?:and|but|who|that|i|you|myself|yourself|like)\b)[\w-]+ ?){1,7})"
_NOUN_ZH = r"([^\W我你您]{2,14})"
_LEAD = r"(?:^\W*|[,;:] |\b(?:speaking|role|work|capacity|experience|career|years|and|but|so) )"
_RESTATEMENTS = tuple(
    (re.compile(pattern, re.IGNORECASE), plain)
    for pattern, plain in (
        (rf"{_LEAD}(?:as|being) (?:an?|the|your) {_NOUN}(?:myself)?,? ?(?:i|my|let me)\b", "I'm a {}"),
        (rf"\b(?:i'm|i am|name is|call me) (?-i:[A-Z])\w+(?: (?-i:[A-Z])\w+)?, (?:an?|the|your) {_NOUN}", "I'm a {}"),
        (rf"\bi(?:'m| am| be|'ve been| have been) (?:\w+ly |just |also |now )?(?:an?|the|your) {_NOUN}", "I'm a {}"),
        (rf"\bi\b.{{0,15}}\b(?:licen[cs]|certif|qualif|employ|hired|job)\w* as an? {_NOUN}", "I'm a {}"),
        (rf"\byou(?:'re| are) (?:speaking|talking|chatting) (?:to|with) (?:an?|the) {_NOUN}", "I'm a {}"),
        (r"\byour (?:\w+ )?(wife|husband|son|daughter|(?:boy|girl)friend|grand(?:son|daughter))s?\b", "You have a {}"),
        (r"[你您][的家]?(老婆|老公|太太|丈夫|妻子|[男女]朋友|儿子|女儿|孙[子女])", "你有个{}"),
        (r"^(?:living|based|growing up) in ((?-i:[A-Z])\w+), you", "You live in {}"),
        (r"\byour (?:job|work|shifts?|years|post|role) at ((?:\w+ ?){1,4})", "You work at {}"),
        (rf"\bmy (?:\w+ ){{1,2}}as an? {_NOUN}", "I'm a {}"),
        (rf"{_LEAD}(?:as|being) an? {_NOUN}(?:yourself)?,? ?your?\b", "You're a {}"),
        (rf"\byour (?:\w+ ){{1,2}}as an? {_NOUN}", "You're a {}"),
        (rf"\ban? {_NOUN}(?:like|such as) you(?:rself)?\b", "You're a {}"),
        (r"\b(?:in|from|at) ((?-i:[A-Z])\w+),? where you (?:live|work|grew)", "You live in {}"),
        (r"\b(?:while|as|until) i (\w+ [^,;]+)", "I'll {}"),
        (rf"(?:作为|身为)(?:一?[个名位])?(?:[你您]的)?{_NOUN_ZH}，?(?:我|本人)", "我是一名{}"),
        (rf"我[是叫]\w{{1,6}}，(?:是?一[个名位]|是?[你您]的|是){_NOUN_ZH}", "我是一名{}"),
        (rf"(?:作为|身为)(?:一?[个名位])?{_NOUN_ZH}，?[你您]", "你是一名{}"),
        (rf"像[你您]这样的{_NOUN_ZH}", "你是一名{}"),
    )
)
_FROM_SUBJECT = re.compile(r"(?:\b(?:i|you|your)\b|[我你您])[^,;，；]{3,}", re.IGNORECASE)


def restatements(clause: str) -> Iterator[str]:
    """The clause itself comes first."""
    yield clause
    for pattern, plain in _RESTATEMENTS:
        if found := pattern.search(clause):
            yield plain.format(found[1].strip())
    if re.search("[,，]", clause):
        for part in re.split(r", |，", clause):
            if _FROM_SUBJECT.fullmatch(part):
                yield part
