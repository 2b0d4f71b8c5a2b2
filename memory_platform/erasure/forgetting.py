"""Choosing the events that a request to forget names, and erasing events and personas.

They go from the log, its forks, every projection and every cache, in one transaction.
"""

from collections import Counter
from collections.abc import Collection, Sequence, Set
from dataclasses import replace
from uuid import UUID

from memory_platform.audit.keys import Signer
from memory_platform.audit.ledger import Ledger, LedgerEntry, database_mark, read_ledger, write_entry
from memory_platform.audit.receipts import digest_of
from memory_platform.erasure.reach import Reach, Request, Touched, reach_of
from memory_platform.errors import InvalidInputError, NotFoundError
from memory_platform.log import erasure, read
from memory_platform.log.append import NewEvent, append, lock_stream
from memory_platform.log.event import Event
from memory_platform.log.mutex import take_turn
from memory_platform.log.personas import SYSTEM, forks_of
from memory_platform.log.records import read_secret, read_streams
from memory_platform.log.users import copies_of, parent_of, personas_of
from memory_platform.memory.broadcasts import hearings_of
from memory_platform.projection.replay import rebuild_without, taking_out
from memory_platform.projection.runtime import READ_WAIT_S, Runtime
from memory_platform.schemas import events, facts
from memory_platform.schemas.audit import Affected, Erasure, Receipt
from memory_platform.schemas.bodies import body_class, types_where
from memory_platform.schemas.broadcasts import BroadcastSent
from memory_platform.schemas.events import (
    KeySpent,
    PersonaForked,
)
from memory_platform.services.database import Connection
from memory_platform.services.storage import Store


def chosen_uids(
    connection: Connection, persona: UUID, seqs: Collection[int], conversation: str | None, speaker: str | None
) -> list[UUID]:
    """With both a conversation and a speaker, only what that speaker said in that conversation."""
    if bool(seqs) == bool(conversation or speaker):
        raise InvalidInputError("Say what to forget: either events by their seq, or a conversation or a speaker.")
    if seqs:
        chosen = read.require(connection, persona, seqs)
        for event in chosen:
            if not body_class(event.type).CAN_BE_CHOSEN:
                raise InvalidInputError(
                    f"Event {event.seq} is a {event.type}, which holds the log together. "
                    "Forget the memory that it concerns, or use: memory-platform persona delete"
                )
        return _with_earlier_versions(connection, persona, chosen)
    rows = connection.execute(
        """
        SELECT seq FROM (SELECT seq, body::jsonb FROM audit.chain WHERE id = %(persona)s OFFSET 0) e
        WHERE (%(conversation)s::text IS NULL OR body ->> 'conversation' = %(conversation)s)
            AND (%(speaker)s::text IS NULL
                OR lower(%(speaker)s) IN (lower(body ->> 'speaker'), lower(body ->> 'subject'))
                OR %(speaker)s = body ->> 'user' AND body ? 'text')
        """,
        {"persona": persona, "conversation": conversation, "speaker": speaker},
    ).fetchall()
    if not rows:
        named = " and ".join(
            f'{what} "{value}"' for what, value in (("conversation", conversation), ("speaker", speaker)) if value
        )
        remedy = "See what there is with: memory-platform log"
        if personas_of(connection, persona):
            remedy = "Each user's talk is in a persona of their own. Find it with: memory-platform persona user ID"
        raise NotFoundError(f"Nothing has the {named}. {remedy}")
    return _with_earlier_versions(connection, persona, read.require(connection, persona, [seq for (seq,) in rows]))


def _with_earlier_versions(connection: Connection, persona: UUID, chosen: list[Event]) -> list[UUID]:
    corrected = {seq for event in chosen if (fact := event.body(facts.FactAdded)) for seq in fact.corrects}
    # A reply's rejected drafts say much the same as it does.
    answered = {reply.message_seq for event in chosen if (reply := event.body(events.ReplyGenerated))}
    messages = read.require(connection, persona, answered - {event.seq for event in chosen})
    types = types_where(lambda body: body.GOES_WITH_REPLY)
    drafts = [draft for each in messages for kind in types for draft in read.made_from(connection, persona, each, kind)]
    return [event.uid for event in [*chosen, *read.require(connection, persona, corrected), *drafts]]


LEDGER_REASON = "Erased again, as the ledger requires."


def forget(
    runtime: Runtime, store: Store, signer: Signer, request: Request, reason: str | None, *, preview: bool
) -> Erasure:
    with runtime.database.transaction("erasing") as connection:
        request = replace(request, lost=_lost_among(connection, store, request.chosen))
        request, reaches = _reaches(connection, request, preview=preview)
        report = _report(connection, reaches, preview=preview)
        if reaches and not preview:
            _erase(connection, runtime, signer, reaches, reason)
            # Before the commit, so that nothing is ever erased without the ledger knowing.
            report = replace(report, receipt=_record(store, _entry(connection, request, reaches), _types_of(report)))
    _fold_again(runtime, [] if preview else reaches)
    return report


def delete_persona(
    runtime: Runtime,
    store: Store,
    signer: Signer,
    persona: UUID,
    reason: str | None,
    *,
    keep_forks: bool,
    preview: bool,
) -> Erasure:
    """What it brought about goes from its forks and hearers too. What it copied from an origin stays there."""
    with runtime.database.transaction("erasing") as connection:
        if not preview:
            take_turn(connection, "erasing")
            lock_stream(connection, persona)
        forks = [] if keep_forks else forks_of(connection, persona)
        hearings = _hearings_of_its_own(connection, persona)
        request = Request(_shared_with(connection, persona, forks).union(uid for _, _, uid in hearings))
        among = {*forks, *(hearer for hearer, _, _ in hearings)}
        request, reaches = _reaches(connection, request, preview=preview, among=among)
        report = _report(connection, reaches, preview=preview)
        query = "SELECT type, count(*) FROM audit.chain WHERE id = %s AND body IS NOT NULL GROUP BY type"
        erased = _types_of(report) + Counter(dict(connection.execute(query, [persona]).fetchall()))
        if not preview:
            scope = {
                "only_in": tuple(reach.persona for reach in reaches),
                "deleted_personas": (persona,),
                "with_forks": not keep_forks,
                "database": mark_of(connection),
            }
            _erase(connection, runtime, signer, reaches, reason)
            _close(connection, runtime, signer, persona, reason)
            entry = _entry(connection, request, reaches).model_copy(update=scope)
            report = replace(report, receipt=_record(store, entry, erased))
    _fold_again(runtime, [] if preview else reaches)
    return replace(report, erased=erased.total())


def _types_of(report: Erasure) -> Counter[str]:
    return Counter(event.type for event in report.events)


def _record(store: Store, entry: LedgerEntry, erased: Counter[str]) -> Receipt:
    """Write the ledger's entry. The receipt is signed later, when it can say how the files stand."""
    entries = {write_entry(store, entry): digest_of(entry.model_dump_json().encode())}
    return Receipt(erased=dict(erased), deleted_personas=len(entry.deleted_personas), ledger_entries=entries)


def _fold_again(runtime: Runtime, reaches: Sequence[Reach]) -> None:
    """With no stream locked. An emptied projector is rebuilt whole, but a backlog is left to the workers."""
    for reach in reaches:
        runtime.advance(reach.persona, runtime.projectors, within_s=READ_WAIT_S)


def apply_ledger(
    connection: Connection, runtime: Runtime, store: Store | None, signer: Signer, ledger: Sequence[LedgerEntry]
) -> int:
    """Erase whatever the ledger lists and the database holds. Returns how many bodies went.

    What was made from those events since goes too, and is added to the ledger in `store`. A dry run gives none.
    """
    take_turn(connection, "erasing")
    erased = 0
    for persona in _open_among(connection, {each for entry in ledger for each in entry.deleted_personas}):
        erased += _close(connection, runtime, signer, persona, LEDGER_REASON)
    copies = _copies_of_the_erased(connection, ledger)
    for persona in _holders(connection, copies.union(uid for entry in ledger for uid in entry.uids)):
        entries = [entry for entry in ledger if entry.erases_in(persona)]
        request = Request(
            chosen=copies.union(uid for entry in entries for uid in entry.chosen),
            erased_before={uid for entry in entries for uid in entry.uids},
            spared_before={uid for entry in entries for uid in entry.spared},
        )
        lock_stream(connection, persona)
        if (reach := reach_of(connection, persona, request)).erased:
            _erase_bodies(connection, signer, reach, LEDGER_REASON)
            rebuild_without(connection, runtime, persona, [each.seq for each in reach.erased.values()])
            erased += len(reach.erased)
            if store and not reach.erased.keys() <= request.erased_before:
                entry = _entry(connection, Request(chosen=frozenset()), [reach])
                write_entry(store, entry.model_copy(update={"only_in": (persona,)}))
    for entry in ledger:
        for persona in _open_among(connection, entry.keys):
            append(connection, persona, [NewEvent(KeySpent(), key=bytes.fromhex(key)) for key in entry.keys[persona]])
    return erased


def _copies_of_the_erased(connection: Connection, ledger: Sequence[LedgerEntry]) -> set[UUID]:
    """A pack from elsewhere may bring copies that the ledger never saw."""
    found = set()
    for copy in copies_of(connection, {uid for entry in ledger for uid in entry.uids}):
        parent = parent_of(connection, copy.persona)
        holder = parent.id if parent else copy.persona
        if any(entry.erases_in(holder) and copy.original in entry.uids for entry in ledger):
            found.add(copy.uid)
    return found


def for_this_database(connection: Connection, ledger: Sequence[LedgerEntry]) -> list[LedgerEntry]:
    """Less the deletions made in another database with the same audit store. The persona may have moved from there."""
    marks = (None, mark_of(connection))
    return [entry for entry in ledger if entry.database in marks]


def mark_of(connection: Connection) -> str:
    return database_mark(read_secret(connection, SYSTEM))


def finish_erasures(runtime: Runtime, store: Store, signer: Signer) -> int:
    """Those that a crash stopped between the ledger and the commit. Returns how many bodies went."""
    with runtime.database.transaction("erasing") as connection:
        ledger = for_this_database(connection, read_ledger(store))
        if undone_in(connection, ledger):
            return apply_ledger(connection, runtime, store, signer, ledger)
    return 0


def undone_in(connection: Connection, ledger: Sequence[LedgerEntry]) -> set[UUID]:
    """The personas that hold something which these entries erase."""
    undone = set(_open_among(connection, {each for entry in ledger for each in entry.deleted_personas}))
    holders = _holders(connection, {uid for entry in ledger for uid in entry.uids})
    for persona in holders:
        if persona in _holders(connection, {uid for entry in ledger if entry.erases_in(persona) for uid in entry.uids}):
            undone.add(persona)
    return undone


def _reaches(
    connection: Connection, request: Request, *, preview: bool, among: Set[UUID] | None = None
) -> tuple[Request, list[Reach]]:
    """The request grows by what others heard of a broadcast, and by users' copies, until a round adds none."""
    if not preview:
        take_turn(connection, "erasing")
    while True:
        holders = {*_holders(connection, request.chosen), *_open_among(connection, _owners(connection, request.lost))}
        personas = sorted(persona for persona in holders if among is None or persona in among)
        for persona in () if preview else personas:
            lock_stream(connection, persona)
        reaches = [reach_of(connection, persona, request) for persona in personas]
        sent = {uid for reach in reaches for uid, each in reach.erased.items() if each.type == BroadcastSent.TYPE}
        copies = copies_of(connection, {uid for reach in reaches for uid in reach.erased})
        others = [(hearer, uid) for hearer, _, uid in hearings_of(connection, sent)]
        others += [(copy.persona, copy.uid) for copy in copies]
        heard = {uid for _, uid in others}
        if heard <= request.chosen:
            return request, reaches
        request = replace(request, chosen=heard.union(request.chosen))
        among = None if among is None else {*among, *(persona for persona, _ in others)}


def _hearings_of_its_own(connection: Connection, persona: UUID) -> list[tuple[UUID, int, UUID]]:
    own_from = _own_from(connection, persona)
    sent = [event.uid for event in read.of_types(connection, persona, [BroadcastSent.TYPE]) if event.seq > own_from]
    return hearings_of(connection, sent)


def _holders(connection: Connection, uids: Collection[UUID]) -> list[UUID]:
    """The personas that still have the body of any of these."""
    rows = connection.execute(
        """
        SELECT DISTINCT e.persona
        FROM unnest(%s::uuid[]) wanted,
            LATERAL (SELECT persona, seq FROM log.event WHERE uid = wanted OFFSET 0) e,
            LATERAL (SELECT FROM log.body b WHERE (b.persona, b.seq) = (e.persona, e.seq) OFFSET 0) b
        ORDER BY e.persona
        """,
        [list(uids)],
    )
    return _open_among(connection, [persona for (persona,) in rows])


def _owners(connection: Connection, uids: Collection[UUID]) -> list[UUID]:
    """The personas that have any of these, with or without its body."""
    query = "SELECT DISTINCT persona FROM log.event WHERE uid = ANY(%s::uuid[])"
    return [persona for (persona,) in connection.execute(query, [list(uids)])] if uids else []


def _lost_among(connection: Connection, store: Store, uids: Collection[UUID]) -> set[UUID]:
    rows = connection.execute(
        """
        SELECT DISTINCT wanted
        FROM unnest(%s::uuid[]) wanted, LATERAL (SELECT persona, seq FROM log.event WHERE uid = wanted OFFSET 0) e
        WHERE NOT EXISTS (SELECT FROM log.body b WHERE (b.persona, b.seq) = (e.persona, e.seq) OFFSET 0)
            AND EXISTS (SELECT FROM log.stream s WHERE s.persona = e.persona AND secret IS NOT NULL)
        """,
        [list(uids)],
    ).fetchall()
    if not rows:
        return set()
    ledger = Ledger(read_ledger(store))
    return {uid for (uid,) in rows if not ledger.lists(uid.bytes)}


def _open_among(connection: Connection, personas: Collection[UUID]) -> list[UUID]:
    query = "SELECT persona FROM log.stream WHERE persona = ANY(%s::uuid[]) AND secret IS NOT NULL ORDER BY persona"
    return [persona for (persona,) in connection.execute(query, [list(personas)])] if personas else []


def _own_from(connection: Connection, persona: UUID) -> int:
    """What it copied from an origin that is no longer here counts as its own."""
    own_from = 0
    for event in read.of_types(connection, persona, [PersonaForked.TYPE]):
        if (forked := event.body(PersonaForked)) and _open_among(connection, [forked.origin]):
            own_from = event.seq
    return own_from


def _shared_with(connection: Connection, persona: UUID, forks: Sequence[UUID]) -> set[UUID]:
    rows = connection.execute(
        """
        SELECT uid FROM log.event e
        WHERE persona = %s AND seq >= %s AND type <> ALL(%s)
            AND EXISTS (SELECT FROM log.event copy WHERE copy.uid = e.uid AND copy.persona = ANY(%s::uuid[]))
        """,
        [persona, _own_from(connection, persona), types_where(lambda body: body.IS_BOOKKEEPING), list(forks)],
    )
    return {uid for (uid,) in rows}


def _entry(connection: Connection, request: Request, reaches: Sequence[Reach]) -> LedgerEntry:
    query = "SELECT encode(key, 'hex') FROM log.event WHERE persona = %s AND seq = ANY(%s) AND key IS NOT NULL"
    keys = {
        reach.persona: tuple(
            key for (key,) in connection.execute(query, [reach.persona, [each.seq for each in reach.erased.values()]])
        )
        for reach in reaches
    }
    return LedgerEntry(
        uids=tuple({uid for reach in reaches for uid in reach.erased}),
        chosen=tuple(request.chosen),
        spared=tuple({uid for reach in reaches for uid in reach.kept}),
        keys={persona: each for persona, each in keys.items() if each},
    )


def _erase(
    connection: Connection, runtime: Runtime, signer: Signer, reaches: Sequence[Reach], reason: str | None
) -> None:
    for reach in reaches:
        with taking_out(connection, runtime, reach.persona, [each.seq for each in reach.erased.values()]):
            _erase_bodies(connection, signer, reach, reason)


def _erase_bodies(connection: Connection, signer: Signer, reach: Reach, reason: str | None) -> None:
    erasure.log_erasure(connection, reach.persona, list(reach.erased), reason, signer.sign)
    erasure.delete_bodies(connection, reach.persona, [each.seq for each in reach.erased.values()])


def _close(connection: Connection, runtime: Runtime, signer: Signer, persona: UUID, reason: str | None) -> int:
    erased = erasure.close_stream(connection, persona, reason, signer.sign)
    rebuild_without(connection, runtime, persona, None)
    return erased


def _report(connection: Connection, reaches: Sequence[Reach], *, preview: bool) -> Erasure:
    names = {reach.persona: read_streams(connection, reach.persona)[0].name or "" for reach in reaches}

    def affected(reach: Reach, touched: Touched) -> Affected:
        # Once it is done, the report doesn't repeat what was erased.
        text, speaker, at = (touched.gist, touched.speaker, touched.at) if preview else (None, None, None)
        return Affected(
            names[reach.persona], touched.seq, touched.type, touched.why, text, touched.is_line, speaker, at
        )

    events = [affected(reach, each) for reach in reaches for each in reach.erased.values()]
    kept = [affected(reach, each) for reach in reaches for each in reach.kept.values()]
    doubtful = [affected(reach, each) for reach in reaches for each in (reach.sources | reach.doubtful).values()]
    return Erasure(len(events), preview, events, kept, doubtful=doubtful)
