"""Changing what a template holds."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Self

from memory_platform.errors import InvalidInputError, NotFoundError
from memory_platform.faculties.thoughts.registry import Definition, Registry, plain_name
from memory_platform.schemas.axioms import AxiomProposed
from memory_platform.schemas.events import SettingChanged
from memory_platform.schemas.identity import ANCHOR_TYPES, AnchorSet
from memory_platform.schemas.limits import MAX_AXIOM_CHARS, MAX_FILE_ANCHORS, MAX_IDENTITY_FILE_BYTES
from memory_platform.schemas.settings import checked_setting
from memory_platform.schemas.templates import TemplateDefined
from memory_platform.schemas.thoughts import RoleTuned, TypeDefined
from memory_platform.schemas.values import checked_text
from memory_platform.templates.state import TraitState
from memory_platform.templates.traits import NOT_PASSED_ON

logger = logging.getLogger(__name__)

# The origin of anchors that were typed in, which reading a source again leaves in place.
_TYPED = "template"
_SEE = "See what it has with: memory-platform template show NAME"


class Editor:
    def __init__(self, contents: TemplateDefined) -> None:
        self._anchors, self._portrait = list(contents.anchors), contents.portrait
        self._axioms, self._settings = list(contents.axioms), dict(contents.settings)
        self._types = {each.name: each for each in contents.types}
        self._roles = {each.name: each for each in contents.roles}
        self._tunings = {each.name: each for each in contents.tunings}

    @classmethod
    def like(cls, state: TraitState, name: str) -> Self:
        """Start from what the persona of this name has now."""
        editor = cls(TemplateDefined())
        for _, _, body in sorted(each for held in state.held.values() for each in held):
            if isinstance(body, AnchorSet):
                editor._anchors.append(body)
            elif isinstance(body, AxiomProposed) and body.source_seqs:
                logger.warning("An axiom that was drawn from memories is left out: erasing them wouldn't reach it.")
            elif isinstance(body, AxiomProposed):
                editor.add_axiom(body.text or "")
            elif isinstance(body, SettingChanged):
                editor._settings[body.key] = body.value
            elif isinstance(body, RoleTuned):
                # Its role may have been forgotten.
                with suppress(NotFoundError):
                    editor.tune(body)
            else:
                editor.define([body])
        for key in NOT_PASSED_ON:
            editor._settings.pop(key, None)
        if not any(anchor.type == "name" for anchor in editor._anchors):
            editor._settings.setdefault("own_name", name)
        return editor

    def read_source(self, anchors: Sequence[AnchorSet], portrait: Iterable[str]) -> None:
        typed = [each for each in self._anchors if each.origin == _TYPED]
        is_named = any(each.type == "name" for each in typed)
        self._anchors = [*(each for each in anchors if not (is_named and each.type == "name")), *typed]
        self._portrait = tuple(portrait)

    def add_anchor(self, type: str, content: str) -> None:
        """A name takes the place of any other."""
        if (type := str(type).strip().lower()) not in ANCHOR_TYPES:
            raise InvalidInputError(f'"{type[:40]}" is no type of anchor. Use one of: {", ".join(ANCHOR_TYPES)}.')
        content = checked_text(content, "anchor", MAX_IDENTITY_FILE_BYTES).strip()
        if type == "name":
            self._anchors = [each for each in self._anchors if each.type != "name"]
        self._anchors.append(
            AnchorSet(
                type=type,
                content=content,
                confidence_thousandths=1_000,
                origin=_TYPED,
                one_of_many=True,
            )
        )

    def drop_anchor(self, words: str) -> None:
        content = _one_of([each.content for each in self._anchors], words, "anchor")
        self._anchors = [each for each in self._anchors if each.content != content]

    def add_axiom(self, text: str) -> None:
        if (text := " ".join(checked_text(text, "axiom").split())) not in self._axioms:
            self._axioms.append(text)

    def drop_axiom(self, words: str) -> None:
        self._axioms.remove(_one_of(self._axioms, words, "axiom"))

    def define(self, definitions: Iterable[Definition]) -> None:
        for each in definitions:
            if isinstance(each, TypeDefined):
                self._types[each.name] = each
            elif self._roles.get(each.name) != each:
                self._roles[each.name] = each
                self._tunings.pop(each.name, None)

    def tune(self, tuning: RoleTuned) -> None:
        if (name := plain_name(tuning.name)) not in Registry().roles | self._roles:
            raise NotFoundError(f'The template has no role "{name[:40]}", and none is built in. {_SEE}')
        earlier = self._tunings.get(name, tuning)
        self._tunings[name] = earlier.model_copy(update=tuning.model_dump(exclude_none=True) | {"name": name})

    def drop_role(self, name: str) -> None:
        """Or a type. A built-in one goes back to how it was."""
        name = plain_name(checked_text(name, "role's name"))
        role, tuning = self._roles.pop(name, None), self._tunings.pop(name, None)
        if not (role or tuning or self._types.pop(name, None)):
            raise NotFoundError(f'The template has no role or type "{name[:40]}" of its own. {_SEE}')

    def set(self, settings: Mapping[str, object]) -> None:
        for key, value in (checked_setting(*each) for each in settings.items()):
            if value is None:
                self._settings.pop(key, None)
            else:
                self._settings[key] = value

    def contents(self) -> TemplateDefined:
        """Refused unless a persona could hold it all."""
        anchors: dict[tuple[str, str], AnchorSet] = {}
        for anchor in self._anchors:
            anchors.setdefault((anchor.type, anchor.content), anchor)
        if len(anchors) > MAX_FILE_ANCHORS:
            raise InvalidInputError(
                f"That makes {len(anchors):,} anchors, and the limit is {MAX_FILE_ANCHORS}. Drop some."
            )
        if (chars := sum(map(len, self._axioms))) > MAX_AXIOM_CHARS:
            raise InvalidInputError(
                f"Axioms would take {chars:,} characters, and the limit is {MAX_AXIOM_CHARS:,}. Shorten or drop one."
            )
        Registry().check([*self._types.values(), *self._roles.values()])
        return TemplateDefined(
            anchors=tuple(anchors.values()),
            portrait=self._portrait,
            axioms=tuple(self._axioms),
            types=tuple(self._types.values()),
            roles=tuple(self._roles.values()),
            tunings=tuple(self._tunings.values()),
            settings=self._settings,
        )


def _one_of(texts: Sequence[str], words: str, what: str) -> str:
    """The text that is these words, or else the only one that holds them."""
    wanted = " ".join(checked_text(words, what).casefold().split())
    plain = {text: " ".join(text.casefold().split()) for text in texts}
    found = [text for text in plain if plain[text] == wanted] or [text for text in plain if wanted in plain[text]]
    if not found:
        raise NotFoundError(f'No {what} of the template has the words "{words[:60]}". {_SEE}')
    if words not in found and len(found) > 1:
        raise InvalidInputError(f'{len(found)} {what}s have the words "{words[:60]}". Give more of the one to drop.')
    return words if words in found else found[0]
