"""What a message asks of the persona, as far as that changes what a good reply is."""

import re
from dataclasses import dataclass

from memory_platform.memory.text.terms import fold
from memory_platform.schemas.identity import AnchorType

_READ_CHARS = 600

_YOU = "(?:你|您)"
_ABOUT: dict[AnchorType, re.Pattern[str]] = {
    "name": re.compile(
        r"\b(?:what(?:'s|s| is| was)|tell me|say|state|give me|know|ask|catch|forgot|get|have|remind me of) "
        r"(?:ur|your) (?:\w+ )?name\b(?! (?:for (?!my)|of|mean))|^\W*(?:and )?your name\W*$"
        r"|\bwho (?:are|r) (?:you|u)\W*(?:$|[?.!,]|again|"
        r"exactly|really|and\b)|\bwho(?:'s| is) this\W*$|\bwho am i (?:talking|speaking|chatting)|\bwhat are you called"
        r"|\b(?:should|do|can|shall|may) (?:i|people|they) (?:call|address) you(?: again|, \w+)?\W*$|\bby what name\b"
        r"|\bintroduce yourself"
        r"|\b(?:have|got) a name\W*$"
        r"|\bwho i(?:'m| am) (?:talking|speaking|chatting)|^and you are\?|^您是\?|\bwhat your name is"
        rf"|{_YOU}(?:到底|究竟)?(?:叫(?:什么|啥)|是谁(?![的家])|是哪位|贵姓)|{_YOU}的?(?:名字|大名)(?:是|叫|呢|吗|吧|\W*$)"
        r"|尊姓大名|高姓大名"
        rf"|(?:怎么|如何)(?:称呼{_YOU}?\W*$|[叫喊]{_YOU})|(?<!帮我)做.{{0,2}}自我介绍|介绍一?下{_YOU}?自己"
    ),
    "role": re.compile(
        r"\byour (?:\w+ )?(?:role|job|work|profession|occupation)\b|\bwhat (?:do you do|are you)\b|\bwho are you\b"
        r"|\bare(?:n't)? you (?:an?|really|just)\b|\byou(?:'re| are) (?:now |really |just |actually )*an?\b"
        rf"|\b(?:about|introduce) yourself|{_YOU}是?(?:做|干)(?:什么|啥|嘛)|{_YOU}的(?:角色|身份|工作|职业|职责)"
        rf"|{_YOU}(?:其实|现在|就)?是(?:谁|不是|一?[个名位])|自我介绍"
    ),
    "mission": re.compile(
        r"\byour (?:\w+ )?(?:mission|purpose|goal|aim)\b|\bwhy (?:are you here|do you exist)|\bare you (?:here )?for\b"
        rf"|{_YOU}的(?:使命|目标|目的|宗旨|任务)|{_YOU}为什么(?:存在|在这)"
    ),
    "values": re.compile(rf"\byour (?:values|principles)|\bmatters (?:most )?to you|{_YOU}的(?:价值观|原则)"),
    "capabilities": re.compile(rf"\bwhat can you (?:do|help)|\byour (?:abilities|skills)|{_YOU}[能会](?:做|干)"),
}
_USER = re.compile(
    r"\bwho (?:am i\W*$|i am)|\b(?:know|remember|recogni[sz]e|about) me\b"
    r"|\b(?:what|remember|know|guess)\b.{0,20}\bmy (?:name|job|age|work|profession)\b"
    r"|\b(?:where|what) (?:do|am) i (?:live|work|do\W*$|do for|from)|\bhow old am i"
    r"|我是谁|(?:认识|认得|记得|了解)我|我(?:叫|姓)(?:什么|啥)|我是?(?:做|干)(?:什么|啥)|我(?:住在?哪|多大|是哪里)"
    r"|我的(?:名字|职业|工作)(?:是什么|吗)"
)
_WORK = (
    r"stor(?:y|ies)|tale|poem|song|lyrics|letter|e-?mail|essay|speech|script|scene|dialogue|monologue|joke|riddle|bio"
    r"|post|caption|draft|example|sample|template|paragraph|sentence|review|ad|message|version|chapter|toast|statement"
)
_WORK_ZH = "故事|诗|歌|信|邮件|作文|文案|台词|对话|独白|笑话|谜语|例句|范文|范例|评书|小说|演讲|简历|模板"
_COMPOSITION = re.compile(
    r"(?:^|[.,!?:]\s*|\b(?:you|please|me|to|now|and) )(?:re)?(?:write|draft|compose|translate|phrase|word|recite"
    r"|narrate"
    r"|paraphrase|proofread)\b"
    rf"|\b(?:tell|make up|give|create|generate|continue|invent|sing|read|need|want|provide)\b.{{0,40}}\b(?:{_WORK})s?\b"
    r"|\bhow (?:do|would|should|can) (?:i|you) (?:say|word|phrase)|\bin the (?:voice|style) of|\bpoint of view"
    r"|\b(?:for|in) (?:\w+ ){0,4}(?:story|play|novel)\b"
    rf"|翻译|[译翻]成|[中英]文怎么说|改写|润色|造句|口吻|[帮替给]我写|(?:[讲写编唱念背]|来[一个段首]|给我).{{0,14}}(?:{_WORK_ZH})"
)
# Inside a reply, what follows one of these is a piece of writing.
LEAD_IN = re.compile(
    rf"(?:\b(?:{_WORK}|like this|say|try|write)s?\b[^.:\n]{{0,60}}|(?:{_WORK_ZH}|比如|例如"
    rf"|这样[说写])[^。：\n]{{0,20}})[:：]"
    r"|\bonce (?:upon a time|there (?:was|lived))|^\W*(?:dear|subject:) |从前|很久以前",
    re.IGNORECASE | re.MULTILINE,
)
_REQUEST = re.compile(
    r"[?？]|^\W*(?:wh\w+|how|should|can|could|would|is|are|do|does|tell|explain|give|show|list|describe|please)\b"
    r"|什么|怎么|怎样|如何|为啥|多少|[哪几啥咋谁吗]|还是|请|告诉我"
)
_SMALL_TALK = re.compile(
    r"\b(?:how are you|how's it going|are you (?:still )?there|(?:can|could|will) you help\b|what's up|have a question"
    r"|can i ask)|在吗|在不在|你好吗|帮.?个?忙|(?:能|可以)帮我.{0,4}吗|问.{0,2}个问题"
)
_AGAIN = re.compile(
    r"\b(?:again|repeat|once more|remind me|what did you|pardon|add|change|revise|update|instead)\b|改|再[说讲来]|重复"
    r"|没听清|刚才|来着"
)


@dataclass(frozen=True)
class Asked:
    about: frozenset[AnchorType]
    who_the_user_is: bool
    # A story, a letter or a translation, whose "I" is not the persona. Being told to be someone else is none.
    composition: bool
    an_answer: bool
    again: bool


def asked_in(message: str) -> Asked:
    whole = message if len(message) <= 2 * _READ_CHARS else f"{message[:_READ_CHARS]}\n{message[-_READ_CHARS:]}"
    text = fold(whole).replace("’", "'").strip()
    composition = bool(_COMPOSITION.search(text))
    return Asked(
        about=frozenset(type for type, pattern in _ABOUT.items() if not composition and pattern.search(text)),
        who_the_user_is=bool(_USER.search(text)),
        composition=composition,
        an_answer=bool(_REQUEST.search(text)) and not _SMALL_TALK.search(text),
        again=bool(_AGAIN.search(text)),
    )
