"""Verifying and replaying."""

from collections.abc import Iterable
from pathlib import Path
from uuid import UUID

from memory_platform.api.arguments import FilePath
from memory_platform.api.installation import Installation
from memory_platform.audit.keys import MAX_KEY_FILE_BYTES, TrustedKeys
from memory_platform.audit.verifying import verify_database
from memory_platform.errors import InvalidInputError, NotFoundError
from memory_platform.log import personas
from memory_platform.schemas.audit import Difference, Problem, Replay, Verification
from memory_platform.services.storage import Store, open_store


def verify(
    installation: Installation, persona: UUID | None, heads: FilePath | None, public_key: FilePath | None
) -> Verification:
    store = _heads_at(heads) or installation.audit_store
    result = verify_database(
        installation.database, store, _keys_in(public_key) or TrustedKeys.published_in(store), persona
    )
    if result.ok and heads is None and public_key is None and installation.is_admin():
        installation.sign_heads(persona)
    return result


def verify_pack(path: Path, heads: FilePath | None, public_key: FilePath | None) -> Verification:
    from memory_platform.archive import pack

    store = _heads_at(heads)
    return pack.verify_pack(path, store, _keys_in(public_key) or (TrustedKeys.published_in(store) if store else None))


def replay(installation: Installation, persona: UUID | None, names: Iterable[str], *, check: bool) -> Replay:
    from memory_platform.projection.folding import Failure, rebuild
    from memory_platform.projection.replay import compare

    known = [projector.name for projector in installation.runtime.projectors]
    wanted = set(names) or set(known)
    for name in wanted.difference(known):
        raise NotFoundError(f'No projection named "{name}". They are: {", ".join(known)}.')
    projectors = [projector for projector in installation.runtime.projectors if projector.name in wanted]
    with installation.database.connection() as connection:
        summaries = personas.summaries(connection, persona)
    differences, problems, differing_rows = [], [], 0
    for summary in summaries:
        failures: dict[str, Failure] = {}
        if check:
            for projector in projectors:
                tables, failure = compare(installation.database, summary.id, projector)
                failures |= {projector.name: failure} if failure else {}
                differing_rows += sum(table.rows for table in tables)
                differences += [
                    Difference(summary.name, table.table, *each) for table in tables for each in table.samples
                ]
        else:
            with installation.database.transaction() as connection:
                failures = rebuild(connection, summary.id, *projectors)
        problems += [
            Problem(summary.name, seq, f'"{name}" fails on it: {error}.') for name, (seq, error) in failures.items()
        ]
    events = sum(summary.head for summary in summaries)
    return Replay(not (differing_rows or problems), len(summaries), events, differing_rows, differences, problems)


def _heads_at(location: FilePath | None) -> Store | None:
    if location is None:
        return None
    store = open_store(location)
    if not store.children("heads"):
        raise InvalidInputError(f"{store.address()} has no folder of heads. Give a copy of the whole audit store.")
    return store


def _keys_in(path: FilePath | None) -> TrustedKeys | None:
    if path is None:
        return None
    with Path(path).open("rb") as file:
        keys = TrustedKeys([file.read(MAX_KEY_FILE_BYTES)])
    if not keys:
        raise InvalidInputError(f"{path} holds no Ed25519 public key. Give a .pem file from the audit store's keys.")
    return keys
