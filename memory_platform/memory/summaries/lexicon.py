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
POINTING = re.compile(r"\b(?:it|that|this|these|those|them|him|her|here|there)\b|[它这那…]", re.I)
REALISING = re.compile(
    r"\b(?:reali[sz]\w+|learn(?:ed|t)|taught me|showed me|underst(?:and|ood) now|turns out|found out)\b"
    r"|明白了|意识到|学会了|懂得了|[我才]发现",
    re.I,
)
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

# What people report when life moves on, each with the form that it takes in a stage's name.
_DEEDS = """
    accepted:accepting adopted:adopting applied:applying began:beginning became:becoming enrolled:enrolling
    founded:founding graduated:graduating joined:joining launched:launching left:leaving lost:losing married:marrying
    moved:moving opened:opening passed:passing published:publishing quit:quitting relocated:relocating
    resigned:resigning retired:retiring signed:signing started:starting switched:switching won:winning
"""
_DOINGS = """
    attended:attending bought:buying broke:breaking built:building created:creating decided:deciding
    finished:finishing found:finding got:getting hosted:hosting learned:learning made:making met:meeting
    organized:organizing painted:painting planted:planting played:playing ran:running sold:selling took:taking
    traveled:traveling travelled:travelling tried:trying visited:visiting volunteered:volunteering went:going
    wrote:writing
"""
# What befalls people, as against what they do.
FORTUNES = "died|passed away|born|diagnosed|engaged|pregnant|promoted|divorced|fired|laid off|broke up"
DEEDS = dict(pair.split(":") for pair in _DEEDS.split())
DOINGS = dict(pair.split(":") for pair in _DOINGS.split())
CHINESE_DEEDS = (
    "搬[到回去进家]|辞[职掉了]|入职|跳槽|退休|毕业|考[上进]|结婚|离婚|分手|怀孕|出生|去世|确诊|住院|裁员|失业|开张|创业"
    "|领养|收养|加入|转行|报名"
)
CHINESE_DOINGS = "开始|决定|参加|买了|卖了|养了|开了|写了|学会|完成|去了|种了"
CHANGE = re.compile(rf"\b(?:{'|'.join(DEEDS)}|{FORTUNES})\b|{CHINESE_DEEDS}", re.I)
DOING = re.compile(rf"\b(?:{'|'.join(DOINGS)}|[a-z]{{3,}}ed)\b|{CHINESE_DOINGS}", re.I)
