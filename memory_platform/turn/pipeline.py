"""The one way to take a turn: for Python, commands, the gateway, previews and the lab.

A turn records the message, catches up once, gathers what it could show from one view, composes a prompt, has the model
speak, and logs the reply. Faculties join in as participants.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple
from uuid import UUID, uuid4

from memory_platform.erasure.leaving_alone import LeavingAlone
from memory_platform.errors import BusyError, ModelError, ServiceError
from memory_platform.log import read
from memory_platform.log.append import NewEvent, append_one
from memory_platform.log.event import unlogged
from memory_platform.log.idempotency import written_before
from memory_platform.log.settings import settings_in
from memory_platform.memory.background import background_of
from memory_platform.memory.facts.statements import StatementFinder
from memory_platform.memory.items import VISIBILITY
from memory_platform.memory.language import language_for
from memory_platform.memory.perceptions import CheckedPerception, notes_on
from memory_platform.memory.recall.query import RecallQuery
from memory_platform.memory.recall.search import Recall, TurnRecollection
from memory_platform.models.chat import Completion, PromptTooLongError
from memory_platform.models.language_model import LanguageModel
from memory_platform.projection.presence import live_workers
from memory_platform.projection.runtime import READ_WAIT_S, Runtime
from memory_platform.projection.view import View, view_at_head
from memory_platform.schemas.events import Body, SupplementGiven
from memory_platform.schemas.results import Context, Memory, Recollection
from memory_platform.schemas.turns import Turn
from memory_platform.turn.background import add_background
from memory_platform.turn.budget import budget_for
from memory_platform.turn.context import compose, rooms_for
from memory_platform.turn.explanation import earlier_turn
from memory_platform.turn.gathering import gather, read_talk
from memory_platform.turn.keeping import Keeping
from memory_platform.turn.left_alone import leave_out
from memory_platform.turn.limiter import LIMITER
from memory_platform.turn.lookahead import Lookahead
from memory_platform.turn.participant import (
    OnText,
    OpenTurn,
    Participant,
    ReplyRefusedError,
    Search,
    Speak,
    Spoken,
    TurnRequest,
)
from memory_platform.turn.profile import marking, profile_segments, profile_text
from memory_platform.turn.prompt import transcript
from memory_platform.turn.voice import log_reply, speak

_SETTLING_S = 1.0


class Answer(NamedTuple):
    turn: Turn
    completion: Completion


class Pipeline:
    def __init__(
        self,
        runtime: Runtime,
        recall: Recall,
        statements: StatementFinder,
        model: LanguageModel,
        keeping: Keeping,
        leaving_alone: LeavingAlone,
        joins: Sequence[Callable[[OpenTurn], Participant]],
        lookahead: Lookahead,
    ) -> None:
        self._runtime = runtime
        self._database = runtime.database
        self._recall = recall
        self._statements = statements
        self._model = model
        self._keeping = keeping
        self._leaving_alone = leaving_alone
        self._joins = joins
        self.lookahead = lookahead

    def chat(
        self,
        persona: UUID,
        name: str,
        perception: CheckedPerception,
        supplement: str | None = None,
        on_text: OnText | None = None,
        key: str | None = None,
    ) -> Turn:
        """A whole turn, whose reply is kept. With a key that has been used, it gives that message's reply if any."""
        self.lookahead.prefetch(persona, perception.text)
        with LIMITER.in_order():
            request = self._record(persona, name, perception, supplement, key)
            prepared = request if isinstance(request, Turn) else self.prepare(request)
        if isinstance(prepared, Turn):
            if on_text:
                on_text(prepared.reply)
            return prepared
        turn = self.answer(prepared, on_text).turn
        self.tidy_up(persona)
        mended = notes_on(mended=perception.mended, naive=0, settings=prepared.settings)
        return replace(turn, notes=[*mended, *turn.notes])

    def reply_to(self, persona: UUID, name: str, seq: int, on_text: OnText | None) -> Turn:
        """The rest of a turn whose message is in the log. If another reply is logged first, this one isn't."""
        with LIMITER.in_order():
            with self._database.connection() as connection:
                view = view_at_head(self._runtime, connection, persona)
                [message] = read.require(connection, persona, [seq])
                if view.position == seq:
                    view = view.moved_to(connection, seq - 1)
            prepared = self.prepare(TurnRequest(view, name, message, "kept", None, is_keyed=True))
        turn = self.answer(prepared, on_text).turn
        self.tidy_up(persona)
        return turn

    def preview(
        self, persona: UUID, name: str, perception: CheckedPerception, supplement: str | None, budget_chars: int | None
    ) -> Context:
        """The context that this message would get. It logs nothing, and asks no language model."""
        turn = self.prepare(self.suppose(persona, name, perception, supplement), budget_chars)
        room = next(rooms_for(turn, turn.budget_chars))
        composition = compose(turn, room)
        prompt = transcript(turn.sources.render(composition.prompt))
        return Context(prompt, composition.segments, composition.memories, [*turn.hits.notes, *turn.notes])

    def profile(self, persona: UUID, perception: CheckedPerception) -> tuple[str, list[Memory]]:
        """The profile that this message's speaker would get with room for all of it, and what it quotes."""
        turn = OpenTurn(self.suppose(persona, "", perception), budget_chars=0)
        leave_out(turn, self._leaving_alone.hidden_in(turn.view, None, logs=False))
        self._statements.catch_up(turn.view)
        gather(turn, self._statements, history=[])
        turn.background = background_of(self._runtime, self._recall, persona)
        add_background(turn, with_hits=False)
        language = language_for(turn.settings, " ".join(memory.text for memory in turn.profile))
        segments = profile_segments(turn.profile_lines, turn.profile, turn.sources, language)
        return profile_text(map(marking(turn.outdated, turn.sources, language), segments), turn.sources), turn.profile

    def suppose(
        self, persona: UUID, name: str, perception: CheckedPerception, supplement: str | None = None
    ) -> TurnRequest:
        """A dry turn's request, with the message as it would be logged."""
        with self._database.connection() as connection:
            view = view_at_head(self._runtime, connection, persona)
        return _dry_request(view, name, perception, supplement)

    def suppose_new(self, traits: Iterable[Body], perception: CheckedPerception) -> TurnRequest:
        """The same for a persona that doesn't exist, and would be given these anchors, axioms and settings."""
        now = datetime.now(UTC)
        events = [unlogged(seq, now, body) for seq, body in enumerate(traits, start=1)]
        view = View(self._runtime, uuid4(), len(events), *settings_in(events), supposed=events)
        view.remember(events)
        return _dry_request(view, "", perception, None)

    def prepare(self, request: TurnRequest, budget_chars: int | None = None) -> OpenTurn:
        """All that comes before the model's reply."""
        view = request.view
        if budget_chars is None:
            budget_chars = budget_for(view.settings, self._model.known_window())
        turn = OpenTurn(request, budget_chars)
        # A message that is answered again has events after it, which nobody may have folded yet.
        wait_s = READ_WAIT_S if view.position >= request.message.seq else 0
        with view.caught_up(wait_s):
            leave_out(turn, self._leaving_alone.hidden_in(view, request.message, logs=turn.logs))
            turn.participants = [join(turn) for join in self._joins]
            history = read_talk(turn)
            turn.hits = self._find_memories(turn)
            turn.veto(turn.left_alone)
            gather(turn, self._statements, history)
        if view.stream.user is not None:
            turn.background = turn.background or background_of(self._runtime, self._recall, view.persona)
        add_background(turn)
        for participant in turn.participants if turn.logs else ():
            participant.deliberate()
        return turn

    def answer(self, turn: OpenTurn, on_text: OnText | None, *, is_default: bool = True) -> Answer:
        """One reply. Of a provisional turn's replies, the default is kept if no request says otherwise."""
        spoken = self._speak(turn, on_text)
        reply_seq, notes = 0, [*turn.hits.notes, *turn.notes, *_notes_on(spoken)]
        try:
            if turn.logs:
                reply_seq = log_reply(turn, spoken, self._keeping, is_default=is_default).seq
        except (ServiceError, BusyError) as error:
            if turn.request.recording != "provisional":
                raise
            cause = "The persona is locked" if isinstance(error, BusyError) else "Memory went out of reach"
            notes.append(f"{cause}, so the reply is not logged. A later request of this chat stores it.")
        memories, completion = spoken.composition.memories, spoken.completion
        result = Turn(spoken.text, reply_seq, turn.message.seq, memories, completion.model, notes, **spoken.findings)
        return Answer(result, completion)

    def tidy_up(self, persona: UUID) -> bool:
        """With no worker running, this is what closes the scenes of earlier sittings. Returns whether it had to."""
        with self._database.connection() as connection:
            if live_workers(connection):
                return False
        # The next turn needs every projection.
        self._runtime.settle(persona, VISIBILITY, within_s=_SETTLING_S, along=self._runtime.projectors)
        return True

    def _record(
        self, persona: UUID, name: str, perception: CheckedPerception, supplement: str | None, key: str | None
    ) -> TurnRequest | Turn:
        """Logs the message, or finds the turn that has answered it already."""
        with self._database.connection(persona) as connection:
            view = view_at_head(self._runtime, connection, persona)
            said = perception.draft(view.settings, live=True, key=key, chat=True)
            seq, uid, is_new = append_one(connection, persona, said)
            if not is_new:
                written_before(connection, persona, key, said.body)
                if earlier := earlier_turn(connection, persona, seq):
                    return earlier
            seqs = [seq]
            if supplement:
                given = NewEvent(SupplementGiven(text=supplement), sources=[uid])
                seqs.append(append_one(connection, persona, given).seq)
            message, *supplements = read.require(connection, persona, seqs)
            if is_new and seqs == [view.position + 1]:
                view = view.before(message)
            else:
                view = view.moved_to(connection, seq - 1 if is_new else read.head(connection, persona))
        return TurnRequest(view, name, message, "kept", next(iter(supplements), None), is_keyed=key is not None)

    def _find_memories(self, turn: OpenTurn) -> Recollection:
        view, message = turn.view, turn.message

        def plain(query: RecallQuery) -> Recollection:
            found = self._recall.search(view.persona, query) if turn.settings.recall else Recollection()
            if isinstance(found, TurnRecollection):
                turn.last_heard_at = found.last_heard_at
            return found

        search: Search = plain
        for participant in turn.participants:
            search = participant.recall(search)
        return search(replace(turn.query, known_at=view.position, without={message.seq, *turn.left_alone}))

    def _speak(self, turn: OpenTurn, on_text: OnText | None) -> Spoken:
        def plain(on_text: OnText | None) -> Spoken:
            return speak(turn, self._model, on_text)

        speech: Speak = plain
        for participant in turn.participants:
            speech = participant.speak(speech)
        try:
            return speech(on_text)
        except ModelError as error:
            kind = type(error) if isinstance(error, ReplyRefusedError | PromptTooLongError) else ModelError
            kept = f" Your message is kept, as event {turn.message.seq}." if turn.logs else ""
            raise kind(f"{error}{kept}") from error


def _dry_request(view: View, name: str, perception: CheckedPerception, supplement: str | None) -> TurnRequest:
    said = perception.draft(view.settings, live=True, key=None)
    assert said.at is not None
    given = unlogged(view.position + 2, said.at, SupplementGiven(text=supplement)) if supplement else None
    return TurnRequest(view, name, unlogged(view.position + 1, said.at, said.body), "dry", given)


def _notes_on(spoken: Spoken) -> Iterator[str]:
    if any(each.name == "supplement" and each.kept_chars < each.chars for each in spoken.composition.segments):
        yield "The supplement was cut short to fit the model's window."
    if spoken.completion.finish_reason == "length":
        yield "The reply was cut off at its token limit. The setting reply_tokens raises it."
    elif spoken.completion.finish_reason == "content_filter":
        yield "The reply was cut off by the content filter of the model's provider."
    yield from spoken.notes
