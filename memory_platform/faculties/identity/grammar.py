"""The parts of a clause that a check turns on: a name, what someone is said to be, and whether it is denied."""

import re

from memory_platform.memory.text.terms import terms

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
