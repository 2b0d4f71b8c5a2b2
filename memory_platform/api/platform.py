"""An installation: its personas, its services and its database."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Literal, Self
from uuid import UUID

from memory_platform import arguments
from memory_platform.api.persona import Persona
from memory_platform.arguments import FilePath
from memory_platform.config import Config, load_config
from memory_platform.errors import InvalidInputError
from memory_platform.importers.api import OnProgress, import_files
from memory_platform.log import personas
from memory_platform.log.templates import require as require_template
from memory_platform.operations import processes
from memory_platform.schemas.audit import (
    Acknowledged,
    BackedUp,
    BackupSummary,
    Grant,
    Receipt,
    Replay,
    Restored,
    Verification,
)
from memory_platform.schemas.forecasts import ForecastsImported
from memory_platform.schemas.overview import ConsoleLink
from memory_platform.schemas.results import Check, Imported, PersonaSummary, Status
from memory_platform.wiring import open_installation

if TYPE_CHECKING:
    from memory_platform.api.templates import Templates
    from memory_platform.api.tokens import Tokens


def connect(home: FilePath | None = None, **settings: Any) -> "Platform":
    """Open an installation, and start its embedded database if need be.

    `settings` are those of config.toml, such as `database_url` and `llm_url`. They override the environment.
    """
    platform = Platform(load_config(home=home, **settings))
    with platform._database.connection():
        return platform


def verify_pack(path: FilePath, *, heads: FilePath | None = None, public_key: FilePath | None = None) -> Verification:
    """Check a pack as `Platform.verify` checks a database. It needs no database."""
    from memory_platform.operations import auditing

    return auditing.verify_pack(Path(path), heads, public_key)


class Platform:
    """Get one from `connect`. Closing it closes its connections, and leaves the embedded services running."""

    def __init__(self, config: Config) -> None:
        self._installation = open_installation(config)
        self._database = self._installation.database

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def close(self) -> None:
        self._installation.close()

    @property
    def templates(self) -> "Templates":
        from memory_platform.api.templates import Templates

        return Templates(self._installation)

    @property
    def tokens(self) -> "Tokens":
        from memory_platform.api.tokens import Tokens

        return Tokens(self._installation)

    def create_persona(
        self, name: str, *, source: FilePath | None = None, starter: FilePath | None = None, template: str | None = None
    ) -> Persona:
        """`source` says who it is: a character card, or a folder with SELF_PORTRAIT.md or CHARTER.md, or such a file.

        `starter` is a folder in which to write those two files, for you to fill in and then load.
        `template` names a template to make it from, which it then follows.
        """
        name = personas.checked_name(name)
        # From here on, `status` and SQL can tell which projections it lags in.
        self._installation.runtime.register()
        if template is not None:
            from memory_platform.templates.members import create_named

            if source is not None or starter is not None:
                raise InvalidInputError("Give either a template, or a source or starter.")
            with self._database.connection() as connection:
                return Persona(self._installation, create_named(connection, template, name), name)
        if source is not None or starter is not None:
            from memory_platform.faculties.identity.files import create_described

            return Persona(self._installation, create_described(self._installation, name, source, starter), name)
        with self._database.connection() as connection:
            return Persona(self._installation, personas.create(connection, name), name)

    def persona(self, name: str | None = None) -> Persona:
        """With no name, the one that the configuration names."""
        name = self._name(name)
        with self._database.connection() as connection:
            return Persona(self._installation, personas.require(connection, name), name)

    def personas(self) -> list[PersonaSummary]:
        with self._database.connection() as connection:
            return personas.summaries(connection)

    def import_files(
        self,
        paths: FilePath | Iterable[FilePath],
        persona: str | None = None,
        *,
        format: str | None = None,
        persona_speakers: str | Iterable[str] = (),
        timezone: str | None = None,
        date_order: str | None = None,
        locale: str | None = None,
        calendar: str | None = None,
        columns: Mapping[str, str] | None = None,
        conversation: str | None = None,
        encoding: str | None = None,
        dry_run: bool = False,
        on_progress: OnProgress | None = None,
    ) -> Imported:
        """Check the files, log their messages as history, and catch up. The persona is created if need be.

        Each file's format is recognised unless `format` names it. `persona_speakers` are those who are the persona.
        `timezone` is for times with no offset, in place of the persona's own, and `date_order` is dmy, mdy or ymd.
        `locale` is the language of the dates, and `calendar` is gregorian or buddhist; an import that needs one asks.
        `columns` gives a table's column for a field, as in {"text": "Body"}. `conversation` is for files that name
        none. A `dry_run` reports the same counts, and writes nothing.
        """
        from memory_platform.archive.pack import is_pack
        from memory_platform.importers.reading import Choices
        from memory_platform.operations.packs import import_pack

        speakers = [persona_speakers] if isinstance(persona_speakers, str) else list(persona_speakers)
        choices = Choices(format, encoding, date_order, columns or {}, conversation, speakers, locale, calendar)
        files = [Path(path) for path in ([paths] if isinstance(paths, str | PathLike) else paths)]
        if any(map(is_pack, files)):
            name = self._installation.config.persona if persona is None else persona
            imported = import_pack(self._installation, files, name, dry_run, on_progress)
        else:
            imported = import_files(
                self._installation, files, self._name(persona), choices, timezone, dry_run, on_progress
            )
        if not dry_run:
            self._installation.sign_heads()
        return imported

    def import_forecasts(
        self,
        path: FilePath,
        persona: str | None = None,
        *,
        date_order: str | None = None,
        encoding: str | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> ForecastsImported:
        """Log a track record from a CSV file: all or none, and nothing twice. The persona is created if need be."""
        from memory_platform.faculties.forecasts.track_records import import_track_record
        from memory_platform.importers.reading import Choices

        choices = Choices(encoding=encoding, date_order=date_order, columns=columns or {})
        return import_track_record(self._installation, Path(path), self._name(persona), choices)

    def sql(self, query: str) -> list[dict[str, Any]]:
        """Run one read-only statement. For an admin it runs as an auditor of every persona."""
        from memory_platform.access.query import run_query

        if is_admin := self._installation.is_admin():
            processes.freshen_views(self._installation)
        return run_query(self._database, query, as_reader=is_admin)

    def verify(
        self,
        persona: str | None = None,
        *,
        heads: FilePath | None = None,
        public_key: FilePath | None = None,
        receipt: Receipt | Mapping[str, Any] | FilePath | None = None,
    ) -> Verification:
        """Check the chain, the bodies and the signed heads of one persona, or of all.

        `heads` is a copy of the audit store, and `public_key` a PEM file of the only keys to trust. Without either,
        an admin's check also signs the logs that pass, and has `status` show those that fail.

        With the `receipt` of an erasure, or its file or id, it checks that instead, and says what is still pending.
        """
        from memory_platform.operations import auditing

        if receipt is not None:
            if persona is not None:
                raise InvalidInputError("Give a persona or a receipt, and not both.")
            return auditing.verify_receipt(self._installation, receipt, heads, public_key)
        return auditing.verify(self._installation, self._id_of(persona), heads, public_key)

    def acknowledge_damage(
        self, persona: str | None = None, *, reason: str | None = None, preview: bool = False
    ) -> Acknowledged:
        """Accept one persona's damaged log as it is, or every damaged log, so that signing and backups go on.

        It is logged and signed. It erases nothing, and excuses no later damage.
        """
        from memory_platform.operations import auditing

        return auditing.acknowledge_damage(self._installation, self._id_of(persona), reason, preview=preview)

    def replay(
        self,
        persona: str | None = None,
        *,
        projections: Iterable[str] = (),
        check: bool = False,
        jobs: int | None = None,
    ) -> Replay:
        """Rebuild projections from the log, with no model. With `check`, only compare them with the live rows.

        `jobs` is the number of processes. A long log gets up to three unless it is given.
        """
        from memory_platform.operations.replaying import replay

        if jobs is not None:
            arguments.whole_number(jobs, "number of jobs", 1, processes.MAX_WORKERS)
        return replay(self._installation, self._id_of(persona), projections, check=check, jobs=jobs)

    def backup(self, store: FilePath | None = None) -> BackedUp:
        """`store` is a folder or s3://BUCKET/PREFIX, in place of the configured one."""
        from memory_platform.operations import upkeep

        return upkeep.back_up(self._installation, store)

    def backups(self, store: FilePath | None = None) -> list[BackupSummary]:
        from memory_platform.operations import upkeep

        return upkeep.list_backups(self._installation, store)

    def restore(self, path: FilePath) -> Restored:
        """Replace every persona with those of this backup, or of the latest in this store. It doesn't ask first.

        What it replaces is backed up first, to the result's `replaced_backup`.
        """
        from memory_platform.operations import upkeep

        return upkeep.restore(self._installation, path)

    def drill(self, path: FilePath | None = None) -> Restored:
        """Restore a backup to a scratch database, check it, and drop that again."""
        from memory_platform.operations import upkeep

        return upkeep.drill(self._installation, path)

    def accept_rollback(self) -> Restored:
        """After a restore by other means: log and sign what was lost, and erase again what was forgotten."""
        from memory_platform.operations import upkeep

        return upkeep.accept_rollback(self._installation)

    def scrub(self) -> list[str]:
        """Clear erased text out of every file now, with a note on whatever remains. An erasure does it if it is quick.

        On an outside Postgres, it locks each table meanwhile.
        """
        from memory_platform.operations.clearing import clear_files

        clearing = clear_files(self._installation, may_lock=True)
        return [*clearing.pending, *(f"Beyond our reach: {each}" for each in clearing.beyond_reach)]

    def grant(
        self,
        name: str,
        personas: Sequence[str] | Literal["all"] = (),
        *,
        templates: Sequence[str] = (),
        auditor: bool = False,
        write: bool = False,
    ) -> Grant:
        """Make an SQL login. The result holds its URL, which is never shown again.

        It covers `personas`, and the present and future personas of `templates`.
        """
        from memory_platform.access import grants

        if personas != "all" and (isinstance(personas, str) or not (personas or templates)):
            raise InvalidInputError('Give a list of personas\' names, or "all", or a list of templates.')
        if isinstance(templates, str):
            raise InvalidInputError("Give the templates' names as a list.")
        with self._database.connection() as connection:
            covered = [require_template(connection, each) for each in templates]
        ids = None if personas == "all" else [self.persona(each).id for each in personas]
        return grants.create_grant(self._database, name, ids, covered, auditor=auditor, write=write)

    def grants(self) -> list[Grant]:
        from memory_platform.access import grants

        with self._database.connection() as connection:
            return grants.list_grants(connection)

    def revoke(self, name: str) -> None:
        from memory_platform.access import grants

        grants.revoke_grant(self._database, self._installation.audit_store, name)
        self._installation.copy_ledger_to_backups()

    def status(self) -> Status:
        return processes.status(self._installation)

    def console(
        self, persona: str | None = None, *, read_only: bool = False, hours: float = 8, url: str | None = None
    ) -> ConsoleLink:
        """A link that signs one browser in to the console, for `hours`, and opens it at `persona`.

        It leads to `url`, or else to a server of this home, which is started in the background if need be.
        """
        from memory_platform.operations.console import console_link

        return console_link(self._installation, self._id_of(persona), hours, url, read_only=read_only)

    def doctor(self) -> list[Check]:
        """Try each service in turn."""
        from memory_platform.operations.doctor import examine

        return examine(self._installation)

    def up(self, workers: int = 1, *, port: int | None = None, host: str = "127.0.0.1") -> bool:
        """Start the database, the workers and, given a port, the server. Returns False if they were already up."""
        if port is not None:
            arguments.whole_number(port, "port", 1, 65_535)
        return processes.up(self._installation, workers, host, port)

    def down(self) -> list[str]:
        """Stop what runs from this home, and return the names of what was stopped."""
        self.close()
        return processes.down(self._installation.config)

    def resume_projections(self, persona: str | None = None) -> None:
        """Try a persona's halted projections and failed derivations again."""
        processes.resume(self._installation, self.persona(persona).id)

    def skip_event(self, persona: str | None, projection: str, *, reason: str | None = None) -> int:
        """Log the decision that a halted projection goes on without the event that halts it. Returns that event."""
        return processes.skip(self._installation, self.persona(persona).id, projection, reason)

    def _id_of(self, name: str | None) -> UUID | None:
        return None if name is None else self.persona(name).id

    def _name(self, name: str | None) -> str:
        name = self._installation.config.persona if name is None else name
        if name is None:
            raise InvalidInputError("No persona is named. Give its name, or set MEMORY_PLATFORM_PERSONA.")
        return personas.checked_name(name)
