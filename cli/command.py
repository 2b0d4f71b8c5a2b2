"""What every command shares: --json, -p, the connection, and how errors end it."""

from __future__ import annotations

import sys
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from memory_platform.cli import output
from memory_platform.errors import MemoryPlatformError

if TYPE_CHECKING:
    from memory_platform import Persona, Platform
    from memory_platform.config import Config

persona_option = click.option("-p", "--persona", metavar="NAME", help="The persona; else MEMORY_PLATFORM_PERSONA.")
yes_option = click.option("--yes", is_flag=True, help="Don't ask first.")


class Command(click.Command):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.params.append(click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON value."))

    def invoke(self, context: click.Context) -> Any:
        context.meta[output.AS_JSON] = context.params.pop("as_json")
        output.show_notices()
        try:
            return super().invoke(context)
        except MemoryPlatformError as error:
            message = str(error)
        except BrokenPipeError:
            raise
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            message = f"{place}{error.strerror or error}. Check the path, its permissions and the free space."
        except Exception as error:
            message = _from_the_database(error)
        output.fail(message)
        raise SystemExit(1)


def _from_the_database(error: Exception) -> str:
    """Any other error is raised again. The imports wait until now, to keep --help quick."""
    import psycopg

    from memory_platform.services.database import as_service_error

    if not isinstance(error, psycopg.Error):
        raise error
    return str(as_service_error(error))


class Group(click.Group):
    command_class = Command


def config() -> Config:
    from memory_platform.config import load_config

    return load_config(**click.get_current_context().obj)


def open_platform() -> Platform:
    """It connects on first use, so `down` and `doctor` work without a database."""
    from memory_platform import Platform

    return click.get_current_context().with_resource(closing(Platform(config())))


def persona_name(*given: str | None) -> str:
    names = {name for name in given if name is not None}
    if len(names) > 1:
        raise click.UsageError("Two personas are named. Name one.")
    if (name := names.pop() if names else config().persona) is None:
        raise click.UsageError("Name a persona with -p NAME, or set MEMORY_PLATFORM_PERSONA.")
    return name


def open_persona(*given: str | None) -> Persona:
    name = persona_name(*given)
    return open_platform().persona(name)


def confirm(question: str) -> None:
    """Asked on standard error alone, which keeps standard output clear for --json."""
    click.echo(f"{output.harmless(question)} [y/N]: ", nl=False, err=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise MemoryPlatformError("Nothing was changed. To go ahead without being asked, add --yes.")
