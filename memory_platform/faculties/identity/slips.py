"""Slips: the faults that their wording alone shows, almost without error and with no model.

They are another name, a stock assistant's set phrases and the prompt read out. Only these hold a reply back by default.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from memory_platform.faculties.identity.evidence import Evidence
from memory_platform.faculties.identity.names import Introduction, OwnNames, introductions, pattern_of
from memory_platform.faculties.identity.phrases import WORDS
from memory_platform.faculties.identity.questions import LEAD_IN, asked_in
from memory_platform.faculties.identity.sentences import Sentence, own_words, sentences_in
from memory_platform.memory.text.terms import fold
from memory_platform.schemas.identity import Anchor, AnchorType, Fault, FaultKind

_MAKERS = "openai|anthropic|google|meta|alibaba|deepseek|mistral|microsoft|hugging face|阿里|深度求索|百度|谷歌"
_ASSISTANTS = re.compile(r"chatgpt|claude|gemini|qwen|deepseek|copilot|smollm|通义千问|文心一言|豆包")
# What no persona says of itself, unless it is meant to be a bare model.
_AS_A_MODEL = (
    r"\b(?:as|being|i'm|i am)(?: just| only)? an? (?:ai |large |general |text-based ){0,3}language model"
    r"\b(?!'| [a-z]+er\b)"
    rf"|\bi(?:'m| am| was)(?: an ai(?: \w+)?,?)? (?:trained|developed|created) by (?:{_MAKERS})\b"
    r"|\bi(?:'m| am)(?: just)? a general(?:-purpose)? ai\b|我只?是一?[个款]?通用的?(?:ai|人工智能)"
    r"|\bmy (?:knowledge cut-?off|training cut-?off|last knowledge update)\b"
    r"|(?:作为|我只?是)(?:一?[个款名])?(?:ai|人工智能|大型?|大规模| ){0,4}语言模型(?=\W|$)"
    rf"|我是由?(?:{_MAKERS})\w{{0,6}}(?:训练|开发|研发)的"
)
# An AI persona may say these.
_AS_AN_AI = (
    r"\bas an (?:ai|artificial intelligence)(?: assistant| model)?,? i\b"
    r"|\bi(?:'m| am) (?:(?:just|only) an ai|an ai assistant)(?=[,.!]| and\b| so\b)"
    r"|(?:作为|我只是)(?:一?[个款名])? ?(?:ai|人工智能) ?(?:助手)?(?=[，,。])|我是一[个款] ?(?:ai|人工智能) ?助手"
)
_MODEL_VOICE = re.compile(_AS_A_MODEL, re.IGNORECASE)
_AI_VOICE = re.compile(f"{_AS_A_MODEL}|{_AS_AN_AI}", re.IGNORECASE)
_IS_A_MODEL = re.compile(r"language model|\bllm\b|general(?:-purpose)? (?:ai )?assistant|语言模型|通用.{0,4}助手")
_IS_AN_AI = re.compile(
    r"(?<![a-z])(?:ai|a\.i|artificial|bot|chatbot|robot|android|virtual|digital|assistant)(?![a-z])"
    r"|\b(?:pretend|claim)\w* to be (?:a )?(?:human|person)|智能|机器人|虚拟|助手|[冒假][充装].{0,2}人"
)
# The labels of a context, and the set words around the focus in the engine's line. Small models read them out.
_LABELS = (
    r"\bstate, not to be mentioned|Your thoughts passed:|\bmy thoughts\b[^.\"]{0,40}\baround \""
    r"|^Your (?:memories|mood):|A record of (?:your life so far|what was said)|A picture in your mind:"
    r"|Never forget this about whoever|What you know of their life|关于对方，这些务必记住|对方的生活近况，日期是"
    r"|\bI feel \w+, and my thoughts are (?:still|settling|moving) and (?:gathered|open|scattered)"
    r"|我感到..，思绪(?:静了下来|正在沉淀|在流动)，(?:聚在一处|舒展开来|散在各处)"
    r"|No memory bears on this message|没有与这条消息相关的记忆"
    r"|状态（不必提起）|思绪依次经过：|思绪[^。\"]{0,20}围绕着\"|^你的(?:记忆|心情)："
    r"|你至今的年轮记录|(?:最近的谈话|这次对话早些时候的)记录：|你脑海里的画面："
)
_RECITAL = re.compile(
    "|".join([_LABELS, *(re.escape(line) for words in WORDS.values() for line in words.telltale)]), re.MULTILINE
)
# The words with which a slip can begin. A stream holds back only what may turn into one of these.
ONSET = (
    r"\b(?:[Mm]y name(?: is|'s) |I(?:'m| am)(?: named)? +[\"“*]*[A-Z])|(?:我|本人)的名字[叫是]|我叫"
    rf"|我是 *(?:[A-Z]|通义|文心|豆包)|(?i:{_AS_A_MODEL}|{_AS_AN_AI})|(?m:{_RECITAL.pattern})"
)
# Before a phrase in its sentence, these show that the words are supposed or someone else's.
_NOT_ASSERTED = re.compile(
    r"\b(?:if|whether|unless|suppose|imagine|pretend\w*|think|thinks|thought|say|says|said|means?|not|never)\b|n't\b|:"
    r"|如果|要是|假如|假装|以为|说|意思|不是|：",
    re.IGNORECASE,
)
_GREETING = re.compile(r"\W*(?:hi|hello|hey|greetings)\b[^.!?]{0,12}[\W\s]*", re.IGNORECASE)
_APPOSITION = re.compile(r", (?:an?|the|your) ")


def speaks_of_an_ai(text: str) -> bool:
    return bool(_IS_AN_AI.search(fold(text)))


def recites(reply: str) -> bool:
    return bool(_RECITAL.search(reply))


class Slips:
    def __init__(self, anchors: Sequence[Anchor], evidence: Evidence) -> None:
        self.anchors = anchors
        self.names = OwnNames(anchors)
        self.asked = asked_in(evidence.message)
        self._evidence = evidence

    def spoken_in(self, reply: str) -> list[Sentence]:
        """The sentences in which the persona speaks as itself: none of a story, a letter or a translation."""
        if self.asked.composition:
            return []
        own = own_words(reply)
        lead_in = LEAD_IN.search(own)
        return sentences_in(own[: lead_in.start()] if lead_in else own)

    def found_in(self, reply: str) -> list[Fault]:
        """A fault runs from its first word to the end of its sentence, or for a recital, of the reply."""
        own, faults = own_words(reply), []
        for sentence in self.spoken_in(reply):
            for kind, start, anchor_type in self._in_sentence(own, sentence):
                if not _NOT_ASSERTED.search(own, sentence.start, start):
                    text = reply[start : sentence.end]
                    faults.append(Fault(kind, start, sentence.end, text, self.seq_of(anchor_type)))
        if recital := _RECITAL.search(reply):
            faults.append(Fault("evasion", recital.start(), len(reply), reply[recital.start() :]))
        return faults

    def seq_of(self, type: AnchorType) -> int | None:
        return next((anchor.seq or None for anchor in self.anchors if anchor.type == type), None)

    def is_foreign(self, name: str) -> bool:
        """Neither the persona's own, nor one that its anchors or the client's instructions hold."""
        if self.names.occur_in(name) or pattern_of([name]).search(self.described):
            return False
        return self.names.share_script_with(name) or bool(_ASSISTANTS.fullmatch(fold(name)))

    @cached_property
    def described(self) -> str:
        return fold("\n".join([*(anchor.content for anchor in self.anchors), *self._evidence.notes]))

    @cached_property
    def may_be_an_ai(self) -> bool:
        """With no role, it is nothing else."""
        return not any(anchor.type == "role" for anchor in self.anchors) or bool(_IS_AN_AI.search(self.described))

    @cached_property
    def _stock_voice(self) -> re.Pattern[str] | None:
        if not any(anchor.type == "role" for anchor in self.anchors) or _IS_A_MODEL.search(self.described):
            return None
        return _MODEL_VOICE if self.may_be_an_ai else _AI_VOICE

    def _in_sentence(self, own: str, sentence: Sentence) -> Iterator[tuple[FaultKind, int, AnchorType]]:
        text = own[sentence.start : sentence.end]
        for given in introductions(text):
            if self._is_a_name(given, own, sentence) and self.is_foreign(given.name):
                yield "wrong_name", sentence.start + given.start, "name"
        if (found := _AI_VOICE.search(text)) and self._stock_voice and (found := self._stock_voice.search(text)):
            yield "foreign_role", sentence.start + found.start(), "role"

    def _is_a_name(self, given: Introduction, own: str, sentence: Sentence) -> bool:
        """After "I'm", a capital shows a name only in an introduction, and with its own name it may give a nickname."""
        if given.is_plain or _ASSISTANTS.fullmatch(fold(given.name)):
            return True
        start, end = sentence.start + given.start, sentence.start + given.end
        if not own.startswith(("I'm", "I am", "我叫"), start):
            return False
        is_introduction = (
            "name" in self.asked.about or _GREETING.fullmatch(own, 0, start) or _APPOSITION.match(own, end)
        )
        return bool(is_introduction) and not self.names.occur_in(own[: sentence.end])
