"""Names: the set phrases in which a speaker gives its own, and whether a text holds the persona's."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from memory_platform.faculties.identity.sentences import content_terms
from memory_platform.memory.text.provenance import names_in
from memory_platform.memory.text.terms import fold
from memory_platform.schemas.identity import Anchor

_SURNAME = "[王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗高郑梁谢宋唐许韩冯邓曹彭曾肖田董潘袁蔡蒋余杜叶程魏苏吕丁沈姚卢]"
_NAME = r"(?:(?:Mr|Mrs|Ms|Dr)\.? )?[A-Z][\w-]+(?: [A-Z][\w-]+){0,2}(?![\w'])"
_NAME_ZH = r"(?:[A-Za-z][\w-]*|(?![你您他她我了一不去来什啥])[\u4e00-\u9fff]{1,5}?)(?=就[好行可]|[吧呀啊哦啦]|\W|$)"
_ENDS = r"(?= *[,.!;:]| +(?:and|the|from|here|[-–—])| *[–—]|\s*$)"
# These words can bring in nothing but a name.
_PLAINLY = re.compile(
    rf"(?i:\b(?:my name(?: is|'s)|i(?:'m| am) named)) +(?P<en>{_NAME}){_ENDS}"
    rf"|(?:我|本人)的名字(?:叫做?|是) *(?P<zh>{_NAME_ZH})"
    rf"|我叫 *(?P<called>(?=[A-Z]|{_SURNAME}|[小阿老大])(?!大家|阿姨|老师|小心)"
    rf"(?:[A-Z][\w-]*|[\u4e00-\u9fff]{{2,3}}))(?=[呀啊哦啦]?(?:\W|$))"
)
# These also bring in a nickname, a title, an origin or a star sign.
_PERHAPS = re.compile(
    rf"(?i:\b(?:i'm|i am|call me|it's me,|i go by)) +(?P<en>{_NAME}){_ENDS}"
    r"|^(?!(?:Right|Over|Same|Not|Come|Look|Just|Only|Still|Back)\b)(?P<here>[A-Z][a-z]+)(?: here, |'s the name\b)"
    rf"|(?:我叫做?|名唤|^在下(?=..[^，]?，)|(?:叫|喊|称呼)我) *(?P<zh>{_NAME_ZH})"
    rf"|我是 *(?P<is>[A-Z][a-z][\w-]*|ChatGPT|(?:{_SURNAME}|[小阿老])[^\W的]{{1,2}}|通义千问|文心一言|豆包)(?=\W|$)"
)
# Capitalised after "I'm", and no name.
_NOT_A_NAME = re.compile(
    r"\w{2,}(?:ish|ese|ican|pean)|\w{3,}[lndts]ian|Indian|Korean|Dutch|French|German|Greek|Swiss|Thai|Czech|Welsh"
    r"|Catholic|Muslim|Hindu|Buddhist|Sorry|Okay|Fine|Here|Back|Ready|Glad|Happy|Sure|[A-Z -]+"
    r"|老[师板人实手]\w?|小[孩学说心]\w?|阿姨|高[中兴手]\w?"
)
_PROPER = re.compile(r"(?<=[\w,.] )[A-Z][a-z]+[A-Za-z]*(?: [A-Z][a-z]+)?")
_ADDRESSED = re.compile(
    r"(?i:\b(?:hi|hello|hey|thanks|thank you|welcome(?: back)?|morning|afternoon|evening|your name is"
    r"|certainly|of course|sure|goodnight|goodbye"
    rf"|to (?:see|meet|hear from) you(?: again)?)),? ({_NAME})(?=[.,!?]| and\b|$)"
    rf"|(?:^|(?<=[，！]))([小老]{_SURNAME}|{_SURNAME}(?:先生|女士|小姐|老师|总|经理|医生|奶奶|爷爷|阿姨|叔叔|哥|姐))"
    r"(?=[，！]|[你您]好)"
)
_AFTER_I_AM = re.compile(rf"(?:我是\w{{0,8}}?|在下)({_SURNAME}[^\W的]{{1,2}})(?=\W|$)")
_CALLED_OUT = re.compile(
    rf"(?<=, )(?:Mr|Mrs|Ms)\.? [A-Z]\w+(?=[.!?]|$)|"
    rf"(?<=，)(?!谢谢){_SURNAME}[\u4e00-\u9fff]{{2}}(?=(?:先生|女士|同学)?(?:[，。！]|$))"
)
_ANSWERED = re.compile(rf"(?i:\b(?:it's|you're|you are)) ({_NAME})|[是叫]((?:{_SURNAME}|[小阿])\w{{1,2}})(?=\W|$)")
_NOBODY = re.compile(
    r"There|Everyone|Friend|World|Sir|Madam|Dear|All|User|Human|Boss|Chief|Stranger|Master|Captain|Coach|Doctor"
)
_TITLES = frozenset(
    {"the", "of", "mr", "mrs", "ms", "dr", "or", "aka", "and", "also", "for", "short", "called", "demo"}
    | {"captain", "lady", "lord", "sir", "professor", "doctor", "coach", "老师", "先生", "小姐", "师傅", "医生"}
)
_PART = re.compile(r"[\u3400-\u9fff]+|[^\W_\u3400-\u9fff]+")
_READ_CHARS = 200


class Introduction(NamedTuple):
    start: int
    end: int
    name: str
    # False if the words could bring in something other than a name.
    is_plain: bool


def introductions(text: str) -> Iterator[Introduction]:
    plain = {found.start(): found for found in _PLAINLY.finditer(text)}
    others = {found.start(): found for found in _PERHAPS.finditer(text)}
    for start, found in sorted((others | plain).items()):
        name = next(filter(None, found.groups()))
        if start in plain or not (_NOT_A_NAME.fullmatch(name) or _NOBODY.fullmatch(name)):
            yield Introduction(start, found.end(), name, start in plain)


def name_given(text: str) -> str | None:
    return next((each.name for each in introductions(text.replace("’", "'"))), None)


def proper_names(text: str) -> list[str]:
    """Capitalised words that open no sentence, and Chinese names that follow "I am"."""
    chinese = [name for name in _AFTER_I_AM.findall(text) if name in names_in(name)]
    return [
        name for name in (*_PROPER.findall(text), *chinese) if not _NOT_A_NAME.fullmatch(name) and content_terms(name)
    ]


def names_addressed(text: str, *, is_asked_for: bool) -> list[str]:
    """The names that a sentence greets, or gives as the listener's. If one `is_asked_for`, "It's Ana" will do."""
    found = [*_ADDRESSED.findall(text), *(_ANSWERED.findall(text) if is_asked_for else ())]
    names = [next(filter(None, groups)) for groups in found]
    names += [name for name in _CALLED_OUT.findall(text) if not is_chinese(name) or name in names_in(name)]
    return [name for name in names if not _NOT_A_NAME.fullmatch(name) and not _NOBODY.fullmatch(name)]


def is_chinese(name: str) -> bool:
    return any("\u3400" <= character <= "\u9fff" for character in name)


def pattern_of(names: Iterable[str]) -> re.Pattern[str]:
    """For folded text. Any part of a name will do, as will a Chinese name without its surname or its 小."""
    parts = {part for name in names for part in _PART.findall(fold(name[:_READ_CHARS]))}
    parts = (parts - _TITLES) or parts
    parts |= {part[-2:] for part in parts if len(part) in (3, 4) and is_chinese(part)} - _TITLES
    spelled = [re.escape(part) if is_chinese(part) else rf"(?<![a-z]){re.escape(part)}(?![a-z])" for part in parts]
    return re.compile("|".join(sorted(spelled, key=len, reverse=True)) or "(?!)")


class OwnNames:
    def __init__(self, anchors: Sequence[Anchor]) -> None:
        self.anchors = [anchor for anchor in anchors if anchor.type == "name"]
        self._pattern = pattern_of(anchor.content for anchor in self.anchors)

    def occur_in(self, text: str) -> bool:
        return bool(self._pattern.search(fold(text)))

    def removed_from(self, text: str) -> str:
        return self._pattern.sub(" ", fold(text))

    def share_script_with(self, name: str) -> bool:
        """If not, the name may be the persona's own, translated."""
        return any(is_chinese(anchor.content) == is_chinese(name) for anchor in self.anchors)
