"""One persona."""

import logging
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import UUID

from memory_platform import arguments
from memory_platform.arguments import FilePath, Position, Time
from memory_platform.errors import InvalidInputError
from memory_platform.importers.api import OnProgress, catch_up
from memory_platform.installation import Installation
from memory_platform.log import personas, read
from memory_platform.log.append import NewEvent, append_one
from memory_platform.log.idempotency import callers_key, notes_on_used_id, require_same
from memory_platform.log.settings import read_settings
from memory_platform.log.stream_state import read_state
from memory_platform.log.users import parent_of
from memory_platform.memory.perceptions import CHAT_CONVERSATION, CheckedPerception, checked_perception, notes_on
from memory_platform.schemas.audit import Erasure, Exported
from memory_platform.schemas.broadcasts import Broadcast
from memory_platform.schemas.events import SettingChanged
from memory_platform.schemas.facts import Profile
from memory_platform.schemas.limits import MAX_QUERY_CHARS, MAX_RECALLED
from memory_platform.schemas.results import Context, Held, Imported, LoggedEvent, Perceived, Recollection
from memory_platform.schemas.rings import Waking
from memory_platform.schemas.settings import checked_setting
from memory_platform.schemas.thoughts import Learned
from memory_platform.schemas.values import checked_label, checked_metadata, checked_text, storable
from memory_platform.services.database import reusing_plans

if TYPE_CHECKING:
    from memory_platform.api.axioms import Axioms
    from memory_platform.api.facts import Facts
    from memory_platform.api.imports import Imports
    from memory_platform.api.leaving_alone import LeftAlone
    from memory_platform.api.people import People
    from memory_platform.api.rings import Rings
    from memory_platform.faculties.emotion.api import Emotion
    from memory_platform.faculties.engine.api import Engine
    from memory_platform.faculties.forecasts.api import Forecasts
    from memory_platform.faculties.identity.api import Identity
    from memory_platform.faculties.thoughts.api import Thoughts
    from memory_platform.faculties.thoughts.roles import Roles
    from memory_platform.schemas.turns import Explanation, Turn

logger = logging.getLogger(__name__)


class Persona:
    """Get one from `Platform.persona` or `Platform.create_persona`. It can be shared between threads."""

    def __init__(
        self, installation: Installation, id: UUID, name: str, *, in_chat: bool = False, user: str | None = None
    ) -> None:
        self.id = id
        self.name = name
        self._installation = installation
        self._database = installation.database
        # What it is told is then someone's talk, and no background for its users.
        self._in_chat = in_chat
        # Whose talk that is, where several users share this persona.
        self._user = user

    def __repr__(self) -> str:
        return f"<Persona {self.name!r}>"

    @property
    def head(self) -> int:
        """The seq of the latest event."""
        with self._database.connection() as connection:
            return read.head(connection, self.id)

    @property
    def facts(self) -> "Facts":
        from memory_platform.api.facts import Facts

        return Facts(self._installation, self.id, in_chat=self._in_chat, user=self._user)

    @property
    def imports(self) -> "Imports":
        from memory_platform.api.imports import Imports

        return Imports(self._installation, self.id)

    @property
    def left_alone(self) -> "LeftAlone":
        from memory_platform.api.leaving_alone import LeftAlone

        return LeftAlone(self._installation, self.id, self._user)

    @property
    def people(self) -> "People":
        from memory_platform.api.people import People

        return People(self._installation, self.id)

    @property
    def forecasts(self) -> "Forecasts":
        from memory_platform.faculties.forecasts.api import Forecasts

        return Forecasts(self._installation, self.id)

    @property
    def rings(self) -> "Rings":
        from memory_platform.api.rings import Rings

        return Rings(self._installation, self.id)

    @property
    def emotion(self) -> "Emotion":
        from memory_platform.faculties.emotion.api import Emotion

        return Emotion(self._installation, self.id)

    @property
    def axioms(self) -> "Axioms":
        from memory_platform.api.axioms import Axioms

        return Axioms(self._installation, self.id)

    @property
    def engine(self) -> "Engine":
        from memory_platform.faculties.engine.api import Engine

        return Engine(self._installation, self.id)

    @property
    def identity(self) -> "Identity":
        from memory_platform.faculties.identity.api import Identity

        return Identity(self._installation, self)

    @property
    def thoughts(self) -> "Thoughts":
        from memory_platform.faculties.thoughts.api import Thoughts

        return Thoughts(self._installation, self.id, self.name)

    @property
    def roles(self) -> "Roles":
        from memory_platform.faculties.thoughts.roles import Roles

        return Roles(self._installation, self.id)

    def user(self, user: str, *, create: bool = True) -> "Persona":
        """The persona that holds this user's memory. It is like this one, and knows its background but not its talk."""
        from memory_platform.operations.users import persona_of_user

        return Persona(
            self._installation, *persona_of_user(self._installation, self.id, self.name, user, create=create)
        )

    def learn(self, path: FilePath, *, encoding: str | None = None, on_progress: OnProgress | None = None) -> Learned:
        """Log the statements of a text or Markdown file as knowledge, and catch up. Those it has add nothing."""
        from memory_platform.faculties.thoughts.knowledge import learn

        return learn(self._installation, self.id, self.name, path, encoding, on_progress)

    @reusing_plans()
    def wake(self, hand_over: str | None = None) -> Waking:
        """A briefing for a new conversation. `hand_over` names one whose latest turns and open threads are added."""
        from memory_platform.api.rings import wake

        self._follow_parent()
        self._installation.leaving_alone.settle(self.id)
        return wake(self._installation, self.id, self.name, checked_label(hand_over, "conversation"))

    def profile(self, speaker: str | None = None) -> Profile:
        """What a prompt says of this speaker, and the facts behind that. With no speaker, of everyone."""
        from memory_platform.api.facts import read_profile

        return read_profile(self._installation, self.id, _said("?", speaker, None)._replace(user=self._user))

    def broadcast(self, text: str, to: Iterable[str], *, sources: Iterable[int] = ()) -> Broadcast:
        """Tell other personas, who log it as hearsay. Erasing it, or any of its `sources`, erases it for them too."""
        from memory_platform.operations.broadcasts import broadcast

        return broadcast(self._database, self.id, self.name, text, to, sources)

    @reusing_plans()
    def perceive(
        self,
        text: str,
        *,
        speaker: str | None = None,
        at: Time | None = None,
        conversation: str | None = None,
        role: str = "user",
        id: str | None = None,
        live: bool | None = None,
        valence: float | None = None,
        arousal: float | None = None,
        metadata: dict[str, Any] | None = None,
        idempotency_key: str | None = None,
        expected_head: int | None = None,
    ) -> Perceived:
        """Log one message. It waits for no model.

        The message is live unless it has a time. A repeated `id` in one conversation, or a repeated
        `idempotency_key`, adds nothing. With `expected_head`, it is refused if the log has moved on.
        `valence` (-1 to 1) and `arousal` (0 to 1) take the place of the built-in appraisal. `metadata` is a small
        JSON object of your own, which comes back with the memory and by which recall can filter.
        """
        perception = checked_perception(
            {"text": text, "speaker": speaker, "at": at, "conversation": conversation, "role": role, "id": id}
            | {"valence": valence, "arousal": arousal, "user_id": self._user, "metadata": metadata}
        )
        key = perception.id_key() or callers_key(idempotency_key)
        if expected_head is not None:
            arguments.whole_number(expected_head, "expected head", 0, read.LAST_SEQ)
        with self._database.connection(self.id) as connection:
            settings = read_settings(connection, self.id)
            is_live = perception.at is None if live is None else live
            draft = perception.draft(settings, live=is_live, key=key, chat=self._in_chat)
            appended = append_one(connection, self.id, draft, expected_head=expected_head)
            notes = notes_on(
                mended=perception.mended, naive=perception.is_naive, settings=settings, latest=perception.at
            )
            if not appended.added and perception.id is None:
                require_same(connection, self.id, appended.seq, draft.body)
            elif not appended.added:
                notes += notes_on_used_id(connection, self.id, appended.seq, perception.text)
        return Perceived(appended.seq, appended.added, notes)

    def perceive_many(self, messages: Iterable[Mapping[str, Any]], *, live: bool = False) -> Imported:
        """Log messages in the native format. All are checked first, and those already there add nothing."""
        from memory_platform.importers.committing import commit
        from memory_platform.importers.reader import Entry
        from memory_platform.importers.staging import Staging

        if self._user is not None:
            messages = ({**each, "user_id": self._user} for each in messages)
        with closing(Staging(self._installation.config.folder("scratch"))) as staging:
            staging.add_file(Entry(f"Message {number}", each) for number, each in enumerate(messages, start=1))
            with self._database.connection(self.id) as connection:
                return commit(connection, self.id, self.name, staging, read_settings(connection, self.id), live=live)

    def catch_up(self, on_progress: OnProgress | None = None) -> list[str]:
        """Return when every projection is current, with a note for anything that had to be left for later."""
        notes = catch_up(self._installation, self.id, self.name, on_progress)
        for note in notes:
            logger.warning("%s", note)
        return notes

    @reusing_plans()
    def recall(
        self,
        query: str,
        k: int = 10,
        now: Time | None = None,
        kinds: Iterable[str] | None = None,
        deep: bool = False,
        *,
        speaker: str | None = None,
        conversation: str | None = None,
        metadata: dict[str, Any] | None = None,
        since: Time | None = None,
        until: Time | None = None,
        as_of: Time | None = None,
        known_at: Position | None = None,
    ) -> Recollection:
        """Up to `k` memories, best first; none if nothing is related.

        `now` is the moment that "last week" counts from. `as_of` asks what had happened or was true at a time,
        and `known_at` what the log held at a position or time. With `metadata`, only messages that hold all of it.
        """
        from memory_platform.memory.background import background_of, together
        from memory_platform.memory.facts.outdated import flag_outdated
        from memory_platform.memory.items import checked_kinds
        from memory_platform.memory.recall.query import RecallQuery

        text = checked_text(query, "query")
        if len(text) > MAX_QUERY_CHARS:
            raise InvalidInputError(f"The query is over the limit of {MAX_QUERY_CHARS:,} characters. Shorten it.")
        view = self._installation.leaving_alone.settle(self.id)
        settings, position = view.settings, None
        if known_at is not None:
            with self._database.connection() as connection:
                position = arguments.position(connection, self.id, known_at, settings)
        true_at = arguments.moment(as_of, settings, day_end=True)
        wanted = RecallQuery(
            text=text,
            now=arguments.moment(now, settings) or true_at or settings.now(),
            k=arguments.whole_number(k, "number of memories", 1, MAX_RECALLED),
            kinds=checked_kinds(kinds),
            deep=deep,
            speaker=checked_label(speaker, "speaker"),
            conversation=checked_label(conversation, "conversation"),
            metadata=checked_metadata(metadata),
            since=arguments.moment(since, settings),
            until=arguments.moment(until, settings, day_end=True),
            as_of=true_at,
            known_at=position,
            with_thoughts=settings.thoughts,
        )
        runtime, recall = self._installation.runtime, self._installation.recall
        with view.as_found():
            found = recall.search(self.id, replace(wanted, known_at=view.position) if position is None else wanted)
            flag_outdated(view, found, position, true_at or settings.now())
        # A position is one of this log's, and says nothing of the parent's.
        if self._has_parent and position is None and (background := background_of(runtime, recall, self.id)):
            return together(found, background.search(wanted), wanted.k)
        return found

    @reusing_plans()
    def chat(
        self,
        message: str,
        *,
        speaker: str | None = None,
        conversation: str | None = None,
        supplement: str | None = None,
        metadata: dict[str, Any] | None = None,
        on_text: Callable[[str], None] | None = None,
        idempotency_key: str | None = None,
    ) -> "Turn":
        """Take one turn. `on_text` gets the reply as it streams. If the model fails, the message stays logged.

        `supplement` is shown to the model in this turn alone, as search results would be. With an
        `idempotency_key` that has been used, it returns the earlier reply, or writes the one that is missing.
        """
        said = _said(message, speaker, conversation)._replace(user=self._user, metadata=checked_metadata(metadata))
        key = callers_key(idempotency_key)
        self._follow_parent()
        with self._installation.language_model.seated():
            return self._installation.pipeline.chat(self.id, self.name, said, _supplement(supplement), on_text, key)

    def context(
        self,
        message: str,
        *,
        speaker: str | None = None,
        conversation: str | None = None,
        supplement: str | None = None,
        budget: int | None = None,
    ) -> Context:
        """The prompt that `chat` would build for this message. It logs nothing."""
        if budget is not None:
            arguments.whole_number(budget, "budget", 0, read.LAST_SEQ)
        self._follow_parent()
        return self._installation.pipeline.preview(
            self.id, self.name, _said(message, speaker, conversation), _supplement(supplement), budget
        )

    def log(
        self,
        *,
        since: Time | None = None,
        until: Time | None = None,
        types: Iterable[str] = (),
        grep: str | None = None,
        actor: str | None = None,
        after: int = 0,
        known_at: Position | None = None,
        last: int | None = None,
    ) -> list[LoggedEvent]:
        """The events that match, oldest first. A type may be whole, or only the part before its dot."""
        with self._database.connection() as connection:
            settings = read_settings(connection, self.id)
            wanted = read.EventFilter(
                types=[storable(each) for each in ([types] if isinstance(types, str) else types)],
                since=arguments.moment(since, settings),
                until=arguments.moment(until, settings, day_end=True),
                grep=storable(grep) if grep else None,
                actor=checked_label(actor, "actor"),
                after=arguments.whole_number(after, "position", 0, read.LAST_SEQ),
                through=arguments.position(connection, self.id, known_at, settings),
            )
            most = None if last is None else arguments.whole_number(last, "number of events", 1, read.LAST_SEQ)
            return [event.for_callers() for event in read.search(connection, self.id, wanted, most)]

    def explain(self, seq: int) -> "Explanation":
        """The request, memories, settings and checks behind a reply, as they were then."""
        from memory_platform.turn.explanation import explain

        with self._database.snapshot() as connection:
            explainers = [faculty.explain for faculty in self._installation.faculties if faculty.explain]
            return explain(connection, self.id, arguments.seqs([seq])[0], explainers)

    def retract(self, *seqs: int, reason: str | None = None) -> list[int]:
        """Hide these memories with what was made from them and their echoes. Returns those that are newly hidden."""
        from memory_platform.erasure.retracting import retract_with_echoes

        if not seqs:
            raise InvalidInputError("Say what to retract: give the seq of at least one memory.")
        chosen, reason = arguments.seqs(seqs), arguments.reason_given(reason)
        for_review = self._installation.background_calls(self.id) > 0
        with self._database.connection(self.id) as connection:
            return retract_with_echoes(connection, self.id, chosen, reason, for_review=for_review)

    def forget(
        self,
        *seqs: int,
        conversation: str | None = None,
        speaker: str | None = None,
        about: str | None = None,
        also: Iterable[int] = (),
        reason: str | None = None,
        preview: bool = False,
    ) -> Erasure:
        """Erase these events, a conversation's or a speaker's, or what tells of a subject, for good.

        It also erases what was made from them and the replies that repeat them, here and in every fork. With
        `preview`, it only says what would go. `also` takes the seqs of doubtful lines from that preview.
        """
        from memory_platform.memory.background import Speaking
        from memory_platform.operations.choosing import Choice, forget, own_events

        own = None
        if self._user is not None and about is not None:
            own = own_events(self._installation, self.id, Speaking(self._user, None))
        choice = Choice(seqs, conversation, speaker, about, list(also))
        return forget(self._installation, self.id, self.name, choice, reason, preview=preview, own=own)

    def held(self, speaker: str | None = None) -> Held:
        """Everything held, for a person to read: facts, people, summaries, inferred moods and messages.

        Of a user's persona, that is all about them. `speaker` narrows it to one person of several.
        """
        from memory_platform.operations.disclosing import held_about

        return held_about(self._installation, self.id, self.name, self._user, checked_label(speaker, "speaker"))

    def delete(self, *, keep_forks: bool = False, reason: str | None = None, preview: bool = False) -> Erasure:
        """Erase the whole persona for good, with its users', and unless `keep_forks`, what its forks copied from it."""
        from memory_platform.operations.erasing import delete

        return delete(self._installation, self.id, reason, keep_forks=keep_forks, preview=preview)

    def fork(self, name: str, *, at: Position | None = None) -> "Persona":
        """A new persona that starts with this one's log, up to a position or a time of recording."""
        from memory_platform.archive.forks import fork

        name = personas.checked_name(name)
        with self._database.connection() as connection:
            through = arguments.position(connection, self.id, at, read_settings(connection, self.id))
        if through == 0:
            raise InvalidInputError(f'"{self.name}" did not exist at that point. Give a later one.')
        forked = fork(self._installation.runtime, self.id, name, through or self.head)
        self._installation.sign_heads(forked)
        return Persona(self._installation, forked, name)

    def export(self, path: FilePath) -> Exported:
        """Write a pack, which `Platform.import_files` reads. A file that is already there is replaced."""
        from memory_platform.operations.packs import export_pack

        return export_pack(self._installation, self.id, Path(path).absolute())

    def settings(self, *, known_at: Position | None = None) -> dict[str, Any]:
        """Every setting with its value, now or at an earlier point of the log."""
        with self._database.connection() as connection:
            position = arguments.position(connection, self.id, known_at, read_settings(connection, self.id))
            return read_settings(connection, self.id, position).model_dump()

    def set(self, key: str, value: object) -> int:
        """Change a setting, and return the event's seq. None brings the default back."""
        key, value = checked_setting(key, value)
        with self._database.connection(self.id) as connection:
            return append_one(connection, self.id, NewEvent(SettingChanged(key=key, value=value))).seq

    @cached_property
    def _has_parent(self) -> bool:
        with self._database.connection() as connection:
            return parent_of(connection, self.id) is not None

    @cached_property
    def _is_one_users(self) -> bool:
        """It was made for one user, or is a shared persona as one user sees it."""
        with self._database.connection() as connection:
            return self._user is not None or read_state(connection, self.id).user is not None

    def _follow_parent(self) -> None:
        if self._has_parent:
            from memory_platform.operations.users import follow_parent

            follow_parent(self._installation, self.id)


def _supplement(text: str | None) -> str | None:
    """A search that found nothing gives an empty one, which is none."""
    return None if text is None or (isinstance(text, str) and not text.strip()) else checked_text(text, "supplement")


def _said(message: str, speaker: str | None, conversation: str | None) -> CheckedPerception:
    return checked_perception({"text": message, "speaker": speaker, "conversation": conversation or CHAT_CONVERSATION})
