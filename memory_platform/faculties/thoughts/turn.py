"""The thought stream's part in a turn: what was attended to ranks higher, and conclusions can be recalled."""

from dataclasses import replace

from memory_platform.turn.participant import OpenTurn, Participant, Search


class ThoughtsPart(Participant):
    def __init__(self, turn: OpenTurn) -> None:
        self._is_on = turn.settings.thoughts

    def recall(self, search: Search) -> Search:
        return lambda query: search(replace(query, with_thoughts=self._is_on))
