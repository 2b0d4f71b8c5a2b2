"""Commands that hide or erase."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import click

from memory_platform.cli import output
from memory_platform.cli.command import Command, confirm, open_persona, open_platform, persona_option, yes_option

if TYPE_CHECKING:
    from memory_platform.schemas.audit import Affected, Erasure, Receipt

_reason_option = click.option("--reason", help="Logged with it. Don't repeat the secret here.")
_preview_option = click.option("--dry-run", "--preview", "dry_run", is_flag=True, help="Only show what would go.")


@click.command(cls=Command)
@click.argument("seqs", nargs=-1, type=click.IntRange(min=1), metavar="[SEQ]...")
@click.option("--conversation", metavar="ID", help="Everything in this conversation.")
@click.option("--speaker", metavar="NAME", help="Everything that this speaker said, and the facts about them.")
@click.option("--about", metavar="TEXT", help="Whatever tells of this subject, by words or meaning.")
@click.option("--also", metavar="SEQ", multiple=True, type=click.IntRange(min=1), help="A doubtful line. Repeatable.")
@click.option("--scrub", is_flag=True, help="Clear every file now, however long it takes. It can be given alone.")
@_reason_option
@_preview_option
@yes_option
@persona_option
def forget(
    seqs: tuple[int, ...],
    conversation: str | None,
    speaker: str | None,
    about: str | None,
    also: tuple[int, ...],
    scrub: bool,
    reason: str | None,
    dry_run: bool,
    yes: bool,
    persona: str | None,
) -> None:
    """Erase events for good, with what was made from them, here and in every fork."""
    if any(each is not None and not each.strip() for each in (conversation, speaker)):
        raise click.UsageError("The conversation or speaker is empty. Name the one to forget.")
    ways = sum(map(bool, (seqs, conversation or speaker, about is not None)))
    if ways > 1 or not (ways or scrub) or (also and not ways):
        raise click.UsageError("Say what to forget: either SEQ..., or --about, or --conversation or --speaker.")
    if dry_run and scrub:
        raise click.UsageError("--dry-run doesn't go with --scrub.")
    if not ways:
        output.show({"erased": 0}, [])
    else:
        chosen = open_persona(persona)
        confirm_and_erase(
            lambda preview: chosen.forget(
                *seqs,
                conversation=conversation,
                speaker=speaker,
                about=about,
                also=also,
                reason=reason,
                preview=preview,
            ),
            "Erase them for good?",
            dry_run=dry_run,
            yes=yes,
        )
    if scrub:
        for note in open_platform().scrub() or ["Scrubbed."]:
            output.note(note)


@click.command(cls=Command)
@click.argument("name", required=False)
@click.option("--keep-forks", is_flag=True, help="Leave its forks their copies of its events.")
@_reason_option
@_preview_option
@yes_option
@click.option("-p", "--persona", metavar="NAME", help="Another way to name it.")
def delete(
    name: str | None, keep_forks: bool, reason: str | None, dry_run: bool, yes: bool, persona: str | None
) -> None:
    """Erase a whole persona for good, and what its forks copied from it."""
    if not (name or persona):
        raise click.UsageError("Name the persona to delete. MEMORY_PLATFORM_PERSONA is not enough for this.")
    chosen = open_persona(name, persona)
    confirm_and_erase(
        lambda preview: chosen.delete(keep_forks=keep_forks, reason=reason, preview=preview),
        f'Delete "{chosen.name}" for good?',
        dry_run=dry_run,
        yes=yes,
    )


@click.command(cls=Command)
@click.argument("seqs", nargs=-1, required=True, type=click.IntRange(min=1), metavar="SEQ...")
@click.option("--reason", help="Logged with it.")
@persona_option
def retract(seqs: tuple[int, ...], reason: str | None, persona: str | None) -> None:
    """Hide memories, with what was made from them and their echoes. Auditors still see them."""
    hidden = open_persona(persona).retract(*seqs, reason=reason)
    output.show({"retracted": hidden}, [f"Retracted {len(hidden):,} event(s)."])


def confirm_and_erase(run: Callable[[bool], Erasure], question: str, *, dry_run: bool, yes: bool) -> None:
    if dry_run or not yes:
        preview = run(True)
        if dry_run or not preview.erased:
            output.show(preview, _preview_lines(preview))
            return
        output.note("\n".join(_preview_lines(preview)))
        confirm(question)
    result = run(False)
    output.show(
        result, [f"Erased {result.erased:,} event(s).", *_doubtful_lines(result), *_receipt_lines(result.receipt)]
    )


def _receipt_lines(receipt: Receipt | None) -> Iterator[str]:
    if receipt is None:
        return
    parts = {"Cleared": receipt.cleared, "Pending": receipt.pending, "Beyond our reach": receipt.beyond_reach}
    for heading, sentences in parts.items():
        if sentences:
            yield f"{heading}:"
            yield from (f"  {sentence}" for sentence in sentences)
    yield f"Check the receipt with: memory-platform verify --receipt {receipt.id}"


def _preview_lines(erasure: Erasure) -> Iterator[str]:
    from memory_platform.erasure.preview import preview_of

    preview = preview_of(erasure)
    yield f"{erasure.erased:,} event(s) would be erased." if erasure.erased else "Nothing is left to erase of that."
    yield from map(_line, preview.lines)
    if preview.more_lines:
        yield f"  … and {preview.more_lines:,} more line(s); --dry-run --json lists them all."
    if preview.lines and preview.others:
        yield f"  The other {preview.others:,} are copies, by-products, and summaries that are made again without it."
    yield from _doubtful_lines(erasure)


def _doubtful_lines(erasure: Erasure) -> Iterator[str]:
    from memory_platform.erasure.preview import preview_of

    preview = preview_of(erasure)
    if preview.doubtful and erasure.preview:
        yield "These may hold it too, and stay unless you add --also SEQ. What may give it away is kept out of prompts."
    elif preview.doubtful:
        yield "These may still hold it. Erase them with: memory-platform forget SEQ"
    yield from map(_line, preview.doubtful)
    if preview.more_doubtful:
        yield f"  … and {preview.more_doubtful:,} more; --json lists them all."


def _line(each: Affected) -> str:
    return f"  {each.persona} #{each.seq} ({each.why}) {' '.join((each.text or '').split())}".rstrip()


@click.command(cls=Command)
@click.option("--user", metavar="ID", help="The id of one of the persona's users.")
@click.option("--speaker", metavar="NAME", help="One person, where several have spoken to the persona.")
@persona_option
def held(user: str | None, speaker: str | None, persona: str | None) -> None:
    """Print everything held about a user, as Markdown: facts, people, summaries, inferred moods and messages."""
    chosen = open_persona(persona)
    result = (chosen if user is None else chosen.user(user, create=False)).held(speaker)
    output.show(result, result.text.splitlines(), result.notes)


COMMANDS: list[click.Command] = [forget, retract, held]
