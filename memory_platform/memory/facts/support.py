"""Checks on the facts that a model draws from a message. They test words, and err towards no.

A fact must be supported by a part of the message in which its speaker states something about their own life. Whether
it ends an old fact is checked too. A model's word alone never does, since a wrong guess hides a true fact.
"""

import re
from collections.abc import Iterator, Sequence

from memory_platform.memory.text.passages import sentences
from memory_platform.memory.text.terms import UNSPACED, fold, terms
from memory_platform.schemas.facts import Fact

MAX_EXAMINED_CHARS = 4_000

_QUOTED = re.compile(
    r'```.*?(?:```|$)|"[^"]*"|“[^”]*”|「[^」]*」|『[^』]*』|(?<!\w)[\'‘].*?[\'’](?!\w)|^>[^\n]*',
    re.DOTALL | re.MULTILINE,
)
FIRST_PERSON = re.compile(r"\b(?:i|im|my|we|our|me|mine)\b|[我咱俺]")
_QUESTION = re.compile(
    r"[?？]\W*$|[吗么呢]\W*$|^\W*(?:what|where|when|who|why|how|do|does|did|can|could|should|would|is|are|am)\s+(?:i|you|we|my|is|are|do|did|should|can)\b"
)
# Whatever follows these is someone else's claim.
_REPORTED = re.compile(
    r"(?<!\bi )\b(?:said|says|told \w+|tells \w+|wrote|writes|claims?|claimed|thinks|thought|asked|texted)\b.*"
    r"|(?<![我小传听再虽])(?:说(?![话明])|告诉|以为|写道|声称).*",
    re.DOTALL,
)
_UNREAL = re.compile(
    r"\b(?:if|wish|imagine|suppose|pretend|what if|maybe|perhaps|might|would|dreamt|dreamed|kidding|joking)\b|['’]d\b"
    r"|如果|假如|要是|假设|假装|想象|希望|也许|可能|或许|梦见|梦到|开玩笑|多好|就好了"
)


def statements_in(text: str) -> list[str]:
    """Its first-person sentences, folded, without quotations, reported speech, questions or what-ifs."""
    unquoted = _QUOTED.sub(_kept_if_a_title, text[:MAX_EXAMINED_CHARS])
    statements = []
    for sentence in map(fold, sentences(unquoted)):
        if not (_QUESTION.search(sentence) or _UNREAL.search(sentence)):
            own = _REPORTED.sub("", sentence)
            if FIRST_PERSON.search(own):
                statements.append(own)
    return statements


def _kept_if_a_title(quotation: re.Match[str]) -> str:
    """A quotation with no first person in it is usually a name, as in: my dog is called "Rex"."""
    return " " if FIRST_PERSON.search(fold(quotation[0])) or len(quotation[0]) > 60 else quotation[0]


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


# Someone has one of each of these at a time.
_ONE_AT_A_TIME = ("home", "job", "age")

_MOVED_ON = re.compile(
    r"\b(?:moved|relocated|switched|changed|turned|became|new job|now)\b|搬|换|改|跳槽|转行|现在|如今"
)
_CEASED = re.compile(
    r"\b(?:no longer|any ?more|quit|stopped|gave up|given up|sold|left|dropped|broke up|split up|divorced|died|"
    r"passed away|retired|graduated)\b|不再|戒|辞|卖|分手|离婚|去世|死了|退休|毕业|放弃|离开|不\w{1,8}了"
)
# "I like chess now" and "I like tea" share a word, but not a matter.
_TOO_GENERAL = frozenset(
    terms("like love enjoy hate own play go eat drink keep new old use take day 喜欢 讨厌 每天 每周")
)


def ended_by(text: str, topic: str, statement: str, known: Sequence[Fact], named_by_model: int | None) -> list[Fact]:
    """`statement` is the speaker's own sentence behind the new fact. Pinned facts are left to an admin."""
    return [
        old
        for old in known
        if not old.pinned and _conflicts(text, topic, fold(statement), old, old.id == named_by_model)
    ]


def _conflicts(text: str, topic: str, statement: str, old: Fact, is_named: bool) -> bool:
    is_same_slot = topic == old.topic and topic in _ONE_AT_A_TIME
    has_moved_on, has_ceased = bool(_MOVED_ON.search(statement)), bool(_CEASED.search(fold(text)))
    is_same_matter = bool(shared_words(text, old.text, old.subject) - _TOO_GENERAL)
    if is_same_slot and has_moved_on:
        return True
    if has_ceased and is_same_matter:
        return True
    return is_named and (is_same_slot or (has_moved_on and is_same_matter))
