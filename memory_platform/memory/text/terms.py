"""The words of a text as search terms. The SQL function that tokenises a query takes the same steps."""

import hashlib
import re
import threading
import unicodedata

import Stemmer

from memory_platform.schemas.lexicon import IRREGULAR_FORMS, STOP_WORDS, simplifications
from memory_platform.services.caches import remembered

# Han, kana and hangul. With no spaces to go by, each character and each adjacent pair is a term.
UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_TOKEN = re.compile(rf"([{UNSPACED}]+)|([^\W_{UNSPACED}]+)")
_ACCENT = re.compile("[\u0300-\u036f]")
_CONTRACTION = re.compile(r"\b[a-z]+n['’]t\b|(?<=\w)['’](?:s|d|m|ll|re|ve)\b")
# Unicode doesn't take these apart into a plain letter and an accent.
_STROKED = str.maketrans(dict(zip("łøđðħıŧ", "loddhit", strict=True)) | {"ß": "ss", "æ": "ae", "œ": "oe", "þ": "th"})
_LONGEST_WORD = 64
_LONGEST_REMEMBERED = 16

_stemmer = Stemmer.Stemmer("english", 0)
_stemming = threading.Lock()


def terms(text: str) -> list[str]:
    """The terms in order, with repeats."""
    # No term spans white space, and most of what lies between has been seen before.
    return [
        term
        for chunk in fold(text).split()
        for term in (_remembered_terms if len(chunk) <= _LONGEST_REMEMBERED and chunk.isascii() else _terms_of)(chunk)
    ]


def _terms_of(chunk: str) -> tuple[str, ...]:
    found: list[str] = []
    for run, word in _TOKEN.findall(_CONTRACTION.sub("", chunk)):
        if run:
            found += run
            found += (run[start : start + 2] for start in range(len(run) - 1))
        elif word not in STOP_WORDS:
            found.append(_stem(word[:_LONGEST_WORD]))
    return tuple(found)


_remembered_terms = remembered(50_000)(_terms_of)


@remembered(100_000)
def term_id(term: str) -> int:
    """MD5, because SQL has it too."""
    return int.from_bytes(hashlib.md5(term.encode(), usedforsecurity=False).digest()[:4], signed=True)


def fold(text: str) -> str:
    """Lower case, with no accents or full-width forms, and in simplified characters."""
    if text.isascii():
        return text.lower()
    plain = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    return simplified(plain.lower().translate(_STROKED))


def simplified(text: str) -> str:
    return text if text.isascii() else text.translate(simplifications())


def _stem(word: str) -> str:
    with _stemming:
        return str(_stemmer.stemWord(IRREGULAR_FORMS.get(word, word)))
