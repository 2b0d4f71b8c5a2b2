"""Scoring replies after they have gone: each by the entailment model, and then by the judge if there is a budget."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple
from uuid import UUID

from memory_platform.faculties.identity.projector import read_anchors, standing_in
from memory_platform.faculties.identity.statements import read_statements
from memory_platform.faculty import Services
from memory_platform.log import read
from memory_platform.log.append import NewEvent
from memory_platform.log.settings import read_settings, settings_with_sources
from memory_platform.memory.items import memory_of
from memory_platform.memory.language import language_for
from memory_platform.projection.kinds import Deriver, Subject
from memory_platform.schemas.events import ContextBuilt, ReplyGenerated
from memory_platform.schemas.identity import FaultFound, IdentityCheck, IdentityChecked, IdentityScored
from memory_platform.schemas.identity_tables import UnjudgedReplyRow, UnscoredReplyRow
from memory_platform.schemas.settings import Settings
from memory_platform.schemas.values import storable
from memory_platform.services.database import Connection
from memory_platform.turn.prompt import Sources, quoted_seqs

if TYPE_CHECKING:
    from memory_platform.faculties.identity.verifier import ReplyVerifier

_SCORED_TOGETHER = 4
_JUDGED_TOGETHER = 4

_Answers = dict[Subject, list[NewEvent]]


class _Reply(NamedTuple):
    subject: Subject
    text: str
    verifier: ReplyVerifier
    sources: list[UUID]

    def scored(self, check: IdentityCheck) -> list[NewEvent]:
        body = IdentityScored(
            subject_seq=self.subject.seq,
            score_thousandths=round(1000 * check.score),
            faults=tuple(FaultFound.model_validate(vars(fault)) for fault in check.faults),
            upheld=tuple(check.upheld),
            judge=check.judge and storable(check.judge),
        )
        return [NewEvent(body, sources=self.sources)]


def scoring_derivers(services: Services) -> list[Deriver]:
    return [
        Deriver(
            "identity scores",
            UnscoredReplyRow,
            partial(_score, services),
            uses_llm=False,
            batch_size=_SCORED_TOGETHER,
            is_slow=True,
            is_on=_is_on,
        ),
        Deriver(
            "identity verdicts",
            UnjudgedReplyRow,
            partial(_judge, services),
            uses_llm=True,
            batch_size=_JUDGED_TOGETHER,
            is_on=_is_on,
        ),
    ]


def _is_on(settings: Settings) -> bool:
    return settings.verifier != "off"


def _score(services: Services, persona: UUID, subjects: Sequence[Subject]) -> _Answers:
    _, replies = _read(services, persona, subjects)
    return {reply.subject: reply.scored(reply.verifier.scored(reply.text)) for reply in replies}


def _judge(services: Services, persona: UUID, subjects: Sequence[Subject]) -> _Answers:
    from memory_platform.faculties.identity.judge import Case, judge

    settings, replies = _read(services, persona, sorted(subjects))
    cases = [Case(reply.text, reply.verifier.evidence) for reply in replies]
    language = language_for(settings, " ".join(reply.text for reply in replies))
    found, name = judge(services.language_model, replies[-1].verifier.anchors, cases, language, persona.hex)
    return {
        reply.subject: reply.scored(reply.verifier.with_judgement(reply.text, faults, name))
        for reply, faults in zip(replies, found, strict=True)
    }


def _read(services: Services, persona: UUID, subjects: Sequence[Subject]) -> tuple[Settings, list[_Reply]]:
    with services.database.connection() as connection:
        settings = read_settings(connection, persona)
        return settings, [_read_reply(connection, persona, subject) for subject in subjects]


def _read_reply(connection: Connection, persona: UUID, subject: Subject) -> _Reply:
    """With the anchors of its time that still hold, and the evidence that its prompt had."""
    # Imported here, since only a process that scores needs numpy and the patterns.
    from memory_platform.faculties.identity.evidence import Evidence, evidence_in
    from memory_platform.faculties.identity.verifier import STATEMENTS_COMPARED, ReplyVerifier

    [event] = read.require(connection, persona, [subject.seq])
    checks = read.made_from(connection, persona, event, IdentityChecked.TYPE)
    sources = [event.uid, *(check.uid for check in checks[:1])]
    erased = _Reply(subject, "", ReplyVerifier([], Evidence()), sources)
    if not (reply := event.body(ReplyGenerated)):
        return erased
    turn = read.by_seq(connection, persona, [reply.message_seq, reply.context_seq])
    message, context = memory_of(turn[reply.message_seq]), turn[reply.context_seq].body(ContextBuilt)
    if not message or not context:
        return erased
    said = read_statements(connection, persona, message.text, STATEMENTS_COMPARED, reply=reply.text, before=subject.seq)
    quoted = Sources(read.by_seq(connection, persona, quoted_seqs(context.prompt)))
    evidence = evidence_in(context.prompt, quoted, message, [each.text for each in said])
    anchors = [anchor for anchor in read_anchors(connection, persona) if anchor.seq < subject.seq]
    identity = settings_with_sources(connection, persona, context.known_at)[0].identity
    return _Reply(subject, reply.text, ReplyVerifier(standing_in(anchors, reply.speaker, identity), evidence), sources)
