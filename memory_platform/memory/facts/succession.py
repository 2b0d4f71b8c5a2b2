"""Whether a new fact ends an old one. A model's word alone never does, since a wrong guess hides a true fact."""

import re
from collections.abc import Sequence

from memory_platform.memory.facts.support import shared_words
from memory_platform.memory.text.terms import fold, terms
from memory_platform.schemas.facts import Fact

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
