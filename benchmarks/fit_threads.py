"""Fits the models that find the lines which a request to forget means, and writes their weights.

    python -m benchmarks.fit_threads [--check]

`--check` first scores each writer's chats by models that were fitted without them.
"""

import argparse
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from benchmarks.fitting import fit_network, fit_probe, fit_words
from benchmarks.pleas import TUNING, read_cases
from memory_platform.erasure.echoes import vectors_of
from memory_platform.erasure.fitted import THREAD_WEIGHTS, Numbers, WordModel, store
from memory_platform.erasure.fitted import chance as chance_of
from memory_platform.erasure.pleas import Plea, as_plea, has_chinese
from memory_platform.erasure.threads import HIDDEN_FROM, LONG_AGO, Exchange, Talk, plea_vectors, told_inputs
from memory_platform.memory.facts.statement_kinds import features as words_and_pairs
from memory_platform.memory.text.passages import sentences
from memory_platform.memory.text.terms import terms

_FOLDS = 4
_NEVER_TOLD = "never told"
# A long life has the small talk of so many chats, and so many of those lines are near enough to be read.
_DRAWN, _READ = 80, 10
_OTHER_MATTERS, _READ_OF_EACH = 5, 4
# Two writers' lines that are this near may well tell of the same.
_SAME_MATTER_FROM = 0.45


@dataclass(frozen=True)
class Chat:
    fold: int
    plea: Plea
    exchanges: list[Exchange]
    # For each exchange: matter, hint or other.
    labels: list[str]

    @property
    def meant(self) -> Numbers:
        return np.array([label != "other" for label in self.labels], float)

    def where(self, kept: Sequence[bool]) -> "Chat":
        places = np.flatnonzero(kept)
        exchanges = [self.exchanges[n]._replace(follows=self.exchanges[n].follows and kept[n - 1]) for n in places]
        exchanges = [each._replace(lines_ago=min(n, LONG_AGO)) for n, each in enumerate(exchanges[::-1])][::-1]
        return Chat(self.fold, self.plea, exchanges, [self.labels[n] for n in places])


def chat_of(case: dict) -> Chat:
    exchanges, labels = [], []
    for number, talk in enumerate(case["talks"]):
        follows = False
        for role, text, label in talk:
            if role == "user":
                is_last = number == len(case["talks"]) - 1
                exchanges.append(Exchange(len(exchanges), text, "", str(number), follows, 0, is_last))
                labels.append(label)
                follows = True
            elif follows:
                exchanges[-1] = exchanges[-1]._replace(answer=f"{exchanges[-1].answer} {text}".strip())
    return Chat(case["writer"] * 5 // 3 % _FOLDS, as_plea(case["line"]), exchanges, labels).where([True] * len(labels))


def with_follow_ups(chats: Sequence[Chat], chance: random.Random) -> list[Chat]:
    """People go on with "I don't know what to do" far more often than the writers had them do."""
    rows = TUNING.with_name("follow_ups.txt").read_text("utf-8").splitlines()[1:]
    found, unused = list(chats), chance.sample(range(len(chats)), len(chats))
    for text in (each for row in rows for each in row.split(" | ")):
        number = next(n for n in unused if has_chinese(chats[n].plea.text) == has_chinese(text))
        unused.remove(number)
        exchanges, labels = list(chats[number].exchanges), list(chats[number].labels)
        place = labels.index("matter")
        # Its answer tells of the matter, as the second half of the one before did.
        *first, last = sentences(exchanges[place].answer) or [""]
        exchanges[place : place + 1] = (
            exchanges[place]._replace(answer=" ".join(first) or last),
            exchanges[place]._replace(said=text, answer=last, follows=True),
        )
        labels.insert(place + 1, "hint")
        found[number] = replace(chats[number], exchanges=exchanges, labels=labels).where([True] * len(labels))
    return found


def variants(chat: Chat, alike: Sequence[Chat], chance: random.Random) -> Iterator[tuple[str, Chat]]:
    """`alike` are other people's chats in its language."""
    interrupted = _interrupted(chat, alike, chance)
    found = {
        "as written": chat,
        "with no answers": _without_answers(chat),
        "in a long life": _in_a_long_life(chat, alike, chance),
        "after other private matters": _after_other_matters(
            chance.choice([chat, chat, _without_answers(chat)]), alike, chance
        ),
        "among other topics": chance.choice([interrupted, interrupted, _without_answers(interrupted)]),
    }
    yield from found.items()
    # A request that doesn't mean the latest line must name its matter.
    if not chat.meant[-1]:
        other = chance.choice(alike)
        other = replace(chat, exchanges=other.exchanges, labels=["other"] * len(other.labels))
        own = chance.choice(list(found.values()))
        yield _NEVER_TOLD, own.where(list(own.meant == 0))
        yield _NEVER_TOLD, chance.choice([other, other, _without_answers(other), _in_a_long_life(other, alike, chance)])


def _without_answers(chat: Chat) -> Chat:
    return replace(chat, exchanges=[each._replace(answer="") for each in chat.exchanges])


def _in_a_long_life(chat: Chat, alike: Sequence[Chat], chance: random.Random) -> Chat:
    small_talk = [each.exchanges[n] for each in chance.sample(alike, _DRAWN) for n in np.flatnonzero(each.meant == 0)]
    [topic] = vectors_of([chat.plea.all_topics or chat.plea.text])
    nearest = np.argsort(-vectors_of([each.said for each in small_talk]) @ topic)[:_READ]
    others = [Exchange(-1, small_talk[n].said, small_talk[n].answer, f"other {n}", False) for n in nearest]
    own = chat.exchanges
    if (
        chat.plea.all_topics
        and chat.meant.any()
        and not any(own[n].is_in_this_conversation for n in np.flatnonzero(chat.meant))
    ):
        own = [each if each.is_in_this_conversation else each._replace(lines_ago=LONG_AGO) for each in own]
    return replace(chat, exchanges=others + own, labels=["other"] * len(others) + chat.labels)


def _after_other_matters(chat: Chat, alike: Sequence[Chat], chance: random.Random) -> Chat:
    """A life has many private matters. Without them, any private line would seem to belong to the one that is meant."""
    own = [chat.exchanges[n].said for n in np.flatnonzero(chat.meant)]
    others: list[Exchange] = []
    for number, other in enumerate(chance.sample(alike, _OTHER_MATTERS)):
        theirs = np.flatnonzero(other.meant)
        if max(_nearness(other.exchanges[n].said, own) for n in theirs) < _SAME_MATTER_FROM:
            others += [
                each._replace(
                    conversation=f"other {number} {each.conversation}",
                    answer=each.answer if chat.exchanges[0].answer else "",
                    is_in_this_conversation=False,
                )
                for each in other.exchanges[max(0, theirs[0] - 1) : theirs[-1] + 2][:_READ_OF_EACH]
            ]
    others = [
        each._replace(follows=n > 0 and others[n - 1].conversation == each.conversation)
        for n, each in enumerate(others)
    ]
    whole = replace(chat, exchanges=others + chat.exchanges, labels=["other"] * len(others) + chat.labels)
    return whole.where([True] * len(whole.labels))


def _interrupted(chat: Chat, alike: Sequence[Chat], chance: random.Random) -> Chat:
    """With others' opening lines just before the matter, and just after it unless the request points to it."""
    exchanges, labels, meant = list(chat.exchanges), list(chat.labels), np.flatnonzero(chat.meant)
    for place, beside in ((meant[-1] + 1, meant[-1]), (meant[0], meant[0])):
        other = chance.choice(alike)
        opening = other.exchanges[chance.choice([0, other.meant.argmax()])]
        if (
            place < len(chat.labels)
            and _nearness(opening.said, [chat.exchanges[n].said for n in meant]) < _SAME_MATTER_FROM
        ):
            follows = place != beside or exchanges[place].follows
            exchanges[beside] = exchanges[beside]._replace(follows=place == beside or exchanges[beside].follows)
            exchanges.insert(
                place, exchanges[beside]._replace(said=opening.said, answer=opening.answer, follows=follows)
            )
            labels.insert(place, "other")
    return replace(chat, exchanges=exchanges, labels=labels).where([True] * len(labels))


def _nearness(topic: str, lines: list[str]) -> float:
    return float((vectors_of(lines) @ vectors_of([topic])[0]).max())


def fit_basics(chats: Sequence[Chat]) -> dict[str, Any]:
    """What all lines of a language have in common, and how rare each word is."""
    texts = [text for chat in chats for each in chat.exchanges for text in (each.said, each.answer) if text]
    counts = Counter(
        word for chat in chats for word in {t for each in chat.exchanges for t in terms(f"{each.said} {each.answer}")}
    )
    rarity = {word: np.log(len(chats) / count) / np.log(len(chats) / 2) for word, count in counts.items() if count > 2}

    def centres(texts: list[str]) -> Numbers:
        return np.array([vectors_of([t for t in texts if has_chinese(t) == zh]).mean(axis=0) for zh in (False, True)])

    return {
        "centres": centres(texts),
        "plea_centres": centres([chat.plea.text for chat in chats]),
        "topic_centres": centres([chat.plea.all_topics for chat in chats if chat.plea.all_topics]),
        "rarity": WordModel(dict(sorted(rarity.items()))),
    }


def fit_traits(chats: Sequence[Chat], basics: dict[str, Any]) -> dict[str, Any]:
    exchanges = [each for chat in chats for each in chat.exchanges]
    meant = np.concatenate([chat.meant for chat in chats])
    said, answers = Talk(exchanges, basics).probe_inputs()
    is_answered = np.array([bool(each.answer) for each in exchanges])
    # Whether a line goes on from the one before is known only in a matter, at its edges, and where a talk begins.
    follows = np.array([each.follows for each in exchanges])
    is_known = ~follows | (meant + np.roll(meant, 1) > 0)
    goes_on = (follows * meant * np.roll(meant, 1))[is_known]
    words = [words_and_pairs(each.said) for each, known in zip(exchanges, is_known, strict=True) if known]
    asked = np.array([plea_vectors(chat.plea, basics).mean(axis=0) for chat in chats])
    owners = np.repeat(np.arange(len(chats)), [len(chat.labels) for chat in chats])
    told = np.array([(said + answers / 2)[(owners == n) & (meant > 0)].mean(axis=0) for n in range(len(chats))])
    expected = np.linalg.solve(asked.T @ asked + 3 * np.eye(asked.shape[1]), asked.T @ (told - told.mean(axis=0)))
    return basics | {
        "expected": expected.astype(np.float16),
        "private": fit_probe(said, meant),
        "private_answer": fit_probe(answers[is_answered], meant[is_answered]),
        "goes_on": fit_probe(said[is_known], goes_on),
        "goes_on_in_words": fit_words([[each] for each in words], goes_on, decay=4),
        "points": fit_words([[words_and_pairs(c.plea.text)] for c in chats], [c.meant[-1] for c in chats], decay=4),
    }


def fit(chats: Sequence[Chat], *, check: bool) -> dict[str, Any]:
    """Each network learns from what the earlier models say of chats that they weren't fitted on."""
    basics, chance = fit_basics(chats), random.Random(0)
    by_fold = [fit_traits([chat for chat in chats if chat.fold != fold], basics) for fold in range(_FOLDS)]
    final = fit_traits(chats, basics)
    by_language = {zh: [chat for chat in chats if has_chinese(chat.plea.text) == zh] for zh in (False, True)}
    cases = []
    for chat in chats:
        alike = [each for each in by_language[has_chinese(chat.plea.text)] if each is not chat]
        cases += [(each, kind) for kind, each in variants(chat, alike, chance)]
    talks = [(chat, Talk(chat.exchanges, by_fold[chat.fold])) for chat, _ in cases]

    def fit_stage(name: str, rows: list[tuple[int, Numbers, Numbers]]) -> None:
        folds = np.concatenate([np.full(len(labels), fold) for fold, _, labels in rows])
        inputs, labels = (np.concatenate([row[part] for row in rows]) for part in (1, 2))
        for fold, models in enumerate(by_fold):
            models[name] = fit_network(inputs[folds != fold], labels[folds != fold])
        final[name] = fit_network(inputs, labels)

    naming = [talk.naming_inputs(chat.plea) for chat, talk in talks]
    fit_stage(
        "told",
        [(c.fold, told_inputs(rows), c.meant.max(keepdims=True)) for (c, _), rows in zip(talks, naming, strict=True)],
    )
    told = [(chat, talk, rows) for (chat, talk), rows in zip(talks, naming, strict=True) if chat.meant.any()]
    fit_stage("named", [(chat.fold, rows, chat.meant) for chat, _, rows in told])
    fit_stage("linked", [(chat.fold, *_links_of(chat, talk)) for chat, talk, _ in told])
    named = [(chat, talk, chance_of(talk.models["named"].log_odds(rows))) for chat, talk, rows in told]
    fit_stage("thread", [(chat.fold, talk.thread_inputs(each), chat.meant) for chat, talk, each in named])
    if check:
        report(cases, [talk.thread_of(talk.named_by(chat.plea)) * talk.tells_of(chat.plea) for chat, talk in talks])
    return final


def _links_of(chat: Chat, talk: Talk) -> tuple[Numbers, Numbers]:
    """From each line of the matter to every other line, and whether that is of the matter too."""
    pairs = (chat.meant[:, None] > 0) & ~np.eye(len(chat.meant), dtype=bool)
    return talk.link_inputs()[pairs], np.broadcast_to(chat.meant, pairs.shape)[pairs]


def report(cases: list[tuple[Chat, str]], chances: list[Numbers]) -> None:
    for bar in (HIDDEN_FROM, 2 * HIDDEN_FROM):
        for kind in dict.fromkeys(kind for _, kind in cases):
            chosen = [
                (np.array(chat.labels), each >= bar)
                for (chat, its), each in zip(cases, chances, strict=True)
                if its == kind
            ]
            whole = np.mean([hidden[labels == "matter"].all() for labels, hidden in chosen])
            labels, hidden = map(np.concatenate, zip(*chosen, strict=True))
            shares = (f"{each} {hidden[labels == each].mean():.1%}" for each in sorted(set(labels)))
            shares = (*shares, f"any {np.mean([hidden[labels == 'other'].any() for labels, hidden in chosen]):.1%}")
            print(f"from {bar:.2f}, {kind}: {whole:.1%} of {len(chosen)} found whole. Hidden:", *shares)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--check", action="store_true")
    chats = [chat_of(case) for case in read_cases([TUNING]) if "talks" in case]
    chats = with_follow_ups(chats, random.Random(0))
    store(THREAD_WEIGHTS, fit(chats, check=parser.parse_args().check))


if __name__ == "__main__":
    main()
