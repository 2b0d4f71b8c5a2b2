"""Commands for personas and their settings."""

import click

from memory_platform.cli import erasing, identity, output
from memory_platform.cli.command import Group, open_persona, open_platform, persona_name, persona_option


@click.group("persona", cls=Group)
def group() -> None:
    """Create, list and set up personas."""


@group.command()
@click.argument("name")
@click.option(
    "--from", "source", metavar="DIR_OR_CARD", help="A folder with SELF_PORTRAIT.md or CHARTER.md, or a card."
)
@click.option("--starter", metavar="DIR", help="Write a SELF_PORTRAIT.md and a CHARTER.md there, for you to fill in.")
@click.option("--template", metavar="T", help="Make it from this template, which it then follows.")
def create(name: str, source: str | None, starter: str | None, template: str | None) -> None:
    """Create a persona."""
    if sum(each is not None for each in (source, starter, template)) > 1:
        raise click.UsageError("Give only one of --from, --starter and --template.")
    created = open_platform().create_persona(name, source=source, starter=starter, template=template)
    anchors = created.identity.anchors() if source or template else []
    notes = [f"Fill in the files in {starter}, and then run: memory-platform identity load DIR"] if starter else []
    lines = [f'Created "{created.name}".', *map(identity.anchor_line, anchors)]
    output.show({"name": created.name, "id": created.id, "anchors": anchors}, lines, notes)


@group.command("list")
def list_() -> None:
    """List the personas."""
    personas = open_platform().personas()
    notes = [] if personas else ["There are none yet. Create one with: memory-platform persona create NAME"]
    lines = (
        f"{each.name}\t{each.head:,} events" + (f"\t{each.template}" if each.template else "") for each in personas
    )
    output.show(personas, lines, notes)


@group.command()
@click.argument("user")
@click.option("--create", is_flag=True, help="Create it if there is none.")
@persona_option
def user(user: str, create: bool, persona: str | None) -> None:
    """Print the name of the persona that holds USER's memory. USER is the id that a chat client sends."""
    found = open_persona(persona).user(user, create=create)
    output.show({"name": found.name, "id": found.id}, [found.name])


@group.command()
@click.argument("name", required=False)
@persona_option
def show(name: str | None, persona: str | None) -> None:
    """Show a persona and its settings."""
    chosen = open_platform().persona(persona_name(name, persona))
    facts = {"name": chosen.name, "id": chosen.id, "head": chosen.head}
    settings = chosen.settings()
    output.show(facts | {"settings": settings}, (f"{key}: {value}" for key, value in (facts | settings).items()))


@group.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("key")
@click.argument("value", required=False)
@click.option("--default", "to_default", is_flag=True, help="Bring the default back.")
@persona_option
def set_(key: str, value: str | None, to_default: bool, persona: str | None) -> None:
    """Change a setting. `persona get` lists them."""
    if (value is None) != to_default:
        raise click.UsageError("Give either a VALUE or --default.")
    from memory_platform.schemas.settings import setting_named

    chosen = open_persona(persona)
    seq, key = chosen.set(key, value), setting_named(key)
    now = chosen.settings()[key]
    output.show({"seq": seq, "key": key, "value": now}, [f"{key} = {output.as_json(now)}"])


@group.command()
@click.argument("key", required=False)
@click.option("--known-at", metavar="SEQ_OR_TIME", help="As they were at that point of the log.")
@persona_option
def get(key: str | None, known_at: str | None, persona: str | None) -> None:
    """Show one setting, or all of them with what they do."""
    from memory_platform.schemas.settings import Settings, setting_named

    settings = open_persona(persona).settings(known_at=known_at)
    if key:
        key = setting_named(key)
        output.show({key: settings[key]}, [str(settings[key])])
    else:
        lines = (
            f"{f'{name} = {output.as_json(value)}':<28}  # {Settings.model_fields[name].description}"
            for name, value in settings.items()
        )
        output.show(settings, lines)


@group.command()
@click.argument("name")
@click.argument("new")
@click.option("--at", metavar="SEQ_OR_TIME", help="Copy the log only up to this point.")
def fork(name: str, new: str, at: str | None) -> None:
    """Start the persona NEW from a copy of NAME's log."""
    forked = open_platform().persona(name).fork(new, at=at)
    output.show({"name": forked.name, "id": forked.id, "head": forked.head}, [f'Forked "{name}" as "{forked.name}".'])


group.add_command(erasing.delete)

COMMANDS: list[click.Command] = [group]
