"""Checking a model's decisions against the talk that it was shown.

The model decides what the talk means. This checks only where each decision comes from: that its lines exist and are
that speaker's own, that they bear on it, and that its names and numbers are in them or known already.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from typing import NamedTuple
from uuid import UUID

from memory_platform.memory.facts.prompt import Decisions, FactAnswer, PersonAnswer, PleaAnswer, RepeatAnswer, citable
from memory_platform.memory.facts.relatedness import bears_on
from memory_platform.memory.facts.talk import Talk, TalkLine, is_same_subject, said_at
from memory_platform.memory.text.passages import sentences
from memory_platform.memory.text.provenance import Provenance
from memory_platform.memory.text.terms import fold
from memory_platform.schemas.facts import UNNAMED, Fact, FactAdded, Refusal
from memory_platform.schemas.people import Person, PersonNoted
from memory_platform.schemas.values import one_line, storable

_MOST_FACTS = 100
_MOST_PLEAS = 5
_MOST_FACTS_PER_LINE = 12
_LONGEST_FACT_CHARS = 400
_LONGEST_NAME_CHARS = 60
_MOST_ALIASES = 5
_UNNAMED = tuple(UNNAMED.values())


@dataclass(eq=False)
class NewPerson:
    note: PersonNoted
    lines: list[TalkLine]
    # The earlier notes, if the name in them was a mistake.
    corrects: Sequence[int] = ()


@dataclass(eq=False)
class NewFact:
    body: FactAdded
    lines: list[TalkLine]
    # The known facts and people, and the other lines, that it takes a name or number from.
    saw: list[UUID]
    # Those that are new get their ids when they are logged.
    people: list[NewPerson | int]
    ends: list["NewFact | Fact"] = field(default_factory=list)
    corrects: list["NewFact | Fact"] = field(default_factory=list)
    # Facts that were told after its lines, and that it gives way to.
    ended_by: list[Fact] = field(default_factory=list)


@dataclass
class Checked:
    people: list[NewPerson] = field(default_factory=list)
    # In the order in which they were said.
    facts: list[NewFact] = field(default_factory=list)
    repeats: list[tuple[Fact, list[TalkLine]]] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    # For each line that asks for something to be left alone, the lines and facts that it means. All are seqs.
    pleas: dict[int, set[int]] = field(default_factory=dict)


class _Replacement(NamedTuple):
    fact: NewFact
    old: NewFact | Fact
    is_correction: bool
    # The new fact is of the same topic, or its lines bear on the old one.
    is_related: bool

    @property
    def decision(self) -> str:
        return ("correct" if self.is_correction else "end") + (f" {self.old.id}" if isinstance(self.old, Fact) else "")


class _RefusedError(Exception):
    pass


def check_decisions(talk: Talk, decisions: Decisions, model: str) -> Checked:
    return _Checker(talk, decisions, model).run()


def is_planned(fact: Fact | FactAdded, at: datetime) -> bool:
    """It is a change that has yet to take effect. If it is called off, it was never true."""
    return fact.lasts != "once" and fact.happens_at is not None and fact.happens_at > at


class _Checker:
    def __init__(self, talk: Talk, decisions: Decisions, model: str) -> None:
        self._talk = talk
        self._decisions = decisions
        self._model = model
        self._lines = dict(enumerate(citable(talk), start=1))
        self._facts: dict[str, Fact | NewFact] = {f"F{n}": fact for n, fact in enumerate(talk.facts, start=1)}
        self._people: dict[str, Person | NewPerson] = {
            f"P{number}": noted.person for number, noted in enumerate(talk.people, start=1)
        }
        self._checked = Checked()

    def run(self) -> Checked:
        for person in self._decisions.people[:_MOST_FACTS]:
            with self._refusable("note", f"{person.name} ({person.relation})"):
                self._note_person(person)
        added: list[tuple[FactAnswer, NewFact]] = []
        for answer in sorted(self._decisions.facts[:_MOST_FACTS], key=lambda each: max(each.lines, default=0)):
            with self._refusable("add", answer.text):
                if fact := self._add(answer):
                    added.append((answer, fact))
        replacements = [each for answer, fact in added for each in self._replacements(answer, fact)]
        # An answer that mostly ends unrelated facts is not believed about the rest either.
        unrelated = sum(not each.is_related for each in replacements)
        is_wild = unrelated > 1 and 2 * unrelated >= len(replacements)
        for each in replacements:
            with self._refusable(each.decision, each.fact.body.text):
                self._replace(each, is_wild=is_wild)
        for new in self._checked.people:
            new.corrects = self._mistaken_notes(new)
        for repeat in self._decisions.repeats[:_MOST_FACTS]:
            # Nothing is lost with a repeat, so its refusal isn't worth an event.
            with suppress(_RefusedError):
                self._repeat(repeat)
        for plea in self._decisions.leave_alone[:_MOST_PLEAS]:
            with self._refusable("leave alone", ""):
                self._leave_alone(plea)
        return self._checked

    @contextmanager
    def _refusable(self, decision: str, text: str) -> Iterator[None]:
        try:
            yield
        except _RefusedError as error:
            self._checked.refusals.append(Refusal(decision, one_line(text)[:_LONGEST_FACT_CHARS], storable(str(error))))

    def _cited(self, numbers: Sequence[int], speaker: str) -> tuple[list[TalkLine], TalkLine]:
        """The lines, and the last of them that is the speaker's own."""
        if not numbers or not self._lines.keys() >= set(numbers):
            raise _RefusedError("It cites no line, or one that doesn't exist.")
        lines = [self._lines[number] for number in sorted(set(numbers))]
        own = [line for line in lines if is_same_subject(line.speaker or "", one_line(speaker) or line.speaker or "")]
        # With one speaker, a model may call them by the name that they gave.
        if not own and len({line.speaker for line in self._lines.values()}) == 1 and lines[0].speaker in _UNNAMED:
            own = lines
        if len({(line.speaker, line.user) for line in own}) != 1:
            raise _RefusedError("It cites no line of that speaker's own.")
        if not any(line.is_new for line in lines):
            raise _RefusedError("Its lines have been examined before.")
        return lines, own[-1]

    def _leave_alone(self, plea: PleaAnswer) -> None:
        """Only what is the asker's own, so that nobody can hide what another has said."""
        [asking], _ = self._cited([plea.asked_in], "")
        subject = asking.speaker or ""
        lines = filter(None, map(self._lines.get, plea.lines))
        meant = {line.seq for line in lines if (line.speaker, line.user) == (asking.speaker, asking.user)}
        for fact in (self._facts.get(label.upper()) for label in plea.facts):
            if isinstance(fact, Fact) and is_same_subject(fact.subject, subject):
                meant.add(fact.id)
        if not meant:
            raise _RefusedError("It cites no line or fact of that speaker's own.")
        self._checked.pleas.setdefault(asking.seq, set()).update(meant)

    def _note_person(self, answer: PersonAnswer) -> None:
        known = self._people.get(answer.id.upper())
        if isinstance(known, NewPerson):
            raise _RefusedError("Its id is used twice.")
        if known and _is_same(known, answer.name, answer.relation) and set(answer.aliases) <= set(known.aliases):
            return
        lines, own = self._cited(answer.lines, answer.of)
        subject = own.speaker or ""
        if known and not is_same_subject(known.subject, subject):
            raise _RefusedError("That person is known through another speaker.")
        relation = one_line(answer.relation)
        name = one_line(answer.name) or (known.name if known else relation)
        if not name or max(len(name), len(relation)) > _LONGEST_NAME_CHARS:
            raise _RefusedError(f"A name or a relation must have 1 to {_LONGEST_NAME_CHARS} characters.")
        # Someone who was noted before, under a new id. A namesake has another relation.
        known = known or next((each for each in self._known_people(subject) if _is_same(each, name, relation)), None)
        earlier = [known.name, *known.aliases] if known else []
        provenance = Provenance(_dated(lines), [subject, *earlier])
        if missing := provenance.missing(f"{name} {relation.lower()}"):
            raise _RefusedError(f"Its lines don't have: {', '.join(missing)}.")
        is_mentioned = known or provenance.has_name(name)
        if not is_mentioned and not bears_on(self._with_questions(lines), f"{name} {relation}", ()):
            raise _RefusedError("Its lines have nothing to do with it.")
        said = fold(" ".join(line.text for line in lines))
        aliases = [
            each for each in map(one_line, answer.aliases) if each not in (name, *earlier) and fold(each) in said
        ]
        aliases = [each for each in aliases if 0 < len(each) <= _LONGEST_NAME_CHARS][:_MOST_ALIASES]
        if known and _is_same(known, name, relation or known.relation) and not aliases:
            self._people[answer.id.upper()] = known
            return
        note = PersonNoted(
            person=known.id if known else None,
            subject=subject,
            name=name,
            aliases="\n".join(aliases),
            relation=relation or (known.relation if known else ""),
            at=own.at,
            model=self._model,
            user=own.user,
        )
        self._people[answer.id.upper()] = person = NewPerson(note, lines)
        self._checked.people.append(person)

    def _mistaken_notes(self, new: NewPerson) -> Sequence[int]:
        """An old name is an alias from now on, unless a correction has taken it out of a fact."""
        for known, note_seqs in self._talk.people:
            if known.id == new.note.person and known.name != new.note.name:
                corrected = (
                    (fact.body.text, _body_of(old).text) for fact in self._checked.facts for old in fact.corrects
                )
                if any(known.name in wrong and known.name not in right for right, wrong in corrected):
                    return note_seqs
        return ()

    def _known_people(self, subject: str) -> list[Person]:
        return [noted.person for noted in self._talk.people if is_same_subject(noted.person.subject, subject)]

    def _add(self, answer: FactAnswer) -> NewFact | None:
        """None if it is a repeat."""
        lines, own = self._cited(answer.lines, answer.of)
        subject, text = own.speaker or "", one_line(answer.text)
        if not 0 < len(text) <= _LONGEST_FACT_CHARS:
            raise _RefusedError(f"A fact must have 1 to {_LONGEST_FACT_CHARS} characters.")
        if sum(own in fact.lines for fact in self._checked.facts) >= _MOST_FACTS_PER_LINE + len(own.text) // 200:
            raise _RefusedError("Its line has given too many facts for its length.")
        day = _day(answer.date, Provenance(_dated(lines)))
        saw = self._borrowed_from(text, subject, lines, day)
        if not bears_on(self._with_questions(lines), text, self._names_of(subject)):
            raise _RefusedError("Its lines have nothing to do with it.")
        replaces = any(label.upper() in self._facts for label in (*answer.ends, *answer.corrects))
        if not replaces and self._is_repeat(answer, text, subject, lines):
            return None
        body = FactAdded(
            subject=subject,
            text=text,
            valid_from=own.at,
            source_seqs=tuple(sorted(line.seq for line in lines)),
            topic=answer.topic,
            model=self._model,
            user=own.user,
            importance=answer.importance,
            lasts=answer.lasts,
            sensitive=answer.sensitive,
            turning_point=answer.turning_point,
            said_at=own.at,
        )
        fact = NewFact(_on_its_day(body, day), lines, saw, self._people_named(answer.people, subject))
        self._facts.setdefault(answer.id.upper(), fact)
        self._checked.facts.append(fact)
        return fact

    def _borrowed_from(self, text: str, subject: str, lines: Sequence[TalkLine], day: date | None) -> list[UUID]:
        """What gives it the names and numbers that its lines lack. They are then in its `saw`, for erasure."""
        given = [*self._names_of(subject), *(line.speaker or "" for line in self._lines.values())]
        days = [day] if day else []
        missing = Provenance(_dated(lines), given, days).missing(text)
        saw = []
        for known, uids in self._known_texts(subject):
            if not missing:
                break
            left = Provenance(_dated(lines), [*given, *known], days).missing(text)
            if len(left) < len(missing):
                given, missing = [*given, *known], left
                saw += uids
        if missing:
            raise _RefusedError(f"Neither its lines nor what is known have: {', '.join(missing)}.")
        return saw

    def _known_texts(self, subject: str) -> Iterator[tuple[list[str], list[UUID]]]:
        talk = self._talk
        for person, note_seqs in talk.people:
            if is_same_subject(person.subject, subject):
                yield [person.name, *person.aliases], [talk.uids[seq] for seq in note_seqs]
        for new in self._checked.people:
            if is_same_subject(new.note.subject, subject):
                yield [new.note.name, *new.note.aliases.splitlines()], [line.uid for line in new.lines]
        for added in self._checked.facts[::-1]:
            if is_same_subject(added.body.subject, subject):
                yield [added.body.text], [*(line.uid for line in added.lines), *added.saw]
        for fact in talk.facts[::-1]:
            if is_same_subject(fact.subject, subject):
                yield [fact.text], [talk.uids[fact.id]]

    def _is_repeat(self, answer: FactAnswer, text: str, subject: str, lines: list[TalkLine]) -> bool:
        """The same words as a fact that holds, unless the answer ends that one too."""
        replaced = {label.upper() for each in self._decisions.facts for label in (*each.ends, *each.corrects)}
        for label, other in list(self._facts.items()):
            body = _body_of(other)
            if fold(body.text) == fold(text) and is_same_subject(body.subject, subject) and label not in replaced:
                if isinstance(other, Fact) and other.valid_to is None:
                    self._checked.repeats.append((other, lines))
                elif isinstance(other, Fact) and other.superseded_by:
                    continue
                self._facts.setdefault(answer.id.upper(), other)
                return True
        return False

    def _people_named(self, labels: Sequence[str], subject: str) -> list[NewPerson | int]:
        found: list[NewPerson | int] = []
        for person in (self._people.get(label.upper()) for label in labels):
            if isinstance(person, Person) and is_same_subject(person.subject, subject):
                found.append(person.id)
            elif isinstance(person, NewPerson) and is_same_subject(person.note.subject, subject):
                found.append(person.note.person or person)
        return found

    def _replacements(self, answer: FactAnswer, fact: NewFact) -> Iterator[_Replacement]:
        corrects = [label.upper() for label in answer.corrects]
        for label in dict.fromkeys([*corrects, *(label.upper() for label in answer.ends)]):
            if (old := self._facts.get(label)) is None:
                self._checked.refusals.append(Refusal("end", fact.body.text, "There is no such fact."))
                continue
            body, grounds = _body_of(old), [*self._with_questions(fact.lines), fact.body.text]
            is_same_topic = body.topic == fact.body.topic != "other"
            is_related = is_same_topic or bears_on(grounds, body.text, self._names_of(body.subject))
            yield _Replacement(fact, old, label in corrects, is_related)

    def _replace(self, replacement: _Replacement, *, is_wild: bool) -> None:
        fact, old, is_correction, is_related = replacement
        in_order, at = self._checked.facts, fact.lines[-1].at
        if not is_related:
            raise _RefusedError("Its lines have nothing to do with that fact.")
        if is_wild:
            raise _RefusedError("The same answer ends several facts that have nothing to do with their lines.")
        if not is_same_subject(_body_of(old).subject, fact.body.subject):
            raise _RefusedError("That fact is another speaker's.")
        if isinstance(old, NewFact) and in_order.index(old) >= in_order.index(fact):
            raise _RefusedError("That fact was said after it.")
        if isinstance(old, Fact) and said_at(old) > at:
            # Older talk never unseats what was told later.
            fact.ended_by.append(old)
        elif isinstance(old, Fact) and old.pinned:
            raise _RefusedError("That fact is pinned, so only an admin can change it.")
        elif is_correction or is_planned(_body_of(old), at):
            fact.corrects.append(old)
        else:
            fact.ends.append(old)

    def _repeat(self, answer: RepeatAnswer) -> None:
        fact = self._facts.get(answer.fact.upper())
        if isinstance(fact, Fact):
            lines, _ = self._cited(answer.lines, fact.subject)
            if bears_on(self._with_questions(lines), fact.text, self._names_of(fact.subject)):
                self._checked.repeats.append((fact, lines))

    def _with_questions(self, lines: Sequence[TalkLine]) -> list[str]:
        """A line such as "Twice a week." has its matter from the question before it."""
        texts = []
        for line in lines:
            place = self._talk.lines.index(line)
            before = sentences(self._talk.lines[place - 1].text) if place else []
            texts += [sentence for sentence in before if sentence.endswith(("?", "？"))]
            texts.append(line.text)
        return texts

    def _names_of(self, subject: str) -> list[str]:
        return list(_UNNAMED) if subject in _UNNAMED else [subject]


def _body_of(fact: NewFact | Fact) -> FactAdded | Fact:
    return fact.body if isinstance(fact, NewFact) else fact


def _dated(lines: Sequence[TalkLine]) -> list[tuple[str, date]]:
    return [(line.text, line.at.date()) for line in lines]


def _is_same(person: Person, name: str, relation: str) -> bool:
    return (fold(person.name), fold(person.relation)) == (fold(name), fold(relation))


def _day(written: str, provenance: Provenance) -> date | None:
    """A date that can't be read, or whose year has no source, is left out."""
    with suppress(ValueError):
        day = date.fromisoformat(written)
        if provenance.has_year(day.year) and 1900 <= day.year <= 2200:
            return day
    return None


def _on_its_day(fact: FactAdded, day: date | None) -> FactAdded:
    """A coming occasion holds until its day is over. A past one stays true, and a past change holds from then."""
    if day is None:
        return fact
    said = fact.valid_from
    start = datetime.combine(day, time(), said.tzinfo)
    changes: dict[str, object] = {"happens_at": start}
    if fact.lasts == "once" and day > said.date():
        changes["valid_to"] = start + timedelta(days=1)
    elif fact.lasts == "lasting" and day < said.date():
        changes["valid_from"] = start
    return fact.model_copy(update=changes)
