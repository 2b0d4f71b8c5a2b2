"""Finding a body's class by its type, for code that knows no faculty."""

import pkgutil
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from pathlib import Path

from memory_platform.schemas.events import Body


def body_class(event_type: str) -> type[Body]:
    """A type that nothing declares gets the defaults."""
    if event_type not in _KNOWN:
        _KNOWN.update(body_classes())
    return _KNOWN.get(event_type, Body)


def types_where(holds: Callable[[type[Body]], bool]) -> list[str]:
    return [event_type for event_type, kind in body_classes().items() if holds(kind)]


def body_classes() -> dict[str, type[Body]]:
    _import_schemas()
    return {kind.TYPE: kind for kind in _subclasses(Body) if "TYPE" in vars(kind)}


_KNOWN: dict[str, type[Body]] = {}


@cache
def _import_schemas() -> None:
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        # Tables declare no events, and would load SQLAlchemy.
        if not module.name.endswith("tables") and module.name != "recall":
            import_module(f"{__package__}.{module.name}")


def _subclasses(kind: type[Body]) -> Iterator[type[Body]]:
    for each in kind.__subclasses__():
        yield each
        yield from _subclasses(each)
