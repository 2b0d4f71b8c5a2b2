"""Verifying logs and receipts, exporting a pack, and clearing files."""

import tempfile
from collections.abc import Iterator
from typing import IO, Any

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from memory_platform.errors import InvalidInputError
from memory_platform.operations.packs import write_pack
from memory_platform.schemas.audit import Verification
from memory_platform.server.dependencies import (
    ADMINISTERS_ALL,
    PERSONA,
    Administered,
    Calling,
    Form,
    Sharing,
)

router = APIRouter(tags=["operating"])

_BLOCK_BYTES = 1 << 16


class Verifying(Form):
    # With neither, every log is checked.
    persona: str | None = None
    receipt: dict[str, Any] | None = None


@router.post("/verify")
def verify(caller: Calling, shared: Sharing, form: Verifying | None = None) -> Verification:
    """Check that no log was altered, which needs admin; or check the `receipt` of an erasure, which any token may."""
    form = form or Verifying()
    if form.receipt is not None:
        if form.persona is not None:
            raise InvalidInputError("Give a persona or a receipt, and not both.")
        return shared.platform.verify(receipt=form.receipt)
    caller.require("admin", everyone=form.persona is None)
    return shared.platform.verify(None if form.persona is None else caller.persona(form.persona).name)


@router.get(f"{PERSONA}/pack", response_class=StreamingResponse, responses={200: {"content": {"application/zip": {}}}})
def export(caller: Calling, persona: Administered) -> StreamingResponse:
    """Its whole log and those of its users, as a zip that `import` reads. Needs admin."""
    # It has no name, so nothing is left of it even if the server is killed.
    file = tempfile.TemporaryFile(dir=caller.installation.config.folder("scratch"))  # noqa: SIM115
    try:
        write_pack(caller.installation, persona.id, file)
    except BaseException:
        file.close()
        raise
    headers = {"Content-Disposition": f'attachment; filename="{persona.id}.zip"', "Content-Length": str(file.tell())}
    return StreamingResponse(_blocks_of(file), media_type="application/zip", headers=headers)


@router.post("/scrub", dependencies=[ADMINISTERS_ALL])
def scrub(shared: Sharing) -> list[str]:
    """Clear erased text out of every file now. Returns a note on whatever remains. Needs an admin of every persona."""
    return shared.platform.scrub()


def _blocks_of(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while block := file.read(_BLOCK_BYTES):
            yield block
