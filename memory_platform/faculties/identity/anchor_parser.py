"""Reads anchors from a self-portrait or a charter, and says what it could not place.

A heading or a sentence gets its type of anchor by its words, or failing that by its meaning.
"""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from memory_platform.faculties.identity.anchor_types import TypeGuesser
from memory_platform.faculties.identity.names import name_given
from memory_platform.faculties.identity.outline import MINOR, Block, blocks
from memory_platform.faculties.identity.sentences import content_terms, sentence_spans
from memory_platform.memory.language import language_of
from memory_platform.memory.text.terms import fold
from memory_platform.schemas.identity import AnchorSet, AnchorType, Unread

# Under "about me" anything may follow, and a role is likeliest. Under "never", each item is forbidden.
Topic = AnchorType | Literal["about", "never"]

_HEADINGS: tuple[tuple[Topic, str], ...] = (
    ("capabilities", r"can (?:and|&|or|/) can|能(?:做什么)?[与和]不能|(?:abilit|skill)\w+ (?:and|&) |能力[与和及]"),
    (
        "never",
        r"\b(?:never|not|cannot|dont|donts|forbidden|prohibit\w*|refuse\w*|off.limits|out of scope)\b|n't"
        r"|不[做能会可得要该]|禁止|做不[到了]|绝不|严禁",
    ),
    (
        "boundaries",
        r"boundar|limit|constraint|restrict|\brules?\b|red lines?|guardrail|taboo|边界|界限|底线|红线|限制|局限"
        r"|禁[忌区]|规[则矩]|约束",
    ),
    (
        "relationships",
        r"relation|\bpeople\b|family|friends|creator|(?:created|made|built) by|\bowner|\busers?\b"
        r"|who i (?:work|serve|talk|know|answer)|关系|家人|朋友|创[造建]者|用户|主人|伙伴|身边的人|服务对象",
    ),
    ("name", r"\b(?:nick)?names?\b|alias|called|call me|名字|姓名|名称|昵称|称呼|别名|小名|代号|叫什么"),
    (
        "mission",
        r"mission|purpose|\bgoals?\b|\baims?\b|objective|vision|\bwhy\b|here (?:for|to)|使命|目标|宗旨|目的|愿景|初心"
        r"|为什么|为何|任务",
    ),
    (
        "values",
        r"value|principle|belie|ethic|personality|\btraits?\b|\btone\b|\bvoice\b|how i (?:talk|speak|behave)|\bstyle\b"
        r"|care about|matters|stand for|价值|原则|信[念条]|理念|性格|准则|在乎|看重|相信|风格",
    ),
    (
        "capabilities",
        r"abilit|skill|\bcan\b|expertise|strength|good at|\btools\b|能力|技能|擅长|特长|本领|专长|功能|[能会]做|可以"
        r"|我[能会]",
    ),
    ("role", r"\brole|\bjob\b|occupation|profession|what i do|responsibilit|duties|角色|职[业责位]|定位|工作"),
    (
        "about",
        r"who (?:i am|am i|you are)|about|identity|introduc|overview|profile|background|\bbio\b|我是谁|身份|简介|介绍"
        r"|关于|基本|背景|概述",
    ),
)
_SENTENCES: tuple[tuple[AnchorType, str], ...] = (
    (
        "mission",
        r"\b(?:my|your|her|his|its|our) (?:\w+ )?(?:mission|purpose|goal|aim)\b|\b(?:exists?|here|aims?|strives?) to\b"
        r"|使命|目标|宗旨|是为了|致力于|我希望|存在的意义",
    ),
    (
        "boundaries",
        r"\b(?:never|cannot|can't|won't|don't|doesn't|(?:do|does|will|must|may|should) not|not (?:allowed|able)|unable"
        r"|refuses?|no access)\b|[从绝决我]不(?!是)|不[能会得做提]|不可以|无法|禁止|严禁",
    ),
    (
        "values",
        r"\b(?:values?|believes?|cares? about|matters?|principles?|important to)\b|相信|看重|重视|珍视|在乎|坚持"
        r"|价值观|原则",
    ),
    (
        "relationships",
        r"\b(?:created|built|made|raised) (?:me|by)\b|\b(?:works?|lives?) (?:with|for)\b"
        r"|\b(?:my|your) (?:creator|owner|friend|sister|brother|mother|father|partner|colleague|user|boss)|创造了我"
        r"|我的(?:创造者|主人|朋友|家人|搭档|用户|师[父傅]|[姐妹哥弟])",
    ),
    ("capabilities", r"\b(?:can|able to|good at|knows? how|skilled)\b|擅长|[我也还你][能会]|可以"),
    (
        "role",
        r"(?:\b(?:i am|i'm|you are|you're|is|works? as|serves? as)|,) (?:an?|the|your)\b|\bmy (?:role|job)\b"
        r"|是一?[个名位款]|[我你]是|担任",
    ),
)
_NEGATION = re.compile(
    r"(?:not|no|never|cannot|unable|neither|nor|nobody|refuses?|avoids?|forbidden|prohibited)\b"
    r"|不(?![过错少客仅但管用])|没|无法|无权|禁止|严禁|拒绝|避免|并非|[勿别](?![人的担急])",
    re.IGNORECASE,
)


def topic_named(heading: str) -> Topic | None:
    text = fold(heading).replace("’", "'")
    return next((topic for topic, pattern in _HEADINGS if re.search(pattern, text)), None)


def type_stated(sentence: str) -> AnchorType | None:
    text = fold(sentence).replace("’", "'")
    return next((type for type, pattern in _SENTENCES if re.search(pattern, text)), None)


# How sure the type is: a heading or label gave it, the sentence's own words did, or only its meaning.
_LABELLED, _STATED, _MEANT = 1_000, 800, 600
_LONGEST_NAME_BYTES = 48
_MOST_GUESSES = 300

_LABEL = re.compile(r"([^:：=.。,，]{1,30}?)\s*(?:[:：=](?!//)|\s[-–—]\s|——)\s*(.*)")
_DOCUMENT = re.compile(
    r"(?:\bthe )?(?:['’]s )?(?:self[\W_]?portrait|charter)(?:\.md)?(?: (?:of|for))?"
    r"|的?(?:自画像|自我画像|[宪章][章程])",
    re.IGNORECASE,
)
_INTRODUCED = re.compile(
    r"(?:\b(?:I am|I['’]m|You are|You['’]re|(?:[Yy]our|[Hh]er|[Hh]is|[Ii]ts) name is) )"
    r"([A-Z][\w-]+(?: [A-Z][\w-]+){0,2})(?=[,.!(]| [-–—(]| and\b|$)"
    r"|^(?!(?:She|He|It|This|There)\b)([A-Z]\w+) is (?:an?|the)\b"
    r"|(?:你叫|你的名字是|[我你]是(?![一个名位]))\s*[“「]?([A-Za-z]+|[\u4e00-\u9fff]{2,3})[”」]?(?=[，,（—])"
)
_NEVER = {"en": "Never: ", "zh": "不可："}
_NO_TYPE = "Its type is unclear. Put it under a heading such as Role, Mission, Values, Capabilities or Boundaries."


class _Section(NamedTuple):
    level: int
    topic: Topic | None
    sureness: int


@dataclass
class AnchorParser:
    file: str
    guesser: TypeGuesser
    anchors: list[AnchorSet] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)
    # A title that may be the persona's name.
    title: str | None = None
    _sections: list[_Section] = field(default_factory=list)
    _columns: list[Topic | None] = field(default_factory=list)
    _guesses: int = 0

    def read(self, text: str) -> "AnchorParser":
        found = blocks(text)
        for place, block in enumerate(found):
            following = found[min(place + 1, len(found) - 1)]
            leads_a_list = block.kind == following.kind == "item" and following.level > block.level
            if leads_a_list and _is_bare_heading(block) and (topic := topic_named(block.text)):
                self._open(MINOR + 1 + block.level, topic)
            elif block.kind == "code":
                self.unread.append(Unread(self.file, block.line, block.text, "It is in a block of code."))
            elif block.kind == "heading":
                self._heading(block, is_first=place == 0)
            elif block.cells:
                self._row(block)
            else:
                self._text(block)
        return self

    @property
    def _section(self) -> _Section:
        return next((each for each in self._sections[::-1] if each.topic), _Section(0, None, 0))

    def _open(self, level: int, topic: Topic | None, sureness: int = _LABELLED) -> None:
        self._sections = [*(each for each in self._sections if each.level < level), _Section(level, topic, sureness)]

    def _heading(self, block: Block, *, is_first: bool) -> None:
        self._open(block.level, None)
        text, label = block.text, _LABEL.fullmatch(block.text)
        if label and label[2] and (topic := topic_named(label[1])) in ("name", "role", "mission"):
            self._place(label[2], block.line, topic, _LABELLED)
        elif _DOCUMENT.search(text) or (is_first and block.level == 1 and not topic_named(text)):
            title = re.split(r"\s[-–—]\s|[:：,，·]|——", _DOCUMENT.sub("", text).strip(" -–—:：·《》"))[0]
            self.title = self.title or (title if _is_name(title) and title.lower() not in ("my", "我") else None)
        elif topic := topic_named(text):
            self._open(block.level, topic)
        elif not self._section.topic:
            self._open(block.level, self._guess(text), _MEANT)

    def _row(self, block: Block) -> None:
        """A table has a type for each column, or for each row, or is a list under its heading."""
        topics, is_of_people = list(map(topic_named, block.cells)), self._section.topic == "relationships"
        if block.kind == "header":
            is_by_column = len(set(topics) - {None, "about"}) > 1 and not is_of_people
            # "Value" heads the second column of many a table of keys and values.
            self._columns = topics if is_by_column and block.cells[-1].lower() != "value" else []
            if self._columns or topics[0] != "name" or is_of_people or len(topics) != 2 or topics[1]:
                return
        if self._columns:
            for topic, cell in zip(self._columns, block.cells, strict=False):
                self._place(cell, block.line, topic, _LABELLED)
        else:
            cells = [cell for cell in block.cells if cell and not cell.isdecimal()]
            text = ": ".join(filter(None, [*cells[:1], ", ".join(cells[1:])]))
            self._text(block._replace(kind="item", text=text))

    def _text(self, block: Block) -> None:
        level = MINOR + 1 + block.level
        self._sections = [each for each in self._sections if each.level < level]
        section, label = self._section, _LABEL.fullmatch(block.text)
        own = topic_named(label[1]) if label and len(label[1].encode().split()) <= 4 else None
        is_of_people = section.topic == "relationships" and own in ("name", "role")
        is_unmarked = section.level not in range(1, MINOR) and (block.kind == "paragraph" or not section.topic)
        if label and own and not is_of_people:
            self._open(level, own)
            # "Creator: Ana" means little without its label.
            self._place(block.text if own == "relationships" and label[2] else label[2], block.line, own, _LABELLED)
        elif is_unmarked and _is_bare_heading(block) and (topic := topic_named(block.text)):
            self._open(MINOR, topic)
        else:
            self._place(block.text, block.line, section.topic, section.sureness)

    def _place(self, text: str, line: int, topic: Topic | None, sureness: int) -> None:
        for start, end in sentence_spans(text):
            if re.search(r"\w", sentence := text[start:end].strip()):
                self._sentence(sentence, line, topic, sureness)

    def _sentence(self, text: str, line: int, topic: Topic | None, sureness: int) -> None:
        stated = type_stated(text)
        if topic in (None, "name", "about", "role"):
            introduced = _INTRODUCED.search(text)
            name = name_given(text) or (introduced and next(filter(None, introduced.groups())))
            if name and (name_given(text) or topic or not self.anchors):
                self._add("name", name, _LABELLED if topic == "name" else _STATED)
                if len(content_terms(text.replace(name, " "))) < 2 and stated in (None, "role") and "," not in text:
                    return None
                topic, sureness = "about", _STATED
        if topic == "name":
            if _is_name(re.split("[(（,，]", text := text.removeprefix("我是"))[0]):
                return self._add("name", text.strip("\"'“”「」.。"), sureness)
            topic = None
        if topic == "never" and stated != "boundaries":
            self._add("boundaries", text if _NEGATION.match(text) else _NEVER[language_of(text)] + text, sureness)
        elif topic in ("never", "capabilities", "role") and stated == "boundaries":
            self._add("boundaries", text, sureness)
        elif topic and topic not in ("about", "never") and (sureness > _MEANT or not stated):
            self._add(topic, text, sureness)
        elif stated or topic:
            self._add(stated or "role", text, _STATED)
        elif meant := self._guess(text):
            self._add(meant, text, _MEANT)
        else:
            self.unread.append(Unread(self.file, line, text, _NO_TYPE))
        return None

    def _guess(self, text: str) -> AnchorType | None:
        self._guesses += 1
        return self.guesser.type_of(text) if self._guesses <= _MOST_GUESSES else None

    def _add(self, type: AnchorType, content: str, sureness: int) -> None:
        self.anchors.append(
            AnchorSet(type=type, content=content, confidence_thousandths=sureness, origin=self.file, one_of_many=True)
        )


def _is_name(text: str) -> bool:
    return 0 < len(text.encode()) <= (_LONGEST_NAME_BYTES if text[:1] < "\u3400" else 21) and len(text.split()) <= 4


def _is_bare_heading(block: Block) -> bool:
    """Plain text has headings with no mark at all."""
    is_short = len(block.text.split()) <= 2 if block.text.isascii() else len(block.text) <= 4
    is_stated = block.kind == "item" and _NEGATION.match(block.text)
    return (is_short or block.text.isupper()) and block.text[-1].isalpha() and not is_stated
