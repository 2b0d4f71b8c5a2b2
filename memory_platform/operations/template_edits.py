"""Reading what a caller wants changed in a template."""

import logging
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TypedDict

from memory_platform.arguments import FilePath
from memory_platform.errors import InvalidInputError
from memory_platform.faculties.identity.files import is_card, portrayal_at
from memory_platform.faculties.thoughts.roles import definitions_at
from memory_platform.importers.api import staged_card
from memory_platform.installation import Installation
from memory_platform.log import personas
from memory_platform.schemas.identity import AnchorSet
from memory_platform.schemas.templates import TemplateDefined
from memory_platform.schemas.thoughts import RoleTuned
from memory_platform.schemas.values import checked_text
from memory_platform.templates.editing import Editor
from memory_platform.templates.state import read_state

logger = logging.getLogger(__name__)


class Edits(TypedDict, total=False):
    # A folder with SELF_PORTRAIT.md or CHARTER.md, or a card. Its anchors replace those of any earlier source.
    source: FilePath | None
    # A persona, whose anchors, axioms, roles and settings replace all that the template holds.
    like: str | None
    # Pairs of type and content.
    anchors: Iterable[tuple[str, str]]
    axioms: Iterable[str]
    # A TOML file of roles and types.
    roles: FilePath | None
    roles_on: Mapping[str, bool]
    # None takes a setting out.
    settings: Mapping[str, object]
    # An anchor or axiom is named by its text, or by words that only it has.
    drop_anchors: Iterable[str]
    drop_axioms: Iterable[str]
    drop_roles: Iterable[str]


def edit_for(installation: Installation, edits: Edits) -> Callable[[TemplateDefined], TemplateDefined]:
    """Files are read now, so that the template isn't locked meanwhile."""
    if unknown := sorted(edits.keys() - Edits.__optional_keys__):
        raise InvalidInputError(f'"{unknown[0]}" is no edit. Use: {", ".join(Edits.__annotations__)}.')
    source, like, roles = edits.get("source"), edits.get("like"), edits.get("roles")
    if source is not None and like is not None:
        raise InvalidInputError("Give either a source or a persona to be like.")
    copied = None if like is None else _like(installation, personas.checked_name(like))
    read = None if source is None else _anchors_at(installation, Path(source))
    definitions = [] if roles is None else definitions_at(roles, None)

    def edit(contents: TemplateDefined) -> TemplateDefined:
        editor = copied or Editor(contents)
        if read:
            editor.read_source(*read)
        for change, texts in (
            (editor.drop_anchor, edits.get("drop_anchors", ())),
            (editor.drop_axiom, edits.get("drop_axioms", ())),
            (editor.drop_role, edits.get("drop_roles", ())),
            (editor.add_axiom, edits.get("axioms", ())),
        ):
            for text in [texts] if isinstance(texts, str) else texts:
                change(text)
        for anchor in edits.get("anchors", ()):
            if isinstance(anchor, str) or len(anchor) != 2:
                raise InvalidInputError('Give each anchor as a pair, such as ("mission", "Help people bake.").')
            editor.add_anchor(*anchor)
        editor.define(definitions)
        for name, on in edits.get("roles_on", {}).items():
            editor.tune(RoleTuned(name=checked_text(name, "role's name"), on=bool(on)))
        editor.set(edits.get("settings", {}))
        return editor.contents()

    return edit


def _like(installation: Installation, name: str) -> Editor:
    with installation.database.connection() as connection:
        return Editor.like(read_state(connection, personas.require(connection, name)), name)


def _anchors_at(installation: Installation, path: Path) -> tuple[list[AnchorSet], list[str]]:
    """With the origins of those that portray it."""
    if not is_card(path):
        portrayal = portrayal_at(path)
        for note in (*map(str, portrayal.unread), *portrayal.notes):
            logger.warning("%s", note)
        return portrayal.anchors, []
    with staged_card(installation, path) as staging:
        statements = staging.files[0].statements
    anchors = [(each.body, each.portrays) for each in statements if isinstance(each.body, AnchorSet)]
    if lore := len(statements) - len(anchors):
        logger.warning("The card's lore (%d entries) is left out, since a template holds no knowledge.", lore)
    return [anchor for anchor, _ in anchors], [anchor.origin for anchor, portrays in anchors if portrays]
