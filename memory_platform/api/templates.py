"""An installation's templates."""

from __future__ import annotations

import builtins
from typing import TYPE_CHECKING, Literal, Unpack
from uuid import UUID

from memory_platform.api.persona import Persona
from memory_platform.errors import ConflictError, InvalidInputError
from memory_platform.importers.api import OnProgress
from memory_platform.installation import Installation
from memory_platform.log import templates
from memory_platform.log.append import NewEvent, append_one, lock_stream
from memory_platform.schemas.templates import Rollout, Template, TemplateDefined, TemplateSummary
from memory_platform.templates import members
from memory_platform.templates.rollout import roll_out
from memory_platform.templates.versions import described, latest_version

if TYPE_CHECKING:
    from memory_platform.operations.template_edits import Edits


class Templates:
    """Get it as `platform.templates`."""

    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._database = installation.database

    def persona(self, template: str, user: str, *, create: bool = True) -> Persona:
        """That user's persona, made from the template if need be. Users that differ in any way are different users."""
        with self._database.connection() as connection:
            return Persona(self._installation, *members.select(connection, template, user, create=create))

    def list(self) -> builtins.list[TemplateSummary]:
        with self._database.connection() as connection:
            counts = templates.count_personas(connection)
            return [TemplateSummary(name, id, counts.get(id, 0)) for id, name in templates.names(connection).items()]

    def get(self, name: str) -> Template:
        with self._database.connection() as connection:
            version = latest_version(connection, templates.require(connection, name), templates.checked_name(name))
            return described(version, templates.count_personas(connection).get(version.template, 0))

    def create(self, name: str, **edits: Unpack[Edits]) -> Template:
        """It takes the same edits as `update`."""
        from memory_platform.operations.template_edits import edit_for

        name, contents = templates.checked_name(name), edit_for(self._installation, edits)(TemplateDefined())
        # Done here once, so that making a persona loads nothing, and `status` still sees what it lags in.
        self._installation.runtime.register()
        with self._database.transaction() as connection:
            append_one(connection, templates.create(connection, name), NewEvent(contents))
        return self.get(name)

    def update(self, name: str, **edits: Unpack[Edits]) -> Template:
        """All the edits or none. New personas get them at once, and the others when the template is applied.

        `source` is a folder or a card with its anchors, and `like` a persona to copy everything from. `anchors`,
        `axioms` and `roles` (a TOML file) add, and `drop_anchors`, `drop_axioms` and `drop_roles` remove. `roles_on`
        switches roles by name. In `settings`, None removes one.
        """
        from memory_platform.operations.template_edits import edit_for

        name, edit = templates.checked_name(name), edit_for(self._installation, edits)
        with self._database.transaction() as connection:
            template = templates.require(connection, name)
            lock_stream(connection, template)
            before = latest_version(connection, template, name).contents
            if (after := edit(before)) != before:
                append_one(connection, template, NewEvent(after))
        return self.get(name)

    def apply(self, name: str, *, dry_run: bool = False, on_progress: OnProgress | None = None) -> Rollout:
        """Bring its personas level with it, but for what each changed for itself. If it is cut short, call it again."""
        with self._database.connection() as connection:
            return roll_out(connection, templates.checked_name(name), dry_run=dry_run, on_progress=on_progress)

    def delete(
        self, name: str, *, personas: Literal["keep", "delete"] | None = None, on_progress: OnProgress | None = None
    ) -> int:
        """Erase it for good, and return how many personas went with it. If it has any, say what becomes of them."""
        from memory_platform.operations.erasing import delete_many

        if personas not in ("keep", "delete", None):
            raise InvalidInputError('Give "keep" or "delete" for its personas.')
        template = self.get(name)
        if template.personas and personas is None:
            raise ConflictError(
                f'The template "{template.name}" has {template.personas:,} persona(s). '
                "Say what becomes of them, with --personas keep or --personas delete."
            )
        if personas != "delete":
            delete_many(self._installation, [template.id], None)
            return 0
        # The template goes after them, so that this can be run again if it is cut short; and then any made meanwhile.
        doomed = self._personas_of(template.id)
        delete_many(self._installation, [*doomed, template.id], on_progress)
        delete_many(self._installation, late := self._personas_of(template.id), None)
        return len(doomed) + len(late)

    def _personas_of(self, template: UUID) -> builtins.list[UUID]:
        with self._database.connection() as connection:
            return [*templates.personas_of(connection, template)]
