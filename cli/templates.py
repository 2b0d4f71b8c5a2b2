"""Commands for templates."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Any, Literal

import click

from memory_platform.cli import output
from memory_platform.cli.command import Group, confirm, open_platform, yes_option
from memory_platform.cli.identity import anchor_line
from memory_platform.cli.roles import role_line

if TYPE_CHECKING:
    from memory_platform import Rollout, Template

_KEPT_SHOWN = 30
_ADDING = (
    click.option("--from", "source", metavar="DIR_OR_CARD", help="Take its anchors from this folder or card."),
    click.option("--like", metavar="PERSONA", help="Take everything from this persona."),
    click.option("--anchor", "anchors", multiple=True, nargs=2, metavar="TYPE TEXT", help="Add an anchor."),
    click.option("--axiom", "axioms", multiple=True, metavar="TEXT", help="Add an axiom."),
    click.option("--roles", metavar="FILE", help="Add or replace the roles and types of a TOML file."),
    click.option("--role-off", multiple=True, metavar="ROLE", help="Switch a role off."),
    click.option("--set", "settings", multiple=True, nargs=2, metavar="KEY VALUE", help="Give a setting."),
)


def _adding_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_ADDING):
        command = option(command)
    return command


@click.group("template", cls=Group)
def group() -> None:
    """Give each of an app's users a persona, from shared anchors, axioms, roles and settings."""


@group.command()
@click.argument("name")
@_adding_options
def create(name: str, **options: Any) -> None:
    """Create a template."""
    template = open_platform().templates.create(name, **_edits(**options))
    output.show(template, _template_lines(template))


@group.command()
@click.argument("name")
@_adding_options
@click.option("--role-on", multiple=True, metavar="ROLE", help="Switch a role on again.")
@click.option("--unset", multiple=True, metavar="KEY", help="Take a setting out.")
@click.option("--drop-anchor", "drop_anchors", multiple=True, metavar="WORDS", help="Remove the anchor with these.")
@click.option("--drop-axiom", "drop_axioms", multiple=True, metavar="WORDS", help="Remove the axiom with these.")
@click.option("--drop-role", "drop_roles", multiple=True, metavar="NAME", help="Remove a role or a type.")
def update(name: str, **options: Any) -> None:
    """Change a template. New personas get the change at once, and the others with `apply`."""
    if not any(options.values()):
        raise click.UsageError("Say what to change. --help lists the options.")
    template = open_platform().templates.update(name, **_edits(**options))
    notes = ["Roll it out to its personas with: memory-platform template apply NAME"] if template.personas else []
    output.show(template, _template_lines(template), notes)


@group.command()
@click.argument("name")
@click.option("--dry-run", is_flag=True, help="Show what would change, and log nothing.")
def apply(name: str, dry_run: bool) -> None:
    """Bring its personas level with it, but for their own changes. If it is cut short, run it again."""
    with closing(output.ProgressLine()) as progress:
        rollout = open_platform().templates.apply(name, dry_run=dry_run, on_progress=progress)
    output.show(rollout, _rollout_lines(rollout))


@group.command("list")
def list_() -> None:
    """List the templates."""
    templates = open_platform().templates.list()
    notes = [] if templates else ["There are none yet. Create one with: memory-platform template create NAME"]
    output.show(templates, (f"{each.name}\t{each.personas:,} persona(s)" for each in templates), notes)


@group.command()
@click.argument("name")
def show(name: str) -> None:
    """Show what a template holds."""
    template = open_platform().templates.get(name)
    output.show(template, _template_lines(template))


@group.command()
@click.argument("name")
@click.argument("user")
@click.option("--create", is_flag=True, help="Create it if there is none.")
def persona(name: str, user: str, create: bool) -> None:
    """Print the name of USER's persona."""
    found = open_platform().templates.persona(name, user, create=create)
    output.show({"name": found.name, "id": found.id}, [found.name])


@group.command()
@click.argument("name")
@click.option("--personas", type=click.Choice(["keep", "delete"]), help="What becomes of its personas.")
@yes_option
def delete(name: str, personas: Literal["keep", "delete"] | None, yes: bool) -> None:
    """Erase a template for good."""
    templates = open_platform().templates
    count = templates.get(name).personas
    if not yes and (personas or not count):
        confirm(f'Delete "{name}"' + (f" and its {count:,} persona(s)" if personas == "delete" else "") + " for good?")
    with closing(output.ProgressLine()) as progress:
        gone = templates.delete(name, personas=personas, on_progress=progress)
    output.show({"deleted": name, "personas": gone}, [f'Deleted "{name}" and {gone:,} persona(s).'])


def _edits(
    role_off: tuple[str, ...], role_on: tuple[str, ...] = (), unset: tuple[str, ...] = (), **options: Any
) -> dict[str, Any]:
    if options["source"] is not None and options["like"] is not None:
        raise click.UsageError("Give either --from or --like.")
    roles_on = dict.fromkeys(role_off, False) | dict.fromkeys(role_on, True)
    return options | {"roles_on": roles_on, "settings": dict.fromkeys(unset) | dict(options["settings"])}


def _template_lines(template: Template) -> Iterator[str]:
    yield f"{template.name}, version {template.version}, with {template.personas:,} persona(s)"
    yield from (f"anchor   {anchor_line(each).lstrip()}" for each in template.anchors)
    yield from (f"axiom    {each}" for each in template.axioms)
    yield from (f"role     {role_line(each)}" for each in template.roles)
    yield from (f"type     {each.name:<14} {output.one_line(each.meaning)}" for each in template.types)
    yield from (f"setting  {key} = {output.one_line(output.as_json(each))}" for key, each in template.settings.items())


def _rollout_lines(rollout: Rollout) -> Iterator[str]:
    for change in rollout.changes:
        yield f"{change.personas:>7,}  {change.action:<7}{change.kind:<8}{output.one_line(change.name, 80)}"
    kept = Counter((each.kind, each.name, each.why) for each in rollout.kept)
    examples = {(each.kind, each.name, each.why): each.persona for each in reversed(rollout.kept)}
    for (kind, name, why), count in kept.most_common(_KEPT_SHOWN):
        who = examples[kind, name, why] + (", …" if count > 1 else "")
        yield f"{count:>7,}  {'keep' if why == 'own' else 'skip':<7}{kind:<8}{output.one_line(name, 80)} ({why}: {who})"
    if len(kept) > _KEPT_SHOWN:
        yield f"  … and {len(kept) - _KEPT_SHOWN:,} more kept; --json lists them all."
    verb = "would change" if rollout.dry_run else "changed"
    yield f"{rollout.changed:,} of {rollout.personas:,} persona(s) {verb}."


COMMANDS: list[click.Command] = [group]
