"""Ranks memories for a turn: what bears on a message, which seldom asks for it.

It goes by the signals of a search, and by the talk so far, by whose line it is, and by how far the line is from small
talk. A question of fact that stands alone keeps a search's weights. A point is about a factor of e in the odds.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from memory_platform.memory.recall import ranking
from memory_platform.memory.recall.index import Scores, Timeline
from memory_platform.memory.recall.query import Occasion
from memory_platform.memory.recall.ranking import Parts, Ranking, standardised
from memory_platform.memory.recall.signals import Signals, WordMatch, names_a_time
from memory_platform.memory.recall.talk import Talk, TalkCosines, talk_words
from memory_platform.memory.text.grammar import Leaning
from memory_platform.memory.text.terms import fold, term_id, terms

_WORDS = 1.5
_NEIGHBOURS = 1.75
_MEANING = 0.88
# A line in the other language can share no word, so its meaning stands in for them.
_MEANING_ACROSS = 0.3
_SMALL_TALK = -0.3
_CONVERSATION = 0.25
_SPEAKER = 2.1
_NAMED_SPEAKER = 2.7
_TIME = 2.2
_NAMES_A_TIME = 1.2
_CONTENT = 0.4
_OPENS = 1.2
_SELF_REFERENCE = 0.75
_ASKS = -1.3

# The talk's meaning counts for more the nearer the message is to it, and its words where the message points back.
_TALK_MEANING = 0.3
_TALK_MEANING_IF_NEAR = 0.75
_TALK_MEANING_IF_POINTING = 0.2
_TALK_MEANING_ACROSS = 0.7
_TALK_WORDS = 0.3
_TALK_WORDS_IF_POINTING = 1.7
_TALK_NEIGHBOURS = 0.6
_TALK_CONVERSATION = 0.45
# The message and the talk mostly say one thing, which must not count twice.
_IN_BOTH = -0.5

# For a line that isn't the speaker's own, by whether the turn is about them. One with no speaker is partly theirs.
_ANOTHERS = {True: -3.0, False: -1.0}
_NAMELESS_SHARE = 0.4
_ASSISTANT_WHEN_ABOUT = {"user": -3.3, "unclear": -1.8, "assistant": 0.5}
_THOUGHT = -1.0
# For what is known to be about someone whom the turn is about, whatever it calls them.
_ABOUT_THEM = 2.0
_ABOUT_THEM_EVIDENCE = 0.2

_USUAL_SPREAD = 0.12
_CONTENT_TERMS = 10


def rank_for_turn(
    signals: Signals, talk: Talk, occasion: Occasion, cosines: TalkCosines | None, chance_cosine: float
) -> Ranking:
    """With no `cosines`, it goes by words alone."""
    timeline = signals.timeline
    if cosines is None:
        unknown = np.full(len(timeline), np.nan, np.float32)
        cosines = TalkCosines(unknown, unknown, unknown, unknown, 0, lambda _: unknown)
    elsewhere = ~timeline.among([line.seq for line, _ in talk.lines])
    earlier_words = talk_words(talk, occasion, timeline, elsewhere)
    nearness = max(0, (cosines.message_with_talk - chance_cosine) / max(1 - chance_cosine, 1e-3))
    meaning = _meaning(cosines.distinct, signals.words)
    if talk.is_loose or talk.is_empty:
        parts = _message_parts(signals, talk, cosines, meaning)
    else:
        parts = ranking.score_parts(signals) | {"speaker": _NAMED_SPEAKER * signals.speaker}
    parts["speaker"] += _whose(signals, talk, occasion)
    if talk.lines or occasion.names:
        parts["talk"] = _talk_part(timeline, talk, earlier_words, cosines, meaning, nearness, elsewhere)
    is_about_them = timeline.among(occasion.about_them)
    parts["people"] = np.float32(_ABOUT_THEM) * is_about_them
    allowed = ~timeline.among(occasion.about_namesakes)
    if not talk.wants_questions:
        allowed &= ~timeline["only_asks"]
    evidence = _evidence(signals, talk, earlier_words, cosines, chance_cosine, elsewhere)
    evidence += np.float32(_ABOUT_THEM_EVIDENCE) * is_about_them
    if not signals.question.topic and (signals.question.periods or signals.question.speakers):
        return Ranking(timeline["seq"], parts, allowed, ranking.relevant(signals, allowed, chance_cosine))
    ranked = Ranking(timeline["seq"], parts, allowed, _bearing(signals, talk, evidence, allowed))
    ranked = ranked.only(relevant=_standing_apart(ranked, evidence, elsewhere))
    if talk.is_broad:
        return _with_sequels(ranked, timeline, cosines)
    return ranked


def _message_parts(signals: Signals, talk: Talk, cosines: TalkCosines, meaning: Scores) -> Parts:
    question, timeline, words = signals.question, signals.timeline, signals.words
    content = np.minimum(timeline.floats("length"), _CONTENT_TERMS) / _CONTENT_TERMS
    voice = _SELF_REFERENCE / 100 * timeline.floats("self_reference") + _ASKS * timeline.floats("asks")
    is_across = (timeline["is_chinese"] != talk.is_chinese).astype(np.float32)
    parts = {
        "words": _WORDS * words.own,
        "meaning": _MEANING * meaning + _MEANING_ACROSS * is_across * meaning.clip(0),
        "neighbours": _NEIGHBOURS * (words.with_neighbours - words.own),
        "conversation": _CONVERSATION * _best_in_stretch(timeline, words, meaning),
        "speaker": _SPEAKER * signals.speaker,
        "time": _TIME * signals.time + (_NAMES_A_TIME * names_a_time(timeline) if question.wants_a_time else 0),
        "substance": _CONTENT * (content - 1) + _OPENS * content * timeline.opens + voice,
        "small_talk": _SMALL_TALK * _standing_out(cosines.usual),
    }
    return {name: np.asarray(part, np.float32) for name, part in parts.items()}


def _talk_part(
    timeline: Timeline,
    talk: Talk,
    words: WordMatch,
    cosines: TalkCosines,
    with_message: Scores,
    nearness: float,
    elsewhere: NDArray[np.bool_],
) -> Scores:
    meaning = _meaning(np.where(elsewhere, cosines.talk, np.nan), words)
    is_across = (timeline["is_chinese"] != talk.is_chinese).astype(np.float32)
    part = (
        (_TALK_MEANING + _TALK_MEANING_IF_NEAR * nearness) * meaning
        + (_TALK_MEANING_IF_POINTING + _TALK_MEANING_ACROSS * is_across) * talk.points_back * meaning.clip(0)
        + _IN_BOTH * np.minimum(meaning, with_message).clip(0)
        + (_TALK_WORDS + _TALK_WORDS_IF_POINTING * talk.points_back) * words.own
        + _TALK_NEIGHBOURS * (words.with_neighbours - words.own)
        + _TALK_CONVERSATION * _best_in_stretch(timeline, words, meaning)
    )
    return np.asarray(part * elsewhere, np.float32)


def _standing_out(cosines: Scores) -> Scores:
    """In standard deviations, and 0 where there is no vector."""
    embedded = ~np.isnan(cosines)
    if embedded.all():
        return standardised(cosines, _USUAL_SPREAD)
    scores = np.zeros(len(cosines), np.float32)
    if embedded.any():
        scores[embedded] = standardised(cosines[embedded], _USUAL_SPREAD)
    return scores


def _meaning(cosines: Scores, words: WordMatch) -> Scores:
    return np.where(np.isnan(cosines), ranking.MEANING_PER_WORDS * words.own, _standing_out(cosines))


def _best_in_stretch(timeline: Timeline, words: WordMatch, meaning: Scores) -> Scores:
    return timeline.best_in_stretch(standardised(ranking.MEANING_PER_WORDS * words.own + meaning, usual_spread=2))


def _whose(signals: Signals, talk: Talk, occasion: Occasion) -> Scores:
    """A line is the speaker's own if they said it, or if it names them."""
    question, timeline = signals.question, signals.timeline
    points = _THOUGHT * timeline.labelled("kind", ["thought"]).astype(np.float32)
    about = "user" if question.about == "unclear" and talk.is_personal and talk.is_open else question.about
    points[timeline.labelled("role", ["assistant"]) & (signals.speaker == 0)] = _ASSISTANT_WHEN_ABOUT[about]
    is_users = timeline.labelled("role", ["user"])
    if occasion.speaker and is_users.any() and not question.speakers:
        same = [each for each in timeline.index.speakers if fold(each) == fold(occasion.speaker)]
        own = np.maximum(timeline.labelled("speaker", same), _NAMELESS_SHARE * (timeline["speaker"] == 0))
        if name := [term_id(term) for term in terms(occasion.speaker)]:
            own[np.logical_and.reduce([timeline.tally(timeline.places_with(term)) > 0 for term in name])] = 1
        points += _ANOTHERS[talk.is_personal] * (own[is_users].max() - own) * is_users
    return np.asarray(points, np.float32)


# What the best memory must reach for a remark or a request for advice. For a question of fact, a search's bar holds.
_OPEN_BEST_NEEDS = 0.19
_OPEN_BEST_NEEDS_PER_E_FOLD = 0.025
_OPEN_FREE_MEMORIES = 100
_EACH_NEEDS = 0.18
# What someone said of themselves, such as an allergy, may matter to a request that is only loosely like it.
_STATEMENT_NEEDS = 0.12
_ASSISTANT_NEEDS = 0.4
# Among a few dozen lines, half pass those bars by chance. So a loose match must also be among the best few.
_LOOSE_BELOW = 0.5
_LOOSE_SHARE = 0.2
_FEWEST_LOOSE = 4
# What trails the third best by more points only pads the prompt. The very best may be the message, said before.
_PACE_SETTERS = 3
_MOST_BEHIND = 7.0


def _evidence(
    signals: Signals,
    talk: Talk,
    earlier_words: WordMatch,
    cosines: TalkCosines,
    chance_cosine: float,
    elsewhere: NDArray[np.bool_],
) -> Scores:
    timeline, evidence = signals.timeline, ranking.evidence_in(signals, chance_cosine)
    if talk.is_empty:
        with_talk = ranking.evidence_from(cosines.talk, earlier_words.coverage, chance_cosine)
        evidence = with_talk * elsewhere * bool(talk.lines)
    elif talk.lines and (talk.points_back or talk.is_open):
        coverage = np.maximum(earlier_words.coverage, signals.words.coverage)
        nearest = np.maximum(cosines.joint, cosines.talk) if talk.points_back else cosines.joint
        evidence = np.maximum(evidence, ranking.evidence_from(nearest, coverage, chance_cosine) * elsewhere)
    # An answer bears on whatever was asked just before it.
    return np.maximum(evidence, timeline.before(evidence * timeline["asks"]))


def _bearing(signals: Signals, talk: Talk, evidence: Scores, allowed: NDArray[np.bool_]) -> NDArray[np.bool_]:
    timeline, count = signals.timeline, int(allowed.sum())
    needed = ranking.best_needs(count)
    if talk.is_loose:
        needed = _OPEN_BEST_NEEDS + _OPEN_BEST_NEEDS_PER_E_FOLD * np.log(max(1, count / _OPEN_FREE_MEMORIES))
    is_assistant = timeline.labelled("role", ["assistant"])
    is_statement = (timeline["self_reference"] >= 0) & ~timeline["asks"]
    bears: NDArray[np.bool_] = allowed & (evidence >= _EACH_NEEDS)
    if talk.is_loose:
        bears |= allowed & is_statement & (evidence >= _STATEMENT_NEEDS)
    if signals.question.about != "assistant":
        bears &= ~is_assistant | (signals.speaker != 0) | (evidence >= _ASSISTANT_NEEDS)
    return bears if (bears & (evidence >= needed)).any() else np.zeros_like(bears)


def _standing_apart(ranked: Ranking, evidence: Scores, elsewhere: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The talk itself is in view anyway, so it sets no standard for the rest."""
    among_best, others = ~elsewhere, ranked.only(elsewhere)
    among_best[others.leading(max(_FEWEST_LOOSE, int(_LOOSE_SHARE * len(evidence))))] = True
    keeps_up = ranked.scores >= ranked.scores[others.leading(_PACE_SETTERS)].min(initial=np.inf) - _MOST_BEHIND
    keeps_up |= ~elsewhere
    standing: NDArray[np.bool_] = ranked.relevant & keeps_up & (among_best | (evidence >= _LOOSE_BELOW))
    return standing


_SEQUELS_OF = 2
_MOST_SEQUELS = 3
_SEQUEL_NEEDS = 0.3
_SEQUEL = 1.0


def _with_sequels(ranked: Ranking, timeline: Timeline, cosines: TalkCosines) -> Ranking:
    """A later line may have overtaken the best answer, and be more like that than like the question.

    "I've moved to Oslo" is nearer to "I live in Lyon" than to "Where do I live?".
    """
    is_sequel = np.zeros_like(ranked.relevant)
    is_statement = ranked.allowed & ~timeline["asks"]
    for place in ranked.best(_SEQUELS_OF):
        same = (timeline["speaker"] == timeline["speaker"][place]) & (timeline["role"] == timeline["role"][place])
        likeness = np.nan_to_num(cosines.alike(place))
        likeness *= same & is_statement & (timeline["at_s"] > timeline["at_s"][place])
        nearest = np.argpartition(likeness, -min(_MOST_SEQUELS, len(likeness)))[-_MOST_SEQUELS:]
        is_sequel[nearest] |= likeness[nearest] >= _SEQUEL_NEEDS
    return ranked.adding("sequel", np.float32(_SEQUEL) * is_sequel, now_relevant=is_sequel)


_ANTECEDENT_REACH = 4
_ANTECEDENT_TERMS = 3


def lead_ins(timeline: Timeline, places: Iterable[int]) -> dict[int, int]:
    """For each of these places that makes no sense alone, the place of the line that it needs."""
    speakers, roles, lengths, asks, leans = (timeline[name] for name in ("speaker", "role", "length", "asks", "leans"))
    found = {}
    for place in places:
        leaning = int(leans[place])
        earlier: list[int] = []
        while len(earlier) < _ANTECEDENT_REACH and not timeline.opens[place - len(earlier)]:
            earlier.append(place - len(earlier) - 1)
        if not earlier:
            continue
        if leaning == Leaning.PRONOUN:
            own = (each for each in earlier if (speakers[each], roles[each]) == (speakers[place], roles[place]))
            found[place] = next((each for each in own if lengths[each] >= _ANTECEDENT_TERMS), earlier[0])
        elif leaning == Leaning.FRAGMENT and (asks[earlier[0]] or lengths[place] < _ANTECEDENT_TERMS):
            found[place] = earlier[0]
    return found
