"""Commands for SQL logins."""

import click

from memory_platform.cli import output
from memory_platform.cli.command import Group, open_platform


@click.group("grant", cls=Group)
def group() -> None:
    """Give apps and auditors SQL logins."""


@group.command()
@click.argument("name")
@click.option("-p", "--persona", "personas", multiple=True, metavar="NAME", help="A persona that it sees. Repeatable.")
@click.option("--template", "templates", multiple=True, metavar="T", help="Its personas, future ones too. Repeatable.")
@click.option("--all", "everything", is_flag=True, help="Every persona, present and future.")
@click.option("--auditor", is_flag=True, help="It also sees prompts, retracted text and the hash chain.")
@click.option("--write", is_flag=True, help="It may call memory.perceive.")
def create(
    name: str, personas: tuple[str, ...], templates: tuple[str, ...], everything: bool, auditor: bool, write: bool
) -> None:
    """Make a login, read-only unless --write, and print its URL."""
    if bool(personas or templates) == everything:
        raise click.UsageError("Name its personas with -p NAME or --template T, or give --all.")
    grant = open_platform().grant(
        name, "all" if everything else list(personas), templates=templates, auditor=auditor, write=write
    )
    output.show(grant, [grant.database_url or ""], ["Keep this URL: its password is not shown again."])


@group.command("list")
def list_() -> None:
    """List the logins."""
    grants = open_platform().grants()
    lines = (
        f"{each.name}\t{'auditor' if each.auditor else 'app'}\t{'read-write' if each.write else 'read-only'}\t"
        + (
            "(all)"
            if each.personas is None
            else ", ".join([*each.personas, *map("template {}".format, each.templates)])
        )
        for each in grants
    )
    output.show(grants, lines)


@group.command()
@click.argument("name")
def revoke(name: str) -> None:
    """End a login. No restore brings it back."""
    open_platform().revoke(name)
    output.show({"revoked": name}, [f'Revoked "{name}".'])


COMMANDS: list[click.Command] = [group]
