"""Personas, templates and settings."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from memory_platform.api.persona import Persona
from memory_platform.log.personas import summaries
from memory_platform.log.users import user_of
from memory_platform.memory.background import Speaking
from memory_platform.operations.erasing import shared_talk
from memory_platform.schemas.audit import Erasure
from memory_platform.schemas.results import PersonaSummary
from memory_platform.schemas.settings import USERS_OWN
from memory_platform.schemas.templates import TemplateSummary
from memory_platform.schemas.values import storable
from memory_platform.server.admission import Caller, NamedStream
from memory_platform.server.dependencies import (
    ADMINISTERS_ALL,
    PERSONA,
    Auditable,
    Calling,
    Form,
    KnownAt,
    Limit,
    Page,
    PersonaName,
    Readable,
    Sharing,
    UserId,
    page_of,
)
from memory_platform.server.routes.memories import as_seen_by
from memory_platform.templates.members import NoSuchUserError

router = APIRouter(tags=["personas"])


class NewPersona(Form):
    name: str
    template: str | None = None


class SettingValue(Form):
    # None brings the default back.
    value: bool | int | float | str | None


@router.get("/personas")
def list_personas(
    caller: Calling, after: Annotated[str, Query(description="The `next` of the page before.")] = "", limit: Limit = 100
) -> Page[PersonaSummary]:
    """Those that the token covers, by name."""
    return page_of(caller.personas(after=storable(after), most=limit + 1), limit, lambda each: each.name)


@router.post("/personas", dependencies=[ADMINISTERS_ALL], status_code=201)
def create_persona(shared: Sharing, form: NewPersona) -> PersonaSummary:
    """Needs an admin of every persona. A user needs no such step: a write makes the persona."""
    return _summary(shared.platform.create_persona(form.name, template=form.template))


@router.get(PERSONA)
def show_persona(persona: Readable) -> PersonaSummary:
    return _summary(persona)


@router.delete(PERSONA)
def delete_persona(caller: Calling, persona: PersonaName, user: UserId = None, preview: bool = False) -> Erasure:
    """Erase it for good, with its users' personas and what its forks copied from it. Needs admin."""
    caller.require("admin")
    found = caller.find(persona)
    if user is None:
        return as_seen_by(caller, lambda: caller.persona(persona).delete(preview=preview))
    try:
        own = caller.users_own(found, user, create=False)
    except NoSuchUserError:
        # They may have talked only while the persona's memory was shared.
        if found.is_template or not (seqs := shared_talk(caller.installation, found.id, Speaking(user, None))):
            raise
        return as_seen_by(caller, lambda: caller.persona(persona).forget(*seqs, preview=preview))
    return as_seen_by(caller, lambda: own.delete(preview=preview))


@router.get(f"{PERSONA}/settings")
def show_settings(persona: Auditable, known_at: KnownAt = None) -> dict[str, Any]:
    """Needs an auditor."""
    return persona.settings(known_at=known_at)


@router.put(f"{PERSONA}/settings/{{key}}")
def change_setting(
    caller: Calling, persona: PersonaName, key: str, form: SettingValue, user: UserId = None
) -> dict[str, Any]:
    """Needs admin, and returns all the settings. An app may set and see only its user's timezone, language and name."""
    is_app = not caller.may("admin") and key.strip().lower().replace("-", "_") in USERS_OWN
    caller.require("write" if is_app else "admin")
    found = caller.find(persona)
    if is_app and not _is_one_users(caller, found, user):
        caller.require("admin")
    with caller.adding_to(found, user) as chosen:
        chosen.set(key, form.value)
    settings = chosen.settings()
    return {name: settings[name] for name in USERS_OWN} if is_app else settings


def _is_one_users(caller: Caller, found: NamedStream, user: str | None) -> bool:
    """Otherwise a change would reach everyone who talks to the persona."""
    if user is not None:
        return not caller.is_shared(found)
    with caller.installation.database.connection() as connection:
        return not found.is_template and user_of(connection, found.id) is not None


@router.get("/templates")
def list_templates(caller: Calling, shared: Sharing) -> list[TemplateSummary]:
    return [each for each in shared.platform.templates.list() if caller.covers_template(each.id)]


def _summary(persona: Persona) -> PersonaSummary:
    with persona._database.connection() as connection:
        return summaries(connection, persona.id)[0]
