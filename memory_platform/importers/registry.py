"""The formats that can be read, and which of them a file is in."""

import logging
from collections.abc import Iterator
from functools import cache
from importlib.metadata import entry_points

from memory_platform.errors import InvalidInputError, MemoryPlatformError
from memory_platform.importers.formats import (
    card,
    chatgpt,
    claude,
    diary,
    discord,
    letta,
    mem0,
    meta,
    open_webui,
    openai,
    sillytavern,
    tables,
    telegram,
    wechat,
    whatsapp,
)
from memory_platform.importers.reader import Found, Reader
from memory_platform.importers.source import Source

logger = logging.getLogger(__name__)

PLUGIN_GROUP = "memory_platform.readers"

# The first to recognise a file reads it, so the general ones come after the particular.
BUILT_IN = (
    tables.NATIVE,
    card.READER,
    letta.READER,
    chatgpt.READER,
    claude.READER,
    claude.MANIFEST,
    open_webui.READER,
    meta.READER,
    discord.EXPORTER,
    discord.PACKAGE,
    telegram.READER,
    sillytavern.READER,
    mem0.READER,
    openai.READER,
    tables.JSON_LINES,
    wechat.READER,
    whatsapp.READER,
    tables.CSV,
    diary.READER,
)
_OTHER_NAMES = {"instagram": "meta", "messenger": "meta", "openwebui": "open-webui"}


def readers_for(format: str | None, *, has_columns: bool) -> list[Reader]:
    readers = [*_plugins(), *BUILT_IN]
    if format is None:
        return [tables.JSON_LINES, tables.CSV] if has_columns else readers
    name = format.strip().lower()
    for reader in readers:
        if reader.name == _OTHER_NAMES.get(name, name):
            return [reader]
    raise InvalidInputError(f'Unknown format "{format[:40]}". The formats are: {names_of(readers)}.')


def names_of(readers: list[Reader]) -> str:
    return ", ".join(sorted({reader.name for reader in readers}))


@cache
def _plugins() -> list[Reader]:
    plugins = []
    for point in entry_points(group=PLUGIN_GROUP):
        try:
            reader = point.load()
            if not isinstance(reader, Reader):
                raise TypeError("it is not a memory_platform.Reader")
        except Exception as error:
            logger.warning('The reader plugin "%s" did not load (%s). Update or uninstall it.', point.name, error)
        else:
            plugins.append(_guarded(reader))
    return plugins


def _guarded(plugin: Reader) -> Reader:
    """A plugin's own fault is reported as such, and doesn't keep other formats from being read."""

    def recognises(source: Source) -> bool:
        try:
            return plugin.recognises(source)
        except MemoryPlatformError:
            raise
        except Exception as error:
            logger.warning('The reader plugin "%s" failed on %s (%r).', plugin.name, source.name, error)
            return False

    def read(source: Source) -> Iterator[Found]:
        try:
            for found in plugin.read(source):
                if not isinstance(found, Found):
                    raise TypeError(f"it gave a {type(found).__name__}, not an Entry")
                yield found
        except MemoryPlatformError:
            raise
        except Exception as error:
            cause = f'The reader plugin "{plugin.name}" failed ({error!r}). Tell its author, or use another --format.'
            raise source.refusal("", cause) from error

    return Reader(plugin.name.lower(), recognises, read)
