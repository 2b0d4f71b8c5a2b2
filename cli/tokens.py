"""Commands for the server's tokens."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from memory_platform.cli import output
from memory_platform.cli.command import Group, open_platform
from memory_platform.schemas.limits import DEFAULT_REQUESTS_PER_MINUTE

if TYPE_CHECKING:
    from memory_platform.schemas.tokens import Scope, Token


@click.group("token", cls=Group)
def group() -> None:
    """Give apps and chat clients tokens for the server."""


@group.command()
@click.argument("name", required=False)
@click.option(
    "--scope",
    type=click.Choice(["read", "write", "admin"], case_sensitive=False),
    default="write",
    show_default=True,
    help="Read chats without remembering. Only admin may forget, approve and correct.",
)
@click.option("-p", "--persona", "personas", multiple=True, metavar="NAME", help="Only this persona. Repeatable.")
@click.option("--template", "templates", multiple=True, metavar="T", help="Only its personas, future ones too.")
@click.option("--auditor", is_flag=True, help="It also sees prompts, rejected drafts and retracted text.")
@click.option("--rate", type=int, default=DEFAULT_REQUESTS_PER_MINUTE, show_default=True, help="Requests a minute.")
@click.option("--days", type=float, help="It expires after so many days.")
def create(
    name: str | None,
    scope: Scope,
    personas: tuple[str, ...],
    templates: tuple[str, ...],
    auditor: bool,
    rate: int,
    days: float | None,
) -> None:
    """Make a token and print it. It covers every persona, unless some are named."""
    token = open_platform().tokens.create(
        name,
        scope=scope,
        personas=personas or None,
        templates=templates or None,
        auditor=auditor,
        requests_per_minute=rate,
        days=days,
    )
    output.show(token, [token.token or ""], [f"Keep it: it is not shown again. It may {_reach(token)}."])


@group.command("list")
def list_() -> None:
    """List the tokens, without their secrets."""
    tokens = open_platform().tokens.list()
    lines = (
        f"{each.id}\t{output.one_line(each.name or '-')}\t{_reach(each)}"
        + (f"\tuntil {output.minute(each.expires_at)}" if each.expires_at else "")
        for each in tokens
    )
    output.show(tokens, lines)


@group.command()
@click.argument("token")
def revoke(token: str) -> None:
    """End a token, given by its id, its name or its secret. No restore brings it back."""
    revoked = open_platform().tokens.revoke(token)
    output.show({"revoked": revoked.id}, [f"Revoked {revoked.name or revoked.id}."])


def _reach(token: Token) -> str:
    verb = {"read": "read", "write": "write to", "admin": "administer"}[token.scope]
    named = [*(token.personas or ()), *map("the personas of {}".format, token.templates)]
    whom = "every persona" if token.personas is None else ", ".join(named) or "nobody any more"
    return f"{verb} {whom}" + (", as an auditor" if token.auditor and token.scope != "admin" else "")


COMMANDS: list[click.Command] = [group]
