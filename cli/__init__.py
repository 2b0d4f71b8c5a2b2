"""The command line. A command parses its arguments, makes one call and prints the result."""

import atexit
import gc

import click

from memory_platform.cli import (
    audit,
    axioms,
    backups,
    console,
    conversation,
    demo,
    emotion,
    engine,
    erasing,
    facts,
    forecasts,
    grants,
    identity,
    importing,
    lab,
    leaving_alone,
    people,
    personas,
    rings,
    roles,
    services,
    serving,
    templates,
    thoughts,
    tokens,
)
from memory_platform.cli.output import prepare_streams


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.option("--home", metavar="FOLDER", help="The folder for data, settings and backups.")
@click.option("--database-url", metavar="URL", help="A PostgreSQL with pgvector, in place of the embedded one.")
@click.option("--broker-url", metavar="URL", help="A Redis to queue work in, in place of the database.")
@click.option("--llm-url", metavar="URL", help="An OpenAI-compatible server; the URL ends in /v1.")
@click.option("--llm-model", metavar="NAME", help="The model to ask for.")
@click.version_option(package_name="memory-platform", prog_name="memory-platform")
@click.pass_context
def root(context: click.Context, /, **settings: str | None) -> None:
    """Long-lived memory for LLM personas, kept as an immutable event log. Start with: memory-platform demo"""
    context.obj = settings


for module in (
    audit,
    axioms,
    backups,
    console,
    conversation,
    demo,
    emotion,
    engine,
    erasing,
    facts,
    forecasts,
    grants,
    identity,
    importing,
    lab,
    leaving_alone,
    people,
    personas,
    rings,
    roles,
    services,
    serving,
    templates,
    thoughts,
    tokens,
):
    for command in module.COMMANDS:
        root.add_command(command)


def main() -> None:
    prepare_streams()
    # Left as it is, the collector takes a tenth of a command's time: during the imports, and again at the exit.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    root(prog_name="memory-platform")
