"""Finding the lines that tell of a subject, or that a request to leave something alone points to."""

import logging
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple
from uuid import UUID

import numpy as np

from memory_platform.erasure.echoes import Secret, as_told, content_words, vectors_of
from memory_platform.erasure.exchanges import Exchanges, Line
from memory_platform.erasure.fitted import THREAD_WEIGHTS, Numbers, stored
from memory_platform.erasure.pleas import Plea, topic_in
from memory_platform.erasure.threads import HIDDEN_FROM, Exchange, Talk
from memory_platform.errors import InvalidInputError, ModelError
from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.log.users import parent_of
from memory_platform.memory.background import all_of_user, speaking_in_parent
from memory_platform.memory.items import VISIBILITY, memory_of
from memory_platform.memory.recall.query import RecallQuery
from memory_platform.memory.text.terms import fold, terms
from memory_platform.projection.runtime import Runtime
from memory_platform.schemas.events import MessagePerceived
from memory_platform.schemas.facts import OUTCOME_TOPIC, FactAdded
from memory_platform.schemas.limits import MAX_QUERY_CHARS
from memory_platform.schemas.results import Memory
from memory_platform.schemas.values import checked_text
from memory_platform.services.database import Database

if TYPE_CHECKING:
    from memory_platform.memory.recall.search import Recall

logger = logging.getLogger(__name__)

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
# The chance that a line belongs with those that a subject has found, from which it is kept out of prompts.
_GOES_WITH_FROM = 0.5
_KNOWN = 0.97
_BESIDE_THE_KNOWN = 0.2

# For a request: so many hits are read with their answers, and the talk is read around so many of the likeliest lines.
_HITS_IN_VIEW = 10
_THREADS = 3
_MESSAGES_AROUND = 8

# The embedder knows only that a name is a name, and so finds it near to every other.
_NAMES = ("Anna", "Daniel", "Priya", "Tom", "小王", "阿杰", "李娜", "老张")
_IS_A_NAME_FROM = 0.6
_CAPITALISED = re.compile(r"(?<=\s)[A-Z][a-z]+")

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
    # The rest of their thread, such as "I don't know what to do". Enough to hide them, but not to erase them.
    going_with: list[Memory]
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
            return said.role == "user" and not event.sources and self.is_same(said.user, said.speaker)
        fact = event.body(FactAdded)
        return fact is not None and fact.topic != OUTCOME_TOPIC and self.is_same(fact.user, fact.subject)

    def is_same(self, user: str | None, speaker: str | None) -> bool:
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
        # If it names someone who was talked of, a line without that name is at most doubtful.
        names = [name for name in _names_in(subject) if any(_has_all(name, each.memory.text) for each in scored)]
        sure = _surely([each for each in scored if all(_has_all(name, each.memory.text) for name in names)])
        again = self.telling_again([as_told(each) for each in sure if each.role != "assistant"])
        sure = list({each.seq: each for each in (*sure, *again)}.values())
        sure += self._lines_behind(sure)
        going_with = self._going_with(subject, sure)
        taken = {each.seq for each in (*sure, *going_with)}
        near = (each for each in scored if each.rank >= _DOUBTFUL_RANK and each.match > 0)
        return Found(sure, going_with, [each.memory for each in near if each.memory.seq not in taken][:_MOST_DOUBTFUL])

    def meant_by(self, plea: Plea, conversation: str | None) -> list[int]:
        """The seqs of the lines and facts that it means. With no conversation, it can't point to the latest."""
        hits = self.hits(plea.all_topics) if plea.all_topics else []
        with_its_words = [each for each in hits if each.role != "assistant" and _has_all(plea.topic, each.text)]
        known = [each.seq for each in with_its_words[:_THREADS]]
        try:
            chances = self._chances(plea, conversation, hits, known)
        except ModelError as error:
            logger.warning("What a request means is looked for by its words alone. %s", error)
            pointed_to = self._latest()[:1] if conversation and not with_its_words else []
            return [each.seq for each in (*with_its_words, *pointed_to)]
        meant = {each.seq for each, chance in chances.items() if chance >= HIDDEN_FROM}
        # A life may tell of one thing more often than can be read closely.
        meant.update(each.seq for each in with_its_words)
        if not plea.all_topics:
            meant.update(each.seq for each in chances if each.lines_ago == 0)
        return sorted(meant)

    def telling_again(self, texts: Sequence[str]) -> list[Memory]:
        """Lines that say the same as these, which a subject of two words may not reach."""
        if not texts:
            return []
        secret, others = Secret(texts[:3]), self._candidates(" ".join(texts[:3]))[:_HITS_READ]
        return [each for each in others if secret.is_told_again(as_told(each))]

    def _chances(
        self, plea: Plea, conversation: str | None, hits: Sequence[Memory], known: Collection[int] = ()
    ) -> dict[Exchange, float]:
        """That each belongs to the matter. `known` are lines that surely do."""
        exchanges = Exchanges(self.persona, self.known_at or read.LAST_SEQ, self.is_own)
        facts = [each for each in hits[:_HITS_IN_VIEW] if each.kind == "fact"]
        with self.database.connection() as connection:
            events = read.by_seq(connection, self.persona, [each.seq for each in facts])
            sources = {seq: fact.source_seqs if (fact := e.body(FactAdded)) else () for seq, e in events.items()}
            if conversation:
                exchanges.add_latest(connection, conversation)
            exchanges.add(connection, [*known, *(each.seq for each in hits[:_HITS_IN_VIEW]), *chain(*sources.values())])

        def named() -> tuple[Talk, Numbers]:
            """A fact may name what its line tells in other words. One that has no line stands for itself."""
            lines = exchanges.in_order()
            told = [*lines, *(Exchange(each.seq, as_told(each), "", f"fact {each.seq}", False) for each in facts)]
            chances = Talk(told, stored(THREAD_WEIGHTS)).named_by(plea) if told else np.zeros(0)
            by_seq = dict(zip((each.seq for each in told), chances, strict=True))
            for fact, seqs in sources.items():
                by_seq |= {seq: max(by_seq[seq], by_seq[fact]) for seq in seqs if seq in by_seq}
            kept = [each for each in told if by_seq.keys().isdisjoint(sources.get(each.seq, ()))]
            # Once a request's own words are found, another line must be linked to those, however private and late.
            share = _BESIDE_THE_KNOWN if conversation and known else 1
            chances = np.array([_KNOWN if each.seq in known else share * by_seq[each.seq] for each in kept])
            return Talk(kept, stored(THREAD_WEIGHTS)), chances

        talk, chances = named()
        if not (talk.exchanges and (known or talk.tells_of(plea))):
            return {}
        likeliest = [talk.exchanges[n] for n in np.argsort(-chances)[:_THREADS] if chances[n] > chances.max() / 2]
        # The matter may have gone on from there, and may have come up at other times.
        returns = self.hits(" ".join(each.said for each in likeliest))[:_HITS_IN_VIEW]
        with self.database.connection() as connection:
            exchanges.add_around(connection, [each.seq for each in likeliest], _MESSAGES_AROUND)
            exchanges.add(connection, [each.seq for each in returns])
        talk, chances = named()
        return dict(zip(talk.exchanges, talk.thread_of(chances).tolist(), strict=True))

    def _going_with(self, subject: str, sure: Sequence[Memory]) -> list[Memory]:
        known = [each.seq for each in sure if each.role == "user"][:_THREADS]
        try:
            chances = self._chances(Plea(subject, subject, "", "", subject), None, [], known) if known else {}
        except ModelError:
            return []
        seqs = {each.seq for each, chance in chances.items() if chance >= _GOES_WITH_FROM}
        with self.database.connection() as connection:
            events = read.by_seq(connection, self.persona, seqs.difference(each.seq for each in sure))
        return list(filter(None, map(memory_of, sorted(events.values()))))

    def _lines_behind(self, found: Sequence[Memory]) -> list[Memory]:
        """A fact may name what its line only tells in other words."""
        with self.database.connection() as connection:
            events = read.by_seq(connection, self.persona, [each.seq for each in found if each.kind == "fact"])
            facts = filter(None, (event.body(FactAdded) for event in events.values()))
            seqs = {seq for fact in facts for seq in fact.source_seqs}.difference(each.seq for each in found)
            lines = filter(None, map(memory_of, read.by_seq(connection, self.persona, seqs).values()))
        return self._own([line for line in lines if line.role == "user"])

    def _candidates(self, subject: str) -> list[Memory]:
        return list({each.seq: each for each in (*self._latest(), *self.hits(subject))}.values())

    def hits(self, subject: str) -> list[Memory]:
        query = RecallQuery(
            subject[:MAX_QUERY_CHARS],
            datetime.now(UTC),
            _HITS,
            ("message", "fact"),
            known_at=self.known_at,
            among=self.among,
            with_hidden=True,
        )
        return self._own(self.recall.search(self.persona, query))

    def _latest(self) -> list[Memory]:
        """The users' lines, newest first."""
        with self.database.connection() as connection:
            rows = connection.execute(
                """
                SELECT seq FROM projection.message
                WHERE persona = %s AND role = 'user' AND NOT hearsay AND seq <= %s ORDER BY seq DESC LIMIT %s
                """,
                [self.persona, self.known_at or read.LAST_SEQ, 4 * _LATEST_LINES],
            )
            events = read.by_seq(connection, self.persona, [seq for (seq,) in rows])
        lines = filter(None, map(memory_of, sorted(events.values(), reverse=True)))
        return self._own(list(lines))[:_LATEST_LINES]

    def is_own(self, line: Line) -> bool:
        is_allowed = not line.hearsay and (self.among is None or line.seq in self.among)
        return is_allowed and (self.teller is None or self.teller.is_same(line.user, line.speaker))

    def _own(self, memories: Sequence[Memory]) -> list[Memory]:
        memories = [each for each in memories if self.among is None or each.seq in self.among]
        if self.teller is None:
            return memories
        with self.database.connection() as connection:
            events = read.by_seq(connection, self.persona, [each.seq for each in memories])
        return [each for each in memories if self.teller.has_told(events[each.seq])]


def searcher_of_parent(runtime: Runtime, recall: "Recall", persona: UUID) -> Searcher | None:
    """For a user's persona: among what that user said to the parent while its memory was shared. None if nothing."""
    with runtime.database.connection() as connection:
        if (parent := parent_of(connection, persona)) is None:
            return None
        who = speaking_in_parent(connection, persona, parent)
    runtime.advance(parent.id, VISIBILITY)
    with runtime.database.connection() as connection:
        earlier = all_of_user(connection, parent.id, who)
    return Searcher(runtime.database, recall, parent.id, among=earlier) if earlier else None


def checked_subject(about: object) -> str:
    subject = checked_text(about, "subject").strip()
    if len(subject) > _LONGEST_SUBJECT_CHARS:
        raise InvalidInputError(f"The subject is over {_LONGEST_SUBJECT_CHARS} characters. Name it in a few words.")
    if not terms(subject):
        raise InvalidInputError('The subject has no word to go by. Name it, as in "my PIN".')
    return subject


def _has_all(words: str, text: str) -> bool:
    wanted = content_words(words)
    return bool(wanted) and wanted <= set(terms(text))


def _names_in(subject: str) -> list[str]:
    topic = topic_in(subject)
    try:
        is_a_name = bool(topic) and (vectors_of(_NAMES) @ vectors_of([topic])[0]).max() >= _IS_A_NAME_FROM
    except ModelError:
        is_a_name = False
    return [topic] if is_a_name else _CAPITALISED.findall(subject)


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
