"""What kind of word a word is, by LemmInflect's English dictionary and by jieba's Chinese one."""

import re

from memory_platform.memory.summaries import lexicon
from memory_platform.memory.summaries.statements import content_words
from memory_platform.memory.summaries.word_tables import rows_for
from memory_platform.memory.text.terms import simplified
from memory_platform.schemas.lexicon import STOP_WORDS
from memory_platform.services.caches import remembered

_DERIVED = re.compile(r"\w{3}(?:tion|sion|ment|ness|ship|ity|ing|ism|hood)s?$")
# jieba takes many a rare word for a person's name. Nearly all real ones begin with one of these.
_SURNAMES = frozenset(
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何高林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘于蒋蔡余杜叶程苏魏吕丁任沈姚卢姜崔钟谭陆汪范金"
    "石廖贾夏韦付方白邹孟熊秦邱江尹薛闫段雷侯龙史陶黎贺顾毛郝龚邵万钱严覃武戴莫孔向汤常温康施文牛樊葛邢安齐易乔伍庞颜倪庄欧"
    "华小老阿"
)


@remembered(16_384)
def classes_of(word: str) -> frozenset[str]:
    """Such as NOUN, VERB, ADJ and ADV. Names, misspellings and most words of grammar have none."""
    rows = rows_for(word.lower(), "lemma_lu.csv.gz") + rows_for(word.lower(), "lemma_overrides.csv")
    return frozenset("AUX" if kind == "modal" else kind.upper() for kind, *_ in rows)


def plural_of(noun: str) -> str | None:
    """Of a noun in lower case."""
    rows = rows_for(noun, "infl_overrides.csv") + rows_for(noun, "infl_lu.csv.gz")
    plurals = [forms[0] for kind, *forms in rows if kind in ("NNS", "noun") and forms[0]]
    return plurals[0].split("/")[0].lower() if plurals else None


def is_ordinary(word: str) -> bool:
    """Whether it is an English word at all, and so need not be a name."""
    bare = word.lower().replace("’", "'").removesuffix("'s")
    if bare in STOP_WORDS or bare in lexicon.CHAT_WORDS or "'" in bare:
        return True
    # The dictionary lacks many words that are made from others.
    return bool(classes_of(bare) or classes_of(bare.removeprefix("re")) or _DERIVED.search(bare))


def is_concrete_noun(word: str) -> bool:
    """A noun that says what is being talked about, as "gym" does and "thing" doesn't."""
    lower = word.lower()
    if lower in lexicon.VAGUE_WORDS or lower.removesuffix("s") in lexicon.VAGUE_WORDS or not content_words(lower):
        return False
    return "NOUN" in classes_of(lower) and not (lexicon.TIME.fullmatch(lower) or lexicon.NUMBER.fullmatch(lower))


def is_name(word: str) -> bool:
    """For a word that doesn't open its sentence."""
    lower = word.lower()
    if not word.istitle() or not word.isalpha() or len(word) < 3:
        return False
    return lower not in lexicon.CHAT_WORDS and bool(content_words(word)) and not lexicon.TIME.fullmatch(word)


def is_chinese_name(word: str) -> bool:
    """For one that jieba has tagged as a name of some kind."""
    return word[0] in _SURNAMES or [tag for _, tag in chinese_words(word)] != ["nr"]


def chinese_words(text: str) -> list[tuple[str, str]]:
    """Each with jieba's tag, which begins with n for a noun and with v for a verb."""
    # Its dictionary takes 40 MB.
    import rjieba

    tagged: list[tuple[str, str]] = rjieba.tag(simplified(text))
    return tagged
