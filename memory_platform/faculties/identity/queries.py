"""The drafts of a turn and their checks, read back from the log."""

import json
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.schemas.events import ReplyGenerated
from memory_platform.schemas.identity import CheckedDraft, DraftRejected, Fault, IdentityChecked, IdentityScored
from memory_platform.schemas.results import Check
from memory_platform.services.database import Connection
from memory_platform.turn.explanation import Explained, LoggedTurn


def explain(connection: Connection, persona: UUID, turn: LoggedTurn) -> Explained:
    drafts = checked_drafts(connection, persona, turn.message, turn.reply)
    return Explained({"drafts": drafts}, [as_check(draft) for draft in drafts])


def checked_drafts(connection: Connection, persona: UUID, message: Event, reply: Event | None) -> list[CheckedDraft]:
    """A message may have been answered more than once. Each reply has the drafts since the one before."""
    until = reply.seq if reply else read.LAST_SEQ
    replies = read.made_from(connection, persona, message, ReplyGenerated.TYPE)
    since = max((each.seq for each in replies if reply and each.seq < until), default=0)
    rejected = read.made_from(connection, persona, message, DraftRejected.TYPE)
    drafts = []
    for event in [*(each for each in rejected if since < each.seq < until), *filter(None, [reply])]:
        checks = read.made_from(connection, persona, event, IdentityChecked.TYPE)
        checks += read.made_from(connection, persona, event, IdentityScored.TYPE)
        if checks and (draft := checked_draft(event, checks[-1])):
            drafts.append(draft)
    return drafts


def checked_draft(event: Event, check_event: Event) -> CheckedDraft | None:
    """None if either has been erased."""
    check = check_event.body(IdentityChecked) or check_event.body(IdentityScored)
    if not event.json or not check:
        return None
    text = json.loads(event.json)["text"]
    faults = [Fault(**vars(fault), text=text[fault.start : fault.end]) for fault in check.faults]
    return CheckedDraft(event.seq, text, event.type == ReplyGenerated.TYPE, check.score_thousandths / 1000, faults)


def as_check(draft: CheckedDraft) -> Check:
    faults = "; ".join(f'{fault.kind} in "{" ".join(fault.text[:80].split())}"' for fault in draft.faults)
    name = "identity" if draft.is_reply else f"identity of draft {draft.seq}"
    return Check(name, not draft.faults, f"Score {draft.score:.2f}, with {faults or 'no fault'}.")
