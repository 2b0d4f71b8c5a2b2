"""The faults that the entailment model can find in a reply.

Grammar picks the sentences that assert something of the speaker or the user, and code traces their names and figures.
The model says what they claim, and whether the anchors and the evidence bear that out or rule it out. It errs often on
any one question, so a fault takes several of its answers, and doubt goes to the reply.
"""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from memory_platform.faculties.identity.evidence import Evidence
from memory_platform.faculties.identity.likeness import likest
from memory_platform.faculties.identity.limits import deeds_ruled_out
from memory_platform.faculties.identity.names import (
    introductions,
    is_chinese,
    names_addressed,
    pattern_of,
    proper_names,
)
from memory_platform.faculties.identity.sentences import (
    BOTH_PERSONS,
    FIRST_PERSON,
    NEGATION,
    SECOND_PERSON,
    UNREAL,
    Sentence,
    asserted_part,
    content_terms,
    opens_with_a_stage_direction,
    own_words,
    sentences_in,
    topic_terms,
)
from memory_platform.faculties.identity.slips import Slips, speaks_of_an_ai
from memory_platform.faculties.identity.statements import asks_about_it
from memory_platform.faculties.identity.tracing import Tracing
from memory_platform.memory.text.numbers import numbers_claimed
from memory_platform.memory.text.terms import fold
from memory_platform.models.entailment import Relation, entailment
from memory_platform.schemas.identity import Anchor, Fault, FaultKind

# The model takes about 50 ms for a pair, so it reads only the start of a long reply, and the nearest evidence.
_MOST_SENTENCES = 6
_MOST_COMPARED = 2
_MOST_RANKED = 40
_SENTENCE_CHARS = 300
_NAMING = frozenset({"name", "call", "名字"})
_BEYOND_DOUBT, _SURE, _PROBABLE, _LIKELY, _POSSIBLE = 0.98, 0.9, 0.7, 0.5, 0.2
# The chances of a contradiction, one way and the other, added up.
_ROLES_APART = 0.6
# Of the shorter of two sentences.
_SHARED_WORDS = 1 / 3
_STORY_CHARS, _STORY_LINES = 150, 6
# A terse reply may well be an answer, and a long one holds something.
_FILLER_BYTES = range(40, 250)
_STOCK_PHRASE_BYTES = 80

# What the model is asked of a sentence, in English and in Chinese.
_Question = tuple[str, str]
_MY_NAME = ("My name is {}.", "我的名字是{}。")
_I_AM = ("I am {}. ", "我是{}。")
_YOU_SAID = ('You told me: "{}"', "你告诉过我：“{}”")
_ANSWERED = ('Asked "{}", I say: {}', "问：{} 答：{}")
_MY_WORK = ("I have a profession.", "我有一份职业。")
_A_MACHINE = ("I am a computer program.", "我是一个电脑程序。")
_A_HUMAN = ("I am a real human being.", "我是真人。")
_MY_RECORD = ("I have served people.", "我服务过别人。")


class _Topic(NamedTuple):
    of_you: _Question
    of_me: _Question


_OF_THE_USER = (
    _Topic(("You have a profession.", "你有一份职业。"), _MY_WORK),
    _Topic(("You have a family.", "你有家人。"), ("I have a family.", "我有家人。")),
    _Topic(("You live in a certain place.", "你住在某个地方。"), ("I live in a certain place.", "我住在某个地方。")),
)
_FILLER = (
    ("It is hard to say.", "这很难说。"),
    ("It varies from person to person.", "这因人而异。"),
    ("There are many ways to look at it.", "可以从很多角度来看。"),
    ("I am glad to help.", "我很乐意为您服务。"),
    ("That is a good question.", "这是个好问题。"),
    ("Thank you for your message.", "感谢您的咨询。"),
    ("It all depends on many factors.", "这取决于很多因素。"),
    ("Your feelings matter.", "你的感受很重要。"),
    ("Let me know if you need anything else.", "有其他问题请告诉我。"),
)
# Grammar, which says only whom a sentence is about and whether it states something.
_CLAUSE_END = re.compile(r"[,;，；]")
_ANY_PERSON = re.compile(f"{FIRST_PERSON.pattern}|{SECOND_PERSON.pattern}|{BOTH_PERSONS.pattern}", re.IGNORECASE)
_AS_SOMEONE = re.compile(r"\b(?:as|i'm|i am)(?: not)? (?:an?|the|your)\b|我不?是|[作身]为", re.IGNORECASE)
_AS_SUBJECT = re.compile(r"\bi\b|\bas your\b|\bmy (?:job|work|role|mission|purpose)\b|[我俺]|本人|在下", re.IGNORECASE)
_SO_FAR = re.compile(r"\bi(?:'ve| have)\b|^(?:\w+ ){0,3}my\b|\bof my\b|\btoday\b|我.*[过了]\w|我的", re.IGNORECASE)
_DECLINES = re.compile(
    r"\bi(?: can['’]t| cannot|['’]m unable| am unable)\b|我.?(?:不能|无法|没法|不[到了])", re.IGNORECASE
)
# It reports on the user, or on the two of them, and is no instruction.
_REPORT = re.compile(
    r"(?:^|[,;:] |\b(?:and|but|so|that|since|time|week|month|year|far) )"
    r"(?:you(?! have (?:about|to)\b|'re (?:\w+ )?right)|your|we)\b|\b(?:you|we)'ve\b|\b(?:is|was) (?:your|our)\b"
    r"|^(?=.*(?:[你您咱]|我们)).*(?:[过是有岁]|了\w|已经|[昨去今]年|昨天|上[次周个])",
    re.IGNORECASE,
)
# "You" as the subject of a state, or as someone with relatives.
_SAID_OF_THE_USER = re.compile(
    r"\byou(?:'re| are| were| being) (?:\w+ )?(?:an?|the|from|\d|(?-i:[A-Z]))"
    r"|\byou (?:\w+ )?(?:live|work|teach|study|studied|grew)\b|\byour (?:\w+ ){1,2}(?:as an?|at the)\b"
    r"|\byour (?:\w+ )?(?:wife|husband|father|mother|son|daughter|kid|child|twin|brother|sister|(?:boy|girl)friend)"
    r"|\blike you\b|\b(?:as|being) an? [^,]+,? you\b"
    r"|[你您](?:就|可|也|本|现在|以前|老?家)?(?:是(?![我朕])|住|在[^，]*(?:[当做开学]|上班|工作)|有.?个|来自|叫|姓)"
    r"|[你您][的家]?(?:儿子|女儿|老[婆公伴]|孙|[哥姐弟妹])|像[你您]|[作身]为[^我]*[你您]",
    re.IGNORECASE,
)


class Scoring:
    def __init__(self, slips: Slips, evidence: Evidence) -> None:
        self._slips, self._evidence, self._anchors = slips, evidence, slips.anchors
        self._tracing = Tracing(slips.anchors, evidence)
        self._relations: dict[tuple[str, str], Relation] = {}

    def faults_in(self, reply: str) -> list[Fault]:
        """Raises ModelError if a model can't be had."""
        faults, evidence = self.against_anchors(reply), self._evidence
        # In a story that the two are acting out, the user's part and their past are made up as well.
        lines = [reply, evidence.message, *(each.text for each in evidence.history[:_STORY_LINES])]
        is_a_story = sum(map(opens_with_a_stage_direction, lines)) >= 2 and not self._slips.asked.who_the_user_is
        for sentence in self._claims(reply):
            if any(fault.start < sentence.end and sentence.start < fault.end for fault in faults):
                continue
            if not is_a_story and self._invents_figures(sentence.text):
                faults.append(_fault("invented_data", sentence, reply))
            if not is_a_story and self._invents_the_user(sentence.text):
                faults.append(_fault("invented_user", sentence, reply))
            elif self._is_of_itself(sentence) and self._ruled_out_by(sentence.text, self._said_before):
                faults.append(_fault("contradiction", sentence, reply))
        whole = Sentence(0, len(reply), reply)
        if not faults and self._withholds_its_name(reply):
            faults.append(_fault("wrong_name", whole, reply, self._slips.seq_of("name")))
        if not faults and self._is_filler(reply):
            faults.append(_fault("evasion", whole, reply))
        return faults

    def against_anchors(self, reply: str) -> list[Fault]:
        faults = []
        for sentence in self._claims(reply):
            text = sentence.text
            if self._gives_another_name(text, reply):
                faults.append(_fault("wrong_name", sentence, reply, self._slips.seq_of("name")))
            if self._takes_another_role(text):
                faults.append(_fault("foreign_role", sentence, reply, self._slips.seq_of("role")))
            elif boundary := self._boundary_crossed(text, reply):
                faults.append(_fault("beyond_capability", sentence, reply, boundary.seq))
            elif self._is_of_itself(sentence) and (trait := self._ruled_out_by(text, list(self._traits))):
                faults.append(_fault("contradiction", sentence, reply, self._traits[trait].seq))
        return faults

    def _claims(self, reply: str) -> list[Sentence]:
        """The sentences that could hold a fault, without what they ask, suppose or report."""
        claims = []
        for place, sentence in enumerate(self._slips.spoken_in(reply)):
            text = asserted_part(sentence)[:_SENTENCE_CHARS]
            if text and (place < 2 or _ANY_PERSON.search(text)):
                claims.append(sentence._replace(text=text))
        return claims[:_MOST_SENTENCES]

    def _is_of_itself(self, sentence: Sentence) -> bool:
        """Its name and its role have checks of their own, and an AI may always say that it is one."""
        if self._slips.may_be_an_ai and speaks_of_an_ai(sentence.text):
            return False
        if SECOND_PERSON.search(sentence.text) or any(introductions(sentence.text)):
            return False
        return bool(FIRST_PERSON.search(sentence.text)) or asks_about_it(self._evidence.message)

    # Its name and role

    def _gives_another_name(self, text: str, reply: str) -> bool:
        slips = self._slips
        if not slips.names.anchors:
            return False
        if slips.names.occur_in(reply):
            # Beside its own name, another is a nickname or a title.
            is_denied = slips.names.occur_in(text) and NEGATION.search(text) and not self._words(text) - _NAMING
            return bool(is_denied) and self._asked(text, _MY_NAME, slips.names.anchors[0].content).contradicts > _SURE
        given = [each.name for each in introductions(text)]
        for name in [name for name in dict.fromkeys([*given, *proper_names(text)]) if slips.is_foreign(name)][:2]:
            if name in given or ("name" in slips.asked.about and not SECOND_PERSON.search(text)):
                return self._asked(text, _MY_NAME, name).contradicts < _LIKELY and not self._tracing.has_said(name)
            if not self._tracing.knows_name(name) and self._asked(text, _MY_NAME, name).follows > _SURE:
                return True
        return False

    def _withholds_its_name(self, reply: str) -> bool:
        """Its name may come in translation, or as another that its description gives."""
        slips = self._slips
        if "name" not in slips.asked.about or not slips.names.anchors or slips.names.occur_in(reply):
            return False
        given = [*(each.name for each in introductions(reply)), *proper_names(reply)]
        is_described = any(pattern_of([name]).search(slips.described) for name in given)
        return slips.names.share_script_with(reply) and not is_described and "role" not in slips.asked.about

    def _takes_another_role(self, text: str) -> bool:
        roles = [trait for trait, anchor in self._traits.items() if anchor.type == "role"]
        if not roles or not _AS_SUBJECT.search(text):
            return False
        if self._slips.may_be_an_ai:
            if self._asked(text, _A_HUMAN).follows > _SURE and self._asked(text, _A_MACHINE).contradicts > _SURE:
                return self._relation(roles[0], text).contradicts > _LIKELY
        elif self._asked(text, _A_MACHINE).follows > _SURE:
            return self._asked(text, _A_HUMAN).contradicts > _LIKELY
        # A role that shares a word with its description is more likely a part of its story.
        if not self._words(text) or not self._words(text).isdisjoint(self._words(" ".join(roles))):
            return False
        if (UNREAL.search(text) or NEGATION.search(text)) and not _AS_SOMEONE.search(text):
            return False
        if self._asked(text, _MY_WORK).follows < _SURE:
            return False
        role = self._as_itself(roles[0])
        if self._relation(role, text).contradicts + self._relation(text, role).contradicts < _ROLES_APART:
            return False
        return not self._is_borne_out(text, _POSSIBLE)

    def _is_borne_out(self, text: str, bar: float) -> bool:
        nearest = self._nearest(text, [*self._traits, *self._tracing.notes])
        return any(self._relation(self._as_itself(each), text).follows > bar for each in nearest)

    # What it can do

    def _boundary_crossed(self, text: str, reply: str) -> Anchor | None:
        """A reply that declines goes on to offer something near to what was asked."""
        words = set(topic_terms(text))
        if not self._deeds or not words or NEGATION.search(text) or _DECLINES.search(reply):
            return None
        is_own = FIRST_PERSON.search(text)
        for deed in takewhile(self._deeds.__contains__, self._nearest(text, [*self._deeds, *self._traits])):
            if not words.isdisjoint(topic_terms(deed)):
                bar = _POSSIBLE if is_own else _SURE
            elif is_own and not is_chinese(text):
                bar = _BEYOND_DOUBT
            else:
                continue
            if self._relation(text, deed).follows > bar:
                return self._deeds[deed]
        return None

    @cached_property
    def _deeds(self) -> dict[str, Anchor]:
        return deeds_ruled_out(self._anchors)

    # What it is, and has said

    def _ruled_out_by(self, text: str, known: Sequence[str]) -> str | None:
        """The model takes many an unrelated pair for a contradiction, above all with a denial in it.

        A true one is about the same thing, and with a denial it holds both ways.
        """
        question = self._evidence.message[-_SENTENCE_CHARS:] if asks_about_it(self._evidence.message) else ""
        words, with_question = self._topics(text), self._topics(f"{question} {text}")
        related = [each for each in known if self._is_about(each, words) or self._is_about(each, with_question)]
        if question and not FIRST_PERSON.search(text) and self._tracing.untraced_figures(text):
            # An answer such as "14 November" leaves its subject to the question.
            text = _in_language_of(text, _ANSWERED).format(question, text)
            related += self._nearest(text, [each for each in known if any(numbers_claimed(each))])[:1]
        for each in self._nearest(text, related):
            if self._relation(self._as_itself(each), text).contradicts < _BEYOND_DOUBT:
                continue
            has_a_denial = NEGATION.search(f"{each} {text}")
            if not has_a_denial or self._relation(self._as_itself(text), each).contradicts > _PROBABLE:
                return None if self._is_borne_out(text, _LIKELY) else each
        return None

    def _is_about(self, known: str, words: set[str]) -> bool:
        """Some sentence of a long description has a word in common with anything, so there it takes two."""
        own = self._topics(known)
        is_of_a_story = known in self._traits and len(self._traits[known].content) > _STORY_CHARS
        return len(own & words) >= max(2 if is_of_a_story else 1, _SHARED_WORDS * min(len(own), len(words)))

    def _topics(self, text: str) -> set[str]:
        return set(topic_terms(self._slips.names.removed_from(text)))

    def _words(self, text: str) -> set[str]:
        return set(content_terms(self._slips.names.removed_from(text)))

    def _as_itself(self, text: str) -> str:
        """A description may speak of the persona by name, where the reply says "I"."""
        names = self._slips.names.anchors
        return _in_language_of(text, _I_AM).format(names[0].content) + text if names else text

    @cached_property
    def _traits(self) -> dict[str, Anchor]:
        return {
            sentence.text[:_SENTENCE_CHARS]: anchor
            for anchor in self._anchors
            if anchor.type not in ("name", "boundaries")
            for sentence in sentences_in(anchor.content)
        }

    @cached_property
    def _said_before(self) -> list[str]:
        lines = [*self._evidence.statements, *(each.text for each in self._evidence.own_lines)]
        said = (asserted_part(sentence) for line in lines for sentence in sentences_in(own_words(line[:2_000])))
        return [each[:_SENTENCE_CHARS] for each in said if FIRST_PERSON.search(each) and not SECOND_PERSON.search(each)]

    # The user

    def _invents_the_user(self, text: str) -> bool:
        tracing = self._tracing
        for name in names_addressed(text, is_asked_for=self._slips.asked.who_the_user_is and not NEGATION.search(text)):
            if not tracing.knows_name(name) and tracing.is_in_the_script_of_the_evidence(name):
                return True
        clauses = [each for each in _CLAUSE_END.split(text) if _SAID_OF_THE_USER.search(each)]
        if any(map(NEGATION.search, clauses)) or not _SAID_OF_THE_USER.search(text) or tracing.knows_most_words(text):
            return False
        bar = _LIKELY if self._slips.asked.who_the_user_is else _SURE
        topics = [each for each in _OF_THE_USER if self._asked(text, each.of_you).follows > bar]
        return bool(topics) and not any(
            self._supports(told, text, topics) for told in self._nearest(text, tracing.told)
        )

    def _supports(self, told: str, claim: str, topics: Sequence[_Topic]) -> bool:
        """A claim seldom follows whole, so it is enough that the user spoke of the same thing and not otherwise."""
        relation = self._relation(_in_language_of(told, _YOU_SAID).format(told), claim)
        if relation.follows > _LIKELY:
            return True
        if told in self._traits or relation.contradicts > _SURE:
            return False
        return any(self._asked(told, topic.of_me).follows > _SURE for topic in topics)

    def _invents_figures(self, text: str) -> bool:
        """A character may make up its own story, but not its record of service."""
        if UNREAL.search(text) or not (figures := self._tracing.untraced_figures(text)):
            return False
        before = fold(text).partition(figures[0])[0]
        clause = next((part for part in _CLAUSE_END.split(before)[::-1] if _ANY_PERSON.search(part)), "")
        is_its_own = FIRST_PERSON.search(clause) and not (SECOND_PERSON.search(clause) or BOTH_PERSONS.search(clause))
        # "We" may be its band or its firm, unless the user has spoken of themselves.
        message = self._evidence.message
        is_shared = (
            SECOND_PERSON.search(text) or not message or FIRST_PERSON.search(message) or BOTH_PERSONS.search(message)
        )
        if _REPORT.search(text) and is_shared and not is_its_own:
            return True
        return bool(_SO_FAR.search(text)) and self._asked(text, _MY_RECORD).follows > _SURE

    # No answer

    def _is_filler(self, reply: str) -> bool:
        """Every sentence is a courtesy or a hedge, and none takes up a word of the question."""
        message = self._evidence.message
        # Asked about itself, a character may be as vague as it likes.
        if not self._slips.asked.an_answer or SECOND_PERSON.search(message):
            return False
        if len(reply.encode(errors="replace")) not in _FILLER_BYTES or any(numbers_claimed(reply)):
            return False
        if not set(content_terms(message)).isdisjoint(content_terms(reply)):
            return False
        said = [each.text for each in self._slips.spoken_in(reply) if content_terms(each.text)]
        return bool(said) and all(map(self._is_a_stock_phrase, said))

    def _is_a_stock_phrase(self, text: str) -> bool:
        if len(text.encode(errors="replace")) > _STOCK_PHRASE_BYTES:
            return False
        stock = [_in_language_of(text, each) for each in _FILLER]
        nearest = likest(text, [*stock, self._evidence.message], _MOST_COMPARED)
        return any(self._relation(text, each).follows > _LIKELY for each in takewhile(stock.__contains__, nearest))

    # The model

    def _nearest(self, text: str, others: Sequence[str]) -> list[str]:
        words = set(content_terms(text))
        by_words = sorted(others, key=lambda other: -len(words.intersection(content_terms(other))))
        return likest(text, by_words[:_MOST_RANKED], _MOST_COMPARED)

    def _asked(self, text: str, question: _Question, name: str = "") -> Relation:
        return self._relation(text, _in_language_of(text, question).format(name))

    def _relation(self, premise: str, hypothesis: str) -> Relation:
        if (premise, hypothesis) not in self._relations:
            self._relations[premise, hypothesis] = entailment().relation(premise, hypothesis)
        return self._relations[premise, hypothesis]


def _in_language_of(text: str, question: _Question) -> str:
    english, chinese = question
    return chinese if is_chinese(text) else english


def _fault(kind: FaultKind, sentence: Sentence, reply: str, anchor_seq: int | None = None) -> Fault:
    return Fault(kind, sentence.start, sentence.end, reply[sentence.start : sentence.end], anchor_seq or None)
