"""Finding the lines that tell of a subject, or that a request to leave something alone points to."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple
from uuid import UUID

from memory_platform.erasure.echoes import Secret, as_told, content_words, telling_sentences, vectors_of
from memory_platform.erasure.pleas import Plea, plea_in
from memory_platform.errors import InvalidInputError, ModelError
from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.memory.items import memory_of
from memory_platform.memory.recall.query import RecallQuery
from memory_platform.memory.text.terms import fold, terms
from memory_platform.schemas.events import MessagePerceived
from memory_platform.schemas.facts import OUTCOME_TOPIC, FactAdded
from memory_platform.schemas.limits import MAX_QUERY_CHARS
from memory_platform.schemas.results import Memory
from memory_platform.schemas.values import checked_text
from memory_platform.services.database import Database

if TYPE_CHECKING:
    from memory_platform.memory.recall.search import Recall

_HITS = 300
# So many of the users' lines and of the assistant's among those are read for their meaning. So are the latest lines,
# which may have no vectors yet.
_HITS_READ = 24
_REPLIES_READ = 6
_LATEST_LINES = 8
_MOST_DOUBTFUL = 5
_LONGEST_SUBJECT_CHARS = 500

# A line's *match* is its nearness to the subject, with more for the subject's words. Its *rank* adds how private it
# sounds, since that is what people want forgotten.
_WORDS_WEIGHT = 0.4
_SURE_MATCH = 0.45
_BEST_NEEDS_MATCH = 0.22
_BEST_NEEDS_RANK = 0.33
_DOUBTFUL_RANK = 0.25
# A request says that the matter was told, and hiding loses nothing. So less will do among the latest lines.
_LIKELY_RANK = 0.14
_NEAR_THE_BEST = 0.05
_SOUNDS_PRIVATE_FROM = 0.12
_STANDS_ALONE_FROM = 0.2
_GOES_ON_FROM = 0.14

_PRIVATE = (
    "I have been hiding something shameful from my family.",
    "I was diagnosed with a serious illness.",
    "I lost a lot of money and I am in debt.",
    "I did something illegal and got in trouble.",
    "My relationship fell apart and nobody knows.",
    "I lost my job.",
)
_EVERYDAY = (
    "What should I cook tonight?",
    "Can you recommend a good film?",
    "How do I fix this?",
    "Which one is cheaper?",
    "Thanks, that helps.",
    "What is the weather like?",
)


class _Scored(NamedTuple):
    memory: Memory
    match: float
    rank: float


class Found(NamedTuple):
    sure: list[Memory]
    # Best first.
    doubtful: list[Memory]


@dataclass(frozen=True)
class Teller:
    """Whose request it is, in a log that may hold the talk of several."""

    user: str | None
    speaker: str | None

    @classmethod
    def of(cls, said: MessagePerceived) -> "Teller":
        return cls(said.user, said.speaker)

    def has_told(self, event: Event) -> bool:
        if said := event.body(MessagePerceived):
            return said.role == "user" and not event.sources and self._is_same(said.user, said.speaker)
        fact = event.body(FactAdded)
        return fact is not None and fact.topic != OUTCOME_TOPIC and self._is_same(fact.user, fact.subject)

    def _is_same(self, user: str | None, speaker: str | None) -> bool:
        if self.user or user:
            return self.user == user
        return not (self.speaker and speaker) or fold(self.speaker) == fold(speaker)


@dataclass(frozen=True)
class Searcher:
    database: Database
    recall: "Recall"
    persona: UUID
    # With one, only what they said themselves is found.
    teller: Teller | None = None
    known_at: int | None = None
    # If given, nothing else is found.
    among: Collection[int] | None = None

    def about(self, subject: str) -> Found:
        """Also among what is retracted or left alone, which holds the words all the same."""
        scored = _scored(subject, self._candidates(subject))
        sure = _surely(scored)
        sure += self._told_again(sure)
        sure += self._lines_behind(sure)
        taken = {each.seq for each in sure}
        near = (each for each in scored if each.rank >= _DOUBTFUL_RANK and each.match > 0)
        return Found(sure, [each.memory for each in near if each.memory.seq not in taken][:_MOST_DOUBTFUL])

    def meant_by(self, plea: Plea, said: MessagePerceived) -> list[int]:
        """The seqs of the lines and facts that it means."""
        talk = self._latest(said.conversation)
        scored = _scored(plea.topic, self._candidates(plea.topic)) if plea.topic else []
        if not (meant := _surely(scored)):
            latest = [each for each in scored if each.memory.seq in {line.seq for line in talk}]
            bar = max([_LIKELY_RANK, *(each.rank - _NEAR_THE_BEST for each in latest[:1])])
            meant = [each.memory for each in latest if each.rank >= bar and each.match > 0]
            is_settled = bool(latest) and latest[0].rank >= _DOUBTFUL_RANK
            if not meant and plea.looks_back:
                meant = [each.memory for each in latest[:1] if each.rank - each.match >= _SOUNDS_PRIVATE_FROM / 2]
            if not plea.topic or (plea.points and not is_settled):
                meant += _pointed_to(talk)
        meant += self._told_again(meant)
        return sorted(_with_neighbours(talk, meant))

    def _lines_behind(self, found: Sequence[Memory]) -> list[Memory]:
        """A fact may name what its line only tells in other words."""
        with self.database.connection() as connection:
            events = read.by_seq(connection, self.persona, [each.seq for each in found if each.kind == "fact"])
            facts = filter(None, (event.body(FactAdded) for event in events.values()))
            seqs = {seq for fact in facts for seq in fact.source_seqs}.difference(each.seq for each in found)
            lines = filter(None, map(memory_of, read.by_seq(connection, self.persona, seqs).values()))
        return self._own([line for line in lines if line.role == "user"])

    def _told_again(self, told: Sequence[Memory]) -> list[Memory]:
        """Other lines that say the same as these, which a subject of two words may not reach."""
        texts = [as_told(each) for each in told if each.role != "assistant"][:3]
        if not texts:
            return []
        secret, known = Secret(texts), {each.seq for each in told}
        others = (each for each in self._candidates(" ".join(texts))[:_HITS_READ] if each.seq not in known)
        return [each for each in others if secret.is_told_again(as_told(each))]

    def _candidates(self, subject: str) -> list[Memory]:
        query = RecallQuery(
            subject[:MAX_QUERY_CHARS],
            datetime.now(UTC),
            _HITS,
            ("message", "fact"),
            known_at=self.known_at,
            with_hidden=True,
        )
        hits = self._own(self.recall.search(self.persona, query))
        return list({each.seq: each for each in (*self._latest(None), *hits)}.values())

    def _latest(self, conversation: str | None) -> list[Memory]:
        """The users' lines, newest first."""
        with self.database.connection() as connection:
            rows = connection.execute(
                f"""
                SELECT seq FROM projection.message
                WHERE persona = %(persona)s AND role = 'user' AND NOT hearsay AND seq <= %(known_at)s
                    AND {"conversation = %(conversation)s" if conversation else "true"}
                ORDER BY seq DESC LIMIT %(most)s
                """,
                {"persona": self.persona, "conversation": conversation, "most": 4 * _LATEST_LINES}
                | {"known_at": self.known_at or read.LAST_SEQ},
            )
            events = read.by_seq(connection, self.persona, [seq for (seq,) in rows])
        lines = filter(None, map(memory_of, sorted(events.values(), reverse=True)))
        return self._own(list(lines))[:_LATEST_LINES]

    def _own(self, memories: Sequence[Memory]) -> list[Memory]:
        memories = [each for each in memories if self.among is None or each.seq in self.among]
        if self.teller is None:
            return memories
        with self.database.connection() as connection:
            events = read.by_seq(connection, self.persona, [each.seq for each in memories])
        return [each for each in memories if self.teller.has_told(events[each.seq])]


def checked_subject(about: object) -> str:
    subject = checked_text(about, "subject").strip()
    if len(subject) > _LONGEST_SUBJECT_CHARS:
        raise InvalidInputError(f"The subject is over {_LONGEST_SUBJECT_CHARS} characters. Name it in a few words.")
    if not terms(subject):
        raise InvalidInputError('The subject has no word to go by. Name it, as in "my PIN".')
    return subject


def _scored(subject: str, candidates: Sequence[Memory]) -> list[_Scored]:
    """Best first."""
    wanted, secret = content_words(subject) or set(terms(subject)), Secret([subject])
    told = [each.seq for each in candidates if each.role != "assistant"][: _LATEST_LINES + _HITS_READ]
    read_closely = {*told, *[each.seq for each in candidates if each.role == "assistant"][:_REPLIES_READ]}
    scored = []
    for memory in candidates:
        share = len(wanted.intersection(terms(memory.text))) / max(1, len(wanted))
        nearness = secret.nearness(as_told(memory)) if memory.seq in read_closely else None
        match = max(_SURE_MATCH if share == 1 else -1, (nearness or 0) + _WORDS_WEIGHT * share)
        scored.append(_Scored(memory, match, match + (_privacy_of(memory.text) if memory.seq in told else 0)))
    return sorted(scored, key=lambda each: -each.rank)


def _surely(scored: Sequence[_Scored]) -> list[Memory]:
    """Those that match well, and the best of what was told even if it matches less."""
    best = next((each for each in scored if each.memory.role != "assistant"), None)
    return [
        each.memory
        for each in scored
        if each.match >= _SURE_MATCH
        or (each is best and each.match >= _BEST_NEEDS_MATCH and each.rank >= _BEST_NEEDS_RANK)
    ]


def _privacy_of(text: str) -> float:
    """About 0.2 for a confession, and below 0 for small talk. It is 0 if the embedder is out of reach."""
    try:
        [said] = vectors_of([text[:_LONGEST_SUBJECT_CHARS]])
        return float(said @ (vectors_of(_PRIVATE).mean(axis=0) - vectors_of(_EVERYDAY).mean(axis=0)))
    except ModelError:
        return 0


def _pointed_to(talk: Sequence[Memory]) -> list[Memory]:
    """The latest line that says something, and those such as "yeah" after it. If that is small talk, the one before."""
    says_something = (place for place, line in enumerate(talk) if len(terms(line.text)) > 1 or plea_in(line.text))
    lines = list(talk[: next(says_something, 0) + 1])
    before = talk[len(lines) : len(lines) + 1]
    if before and _privacy_of(lines[-1].text) < _SOUNDS_PRIVATE_FROM <= _privacy_of(before[0].text):
        lines += before
    return lines


def _with_neighbours(talk: Sequence[Memory], meant: Sequence[Memory]) -> set[int]:
    """Also the lines that go on from a meant one, and the line that a meant one only goes on from."""
    named = {each.seq for each in meant}
    seqs = set(named)
    for line, before in pairwise(talk):
        # A confession that stands by itself takes nothing before it along, however private that is too.
        if line.seq in named and not _stands_alone(line) and _belongs_with(before, line):
            seqs.add(before.seq)
    for line, after in pairwise(talk[::-1]):
        if line.seq in seqs and _belongs_with(after, line):
            seqs.add(after.seq)
    return seqs


def _stands_alone(line: Memory) -> bool:
    return max(map(_privacy_of, [line.text, *telling_sentences(line.text)])) >= _STANDS_ALONE_FROM


def _belongs_with(line: Memory, meant: Memory) -> bool:
    privacy = min(_privacy_of(line.text), _SOUNDS_PRIVATE_FROM)
    return privacy > 0 and (Secret([meant.text]).nearness(line.text) or 0) + privacy >= _GOES_ON_FROM
