"""Emotion's segments of a context: the narrative, the stance, the monologue, and the message as it was heard."""

from dataclasses import dataclass

from memory_platform.faculties.emotion.card import MadeCard
from memory_platform.faculties.emotion.narrative import before_quotes
from memory_platform.faculties.emotion.phrases import EMOTION_PHRASES, is_level, mood_word
from memory_platform.faculties.emotion.salience import most_salient_last
from memory_platform.faculties.emotion.sensing import Sensed
from memory_platform.turn.budget import Priority
from memory_platform.turn.long_view import line_spans
from memory_platform.turn.participant import OpenTurn
from memory_platform.turn.prompt import Piece
from memory_platform.turn.segments import Candidates, whole_lines


@dataclass
class Stance:
    """What emotion has made of a turn so far."""

    turn: OpenTurn
    sensed: Sensed | None = None
    card: MadeCard | None = None
    narrative_seq: int | None = None
    # Set once they are logged.
    card_seq: int | None = None
    monologue_seq: int | None = None

    def quotable_seqs(self) -> list[int]:
        """A computed card's image only repeats the message, and a monologue has already taken the image in."""
        if self.monologue_seq:
            return [self.monologue_seq]
        return [self.card_seq] if self.card_seq and self.card and self.card.origin != "computed" else []

    def narrative(self) -> Candidates:
        """What it quotes may be private, and is left out unless it bears on the turn."""
        seq = self.narrative_seq
        lines = []
        if seq and (text := self._text(seq)):
            events = self.turn.sources.events
            bears_on_turn = {*events[seq].sources} <= {events[each].uid for each in self.turn.evidence}
            lines = [self.turn.sources.quote(seq, span=(0, len(text) if bears_on_turn else before_quotes(text)))]
        return Candidates("narrative", Priority.P2, whole_lines(lines), EMOTION_PHRASES[self.turn.language].narrative)

    def stance(self) -> Candidates:
        """A level mood in plain recall adds nothing to the prompt."""
        phrases, sensed, seq = EMOTION_PHRASES[self.turn.language], self.sensed, self.card_seq
        pieces: list[Piece] = []
        if sensed and self.card and self.turn.settings.stance:
            mood = "" if is_level(sensed.state) else phrases.mood.format(mood_word(sensed.state, self.turn.language))
            if words := mood + phrases.modes[self.card.card.mode]:
                pieces.append(words)
            if seq and self._text(seq).partition("\n")[2]:
                image = self.turn.sources.quote(seq, span=line_spans(self._text(seq))[1], escaped=True)
                pieces += [phrases.image, '"', *image, '"']
        return Candidates("stance", Priority.P1, whole_lines([pieces] if pieces else []))

    def monologue(self) -> Candidates:
        seq, sources = self.monologue_seq, self.turn.sources
        lines: list[list[Piece]] = []
        if seq and (text := self._text(seq)):
            lines = [['\n- "', *sources.quote(seq, span=span, escaped=True), '"'] for span in line_spans(text)]
        return Candidates(
            "monologue",
            Priority.P1,
            whole_lines(lines),
            EMOTION_PHRASES[self.turn.language].monologue,
            urgent=len(lines),
        )

    def heard(self) -> list[Piece]:
        """The fragments that got through. Empty unless the persona hears only those."""
        if self.turn.settings.hearing != "message" or not self.sensed:
            return []
        pieces: list[Piece] = []
        for span in most_salient_last(self.sensed.hearing.fragments):
            pieces += ["\n", *self.turn.sources.quote(self.turn.message.seq, span=span)]
        return pieces[1:]

    def _text(self, seq: int) -> str:
        return self.turn.sources.field(seq, "text") or ""
