"""The word lists behind summaries. They are model-written, and fitted to no data."""

import re

from memory_platform.memory.text.terms import terms

# Small talk, praise and all-purpose verbs: they say nothing of what a passage is about.
SMALL_TALK = frozenset(
    terms("""
    absolutely actually agree ah almost already always amazing anyone anything anyway appreciate around ask away awesome
    aw back bad beautiful best better big bit bye chat check cheers come congrats congratulations cool course cute day
    definitely different enjoy enough especially even everyone everything exactly excited exciting experience fantastic
    feel find fine fun get give glad go gonna good gotta great guess ha haha happen happy hard hear hello help hey hi hm
    hope idea image important incredible inspiring interesting keep kind kinda know lately let life like little lol long
    look lot love lovely luck make maybe mean might moment
    near need never new next nice nothing oh ok okay one people
    perfect photo pic picture please pretty probably proud put quite recently right say see seem share since someone
    something soon sorry sound special stay still stuff super sure sweet take talk tell thank thing think time totally
    tough true try use wait wanna want way well whoa wish woah wonderful wow ya yay yeah yep yes yup
    """)
)
# A pair of Chinese characters with one of these in it is seldom a word of substance.
FUNCTION_CHARACTERS = frozenset("的了是在我你您他她它们这那有和就都也还很吗呢吧啊呀哦嗯哈么个不没要把被着过得给又太说")

FIRST_PERSON = re.compile(r"\b(?:i|me|my|we|our|us)\b|[我咱俺]", re.I)
SECOND_PERSON = re.compile(r"\b(?:you|your|ya|u)\b|[你您]", re.I)
QUESTION = re.compile(r"[?？]\W*$|[吗呢][。！]?$")
NEGATION = re.compile(r"\b(?:not|no|never|cannot|without)\b|n['’]t\b|[不没未](?![错少])", re.I)
# A sentence that opens so leans on the one before it.
LEANING = re.compile(r"(?:it|its|that|this|these|those|they|he|she|there|here|both|what|such)\b|[它他她这那]", re.I)
TIME = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|(?:last|next|this) (?:night|week|weekend|month|year|summer|winter)"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|january|february|(?-i:March|May)|april|june|july|august|september"
    r"|october|november|december)\b|[昨今明前后去][天年晚]|[上下]+个?(?:周[一二三四五六日]?|月)|(?:周|星期)[一二三四五六日]",
    re.I,
)
NUMBER = re.compile(
    r"\d+(?:[.,:/-]\d+)*|\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty|thirty|forty|fifty"
    r"|sixty|seventy|eighty|ninety|hundred|thousand|million)\b"
    r"|[一二两三四五六七八九十百千万]{2,}|[二两三四五六七八九十](?=[个天年月周岁点次人只斤元块])",
    re.I,
)

PLEASED = re.compile(
    r"\b(?:happ(?:y|ier|iest)|glad|joy\w*|lov(?:e|ed|ely|ing)|excit\w+|thrill\w+|proud|grateful|thankful|relie(?:f|ved)"
    r"|hopeful|calm|peace\w*|wonderful|delight\w*|cheerful|content|confident|laugh\w*|smil\w+|great|good|fantastic)\b"
    r"|开心|高兴|快乐|幸福|兴奋|自豪|感激|踏实|轻松|满足|期待|舒服|愉快|安心",
    re.I,
)
PAINED = re.compile(
    r"\b(?:sad\w*|lonel\w+|miserable|depress\w+|anxi\w+|afraid|scared|angry|furious|cr(?:y|ied|ying)|grie\w+|hopeless"
    r"|exhausted|awful|terrible|worr\w+|stress\w*|hurts?|hate\w*|upset|empty|numb|dread\w*|unhappy|ashamed|gloomy)\b"
    r"|难过|伤心|孤独|焦虑|害怕|生气|绝望|痛苦|崩溃|失眠|沮丧|委屈|烦|哭|压抑|郁闷|难受|放弃",
    re.I,
)

# What people report when life moves on, and lesser things that they report having done.
_DEEDS = (
    "accepted|adopted|applied|began|became|enrolled|founded|graduated|joined|launched|left|lost|married|moved|opened"
    "|passed|published|quit|relocated|resigned|retired|signed|started|switched|won"
)
_DOINGS = "bought|broke|built|found|got|made|met|ran|sold|took|went|wrote"
# What befalls people, as against what they do.
FORTUNES = "died|passed away|born|diagnosed|engaged|pregnant|promoted|divorced|fired|laid off|broke up"
CHINESE_DEEDS = (
    "搬[到回去进家]|辞[职掉了]|入职|跳槽|退休|毕业|考[上进]|结婚|离婚|分手|怀孕|出生|去世|确诊|住院|裁员|失业|开张|创业"
    "|领养|收养|加入|转行|报名"
)
CHINESE_DOINGS = "开始|决定|参加|买了|卖了|养了|开了|写了|学会|完成|去了|种了"
CHANGE = re.compile(rf"\b(?:{_DEEDS}|{FORTUNES})\b|{CHINESE_DEEDS}", re.I)
DOING = re.compile(rf"\b(?:{_DOINGS}|[a-z]{{3,}}ed)\b|{CHINESE_DOINGS}", re.I)

# Something that is still to come, and further off than the next few hours.
PLAN = re.compile(
    r"\b(?:next (?:week|weekend|month|year|\w+day)|remind me|plan(?:ning)? (?:to|on|a)|appointment|upcoming)\b"
    r"|下+个?(?:周|星期|月)|明年|提醒我|打算|计划",
    re.I,
)

# What must not be in a title, whoever wrote it: medicines, diagnoses, sex and debt.
INTIMATE = re.compile(
    r"\b(?:\w+(?:xetine|traline|lopram|faxine|zepam|zolam|tyline|zapine|tiapine|peridone|prazole|statin|formin|cillin"
    r"|mycin|pril|sartan|olol|afil|ovir|glutide|codone|trigine|propion|phenidate)|antidepressants?|ssris?|prozac|zoloft"
    r"|lexapro|xanax|valium|adderall|ritalin|wellbutrin|lithium|ozempic|viagra|insulin|ventolin|inhalers?|methadone|hrt"
    r"|chemo\w*|ivf|miscarr\w+|abortion|infertil\w+|hiv|herpes|st[di]s?|cancer|tumou?rs?|diabet\w+|asthma|epilep\w+"
    r"|depress(?:ed|ion)|bipolar|schizo\w+|ptsd|adhd|ocd|anorexi\w+|bulimi\w+|panic attacks?|suicid\w+|self-harm"
    r"|overdose|rehab|alcoholi[cs]m?|sex|porn\w*|erectile|rap(?:e|ed)|debts?|bankrupt\w*|passwords?|(?-i:PIN))\b"
    r"|舍曲林|西汀|西酞普兰|法辛|西泮|唑仑|氮平|硫平|他汀|双胍|霉素|胰岛素|安眠药|避孕|抑郁|焦虑症|躁郁|双相|精神分裂|自杀|自残"
    r"|流产|堕胎|不孕|艾滋|性病|癌|肿瘤|化疗|糖尿病|哮喘|癫痫|性生活|出轨|欠债|负债|欠了|破产|密码",
    re.I,
)
# A message with one of these may hold such a thing under a name that no list has.
CONFIDING = re.compile(
    r"\b(?:diagnos\w+|prescri\w+|medic(?:ine|ation)s?|meds|pills?|tablets|dos(?:e|age)s?|\d+ ?mg|symptoms?"
    r"|my (?:doctor|gp|therapist|psychiatrist)|the doctor|therapy|surgery|disorder|syndrome|disease|pregnan\w+|affair"
    r"|cheat(?:ed|ing) on|abus\w+|addict\w*|a secret|(?:never|don['’]t|haven['’]t) (?:told|tell)|between us"
    r"|side effects?|pain ?killers?|antibiotics?)\b"
    r"|医生|大夫|确诊|诊断|吃药|服药|服用|开药|药物|处方|剂量|副作用|手术|住院|病|症|怀孕|秘密|没敢告诉|别告诉|亏了",
    re.I,
)

# Nouns by the dictionary that name no topic: times, amounts, stand-ins, and words that are mostly verbs or adjectives.
VAGUE_WORDS = frozenset(
    """
    morning afternoon evening night noon midnight week weekend month year hour minute second while past future present
    beginning start end ending middle rest half part piece couple bunch ton few plenty amount number rate level point
    side top bottom front inside outside place area spot type sort case fact reason sense matter issue problem question
    answer topic subject option choice chance opportunity example detail difference result process situation step
    person guy man woman everybody somebody nobody anybody other self name word line world favorite favourite fan
    blast pleasure plan goal try break change feeling thought mind heart opinion interest impact effect value variety
    start stop turn need use reach set round go look must worst least most first last usual whole total general
    particular specific normal regular main major minor basic current original real actual entire certain
    doing going getting being having making taking trying looking coming saying thinking meaning
    memory attention extra bother support estimate girl boy experience
    body dollar drive character tool member sale
    mood vibe journey aspect importance lot list kind deal shot tip recommendation suggestion advice
    东西 事情 时候 时间 问题 地方 感觉 样子 方面 情况 办法 原因 有点 大家 个人 意思 名字 结果 机会 想法 特点 主要 内容
    """.split()  # noqa: SIM905
)
BEFORE_A_NOUN = frozenset("a an the my our some any of for with in on at from about no every".split())  # noqa: SIM905
# As people type them. The dictionary has none of these.
CHAT_WORDS = frozenset(
    """
    im ive id ill dont didnt doesnt cant couldnt wouldnt wont isnt wasnt arent havent hasnt thats theres gonna wanna
    gf bf etc cafe prep
    gotta kinda ok okay yeah oh hey hi wow tv app apps online email since although though unless whether without within
    onto upon toward towards among via everything everyone everybody something someone anything anyone nothing
    """.split()  # noqa: SIM905
)


def is_private(text: str) -> bool:
    return bool(INTIMATE.search(text) or CONFIDING.search(text))
