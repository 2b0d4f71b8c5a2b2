"""Long-lived memory for LLM personas. What this module exports is the public API; the submodules are not."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from memory_platform.errors import (
    BusyError,
    ConflictError,
    InvalidInputError,
    MemoryPlatformError,
    ModelError,
    NotFoundError,
    ServiceError,
)

if TYPE_CHECKING:
    from memory_platform.api.persona import Persona
    from memory_platform.api.platform import Platform, connect, verify_pack
    from memory_platform.importers.reader import Entry, Reader, Skipped
    from memory_platform.importers.source import Source
    from memory_platform.lab.running import discard_lab_runs, run_lab
    from memory_platform.schemas.axioms import Axiom
    from memory_platform.schemas.emotion import Association, Mood
    from memory_platform.schemas.engine import EngineState
    from memory_platform.schemas.facts import Fact, Profile
    from memory_platform.schemas.forecasts import Calibration, Forecast
    from memory_platform.schemas.identity import Anchor, Drift, IdentityCheck
    from memory_platform.schemas.imports import Import
    from memory_platform.schemas.lab import LabReport
    from memory_platform.schemas.leaving_alone import Matter, Reviewed
    from memory_platform.schemas.people import Person
    from memory_platform.schemas.results import Imported, LoggedEvent, Memory, Recollection
    from memory_platform.schemas.rings import Chapter, Ring, Scene
    from memory_platform.schemas.templates import Rollout, Template
    from memory_platform.schemas.thoughts import Role, Thought
    from memory_platform.schemas.tokens import Token
    from memory_platform.schemas.turns import Turn

__all__ = [
    "Anchor",
    "Association",
    "Axiom",
    "BusyError",
    "Calibration",
    "Chapter",
    "ConflictError",
    "Drift",
    "EngineState",
    "Entry",
    "Fact",
    "Forecast",
    "IdentityCheck",
    "Import",
    "Imported",
    "InvalidInputError",
    "LabReport",
    "LoggedEvent",
    "Matter",
    "Memory",
    "MemoryPlatformError",
    "ModelError",
    "Mood",
    "NotFoundError",
    "Person",
    "Persona",
    "Platform",
    "Profile",
    "Reader",
    "Recollection",
    "Reviewed",
    "Ring",
    "Role",
    "Rollout",
    "Scene",
    "ServiceError",
    "Skipped",
    "Source",
    "Template",
    "Thought",
    "Token",
    "Turn",
    "connect",
    "discard_lab_runs",
    "run_lab",
    "verify_pack",
]

_MODULES = {
    "connect": "api.platform",
    "verify_pack": "api.platform",
    "Platform": "api.platform",
    "Persona": "api.persona",
    "Fact": "schemas.facts",
    "Import": "schemas.imports",
    "Matter": "schemas.leaving_alone",
    "Reviewed": "schemas.leaving_alone",
    "Person": "schemas.people",
    "Profile": "schemas.facts",
    "Token": "schemas.tokens",
    "Turn": "schemas.turns",
    "Axiom": "schemas.axioms",
    "EngineState": "schemas.engine",
}
_MODULES |= dict.fromkeys(("Association", "Mood"), "schemas.emotion")
_MODULES |= dict.fromkeys(("Anchor", "Drift", "IdentityCheck"), "schemas.identity")
_MODULES |= dict.fromkeys(("Calibration", "Forecast"), "schemas.forecasts")
_MODULES |= dict.fromkeys(("Chapter", "Ring", "Scene"), "schemas.rings")
_MODULES |= dict.fromkeys(("discard_lab_runs", "run_lab"), "lab.running") | {"LabReport": "schemas.lab"}
_MODULES |= dict.fromkeys(("Rollout", "Template"), "schemas.templates")
_MODULES |= dict.fromkeys(("Role", "Thought"), "schemas.thoughts")
_MODULES |= dict.fromkeys(("Entry", "Reader", "Skipped"), "importers.reader") | {"Source": "importers.source"}


def __getattr__(name: str) -> Any:
    """Loaded on first use, so that `--help` doesn't wait for the database driver."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'schemas.results')}"), name)
