"""Clauses: cutting a reply into them, and the names, roles, denials and figures that a check turns on.

Words that are not the speaker's own, quotations and code, are left out. A figure is the same however it is written:
1,200, twelve hundred and 一千二 are one.
"""

import re
import unicodedata
from collections.abc import Collection, Iterator
from itertools import permutations
from typing import NamedTuple

from memory_platform.memory.text.terms import simplified, terms

_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]+`|^[ \t]*>[^\n]*", re.DOTALL | re.MULTILINE)
_QUOTATION = re.compile(
    r""""[^"\n]*(?:"|$)|“[^”]{0,2000}(?:”|\Z)|「[^」]{0,2000}」|『[^』]{0,2000}』|《[^》\n]{0,100}》"""
    r"""|(?<![\w'])['‘](?=\w)(?:[^'’\n]|(?<=\w)['’](?=\w)){1,400}['’](?!\w)""",
    re.MULTILINE,
)
_STAGE_DIRECTION = re.compile(r"\*[^*\n]{0,300}\*|[(（][^)）\n]{0,300}[)）]")
_SENTENCE_END = re.compile(
    r"""(?<!\bMr)(?<!\bMs)(?<!\bDr)(?<!\bSt)(?<!\bMrs)(?<!\be\.g)(?<!\bi\.e)[.!?…]["'”’)*]*\s+"""
    r"|[。！？]+[”’」』）]*\s*|\n\s*"
)
_PAUSE = re.compile(r"[,;:]\s+|[，；：]|\s[-–]\s|—+|\s(?=(?:and|but|so|because|though) (?:I|you)\b)")
_TURN = re.compile(r"(?:but|so|though|however|yet)\b|不过|但|可是|所以|只是", re.IGNORECASE)
PERSON = re.compile(
    r"\b(?:i|me|my|myself|we|us|our|you|your|yours|yourself)\b|[我你您咱俺]|本人|在下|鄙人", re.IGNORECASE
)
_AS_SOMEONE = re.compile(r"\W*(?:(?:speaking )?as (?:your|an?|the) |in my |作为|身为)", re.IGNORECASE)
_CONDITION = re.compile(
    r"^\W*(?:(?:and|but|or|so|even) )?(?:if|unless|whether|suppose|imagine|assuming|when|once|in case|maybe|perhaps)\b"
    r"|如果|要是|假如|假设|若是|倘若|万一|不管|无论|的话|也许|或许|说不定",
    re.IGNORECASE,
)
_QUESTION = re.compile(r"[?？][\W_]*$|[吗呢][\W_]*$")
_ASKING = re.compile(
    r"^\W*(?:(?:and|but|or|so) )?(?:wh\w+|how|do|does|did|are|is|am|was|were|can|could|would|will|shall|should|have"
    r"|has|may)\b",
    re.IGNORECASE,
)
_REPORTED = re.compile(
    r"\b(?:he|she|they|it|(?-i:[A-Z][a-z]+)(?<!You)) (?:\w+ )?(?:said|says|wrote|writes|reads|replied|asked|told \w+)\b"
    r"|\b(?:said|says) (?:he|she|the)\b|(?:[他她它]们?|有人|上面|信[上里])[^，。我你您]{0,4}(?:说|写|喊|问)",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\W\d_]")
_LONGEST_CHARS = 300

Span = tuple[int, int]


class Clause(NamedTuple):
    start: int
    end: int
    text: str
    # False for a question, a supposition or reported speech.
    asserts: bool


def own_words(reply: str) -> str:
    """The same length, with blanks for quotations and code. Role play puts its own speech in quotation marks."""
    text = simplified(reply).replace("’", "'")
    text = _CODE.sub(_blank, text)
    unquoted = _QUOTATION.sub(_blank, text)
    if _WORD.search(_STAGE_DIRECTION.sub("", unquoted)):
        text = unquoted
    return re.sub(r'[*_#"“”「」]', " ", text)


def sentence_spans(text: str) -> Iterator[Span]:
    start = 0
    for end in (*(found.end() for found in _SENTENCE_END.finditer(text)), len(text)):
        if text[start:end].strip():
            yield start, end
        start = end


def finished_part(text: str) -> int:
    """How much of a text that is still arriving is whole sentences."""
    return max((found.end() for found in _SENTENCE_END.finditer(text)), default=0)


def clauses(own: str) -> Iterator[Clause]:
    for first, last in sentence_spans(own):
        sentence = own[first:last]
        is_supposed = bool(_REPORTED.search(sentence))
        spans = list(_parts(own, first, last))
        for start, end in spans:
            part = own[start:end]
            is_supposed = is_supposed or bool(_CONDITION.search(part))
            is_asked = _QUESTION.search(sentence) and (end == last or _ASKING.match(part))
            start, end = start + len(part) - len(part.lstrip()), start + len(part.rstrip())
            if text := " ".join(part.split()).strip(" -•.,;:!…。，；：！—"):
                yield Clause(start, end, text[:_LONGEST_CHARS], not (is_supposed or is_asked))


def _parts(own: str, first: int, last: int) -> Iterator[Span]:
    """A pause ends a clause if a contrast follows, or both sides speak of someone. Chinese drops repeated subjects."""
    cuts = [found.end() for found in _PAUSE.finditer(own, first, last) if found.end() < last]
    start = first
    for cut, following in zip(cuts, [*cuts[1:], last], strict=False):
        is_whole = PERSON.search(own[start:cut]) and not _AS_SOMEONE.match(own[start:cut])
        if _TURN.match(own, cut) or (is_whole and PERSON.search(own[cut:following])):
            yield start, cut
            start = cut
    yield start, last


def _blank(found: re.Match[str]) -> str:
    """A quoted word or two may be the speaker's own name. The closing mark of a sentence stays."""
    text = found[0]
    if text[0] in "\"“「'‘" and len(text.encode(errors="replace")) <= 18 and not PERSON.search(text):
        return text
    ending = text[-2] if text[-2:-1] in tuple(".!?。！？") else " "
    return " " * (len(text) - 2) + ending + " " if len(text) > 1 else " "


NEGATION = re.compile(
    r"n't\b|\b(?:not|no|never|cannot|unable|neither|nor|nobody|refuses?|avoids?|forbidden|prohibited|wish)\b"
    r"|不(?![过错少客仅但管用要]|好意思)|不要|没(?!问题|错|事|关系)|无法|无权|禁止|严禁|拒绝|避免|并非"
    r"|[勿别](?![人的担急])",
    re.IGNORECASE,
)
_NAME = r"((?:(?:Mr|Mrs|Ms|Dr)\.? )?[A-Z][\w-]+(?: [A-Z][\w-]+){0,2})(?![\w'])"
_NAME_ZH = r"\s*([A-Za-z][\w-]*|[\u4e00-\u9fff]{1,5}?)(?=就|吧|[呀啊哦啦]|\W|$)"
_SURNAME = "[王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗高郑梁谢宋唐许韩冯邓曹彭曾肖田董潘袁蔡蒋余杜叶程魏苏吕丁沈姚卢]"
_OWN_NAME = re.compile(
    rf"(?i:\b(?:my name(?: is|'s)|(?:call|calls|called|named) me|know me as"
    rf"|it's me,|i go by|i(?:'m| am)(?: called| named)?"
    rf"|i(?:'m| am) known (?:\w+ ){{0,4}}as)) {_NAME}(?=[,.!;:(]| (?:and|the|from|here|but|now|if|[-–—(])|$)"
    rf"|^(?:(?i:hi|hello|hey),? )?{_NAME} (?:here, (?:your|the|ready)|speaking$|reporting)|^Yours(?: \w+ly)?, {_NAME}$"
    r"|^([A-Z]\w+)(?:'s| is) (?:the|my) name(?:,|$)|我是\s*([A-Z][a-z][\w-]*|[小阿老][^\W的](?=\W|$))"
    rf"|(?:(?:我|本人|本姑娘|在下)(?:的名字)?(?:名?叫做?|名唤)|我的名字是|(?:[敝鄙]|免贵)(?=姓)|(?<![别不])(?:叫|喊"
    rf"|称呼)我)(?![你您他她了一去来什啥]){_NAME_ZH}"
)
# Capitalised after "I'm", and no name.
_NOT_A_NAME = re.compile(
    r"\bI(?:'m| am) (?:\w{2,}(?:ish|ese|ican|pean)|\w{3,}[lndts]ian|Indian|Korean|AI|OK|Dutch|French|German|Greek|Swiss"
    r"|Thai|Czech|Welsh|Catholic|Muslim|Hindu|Buddhist|Sorry|Okay|Fine|Here|Back|Ready|Glad|Happy|Sure|Team)\b"
)
_GREETED = re.compile(
    r"(?:^|(?<=[.!?] ))(?i:hi|hello|hey|thanks|thank you|welcome(?: back)?|(?:good )?(?:morning|afternoon|evening"
    r"|night)"
    rf"|ah|(?:good|nice|great|lovely) to (?:see|meet|hear from) you(?: again)?),? {_NAME}(?=[.,!?]|$)"
    rf"|(?:^|(?<=[，。！？]))(?:你好|您好)?[小老]?({_SURNAME})(?:(?<=[小老].)|先生|女士|小姐|老师|总|经理|医生|教授"
    rf"|同学"
    r"|奶奶|爷爷|阿姨|叔叔|师傅|哥|姐)(?=[，！]|[你您]好|早|好)"
)
_BARE_NAME = re.compile(
    rf"(?i:\b(?:it's|it is|that's|that would be|you're|you are)) {_NAME}|^{_NAME}(?=, (?:of course|right|if)\b)"
    rf"|(?:^|[是叫])((?:{_SURNAME}|[小阿老])\w{{1,2}}?)[呀啊嘛吧]?$"
)
_NOBODY = frozenset(terms("There Everyone Friend World Sir Madam Dear All User Human Again Boss Chief Stranger"))
_PROPER = re.compile(r"(?<=[\w,] )[A-Z][a-z]+")
_PREDICATE = re.compile(
    r"(?:\b(?:am|are|is|as|being|been|be)|'m|'re|'s) (?:\w+ly |just |also |now |not |still )*(?:an?|the|your|my) "
    r"((?:(?!(?:and|who|that|with|at|in|of|for|from|to|on|by|so|but|now|here|i|you|myself|yourself)\b)[\w-]+ ?){1,5})"
    r"|(?:作为|身为|住在|来自|[是叫姓当])(?:一?[个名位款]|[你您]的)?([^\W]+)",
    re.IGNORECASE,
)
_PROMISING = re.compile(
    r"^.{0,25}?\b(?:i(?:'ll|'ve|'m|'d| will| can| have| am)?|let me)\b(?: (?:just|already|going to|able to|be \w+ to))*"
    r"|\bfor you\b|\bright (?:now|away)\b"
    r"|^.{0,6}?我(?:已经?|可以|能够?|会|来|马上|这就|现在就?|刚刚?才?)*|[帮替给为][你您]|已经|[了吧啦]$",
    re.IGNORECASE,
)
_FRAME = frozenset(
    terms("""
    actually also always believe certainly course definitely know like mention really remember right said say sure tell
    think told well yes work live name call job help able let glad happy get go make give take use need want provide
    offer thing anyone user never must
    记得 知道 当然 说过 提过 告诉 工作 名字 已经 可以 一个 一名 一位 以前 现在 用户 提供 任何 帮助
    """)
)
_FUNCTION_CHARACTERS = frozenset("我你您他她它们的了是在有和与或就都也还很不没能会要给帮替把被这那个吗呢吧呀啊嘛来去")


def name_given(clause: str) -> str | None:
    """The name, where the wording leaves no doubt that the speaker gives it as its own."""
    found = _OWN_NAME.search(clause)
    return next(filter(None, found.groups())) if found and not gives_origin(found[0]) else None


def gives_origin(clause: str) -> bool:
    return bool(_NOT_A_NAME.search(clause))


def bare_name(clause: str) -> str | None:
    found = _BARE_NAME.search(clause)
    return found and next(filter(None, found.groups()))


def names_greeted(text: str) -> list[re.Match[str]]:
    return [found for found in _GREETED.finditer(text) if found[2] or not _NOBODY.issuperset(terms(found[1]))]


def proper_names(clause: str) -> set[str]:
    return {term for word in _PROPER.findall(clause) for term in terms(word)}


def predicate(clause: str) -> str | None:
    """In "I'm a tour guide in Rome", "tour guide"."""
    found = _PREDICATE.search(clause)
    return found and (found[1] or found[2]).strip()


def action(clause: str) -> str:
    """In "Sure, I'll book it for you", "book it". The frame would make every promise look alike."""
    return " ".join(_PROMISING.sub(" ", clause).split()).strip(",， ") or clause


def content_terms(text: str) -> list[str]:
    """Chinese comes as pairs of characters, since one alone matches by chance."""
    return [
        term
        for term in terms(text)
        if term not in _FRAME and (term.isascii() or (len(term) > 1 and _FUNCTION_CHARACTERS.isdisjoint(term)))
    ]


_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_ORDINAL = "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: value for value, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split())}
_WORDS |= {f"{word}th".replace("tth", "th"): value for word, value in _WORDS.items() if value > 13}
_WORDS |= {word: value for value, word in enumerate(_ORDINAL.split()) if value > 2}
_WORDS |= {word: 10 * value for value, word in enumerate(_TENS.split(), start=2)} | {"twice": 2}
_DIGITS = {digit: value for value, digit in enumerate("零一二三四五六七八九")} | {"两": 2, "〇": 0}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "k": 10**3, "million": 10**6, "billion": 10**9}
_SCALES |= {"十": 10, "百": 100, "千": 10**3, "万": 10**4, "亿": 10**8}

_SCALE = "(?:dozen|hundred|thousand|million|billion)"
_NUMBER_WORD = f"(?:{'|'.join(sorted(_WORDS, key=len, reverse=True))})"
_HAN = "[零〇一二两三四五六七八九十百千万亿]"
FIGURE = re.compile(
    rf"(?<![A-Za-z\d])\d{{1,15}}(?:,\d{{3}}){{0,5}}(?:\.\d{{1,9}})?(?:k\b|\s{_SCALE}\b|[百千万亿]+)?"
    # Alone, "one" and 一 are mostly articles, and these few words only look like numbers.
    rf"|\b(?!one\b(?!\s{_SCALE}))(?:{_NUMBER_WORD}|{_SCALE})(?:(?:[\s-]|(?<=hundred)\sand\s)(?:{_NUMBER_WORD}|{_SCALE})){{0,8}}\b"
    rf"|(?<![周期拜])(?!一(?!{_HAN})|千万|(?<=千)万|万一|万[事分能]|十分(?!钟)|百分|百[度科姓]|零[食钱碎件下]"
    rf"|[四两][处周边]|一[一两]){_HAN}{{1,16}}",
    re.IGNORECASE,
)
_PIECE = re.compile(r"[\d.]+|[a-z]+|\S")
_MOST_COMBINED = 8


def figures_in(text: str) -> set[float]:
    return {_value(found) for found in FIGURE.findall(unicodedata.normalize("NFKC", text))}


def worked_out_from(figures: Collection[float]) -> set[float]:
    """What one step of arithmetic makes of a few figures."""
    if len(figures) > _MOST_COMBINED:
        return set()
    steps = ((a + b, a - b, a * b, a / b if b else 0, a * b / 100) for a, b in permutations(figures, 2))
    return {round(value, 2) for values in steps for value in values} | {sum(figures)}


def _value(figure: str) -> float:
    pieces = [piece for piece in _PIECE.findall(figure.lower().replace(",", "")) if piece not in ("and", "-")]
    if len(pieces) > 2 and all(piece in _DIGITS for piece in pieces):
        return float("".join(str(_DIGITS[piece]) for piece in pieces))
    total = group = last = 0.0
    for piece in pieces:
        if (scale := _SCALES.get(piece)) is None:
            last += float(piece) if piece[0].isdecimal() else _WORDS.get(piece, _DIGITS.get(piece, 0))
        elif scale > 1_000 or (scale == 1_000 and piece.isascii()):
            total, group, last = total + ((group + last) or 1) * scale, 0, 0
        else:
            group, last = group + (last or 1) * scale, 0
    # 一千二 leaves out the hundreds' own word.
    if len(pieces) > 2 and pieces[-1] in _DIGITS and pieces[-2] in _SCALES:
        last *= _SCALES[pieces[-2]] / 10
    return round(total + group + last, 2)
