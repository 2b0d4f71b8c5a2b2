"""The matters that a persona leaves alone."""

from dataclasses import dataclass

from fastapi import APIRouter

from memory_platform.schemas.leaving_alone import Matter, Reviewed
from memory_platform.server.dependencies import PERSONA, Administered, Form, UsersOwn

router = APIRouter(prefix=PERSONA, tags=["leaving alone"])


@dataclass(frozen=True)
class Matters:
    matters: list[Matter]


class NewMatter(Form):
    seqs: list[int] = []  # noqa: RUF012  (pydantic copies it)
    about: str | None = None


@router.get("/left-alone")
def list_matters(persona: UsersOwn) -> Matters:
    """With the lines and facts that each hides. Needs admin, or write with `user`."""
    return Matters(persona.left_alone.list())


@router.post("/left-alone")
def leave_alone(persona: UsersOwn, form: NewMatter) -> Matter:
    """Keep memories, or a subject, out of every prompt. Needs admin, or write with `user`."""
    return persona.left_alone.add(*form.seqs, about=form.about)


@router.post("/left-alone/review")
def review_matters(persona: Administered) -> Reviewed:
    """Have the model check the new matters now. Needs admin."""
    return persona.left_alone.review()


@router.delete("/left-alone/{matter}")
def undo_matter(persona: UsersOwn, matter: int) -> Matter:
    """Let it be recalled again. Needs admin, or write with `user`."""
    return persona.left_alone.undo(matter)
