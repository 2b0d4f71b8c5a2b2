"""Whether a message supports a fact that a model drew from it. The test is of words, and errs towards no."""

import re
from collections.abc import Iterator, Sequence

from memory_platform.memory.facts.statements import FIRST_PERSON
from memory_platform.memory.text.terms import UNSPACED, fold, terms

_CLAUSE_BREAK = re.compile(
    r"[,;:，；：。.!！—]+\s*|\s(?:and|but|so|because|although|while|though)\s|但是|不过|而且|因为|所以"
)
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|neither|nor|without)\b|n['’]t\b|\bdont\b|[不没无未](?![错少])")
_PAST_ONLY = re.compile(r"\bused to\b|\bformer|以前|曾经|从前|原来|小时候")
_UNSPACED_PAIR = re.compile(f"[{UNSPACED}]{{2}}")
_OWNED = re.compile(r"\b(?:my|our) (\w+)")
# Words that a restatement may add or drop without changing what is claimed.
_FILLER = frozenset(
    terms("""
    user actually still currently recently finally today yesterday now week last month year got get im honestly
    well oh yeah btw way anyway quite pretty totally absolutely never longer anymore
    用 户 我 咱 俺 们 的 了 是 在 着 过 也 还 就 都 很 挺 太 真 啊 呀 吧 哦 啦 他 她 一 个 现 已 经 最 近 刚 今 天 其 实
    把 对 所 以 因 为 但 而 且
    """)
)


def supporting_statement(fact: str, subject: str, statements: Sequence[str]) -> str | None:
    """The statement that says what the fact says, if there is one."""
    folded = fold(fact)
    claimed = _words(re.sub(rf"(?<![a-z]){re.escape(fold(subject))}(?:['’]s)?(?![a-z])", " ", folded))
    if len(set(claimed)) < (1 if folded.isascii() else 2) or folded.rstrip().endswith(("?", "吗")):
        return None
    for statement in statements:
        if any(_says(stretch, folded, claimed) for stretch in _stretches(statement)):
            return statement
    return None


def same_claim(one: str, other: str) -> bool:
    return set(_words(one)) == set(_words(other)) and _is_negated(fold(one)) == _is_negated(fold(other))


def shared_words(one: str, other: str, subject: str) -> set[str]:
    """Any two Chinese sentences share some character, so a single one counts only as the object that ends both."""
    common = (set(terms(one)) & set(terms(other))) - set(terms(subject)) - _FILLER
    shared = {word for word in common if word.isascii() or (len(word) > 1 and not _FILLER.issuperset(word))}
    return shared | (set(_words(one)[-1:]) & set(_words(other)[-1:]) & common)


def _stretches(statement: str) -> Iterator[list[str]]:
    """Each run of up to four clauses that begins with the speaker, or with a clause that goes on about them."""
    clauses = _CLAUSE_BREAK.split(statement)
    for first in range(len(clauses)):
        if any(map(FIRST_PERSON.search, clauses[: first + 1])):
            yield from (clauses[first : first + count] for count in range(1, 5))


def _says(clauses: list[str], fact: str, claimed: list[str]) -> bool:
    stretch = " , ".join(clauses)
    said = _words(stretch)
    if not said or not set(claimed) <= set(said):
        return False
    # "My sister is a nurse" doesn't make the speaker a nurse, nor does "I visited Oslo" put their home there.
    needed = {*(word for clause in clauses for word in _words(clause)[:1]), *_words(" ".join(_OWNED.findall(stretch)))}
    return (
        needed <= set(claimed)
        and len(set(claimed)) >= len(set(said)) / 2
        and _is_negated(stretch) == _is_negated(fact)
        and bool(_PAST_ONLY.search(stretch)) == bool(_PAST_ONLY.search(fact))
    )


def _is_negated(text: str) -> bool:
    return bool(_NEGATION.search(text))


def _words(text: str) -> list[str]:
    """Stems, and single Chinese characters, whose pairs change with any rewording."""
    return [word for word in terms(text) if word not in _FILLER and not _UNSPACED_PAIR.fullmatch(word)]
