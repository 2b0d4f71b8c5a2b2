"""One recall: bring the projections up, load them, rank, and read the best memories from the log."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from uuid import UUID

import numpy as np
import psycopg
from numpy.typing import NDArray

from memory_platform.errors import MemoryPlatformError, ModelError
from memory_platform.log import read
from memory_platform.log.retraction import retracted_by
from memory_platform.log.settings import read_settings
from memory_platform.memory.items import VISIBILITY, hidden_items
from memory_platform.memory.messages import messages_with
from memory_platform.memory.recall.attended import STREAM, Attended, load_attended, with_few_conclusions
from memory_platform.memory.recall.backlog import Backlog
from memory_platform.memory.recall.cache import Copy, SizedCache
from memory_platform.memory.recall.deep import DeepRecall, excerpt
from memory_platform.memory.recall.embeddings import Embeddings, OtherDimensionsError, QuestionEmbedder
from memory_platform.memory.recall.filters import passing_filters, visible
from memory_platform.memory.recall.index import Index, Timeline
from memory_platform.memory.recall.projector import RECALL_ITEMS, load_index
from memory_platform.memory.recall.query import Occasion, RecallQuery
from memory_platform.memory.recall.question import Question, read_question
from memory_platform.memory.recall.ranking import (
    Ranking,
    RelevanceEvidence,
    evidence_in,
    relevant,
    score_parts,
    spread_out,
)
from memory_platform.memory.recall.reader import Reader, Similarity
from memory_platform.memory.recall.second_hop import FIRST_HOPS, with_second_hop
from memory_platform.memory.recall.signals import Signals, measure
from memory_platform.memory.recall.talk import read_talk, talk_cosines
from memory_platform.memory.recall.turn_ranking import lead_ins, rank_for_turn
from memory_platform.memory.recall.vectors import PlacedVectors, Vectors
from memory_platform.memory.rings.projector import summarised_messages
from memory_platform.memory.text.period import is_southern, may_name_a_season
from memory_platform.models.embedder import BUILT_IN_MODEL
from memory_platform.models.reranker import Reranker
from memory_platform.projection.kinds import Follower
from memory_platform.projection.runtime import READ_WAIT_S, Positions, Runtime
from memory_platform.schemas.results import Memory, Recollection
from memory_platform.services.database import Connection

_PROJECTORS = (*VISIBILITY, RECALL_ITEMS)
_INDEX_BYTES = 150_000_000
_TIMELINE_BYTES = 30_000_000
_VECTOR_BYTES = 400_000_000
_ATTENDED_BYTES = 20_000_000
# Shorter than the wait for the projectors: until a memory has its vector, its words find it.
_EMBEDDING_WAIT_S = 1.0
_WORKERS_EMBED = "Workers embed them; start those with: memory-platform up"
# The index of so long a log is worth loading beside the embedder and the vectors, and not before them.
_SLOW_TO_LOAD_EVENTS = 20_000
# The first hops are read together with those that will probably be returned, which mostly saves a statement.
_MOST_READ_AHEAD, _SPARE_READ_AHEAD = 20, 6


class TurnRecollection(Recollection):
    # When the one who is speaking last said anything.
    last_heard_at: datetime | None = None


class Recall:
    def __init__(self, runtime: Runtime, embeddings: Embeddings) -> None:
        self._runtime = runtime
        self._database = runtime.database
        self._embeddings = embeddings
        self._question_embedder = QuestionEmbedder(embeddings.embedder)
        self._deep = DeepRecall(embeddings.embedder, Reranker())
        self._indexes = SizedCache[Index](_INDEX_BYTES)
        self._timelines = SizedCache[Timeline](_TIMELINE_BYTES)
        self._vectors = SizedCache[Vectors](_VECTOR_BYTES)
        self._attended = SizedCache[Attended](_ATTENDED_BYTES)

    def search(self, persona: UUID, query: RecallQuery) -> Recollection:
        through = read.LAST_SEQ if query.known_at is None else query.known_at
        standing = self._runtime.advance(persona, _PROJECTORS, through=through, within_s=READ_WAIT_S)
        if standing.head > _SLOW_TO_LOAD_EVENTS and self._indexes.peek(persona) is None:
            threading.Thread(target=self._load_ahead, args=(persona, standing)).start()
        lag = standing.lag(_PROJECTORS)
        notes = [f"{lag:,} events are not searchable yet."] if lag else []
        timeline = self._timeline(persona, query, standing)
        allowed = passing_filters(timeline, query)
        if query.metadata:
            with self._database.connection() as connection:
                allowed &= timeline.among(messages_with(connection, persona, query.metadata))
        if not allowed.any():
            return Recollection([], lag, notes)

        question = self._question(persona, query, timeline)
        # A turn goes by meaning more than by words, and so does a search for what to erase.
        is_by_words = not (query.occasion or query.with_hidden or "scene" in query.kinds)
        try:
            similarity = self._similarity(
                persona, question, timeline, standing, notes, allowed if is_by_words else None
            )
        except ModelError as error:
            similarity = Similarity(PlacedVectors(Vectors(0), timeline))
            notes.append(f"Recalled by words alone. {error}")
        signals = self._signals(persona, question, timeline, similarity)
        if query.occasion:
            ranking = self._for_turn(query, query.occasion, signals, similarity, notes)
            ranking = ranking.only(allowed)
        else:
            early = similarity.early
            related = allowed if query.with_hidden else relevant(signals, allowed, similarity.chance_cosine)
            ranking = Ranking(timeline["seq"], score_parts(signals, early.usual if early else None), allowed, related)
        if query.with_thoughts and (stream := standing.checkpoints.get(STREAM)):
            load = self._loader(load_attended, persona)
            attended = self._attended.get(persona, stream.generation, stream.seq, Attended(), load)
            ranking = ranking.adding("attention", attended.gains(timeline, through))
        reader = Reader(self._database, persona, signals, similarity)
        if query.occasion is None and ranking.relevant.any():
            likely = ranking.best(max(FIRST_HOPS, min(query.k, _MOST_READ_AHEAD)) + _SPARE_READ_AHEAD)
            reader.read(likely)
            first_hops = {place: excerpt(each) for place, each in reader.with_spans_at(likely[:FIRST_HOPS]).items()}
            ranking = with_second_hop(signals, ranking, first_hops, widens=query.deep)
        if query.deep and ranking.relevant.any():
            ranking, left_out = self._deep.refine(query.text, signals, ranking, reader.with_spans_at)
            notes += left_out
        ranking = spread_out(ranking if query.kinds else with_few_conclusions(ranking, timeline), timeline)
        best = ranking.best(query.k)
        leads = lead_ins(timeline, best) if query.occasion else {}
        memories = reader.memories_at([*best, *leads.values()])
        found = [
            replace(
                memories[place],
                score=round(float(ranking.scores[place]), 3),
                why=ranking.why(place),
                certainty=ranking.certainties.get(place),
            )
            for place in best
            if place in memories
        ]
        if query.occasion is None:
            return Recollection(map(reader.with_span, query.narrow(found)), lag, notes)
        needs = {memories[place].seq: memories[lead] for place, lead in leads.items() if {place, lead} <= {*memories}}
        chosen = _with_lead_ins(query.narrow(_without_repeats(found, needs)), needs)[: query.k]
        recollection = TurnRecollection(map(reader.with_span, chosen), lag, notes)
        recollection.last_heard_at = _last_heard_at(timeline, query.occasion.speaker)
        return recollection

    def foresee(self, persona: UUID, text: str) -> None:
        """Embeds what a search for this text will probably ask, if the embedder is one that remembers it."""
        if self._embeddings.variant == BUILT_IN_MODEL:
            index = self._indexes.peek(persona) or Index()
            self._question_embedder.embed(read_question(text, datetime.now(UTC).date(), index.speakers).text)

    def bring_up(self, persona: UUID, standing: Positions) -> None:
        """Extends what this process holds of the persona, so that its next search has less to read."""
        self._index(persona, standing).spoken_order  # noqa: B018
        self._load_ahead(persona, standing)

    def _index(self, persona: UUID, standing: Positions) -> Index:
        generation, through = _generations(standing, RECALL_ITEMS), standing.position(RECALL_ITEMS)
        return self._indexes.get(persona, generation, through, Index(), self._loader(load_index, persona))

    def _for_turn(
        self, query: RecallQuery, occasion: Occasion, signals: Signals, similarity: Similarity, notes: list[str]
    ) -> Ranking:
        talk, cosines = read_talk(query, occasion, signals.question), None
        if (vector := similarity.question_vector) is not None:
            embed = self._question_embedder.embed_lines
            try:
                cosines = talk_cosines(talk, signals.timeline, similarity.placed, vector, similarity.cosines, embed)
            except ModelError as error:
                notes.append(f"Ranked by words alone. {error}")
        return rank_for_turn(signals, talk, occasion, cosines, similarity.chance_cosine)

    def evidence(self, persona: UUID, query: RecallQuery) -> RelevanceEvidence:
        """What the bar for relevance is held against, and its two parts. Without the embedder it fails."""
        standing = self._runtime.advance(persona, _PROJECTORS)
        timeline = self._timeline(persona, query, standing)
        question = self._question(persona, query, timeline)
        similarity = self._similarity(persona, question, timeline, standing, [])
        signals = self._signals(persona, question, timeline, similarity)
        both = evidence_in(signals, similarity.chance_cosine)
        allowed = passing_filters(timeline, query)
        parts = signals.words.coverage, signals.cosines, both
        return RelevanceEvidence(timeline["seq"][allowed], *(each[allowed] for each in parts))

    def _question(self, persona: UUID, query: RecallQuery, timeline: Timeline) -> Question:
        southern = False
        if may_name_a_season(query.text):
            with self._database.connection() as connection:
                southern = is_southern(read_settings(connection, persona).timezone)
        return read_question(
            query.text, query.now.date(), timeline.index.speakers, southern=southern, is_known=timeline.holds
        )

    def _timeline(self, persona: UUID, query: RecallQuery, standing: Positions) -> Timeline:
        known_at = standing.head - standing.lag(_PROJECTORS)
        index = self._index(persona, standing)

        def read_hidden() -> set[int]:
            with self._database.connection() as connection:
                hidden = hidden_items(connection, persona, known_at, query.as_of, query.kinds)
                if "thought" in index.labels["kind"]:
                    hidden |= retracted_by(connection, persona, known_at)
            return hidden

        if query.with_hidden:
            hidden = set()
        elif query.occasion or "fact" in index.labels["kind"]:
            # A turn has just moved the log, and a fact may end at any moment.
            hidden = read_hidden()
        else:
            basis = known_at, "scene" in query.kinds, dict(standing.checkpoints)
            hidden = self._runtime.answers.get((persona, "hidden from recall"), basis, read_hidden)
        seen = visible(index, query, known_at, hidden.union(query.without))
        timeline = self._timelines.peek(persona)
        if not (timeline and timeline.index is index and np.array_equal(timeline.visible, seen)):
            timeline = Timeline(index, seen)
        self._timelines.put(persona, _generations(standing, RECALL_ITEMS), standing.position(RECALL_ITEMS), timeline)
        return timeline

    def _loader(
        self, load: Callable[[Connection, UUID, Copy, int, int], Copy], persona: UUID
    ) -> Callable[[Copy, int, int], Copy]:
        """It takes a connection only if it is called, which it mostly isn't."""

        def extend(copy: Copy, after: int, through: int) -> Copy:
            with self._database.connection() as connection:
                return load(connection, persona, copy, after, through)

        return extend

    def _signals(self, persona: UUID, question: Question, timeline: Timeline, similarity: Similarity) -> Signals:
        if similarity.early:
            return measure(question, timeline, similarity.early.cosines)
        places = np.flatnonzero(timeline.labelled("kind", ["scene"]))
        summaries = dict(zip(timeline["seq"][places].tolist(), places.tolist(), strict=True))
        if not summaries:
            return measure(question, timeline, similarity.placed.best(similarity.cosines))
        with self._database.connection() as connection:
            loans = summarised_messages(connection, persona, list(summaries))
        borrowers, lenders = np.array([(summaries[seq], lender) for seq, lender in loans], np.int64).reshape(-1, 2).T
        return measure(question, timeline, similarity.placed.borrowed(similarity.cosines, borrowers, lenders))

    def _similarity(
        self,
        persona: UUID,
        question: Question,
        timeline: Timeline,
        standing: Positions,
        notes: list[str],
        among: NDArray[np.bool_] | None = None,
    ) -> Similarity:
        """If many memories have no vector yet, the likeliest `among` these places get theirs first."""
        vector, chance_cosine = self._question_embedder.embed(question.text)
        cache, backlog, early = self._embeddings, None, None
        if among is not None:
            backlog = Backlog.if_long(self._database, cache, persona, timeline, standing)
        if standing.has_work(cache) and not backlog:
            standing = self._runtime.advance(persona, [cache], through=standing.head, within_s=_EMBEDDING_WAIT_S)
        through = standing.position(cache)
        try:
            vectors = self._stored_vectors(persona, len(vector), standing)
            placed, cosines = PlacedVectors(vectors, timeline), vectors.cosines(vector)
            if backlog and among is not None:
                early = backlog.cosines(question, vector, placed.best(cosines), among)
        except OtherDimensionsError:
            with self._database.connection() as connection:
                cache.start_over(connection, persona, len(vector))
            raise ModelError(
                "The embedder's vectors have changed size, so the stored ones are being made again."
            ) from None
        if early:
            notes.append(f"{np.isnan(early.cosines).sum():,} memories were searched by words alone. {_WORKERS_EMBED}")
        elif (missing := min(standing.head, standing.position(RECALL_ITEMS)) - through) > 0:
            cause = standing.model_errors.get(cache.name, _WORKERS_EMBED)
            notes.append(f"The latest {missing:,} events were searched by words alone. {cause}")
        return Similarity(placed, cosines, chance_cosine, vector, early)

    def _stored_vectors(self, persona: UUID, dimensions: int, standing: Positions) -> Vectors:
        cache = self._embeddings
        generation = dimensions, _generations(standing, RECALL_ITEMS, cache)
        load = self._loader(cache.load, persona)
        return self._vectors.get(persona, generation, standing.position(cache), Vectors(dimensions), load)

    def _load_ahead(self, persona: UUID, standing: Positions) -> None:
        """Any failure is left for the search itself to meet."""
        with suppress(MemoryPlatformError, OtherDimensionsError, psycopg.Error):
            self._stored_vectors(persona, self._question_embedder.dimensions(), standing)


def _without_repeats(found: list[Memory], needs: Mapping[int, Memory]) -> list[Memory]:
    """A remark that was made often is shown once. One that needs a lead-in means something else each time."""
    distinct: dict[object, Memory] = {}
    for memory in found:
        distinct.setdefault(memory.seq if memory.seq in needs else (memory.speaker, memory.role, memory.text), memory)
    return list(distinct.values())


def _with_lead_ins(found: list[Memory], needs: Mapping[int, Memory]) -> list[Memory]:
    """Each comes right after the line that needs it, so that a budget seldom parts them."""
    own = {memory.seq: memory for memory in found}
    chosen: dict[int, Memory] = {}
    for memory in found:
        chosen.setdefault(memory.seq, memory)
        if lead := needs.get(memory.seq):
            brought = replace(lead, score=memory.score, why={"lead_in": memory.score})
            chosen.setdefault(lead.seq, own.get(lead.seq, brought))
    return list(chosen.values())


def _last_heard_at(timeline: Timeline, speaker: str | None) -> datetime | None:
    said = timeline.labelled("role", ["user"])
    if speaker:
        said &= timeline.labelled("speaker", [speaker]) | (timeline["speaker"] == 0)
    return datetime.fromtimestamp(timeline["at_s"].max(where=said, initial=-np.inf), UTC) if said.any() else None


def _generations(standing: Positions, *followers: Follower) -> tuple[UUID | None, ...]:
    checkpoints = (standing.checkpoints.get(follower.name) for follower in followers)
    return tuple(checkpoint.generation if checkpoint else None for checkpoint in checkpoints)
