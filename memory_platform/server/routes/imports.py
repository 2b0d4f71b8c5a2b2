"""Importing a file, and taking an import back."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request

from memory_platform.archive.pack import is_pack
from memory_platform.errors import InvalidInputError
from memory_platform.importers.api import import_files
from memory_platform.schemas.audit import Erasure
from memory_platform.schemas.imports import Import
from memory_platform.schemas.results import Imported
from memory_platform.server.dependencies import (
    PERSONA,
    Administered,
    After,
    Calling,
    Form,
    Limit,
    Page,
    Sharing,
    page_after,
)
from memory_platform.server.routes.memories import as_seen_by
from memory_platform.services.files import scratch_folder

router = APIRouter(prefix=PERSONA, tags=["imports"])

_MAX_NAME_BYTES = 200
_FILE = {"required": True, "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}


class Undoing(Form):
    ids: list[int]
    preview: bool = False


async def _content(request: Request) -> bytes:
    return await request.body()


@router.get("/imports")
def list_imports(persona: Administered, after: After = 0, limit: Limit = 100) -> Page[Import]:
    """Those that can be taken back, oldest first. Needs admin."""
    return page_after(persona.imports.list(), after, limit, lambda each: each.id)


@router.post("/imports", openapi_extra={"requestBody": _FILE})
def import_file(
    shared: Sharing,
    persona: Administered,
    content: Annotated[bytes, Depends(_content)],
    name: Annotated[str, Query(description="The file's name, which may name its conversation or its date.")],
    dry_run: bool = False,
    persona_speaker: Annotated[list[str] | None, Query(description="Repeatable.")] = None,
    timezone: str | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    locale: str | None = None,
    calendar: Literal["gregorian", "buddhist"] | None = None,
    format: str | None = None,
    column: Annotated[list[str] | None, Query(description="FIELD=COLUMN. Repeatable.")] = None,
    conversation: str | None = None,
    encoding: str | None = None,
) -> Imported:
    """Import the body, which is one file or zip, with the options of the `import` command. Needs admin.

    It returns once the messages are logged, and the workers index them.
    """
    from memory_platform.importers.reading import Choices

    if not name.strip(". ") or "/" in name or not name.isprintable() or len(name.encode()) > _MAX_NAME_BYTES:
        raise InvalidInputError(f"Give the file's name with no folder, in at most {_MAX_NAME_BYTES} bytes.")
    if not all("=" in each for each in column or ()):
        raise InvalidInputError("Write each column as FIELD=COLUMN, such as text=Body.")
    columns = dict(each.split("=", 1) for each in column or ())
    speakers = persona_speaker or ()
    choices = Choices(
        format, encoding, date_order, columns, conversation, speakers, locale, calendar, hides_folders=True
    )
    installation = shared.platform._installation
    with scratch_folder(installation.config.folder("scratch")) as folder:
        path = folder / name
        path.write_bytes(content)
        if is_pack(path):
            raise InvalidInputError("This is a pack, which makes a persona. Import it with: memory-platform import")
        imported = import_files(installation, [path], persona.name, choices, timezone, dry_run, None, catches_up=False)
    if not dry_run:
        installation.sign_heads()
    return imported


@router.post("/imports/undo")
def undo_imports(caller: Calling, persona: Administered, form: Undoing) -> Erasure:
    """Erase what these imports added, so that they can be made again; with `preview`, only say what. Needs admin."""
    return as_seen_by(caller, lambda: persona.imports.undo(*form.ids, preview=form.preview))
