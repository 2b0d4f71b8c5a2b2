"""One persona's imports."""

import builtins
from uuid import UUID

from memory_platform.importers.history import list_imports
from memory_platform.installation import Installation
from memory_platform.operations.undoing import undo_imports
from memory_platform.schemas.audit import Erasure
from memory_platform.schemas.imports import Import


class Imports:
    """Get it as `persona.imports`. To make an import, call `Platform.import_files`."""

    def __init__(self, installation: Installation, persona: UUID) -> None:
        self._installation = installation
        self._persona = persona

    def list(self) -> builtins.list[Import]:
        """Those that can be taken back, oldest first."""
        with self._installation.database.connection() as connection:
            return list_imports(connection, self._persona)

    def undo(self, *ids: int, preview: bool = False) -> Erasure:
        """Erase what these imports added, as `forget` does. Unlike what is forgotten, it can be imported again."""
        return undo_imports(self._installation, self._persona, ids, preview=preview)
