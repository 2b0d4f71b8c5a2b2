"""Which of a user's lines belong to a matter. It reads no database.

Four small networks each give a chance: that a request's matter was *told* at all, that it *names* a line, that two
lines are *linked* by one matter, and, from the last two, that a line is in the matter's *thread*. A line is read with
its answer, which often says it plainer. After a change, run: python -m benchmarks.fit_threads
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from memory_platform.erasure.echoes import content_words, telling_sentences, vectors_of
from memory_platform.erasure.fitted import Numbers, chance
from memory_platform.erasure.pleas import Plea, has_chinese
from memory_platform.memory.facts.statement_kinds import features as words_and_pairs
from memory_platform.memory.text.terms import terms

# A line is hidden from this chance on. It is low, since hiding loses nothing and a line that is missed is a leak.
HIDDEN_FROM = 0.25
# So many lines back, it no longer matters how long ago one was said.
LONG_AGO = 12

# The chance that its matter was told at all, which a request needs. Most say so themselves.
_TOLD_FROM = 0.2
_TOLD_UNLESS_SAID_FROM = 0.5
_LONGEST_CHARS = 600
_MOST_SENTENCES = 5
_STEPS_ALONG_LINKS = 3
# How many of the naming inputs these are. The first come first, and the others last.
_MATCHES, _OF_THE_PLEA = 14, 4


class Exchange(NamedTuple):
    """A user's line, with what was answered and what was learned from it. A fact with no line is one by itself."""

    seq: int
    said: str
    answer: str
    conversation: str | None
    # The user said nothing between the exchange before this one in the list and this one.
    follows: bool
    # How many lines the user has said since, up to LONG_AGO.
    lines_ago: int = LONG_AGO
    is_in_this_conversation: bool = False


@dataclass(frozen=True)
class Talk:
    """Some exchanges, in order within each conversation. Its methods raise ModelError without the embedder."""

    exchanges: Sequence[Exchange]
    models: Mapping[str, Any]

    def tells_of(self, plea: Plea) -> bool:
        """False if it names something that none of these lines seems to tell, as with "never talk about politics"."""
        odds = self.models["told"].log_odds(told_inputs(self.naming_inputs(plea)))
        return not plea.all_topics or bool(
            chance(odds)[0] >= (_TOLD_FROM if plea.looks_back else _TOLD_UNLESS_SAID_FROM)
        )

    def named_by(self, plea: Plea) -> Numbers:
        return chance(self.models["named"].log_odds(self.naming_inputs(plea)))

    def thread_of(self, named: Numbers) -> Numbers:
        return chance(self.models["thread"].log_odds(self.thread_inputs(named)))

    def naming_inputs(self, plea: Plea) -> Numbers:
        """A row for each exchange: how well it matches, alone and beside the best, and how late and private it is."""
        asked = plea_vectors(plea, self.models)
        # What the lines were like that such requests meant, as "my meds" brings up doctors and doses.
        asked = np.vstack([asked, _unit(asked.mean(axis=0, keepdims=True) @ self.models["expected"])])
        by_sentence = np.array([(sentences @ asked.T).max(axis=0) for sentences in self._sentences])
        wanted = [self._weighed(each) for each in (plea.topic, plea.topic_before, plea.topic_after, plea.all_topics)]
        sizes = np.array([sum(each.values()) for each in wanted])
        shared = np.array([[_shared(each, words) for each in wanted] for words in self._all_words])
        in_the_line = np.array([[_shared(each, words) for each in wanted[::3]] for words in self._words])
        matches = np.hstack([by_sentence, self._both @ asked.T, np.log1p(shared), np.log1p(in_the_line)])
        ago = np.array([each.lines_ago for each in self.exchanges])
        is_here = np.array([each.is_in_this_conversation for each in self.exchanges])
        points = self.models["points"].log_odds(words_and_pairs(plea.text))
        private = self._traits[:, 0] + self._traits[:, 1]
        return np.column_stack(
            [
                matches,
                matches - matches.max(axis=0),
                shared[:, 0] / (sizes[0] + 0.1),
                self._traits,
                private - private.max(),
                [private[ago < each].max(initial=-4) for each in ago],
                *(ago == 0, ago == 1, np.log1p(ago), is_here, chance(np.array(points)) * 0.6**ago),
                np.tile([points, *np.log1p(sizes[::3]), is_here.any()], (len(ago), 1)),
            ]
        )

    def link_inputs(self) -> Numbers:
        """For each exchange that is taken to be of a matter, a row for each other one."""
        count, said, answers, both = len(self.exchanges), self._said, self._answers, self._both
        run = np.cumsum([not each.follows for each in self.exchanges])
        apart = np.where(run[:, None] == run, np.arange(count) - np.arange(count)[:, None], 0)
        conversations = np.array([str(each.conversation) for each in self.exchanges])
        # How well each goes on from the one before. Between two exchanges, the weakest step counts.
        steps = np.column_stack([self._traits[:, 2:4], self._nearness_to_previous])
        weakest = np.zeros((count, count, steps.shape[1]))
        for first in range(count - 1):
            last = first + int((apart[first] > 0).sum())
            weakest[first, first + 1 : last + 1] = np.minimum.accumulate(steps[first + 1 : last + 1])
        words = [
            np.log1p([[_shared(one, other) for other in others] for one in ones])
            for ones, others in ((self._words,) * 2, (self._all_words, self._words), (self._all_words,) * 2)
        ]
        near = both @ both.T
        own = np.column_stack([self._traits, self._nearness_to_previous, np.roll(self._nearness_to_previous, -1)])
        pairs = [said @ said.T, said @ answers.T, answers @ said.T, answers @ answers.T, near, *words]
        pairs += [apart == 1, apart == -1, apart > 1, apart < -1, np.log1p(abs(apart))]
        pairs += [conversations[:, None] == conversations]
        return np.dstack(
            [
                *pairs,
                weakest + weakest.transpose(1, 0, 2),
                np.broadcast_to(own, (count, *own.shape)),
                np.broadcast_to(own[:, None], (count, *own.shape)),
            ]
        )

    def thread_inputs(self, named: Numbers) -> Numbers:
        """A row for each exchange. `named` is each one's chance of being meant by itself."""
        links = self._links
        # A request means something, so the likeliest line counts even if it isn't very likely.
        relative = named / named.max()
        spread = relative**2
        direct = (spread[:, None] * links).max(axis=0)
        for _ in range(_STEPS_ALONG_LINKS):
            spread = np.maximum(spread, (spread[:, None] * links).max(axis=0))
        follows = np.array([each.follows for each in self.exchanges])
        from_before = np.roll(spread, 1) * follows
        from_after = np.roll(spread * follows, -1)
        others = relative[:, None] ** 2 * (1 - np.eye(len(named)))
        on_average = (others * links).sum(axis=0) / (others.sum(axis=0) + 0.05)
        chances = np.column_stack([named, direct, spread, on_average, links[named.argmax()], named.max() + 0 * named])
        log_odds = np.log((chances + 0.01) / (1.01 - chances))
        return np.column_stack([log_odds, relative, relative == 1, from_before, from_after, from_before * from_after])

    def probe_inputs(self) -> tuple[Numbers, Numbers]:
        return self._said, self._answers

    @cached_property
    def _links(self) -> Numbers:
        return chance(self.models["linked"].log_odds(self.link_inputs())) * (1 - np.eye(len(self.exchanges)))

    @cached_property
    def _traits(self) -> Numbers:
        """How private each line and its answer sound, whether it sounds like going on, and a few plain measures."""
        models, texts = self.models, [each.said for each in self.exchanges]
        has_answer = np.array([bool(each.answer) for each in self.exchanges])
        return np.column_stack(
            [
                self._said @ models["private"][:-1] + models["private"][-1],
                (self._answers @ models["private_answer"][:-1] + models["private_answer"][-1]) * has_answer,
                self._said @ models["goes_on"][:-1] + models["goes_on"][-1],
                [models["goes_on_in_words"].log_odds(words_and_pairs(text[:_LONGEST_CHARS])) for text in texts],
                np.log1p([min(sum(words.values()), 20) for words in self._words]),
                [sum(map(str.isdigit, text)) > 2 for text in texts],
                has_answer,
                [each.follows for each in self.exchanges],
            ]
        )

    @cached_property
    def _nearness_to_previous(self) -> Numbers:
        nearness: Numbers = (self._both * np.roll(self._both, 1, axis=0)).sum(axis=1)
        return nearness * [each.follows for each in self.exchanges]

    @cached_property
    def _said(self) -> Numbers:
        return self._vectors([each.said for each in self.exchanges])

    @cached_property
    def _answers(self) -> Numbers:
        return self._vectors([each.answer for each in self.exchanges])

    @cached_property
    def _both(self) -> Numbers:
        return _unit(self._said + self._answers)

    @cached_property
    def _sentences(self) -> list[Numbers]:
        return [self._vectors([each.said, *telling_sentences(each.said)[:_MOST_SENTENCES]]) for each in self.exchanges]

    @cached_property
    def _words(self) -> list[dict[str, float]]:
        return [self._weighed(each.said) for each in self.exchanges]

    @cached_property
    def _all_words(self) -> list[dict[str, float]]:
        return [words | self._weighed(each.answer) for words, each in zip(self._words, self.exchanges, strict=True)]

    def _weighed(self, text: str) -> dict[str, float]:
        """Its words, each with its rarity. Chinese comes as characters and as overlapping pairs, which count less."""
        text, rarity = text[: 4 * _LONGEST_CHARS], self.models["rarity"].weights
        characters = {term: 0.15 for term in terms(text) if len(term) == 1 and not term.isascii()}
        shares = characters | {word: 1 if word.isascii() else 0.4 for word in content_words(text)}
        return {word: share * rarity.get(word, 1) for word, share in shares.items()}

    def _vectors(self, texts: Sequence[str]) -> Numbers:
        return _centred(texts, self.models["centres"])


def told_inputs(naming_inputs: Numbers) -> Numbers:
    """One row: the best of each match, and what is known of the request itself."""
    best: Numbers = np.hstack([naming_inputs[:, :_MATCHES], naming_inputs[:, -_OF_THE_PLEA:]]).max(axis=0)
    return best[None]


def plea_vectors(plea: Plea, models: Mapping[str, Any]) -> Numbers:
    """The embedder reads a whole sentence better than a word or two, so the request counts whole as well."""
    topics = _centred([plea.topic, plea.all_topics], models["topic_centres"])
    return np.vstack([topics, _centred([plea.text], models["plea_centres"])])


def _centred(texts: Sequence[str], centres: Numbers) -> Numbers:
    """Less what all such texts of their language have in common. An empty text gets zeros."""
    vectors = vectors_of([text[:_LONGEST_CHARS] or "-" for text in texts])
    apart = vectors - centres[[int(has_chinese(text)) for text in texts]]
    return _unit(apart * np.array([[bool(text)] for text in texts]))


def _unit(vectors: Numbers) -> Numbers:
    unit: Numbers = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)
    return unit


def _shared(one: Mapping[str, float], other: Mapping[str, float]) -> float:
    return sum(one[word] for word in one.keys() & other.keys())
