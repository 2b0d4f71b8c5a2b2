"""A persona as Markdown, for people. Nothing reads it back."""

import re
from collections.abc import Iterator
from uuid import UUID

from memory_platform.log.settings import settings_with_sources
from memory_platform.memory.facts.queries import FactFilter, read_facts
from memory_platform.services.database import Connection

_MARKUP = re.compile(r"[\\`*_\[\]<>#|~&]")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def as_markdown(connection: Connection, persona: UUID, name: str) -> Iterator[str]:
    """The caller has a transaction open."""
    settings, changed = settings_with_sources(connection, persona)
    yield f"# {_inline(name)}\n\n"
    yield f"Times are in {_inline(settings.timezone)}. A number is the event's position in the log.\n"
    if changed:
        yield "\n## Settings\n\n"
        yield from (f"- {_inline(key)}: {_inline(str(getattr(settings, key, '')))}\n" for key in sorted(changed))
    if facts := read_facts(connection, persona, FactFilter()):
        yield "\n## Facts\n\n"
        for fact in facts:
            days = (f"{each.astimezone(settings.zone):%Y-%m-%d}" for each in (fact.valid_from, fact.valid_to) if each)
            yield f"- **{_inline(fact.subject)}**, from {' to '.join(days)} ({fact.id}): {_inline(fact.text)}\n"
    yield "\n## Messages\n"
    heading = None
    with connection.cursor("messages") as rows:
        rows.execute(
            "SELECT seq, at, conversation, coalesce(speaker, role), text FROM memory.messages WHERE persona = %s "
            "ORDER BY at, seq",
            [name],
        )
        for seq, at, conversation, speaker, text in rows:
            local = at.astimezone(settings.zone)
            if heading != (heading := f"\n### {local:%Y-%m-%d}, {_inline(conversation)}\n"):
                yield heading
            quote = "".join(f"> {_plain(line)}\n" for line in text.splitlines())
            yield f"\n**{_inline(speaker)}**, {local:%H:%M} ({seq})\n{quote}"


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _CONTROLS.sub("", text))


def _inline(text: str) -> str:
    return _plain(" ".join(text.split()))
