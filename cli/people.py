"""Commands for the profile, and for the people that users talk about."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from memory_platform.cli import output
from memory_platform.cli.command import Command, Group, open_persona, persona_option
from memory_platform.cli.facts import fact_line

if TYPE_CHECKING:
    from memory_platform.schemas.people import Person, PersonDetails


@click.command(cls=Command)
@click.option("--speaker", metavar="NAME", help="Whose; without it, everyone's together.")
@persona_option
def profile(speaker: str | None, persona: str | None) -> None:
    """Show what the persona keeps in mind about a user, as the prompt gets it."""
    result = open_persona(persona).profile(speaker=speaker)
    notes = [] if result.text else ["It is empty. To have the model read what waits, run: memory-platform fact extract"]
    output.show(result, result.text.splitlines(), notes)


@click.command(cls=Command)
@click.option("--speaker", metavar="NAME", help="Only those in this speaker's life.")
@persona_option
def people(speaker: str | None, persona: str | None) -> None:
    """List the people and pets that users have talked about."""
    found = open_persona(persona).people.list(speaker=speaker)
    notes = [] if found else ["Nobody is known yet. The model finds them in: memory-platform fact extract"]
    output.show({"people": found}, map(_person_line, found), notes)


class _ShowingByDefault(Group):
    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        if arguments and arguments[0] not in (*self.commands, *context.help_option_names):
            arguments = ["show", *arguments]
        return super().parse_args(context, arguments)


@click.group("person", cls=_ShowingByDefault)
def group() -> None:
    """Show one person with `person NAME`, or merge or split people.

    Name a person by id, name, alias or relation, or as in "sister Sarah".
    """


@group.command()
@click.argument("name")
@click.option("--all", "any_time", is_flag=True, help="Also the facts that no longer hold.")
@persona_option
def show(name: str, any_time: bool, persona: str | None) -> None:
    """Show a person and their facts."""
    _show(open_persona(persona).people.get(name, any_time=any_time))


@group.command()
@click.argument("name")
@click.argument("into")
@persona_option
def merge(name: str, into: str, persona: str | None) -> None:
    """Make two people one. INTO keeps its name, and gains the other's names and facts."""
    _show(open_persona(persona).people.merge(name, into))


@group.command()
@click.argument("person")
@click.option(
    "--fact", "facts", multiple=True, required=True, type=click.IntRange(min=1), metavar="ID", help="A fact to move."
)
@click.option("--name", metavar="NAME", help="The new person's name, if it differs.")
@click.option("--relation", metavar="TEXT", help="The new person's relation, such as colleague.")
@persona_option
def split(persona: str | None, **details: Any) -> None:
    """Move some of a person's facts to a new person."""
    _show(open_persona(persona).people.split(**details))


def _person_line(person: Person) -> str:
    aliases = f" (also {', '.join(person.aliases)})" if person.aliases else ""
    return f"#{person.id:<5} " + output.one_line(
        f"{person.name}{aliases}: {person.subject}'s {person.relation or 'acquaintance'}"
    )


def _show(person: PersonDetails) -> None:
    output.show(person, [_person_line(person), *(f"  {fact_line(fact)}" for fact in person.facts)])


COMMANDS: list[click.Command] = [profile, people, group]
