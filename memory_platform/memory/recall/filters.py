"""What a query may see, and what of that it may return."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from memory_platform.memory.items import KINDS_ON_REQUEST
from memory_platform.memory.recall.index import Index, Timeline
from memory_platform.memory.recall.query import RecallQuery
from memory_platform.memory.text.terms import fold


def visible(index: Index, query: RecallQuery, known_at: int, hidden: Collection[int]) -> NDArray[np.bool_]:
    """For each row of the index. What isn't visible lends nothing to its neighbours either."""
    seen = index["seq"] <= known_at
    seen[index.rows_of(hidden)] = False
    on_request = {*KINDS_ON_REQUEST, *(() if query.with_thoughts else ("thought",))}
    seen &= ~index.labelled("kind", on_request.difference(query.kinds))
    if query.as_of:
        seen &= index["at_s"] <= query.as_of.timestamp()
    return seen


def passing_filters(timeline: Timeline, query: RecallQuery) -> NDArray[np.bool_]:
    """For each place. What a filter leaves out is still the context of what it lets through."""
    passes = np.ones(len(timeline), np.bool_)
    if query.kinds:
        passes &= timeline.labelled("kind", list(query.kinds))
    if query.speaker is not None:
        wanted = fold(query.speaker)
        passes &= timeline.labelled("speaker", [each for each in timeline.index.speakers if fold(each) == wanted])
    if query.conversation is not None:
        passes &= timeline.labelled("conversation", [query.conversation])
    if query.among is not None:
        passes &= timeline.among(query.among)
    if query.since:
        passes &= timeline["at_s"] >= query.since.timestamp()
    if query.until:
        passes &= timeline["at_s"] <= query.until.timestamp()
    return passes
