"""Commands for roles and types."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from memory_platform.cli import output
from memory_platform.cli.command import Group, open_persona, persona_option
from memory_platform.cli.thoughts import POINTS, encoding_option

if TYPE_CHECKING:
    from memory_platform import Role


@click.group("role", cls=Group)
def group() -> None:
    """Keep the roles that think: prompt templates, each with its input, output and threshold."""


@group.command("list")
@persona_option
def list_(persona: str | None) -> None:
    """List the roles, and the proposals that wait."""
    roles = open_persona(persona).roles.list()
    output.show(roles, map(role_line, roles))


@group.command()
@persona_option
def types(persona: str | None) -> None:
    """List the types that an item can have."""
    found = open_persona(persona).roles.types()
    output.show(found, (f"{each.name:<14} {output.one_line(each.meaning)}" for each in found))


@group.command()
@click.argument("name")
@persona_option
def show(name: str, persona: str | None) -> None:
    """Show a role with its template."""
    role = open_persona(persona).roles.get(name)
    output.show(role, [role_line(role), *(f"\n{each}" for each in (role.template, role.chinese_template) if each)])


@group.command()
@click.argument("file")
@encoding_option
@persona_option
def add(file: str, encoding: str | None, persona: str | None) -> None:
    """Add the roles and types of a TOML file, replacing any of the same names."""
    added = open_persona(persona).roles.load(file, encoding=encoding)
    output.show(added, [f"Added: {', '.join(each.name for each in added)}." if added else "Nothing in it is new."])


@group.command("set")
@click.argument("name")
@click.option("--threshold", type=POINTS, help="It fires on items whose attention exceeds this plus K.")
@click.option("--on/--off", default=None, help="Switch it on or off.")
@persona_option
def set_(name: str, threshold: float | None, on: bool | None, persona: str | None) -> None:
    """Change a role's threshold, or switch it on or off."""
    if threshold is None and on is None:
        raise click.UsageError("Give --threshold, --on or --off.")
    role = open_persona(persona).roles.set(name, threshold=threshold, on=on)
    output.show(role, [role_line(role)])


@group.command("try")
@click.argument("name")
@click.argument("item")
@click.option("--file", metavar="FILE", help="Read the role from this TOML file, without adding it.")
@click.option("--prompt-only", is_flag=True, help="Fill the template, and don't ask the model.")
@persona_option
def try_(name: str, item: str, file: str | None, prompt_only: bool, persona: str | None) -> None:
    """Try a role on ITEM, a seq or some text. Nothing is written."""
    is_seq = item.isascii() and item.isdecimal() and len(item) < 19
    trial = open_persona(persona).roles.try_on(name, int(item) if is_seq else item, file=file, ask=not prompt_only)
    outcome = "It would fire." if trial.would_fire else "It would not fire."
    verdict = f"Attention {trial.attention:g}, against {trial.needs:g}. {outcome}"
    output.show(trial, [trial.prompt, *([] if trial.text is None else [f"\n→ {trial.text}"])], [verdict])


@group.command()
@persona_option
def propose(persona: str | None) -> None:
    """Have the persona propose a new role, and the type of thought that it makes."""
    role = open_persona(persona).roles.propose()
    output.show(
        role, [role_line(role), role.template, f"It counts once approved: memory-platform role approve {role.name}"]
    )


@group.command()
@click.argument("name")
@persona_option
def approve(name: str, persona: str | None) -> None:
    """Approve a proposed role, and its type if that is new."""
    role = open_persona(persona).roles.approve(name)
    output.show(role, [role_line(role)])


@group.command()
@click.argument("name")
@persona_option
def reject(name: str, persona: str | None) -> None:
    """Turn a proposed role down."""
    open_persona(persona).roles.reject(name)
    output.show({"rejected": name}, [f"Rejected {name}."])


def role_line(role: Role) -> str:
    return f"{role.name:<14} {role.status:<8} over {role.threshold:<4g} {', '.join(role.inputs)} → {role.output}"


COMMANDS: list[click.Command] = [group]
