"""Damaged logs."""

from fastapi import APIRouter

from memory_platform.schemas.audit import Acknowledged, Problem
from memory_platform.server.dependencies import ADMINISTERS_ALL, READS_ALL, Form, Sharing

router = APIRouter(tags=["operating"])


class Acknowledging(Form):
    # None stands for every damaged log.
    persona: str | None = None
    reason: str | None = None
    preview: bool = False


@router.get("/damage", dependencies=[READS_ALL])
def list_damage(shared: Sharing) -> list[Problem]:
    """The logs that `status` shows as damaged. Needs a token for every persona."""
    return shared.platform.status().damage


@router.post("/damage/acknowledge", dependencies=[ADMINISTERS_ALL])
def acknowledge_damage(shared: Sharing, form: Acknowledging) -> Acknowledged:
    """Accept damaged logs as they are, so that signing and backups go on. Needs an admin of every persona."""
    return shared.platform.acknowledge_damage(form.persona, reason=form.reason, preview=form.preview)
