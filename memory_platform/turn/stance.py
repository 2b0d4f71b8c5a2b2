"""Emotion's segments of a context: the narrative, the stance, the monologue, and the message as it was heard."""

from dataclasses import dataclass

from memory_platform.faculties.emotion.salience import most_salient_last
from memory_platform.faculties.emotion.words import is_level, mood_word
from memory_platform.memory.language import Language
from memory_platform.schemas.settings import Settings
from memory_platform.turn.budget import Priority
from memory_platform.turn.long_view import line_spans
from memory_platform.turn.phrases import PHRASES
from memory_platform.turn.prompt import Piece, Sources
from memory_platform.turn.segments import Candidates, Item
from memory_platform.turn.steering import Steered


def quotable_seqs(steered: Steered) -> list[int]:
    """A computed card's image only repeats the message, and a monologue has already taken the image in."""
    is_shown = steered.card and steered.card.origin != "computed" and not steered.monologue_seq
    return [seq for seq in (steered.card_seq if is_shown else None, steered.monologue_seq) if seq]


@dataclass(frozen=True)
class StanceWording:
    steered: Steered
    settings: Settings
    sources: Sources
    language: Language

    def narrative(self) -> Candidates:
        seq = self.steered.narrative_seq
        lines = [self.sources.quote(seq)] if seq and self._text(seq) else []
        return _segment("narrative", Priority.P2, lines, PHRASES[self.language].narrative)

    def stance(self) -> Candidates:
        """A level mood in plain recall adds nothing to the prompt."""
        phrases, sensed, card = PHRASES[self.language], self.steered.sensed, self.steered.card
        pieces: list[Piece] = []
        if sensed and card and self.settings.stance:
            mood = "" if is_level(sensed.state) else phrases.mood.format(mood_word(sensed.state, self.language))
            pieces += filter(None, [mood + phrases.modes[card.mode]])
            if (seq := self.steered.card_seq) and self._text(seq).partition("\n")[2]:
                image = self.sources.quote(seq, span=line_spans(self._text(seq))[1], escaped=True)
                pieces += [phrases.image, '"', *image, '"']
        return _segment("stance", Priority.P1, [pieces] if pieces else [], "")

    def monologue(self) -> Candidates:
        seq = self.steered.monologue_seq
        lines: list[list[Piece]] = []
        if seq and (text := self._text(seq)):
            lines = [['\n- "', *self.sources.quote(seq, span=span, escaped=True), '"'] for span in line_spans(text)]
        return _segment("monologue", Priority.P1, lines, PHRASES[self.language].monologue)

    def message(self, seq: int) -> list[Piece]:
        if self.settings.hearing != "message" or not self.steered.sensed:
            return self.sources.quote(seq)
        spans = most_salient_last(self.steered.sensed.fragments)
        pieces: list[Piece] = []
        for span in spans:
            pieces += ["\n", *self.sources.quote(seq, span=span)]
        return pieces[1:]

    def _text(self, seq: int) -> str:
        return self.sources.field(seq, "text") or ""


def _segment(name: str, priority: Priority, lines: list[list[Piece]], heading: str) -> Candidates:
    return Candidates(name, priority, [Item(line, line) for line in lines], heading)
