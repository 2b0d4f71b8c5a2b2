"""The bodies of events.

A type's name is stored, so it never changes. A released body only gains optional fields.
"""

from typing import ClassVar, Literal, Self
from uuid import UUID

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, JsonValue

from memory_platform.schemas.values import Recording

Role = Literal["user", "assistant"]


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    # The fields that say when something happened.
    PAST_TIMES: ClassVar[tuple[str, ...]] = ()

    def as_read(self, recording: Recording) -> Self:
        """With its times on the persona's clock, and no past time in the future. The log keeps them as given."""
        changed = {}
        for name in self.PAST_TIMES:
            given = getattr(self, name)
            read = recording.past(given)
            if read is not given:
                changed[name] = read
        return self.model_copy(update=changed) if changed else self


class Body(Part):
    TYPE: ClassVar[str]
    # The fields that hold what a person or a model wrote, where erasure looks for echoes. Unless a body lists them,
    # every string counts.
    TEXT_FIELDS: ClassVar[tuple[str, ...] | None] = None
    # False for what holds the log together. It goes only with its sources, or with its persona.
    CAN_BE_CHOSEN: ClassVar[bool] = True
    # True if it stays in a fork when the origin is deleted. It must then hold only numbers.
    IS_BOOKKEEPING: ClassVar[bool] = False
    # False if it stands even when a source is retracted.
    FALLS_WITH_SOURCE: ClassVar[bool] = True
    # True if it says much the same as the reply to its source, and so is erased with that.
    GOES_WITH_REPLY: ClassVar[bool] = False
    # True if its first source is the message or the reply of a turn, so that `explain` takes it.
    OF_A_TURN: ClassVar[bool] = False


class PersonaCreated(Body):
    TYPE = "persona.created"
    TEXT_FIELDS = ()
    CAN_BE_CHOSEN = False

    name: str
    template: UUID | None = Field(default=None, exclude_if=lambda value: value is None)
    # Whom it was made for. `template` is then a template, or the persona whose user that is.
    user: str | None = Field(default=None, exclude_if=lambda value: value is None)


class TemplateCreated(Body):
    TYPE = "template.created"
    TEXT_FIELDS = ()

    name: str


class PersonaForked(Body):
    """The first event of a fork's own; all before it are copies."""

    TYPE = "persona.forked"
    TEXT_FIELDS = ()
    CAN_BE_CHOSEN = False

    name: str
    origin: UUID
    # A user's persona that was copied along with its parent follows the parent's copy.
    template: UUID | None = Field(default=None, exclude_if=lambda value: value is None)
    user: str | None = Field(default=None, exclude_if=lambda value: value is None)


class PersonaDeleted(Body):
    """Erases every event before it, and closes the stream."""

    TYPE = "persona.deleted"
    TEXT_FIELDS = ()

    reason: str | None = None
    # For an auditor whose copy of the ledger is older than this event.
    key_id: str | None = Field(default=None, exclude_if=lambda value: value is None)
    signature: str | None = Field(default=None, exclude_if=lambda value: value is None)


class SettingChanged(Body):
    TYPE = "setting.changed"
    TEXT_FIELDS = ("value",)

    key: str
    # None brings the default back.
    value: JsonValue


class MessagePerceived(Body):
    TYPE = "message.perceived"
    TEXT_FIELDS = ("text",)
    PAST_TIMES = ("at",)

    text: str
    speaker: str | None = None
    role: Role = "user"
    conversation: str
    id: str | None = None
    # Unlike the envelope's time, this keeps its offset.
    at: AwareDatetime
    # False for history.
    live: bool
    # The caller's own appraisal.
    valence: float | None = Field(default=None, exclude_if=lambda value: value is None)
    arousal: float | None = Field(default=None, exclude_if=lambda value: value is None)
    # It came from a chat client, whose later requests may edit it.
    relayed: bool = Field(default=False, exclude_if=lambda value: not value)
    # It was said in a chat that didn't come through the gateway, so it is no background for the persona's users.
    chat: bool = Field(default=False, exclude_if=lambda value: not value)
    # The id of the client's user, in a persona that several share. It is never shown as a name.
    user: str | None = Field(default=None, exclude_if=lambda value: value is None)
    # The line that the client showed before it, if that is not the one stored before it; 0 if it showed none.
    follows: int | None = Field(default=None, exclude_if=lambda value: value is None)
    # Lines that its request was the first to lack, and that may have been deleted or only trimmed.
    missing: tuple[int, ...] = Field(default=(), exclude_if=lambda value: not value)
    # The caller's own. No model is shown it.
    metadata: dict[str, JsonValue] | None = Field(default=None, exclude_if=lambda value: value is None)


class PictureCaptioned(Body):
    """What a model saw in the pictures of a message, which is its source."""

    TYPE = "picture.captioned"
    TEXT_FIELDS = ("text",)
    PAST_TIMES = ("at",)

    text: str
    speaker: str | None = None
    conversation: str
    at: AwareDatetime
    model: str


class BackgroundQuoted(Body):
    """In a user's persona: a memory of its parent's, copied for a prompt. The envelope's `saw` is the original."""

    TYPE = "background.quoted"
    TEXT_FIELDS = ("text",)

    text: str
    at: AwareDatetime
    # A message has a role and may have a speaker. A fact may have a subject.
    role: str | None = None
    speaker: str | None = None
    subject: str | None = None
    hearsay: bool = False
    # This user said it to the parent, while its memory was shared.
    own: bool = Field(default=False, exclude_if=lambda value: not value)


class SupplementGiven(Body):
    """What a caller added to one turn's context, such as search results. It never becomes a memory."""

    TYPE = "context.supplemented"

    text: str


class ContextRelayed(Body):
    """A chat client's message that is no line of the conversation, such as its instructions or a tool's result."""

    TYPE = "context.relayed"
    TEXT_FIELDS = ("text",)

    # Images and the like are only named, with a hash.
    text: str
    conversation: str


class StoredMessage(Part):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    # The event that holds its text. None if it had none, or had been erased.
    seq: int | None
    has_calls: bool = Field(default=False, exclude_if=lambda value: not value)
    # For a tool's result: which of the latest calls it answers.
    call: int | None = Field(default=None, exclude_if=lambda value: value is None)


class ResponseStored(Body):
    """The messages that a client of the Responses API can go on from, by the id that this event's key was made of."""

    TYPE = "response.stored"
    TEXT_FIELDS = ()

    messages: tuple[StoredMessage, ...]


class Quote(Part):
    """Stands for text that an earlier event holds, so that erasing that event erases it from here too."""

    seq: int
    field: str = "text"
    start: int = 0
    end: int | None = None
    # Escaped as inside a JSON string, so that nothing in it can close the quotation marks around it.
    escaped: bool = False


class PromptMessage(Part):
    role: str
    pieces: tuple[str | Quote, ...]


class RecalledMemory(Part):
    seq: int
    score_thousandths: int


class SegmentSize(Part):
    name: str
    priority: str
    chars: int
    kept_chars: int


class ContextBuilt(Body):
    """What a model was about to be shown. Its source is the message to be answered."""

    TYPE = "context.built"
    TEXT_FIELDS = ()

    message_seq: int
    # The position at which the settings and memories were read.
    known_at: int
    prompt: tuple[PromptMessage, ...]
    prompt_hash: str
    memories: tuple[RecalledMemory, ...]
    segments: tuple[SegmentSize, ...]
    # The field as the turn found it, if the engine was on.
    tick: int | None = None
    net_phi_thousandths: int | None = None


class ReplyGenerated(Body):
    TYPE = "reply.generated"
    TEXT_FIELDS = ("text", "reasoning", "tool_calls")
    PAST_TIMES = ("at",)

    text: str
    speaker: str
    conversation: str
    at: AwareDatetime
    message_seq: int
    context_seq: int
    model: str
    # The request as it was sent, less its messages.
    parameters: dict[str, JsonValue]
    finish_reason: str | None = None
    reasoning: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    # For a chat client, whose next request shows whether it was kept.
    relayed: bool = Field(default=False, exclude_if=lambda value: not value)
    # With no such request by this time, it is kept.
    keep_at: AwareDatetime | None = Field(default=None, exclude_if=lambda value: value is None)
    # As JSON. A reply that calls tools is never kept.
    tool_calls: str | None = Field(default=None, exclude_if=lambda value: value is None)

    def as_read(self, recording: Recording) -> Self:
        reply = super().as_read(recording)
        if self.keep_at and reply.at != self.at:
            return reply.model_copy(update={"keep_at": reply.at + (self.keep_at - self.at)})
        return reply


class ReplyKept(Body):
    """The conversation went on from this reply, which becomes a memory."""

    TYPE = "reply.kept"
    CAN_BE_CHOSEN = False
    OF_A_TURN = True

    seq: int


class EventRetracted(Body):
    """Hides its one source from now on."""

    TYPE = "event.retracted"
    TEXT_FIELDS = ()
    CAN_BE_CHOSEN = False
    IS_BOOKKEEPING = True
    FALLS_WITH_SOURCE = False

    seq: int
    reason: str | None = None


class LogErased(Body):
    """The envelope's `saw` lists the erased events, so the list outlives this body."""

    TYPE = "log.erased"
    TEXT_FIELDS = ()
    IS_BOOKKEEPING = True

    reason: str | None = None
    # For an auditor whose copy of the ledger is older than this event.
    key_id: str | None = Field(default=None, exclude_if=lambda value: value is None)
    signature: str | None = Field(default=None, exclude_if=lambda value: value is None)


class KeySpent(Body):
    """Carries the idempotency key of an erased event that a restore lost, so that it still can't come back."""

    TYPE = "key.spent"
    CAN_BE_CHOSEN = False
    IS_BOOKKEEPING = True


class LogRestored(Body):
    """A restore lost events, and a new epoch starts here. It is signed, which tells it apart from a cut tail."""

    TYPE = "log.restored"
    TEXT_FIELDS = ()
    CAN_BE_CHOSEN = False
    IS_BOOKKEEPING = True

    epoch: int
    abandoned_seq: int
    abandoned_hash: str
    # The hash of the event before this one.
    resumed_hash: str
    key_id: str
    signature: str


class ProjectionSkipped(Body):
    TYPE = "projection.skipped"
    TEXT_FIELDS = ()
    CAN_BE_CHOSEN = False
    IS_BOOKKEEPING = True

    projection: str
    seq: int
    reason: str | None = None


class LoginGranted(Body):
    TYPE = "login.granted"
    TEXT_FIELDS = ()

    login: str
    auditor: bool
    write: bool
    personas: list[UUID] | None
    templates: tuple[UUID, ...] = ()


class LoginRevoked(Body):
    TYPE = "login.revoked"
    TEXT_FIELDS = ()

    login: str


class UpkeepDone(Body):
    """The outcome of a backup, restore, drill or audit."""

    TYPE = "upkeep.done"
    TEXT_FIELDS = ()

    job: str
    ok: bool
    detail: str
