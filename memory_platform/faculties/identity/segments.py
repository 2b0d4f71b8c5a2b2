"""Identity's segments of a context: the anchors, and the reminders that this turn calls for."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from memory_platform.faculties.identity.drift import Slipping, is_drifting, latest_checks, slipping_in
from memory_platform.faculties.identity.phrases import WORDS
from memory_platform.faculties.identity.projector import ANCHOR_CHANGES, ANCHORS, read_anchors
from memory_platform.faculties.identity.questions import Asked, asked_in
from memory_platform.faculties.identity.sentences import FIRST_PERSON
from memory_platform.faculties.identity.statements import Statement, read_statements
from memory_platform.memory.language import Language
from memory_platform.memory.text.passages import opening
from memory_platform.projection.view import LastingRead, View
from memory_platform.schemas.boundaries import assured, notes_on_boundaries
from memory_platform.schemas.identity import ANCHOR_TYPES, Anchor, AnchorSet, FaultKind, IdentityChecked
from memory_platform.schemas.settings import Settings
from memory_platform.turn.budget import Priority
from memory_platform.turn.phrases import PHRASES
from memory_platform.turn.prompt import Piece, Sources
from memory_platform.turn.segments import Candidates, SegmentItem, whole_lines

# Reminders are never cut, so they have a cap.
_REMINDER_CHARS = 500
_REMINDER_SHARE = 0.5
_NAME_BYTES, _REMINDED_BYTES, _EXCERPT_BYTES, _ANCHOR_BYTES = 100, 200, 300, 1_200
_STATEMENTS, _QUESTION_BYTES = 4, 200
# A turn uses none of the counts that checks change.
_ANCHORS_READ = LastingRead("anchors", [ANCHORS], ANCHOR_CHANGES)


@dataclass(frozen=True)
class Character:
    anchors: list[Anchor]
    asked: Asked
    # Set while drift lasts.
    slipping: Slipping | None
    # What it has said of itself that bears on the message.
    statements: list[Statement]

    def notes(self, settings: Settings) -> list[str]:
        return notes_on_boundaries([each.content for each in self.anchors if each.type == "boundaries"], settings)


def read_character(view: View, message: str) -> Character:
    settings = view.settings
    anchors = list(view.reuse(_ANCHORS_READ, lambda connection: read_anchors(connection, view.persona)))
    # Until a reply has been checked, there is nothing more to read.
    is_new = not view.stream.latest([IdentityChecked.TYPE])
    with view.runtime.database.connection() as connection:
        is_watched = not is_new and settings.reinforcement and settings.verifier != "off"
        latest = latest_checks(connection, view.persona, settings.drift_replies) if is_watched else []
        said = read_statements(connection, view.persona, message, _STATEMENTS) if settings.recall and not is_new else []
    anchors += [Anchor(each.seq, body.type, body.content) for each in view.supposed if (body := each.body(AnchorSet))]
    anchors.sort(key=lambda anchor: ANCHOR_TYPES.index(anchor.type))
    slipping = slipping_in(latest, anchors) if is_drifting(latest, settings) else None
    return Character(anchors, asked_in(message), slipping, said)


class CharacterWording:
    def __init__(self, character: Character, settings: Settings, sources: Sources, language: Language) -> None:
        self._character = character
        self._settings = settings
        self._sources = sources
        self._words, self._opening = WORDS[language], PHRASES[language].opening
        if settings.instructions:
            self._opening = "\n" + PHRASES[language].you_are
        # One may have been erased since it was read.
        self._anchors = [each for each in character.anchors if settings.anchors and sources.field(each.seq, "content")]

    def opening(self) -> list[Candidates]:
        if not (names := self._of_type("name")):
            return []
        before, after = self._opening.split("{name}")
        pieces = [before, *self._quoted(names[0], _NAME_BYTES), after]
        return [Candidates("name", Priority.FIXED, [SegmentItem(pieces, pieces)])]

    def standing(self) -> list[Candidates]:
        """A card's description is in the identity setting already."""
        boundaries = self._of_type("boundaries")
        fixed, left_over = [], []
        for each, fits in zip(boundaries, assured([each.content for each in boundaries], self._settings), strict=True):
            if fits:
                line: list[Piece] = ["\n- ", *self._quoted(each, None)]
                fixed.append(SegmentItem(line, line))
            else:
                left_over.append(SegmentItem(self._line(each, None), self._line(each, _EXCERPT_BYTES)))
        shown = [*self._of_type("name")[:1], *boundaries]
        rest = [each for each in self._anchors if each not in shown and each.content not in self._settings.identity]
        items = [
            SegmentItem(self._line(each, None), self._line(each, _ANCHOR_BYTES)) for each in _each_type_first(rest)
        ]
        return [
            Candidates("anchors", Priority.P2, items, self._words.anchors),
            Candidates("boundaries", Priority.FIXED, fixed, self._words.boundaries),
            Candidates("more boundaries", Priority.P0, left_over, "" if fixed else self._words.boundaries),
        ]

    def reminders(self) -> list[Candidates]:
        """They go just before the message, where a model heeds them most."""
        character, words = self._character, self._words
        slipping = character.slipping
        most = min(_REMINDER_CHARS, int(self._settings.context_chars * _REMINDER_SHARE))
        reinforcing = [*self._lines(slipping.anchors), *self._remedies(slipping.faults)] if slipping else []
        reinforcement = self._capped(reinforcing, most - len(words.reinforcement))
        asked = _each_type_first([each for each in self._anchors if each.type in character.asked.about])
        in_view = [item.whole for item in reinforcement]
        brought = self._capped((line for line in self._lines(asked) if line not in in_view), most)
        may_guess = character.asked.who_the_user_is and self._settings.anchors
        return [
            Candidates("reinforcement", Priority.FIXED, reinforcement, words.reinforcement),
            Candidates("asked", Priority.FIXED, brought, words.asked, answers=True),
            Candidates("no guessing", Priority.FIXED, whole_lines([[words.no_guessing]] if may_guess else [])),
        ]

    def statements(self, without: Collection[int]) -> Candidates:
        """`without` are the seqs that are in view anyway, or must not be."""
        lines = [self._statement(each) for each in self._character.statements if each.reply_seq not in without]
        items = whole_lines(line for line in lines if line)
        return Candidates("said of itself", Priority.P1, items, self._words.statements)

    def _statement(self, statement: Statement) -> list[Piece]:
        sources = self._sources
        if not sources.field(statement.reply_seq, "text"):
            return []
        said = ['"', *sources.quote(statement.reply_seq, span=(statement.start, statement.end), escaped=True), '"']
        if not statement.question_seq or not (question := sources.field(statement.question_seq, "text")):
            return ["\n- ", *said]
        if len(question.encode()) > _QUESTION_BYTES or FIRST_PERSON.search(question):
            # The user's own affairs don't belong here.
            return ["\n- ", *said]
        before, between = self._words.answered
        return ["\n- ", before, '"', *sources.quote(statement.question_seq, escaped=True), '"', between, *said]

    def correction(self, correction: Slipping | None) -> Candidates:
        """It follows the message, since that is what led the last draft astray."""
        items = self._corrections(correction) if correction else []
        return Candidates("correction", Priority.FIXED, items, self._words.rejected)

    def _corrections(self, correction: Slipping) -> list[SegmentItem]:
        faults = whole_lines(["\n- ", " ".join(self._words.faults[kind])] for kind in correction.faults)
        return faults + self._capped(self._lines(correction.anchors), _REMINDER_CHARS)

    def _remedies(self, faults: Sequence[FaultKind]) -> list[list[Piece]]:
        return [["\n- ", self._words.faults[kind][1]] for kind in faults]

    def _lines(self, anchors: Iterable[Anchor]) -> Iterator[list[Piece]]:
        return (self._line(each, _REMINDED_BYTES) for each in anchors if each in self._anchors)

    def _line(self, anchor: Anchor, most_bytes: int | None) -> list[Piece]:
        return ["\n- ", self._words.labels[anchor.type], *self._quoted(anchor, most_bytes)]

    def _quoted(self, anchor: Anchor, most_bytes: int | None) -> list[Piece]:
        if most_bytes is None or len(anchor.content.encode()) <= most_bytes:
            return self._sources.quote(anchor.seq, "content")
        return [*self._sources.quote(anchor.seq, "content", (0, opening(anchor.content, most_bytes))), "…"]

    def _capped(self, lines: Iterable[list[Piece]], most_chars: int) -> list[SegmentItem]:
        items = []
        for line in lines:
            most_chars -= len(self._sources.text_of(line))
            if most_chars < 0:
                break
            items.append(SegmentItem(line, line))
        return items

    def _of_type(self, type: str) -> list[Anchor]:
        return [anchor for anchor in self._anchors if anchor.type == type]


def _each_type_first(anchors: Sequence[Anchor]) -> list[Anchor]:
    """One of each type comes before the second of any, so that a long list doesn't crowd out the mission."""
    types = [anchor.type for anchor in anchors]
    places = sorted(range(len(anchors)), key=lambda place: types[:place].count(types[place]))
    return [anchors[place] for place in places]
