"""A message on its way into the log: checked, keyed and dated."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from numbers import Real
from typing import Any, NamedTuple

from memory_platform.errors import InvalidInputError
from memory_platform.log.append import NewEvent
from memory_platform.schemas.events import MessagePerceived, Role
from memory_platform.schemas.limits import MAX_HOURS_AHEAD
from memory_platform.schemas.settings import Settings
from memory_platform.schemas.values import (
    CLOCK_SKEW,
    checked_label,
    checked_metadata,
    checked_text,
    in_zone,
    parse_time,
)

DEFAULT_CONVERSATION = "default"
CHAT_CONVERSATION = "chat"
FIELDS = frozenset({"text", "speaker", "role", "conversation", "id", "at", "valence", "arousal", "user_id", "metadata"})

_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant"}


class CheckedPerception(NamedTuple):
    text: str
    speaker: str | None
    role: Role
    conversation: str
    id: str | None
    # As it was given: perhaps naive, perhaps missing.
    at: datetime | None
    # Whether characters that cannot be stored were replaced.
    mended: bool
    valence: float | None = None
    arousal: float | None = None
    # The end user whose talk it is. No other user of the persona recalls it.
    user: str | None = None
    metadata: dict[str, Any] | None = None

    @property
    def is_naive(self) -> bool:
        return self.at is not None and self.at.utcoffset() is None

    @property
    def has_only_words(self) -> bool:
        """With neither id nor time, nothing in it tells a repeat from the same message sent again."""
        return self.id is None and self.at is None

    def id_key(self) -> str | None:
        return None if self.id is None else f"id:{len(self.conversation)}:{self.conversation}{self.id}"

    def content_key(self) -> str:
        """For a message with no id. The caller adds how often it has occurred, so that a repeat is kept."""
        given = self.at and (self.at if self.is_naive else self.at.astimezone(UTC)).isoformat()
        labels = (self.conversation, self.speaker or "", given or "")
        return "said:" + "".join(f"{len(label)}:{label}" for label in labels) + self.text

    def draft(self, settings: Settings, *, live: bool, key: str | None, chat: bool = False) -> NewEvent:
        at = in_zone(self.at, settings.zone) if self.at else settings.now()
        body = MessagePerceived(
            text=self.text,
            speaker=self.speaker,
            role=self.role,
            conversation=self.conversation,
            id=self.id,
            at=at,
            live=live,
            valence=self.valence,
            arousal=self.arousal,
            chat=chat or self.user is not None,
            user=self.user,
            metadata=self.metadata,
        )
        return NewEvent(body, at=at, key=key)


def checked_perception(fields: Mapping[str, object]) -> CheckedPerception:
    if "text" not in fields:
        raise InvalidInputError('The message has no "text". That is the one field that it needs.')
    text = checked_text(fields["text"], "text")
    role = (checked_label(fields.get("role"), "role") or "user").lower()
    if role not in _ROLES:
        raise InvalidInputError(f'Unknown role "{role}". Use "user" or "assistant".')
    at = fields.get("at")
    return CheckedPerception(
        text=text,
        speaker=checked_label(fields.get("speaker"), "speaker"),
        role=_ROLES[role],
        conversation=checked_label(fields.get("conversation"), "conversation") or DEFAULT_CONVERSATION,
        id=checked_label(fields.get("id"), "id"),
        at=None if at is None or at == "" else _time_said(at),
        mended=text != fields["text"],
        valence=_rating(fields.get("valence"), "valence", -1),
        arousal=_rating(fields.get("arousal"), "arousal", 0),
        user=checked_label(fields.get("user_id"), "user_id"),
        metadata=checked_metadata(fields.get("metadata")),
    )


def _time_said(value: object) -> datetime:
    """A wrong date would stay in the log for good, so one that no time zone explains is asked about."""
    moment = parse_time(value)
    if in_zone(moment, UTC) > datetime.now(UTC) + timedelta(hours=MAX_HOURS_AHEAD):
        raise InvalidInputError(
            f"The time {moment:%Y-%m-%d} is in the future. Check its year, and the order of its day and month."
        )
    return moment


def _rating(value: object, what: str, least: int) -> float | None:
    if value is None or value == "":
        return None
    with suppress(ValueError, OverflowError):
        if isinstance(value, str | Real) and not isinstance(value, bool) and least <= float(value) <= 1:
            return float(value)
    raise InvalidInputError(f"The {what} is {str(value)[:40]!r}. Give a number from {least} to 1, or leave it out.")


def notes_on(*, mended: int, naive: int, settings: Settings, latest: datetime | None = None) -> list[str]:
    """What a caller should know about how its messages were read. `latest` is the latest time that it gave."""
    notes = []
    if mended:
        notes.append(f"In {mended:,} message(s), NUL or half a surrogate pair was replaced with U+FFFD.")
    if naive:
        notes.append(f"{naive:,} time(s) had no offset, and were read as {settings.timezone}.")
    if latest and in_zone(latest, settings.zone) > settings.now() + CLOCK_SKEW:
        notes.append(
            f"The time {in_zone(latest, settings.zone).isoformat(timespec='minutes')} has not come yet. What is dated "
            "ahead counts as said when it was logged. Check the clock and the time zone."
        )
    return notes
