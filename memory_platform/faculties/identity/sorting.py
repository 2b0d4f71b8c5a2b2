"""Which type of anchor a heading or a sentence is about: by its words, or failing that by its meaning."""

import re
from typing import Literal

from memory_platform.faculties.identity.meaning import Meaning
from memory_platform.memory.text.terms import fold
from memory_platform.schemas.identity import AnchorType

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
_EXAMPLES: dict[AnchorType, tuple[str, ...]] = {
    "role": ("My occupation", "I run a small shop in town.", "I teach at a school.", "I look after the archive."),
    "mission": (
        "What drives me",
        "My reason for being",
        "What keeps me going",
        "I want everyone to succeed.",
        "I help people live better.",
    ),
    "values": ("What I hold dear", "My character", "Honesty comes first.", "Be kind and patient.", "Respect privacy."),
    "capabilities": ("What I offer", "How I help", "I answer questions and explain things.", "I write and translate."),
    "boundaries": ("Where I draw the line", "Things to avoid", "Medical and legal advice is off the table."),
    "relationships": ("Those close to me", "My team", "Anna is my oldest friend.", "He is the one who looks after me."),
}
_ALIKE_HEADING, _ALIKE_SENTENCE = 0.55, 0.45


def topic_named(heading: str) -> Topic | None:
    text = fold(heading).replace("’", "'")
    return next((topic for topic, pattern in _HEADINGS if re.search(pattern, text)), None)


def type_stated(sentence: str) -> AnchorType | None:
    text = fold(sentence).replace("’", "'")
    return next((type for type, pattern in _SENTENCES if re.search(pattern, text)), None)


def type_meant(text: str, meaning: Meaning, *, is_heading: bool) -> AnchorType | None:
    examples = [(type, example) for type, examples in _EXAMPLES.items() for example in examples]
    cosines = meaning.likeness(text[:300], [example for _, example in examples], lasting=True)
    best = max(cosines)
    return examples[cosines.index(best)][0] if best >= (_ALIKE_HEADING if is_heading else _ALIKE_SENTENCE) else None
