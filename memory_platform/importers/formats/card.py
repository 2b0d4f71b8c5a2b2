"""Character cards, versions 1 to 3, as JSON or inside a PNG. A card describes someone; none of it was ever said."""

import re
from collections.abc import Callable, Iterator

from memory_platform.importers.formats.png_text import PNG_SIGNATURE, embedded_card
from memory_platform.importers.formats.traits import anchor, knowledge
from memory_platform.importers.json_stream import JsonStream, parse_json
from memory_platform.importers.reader import Found, Reader, Skipped
from memory_platform.importers.shapes import Record, ShapeError, as_list, as_record, as_records, as_text, text_of
from memory_platform.importers.source import Source
from memory_platform.schemas.identity import AnchorType

# The anchor's type, whether it goes into the identity setting, and the field's names, newest first.
_ANCHORS: tuple[tuple[AnchorType, bool, tuple[str, ...]], ...] = (
    ("role", True, ("description", "char_persona")),
    ("values", True, ("personality",)),
    ("relationships", True, ("scenario", "world_scenario")),
    ("mission", False, ("system_prompt",)),
    ("boundaries", False, ("post_history_instructions",)),
)
_LEFT_OUT = {
    "greetings": ("first_mes", "char_greeting", "alternate_greetings", "group_only_greetings"),
    "example dialogues": ("mes_example", "example_dialogue"),
    "creator's notes": ("creator_notes",),
}
_MACRO = re.compile(r"\{\{(char|user|original)\}\}|<(bot|char|user)>", re.IGNORECASE | re.ASCII)
_DECORATOR = re.compile(r"^@@.*\n?", re.MULTILINE)
_CHINESE = re.compile("[\u4e00-\u9fff]")
_MOST_MACROS = 10_000


def _recognises(source: Source) -> bool:
    if source.start.startswith(PNG_SIGNATURE):
        return True
    paths = source.outline
    is_first_version = "name" in paths and not paths.isdisjoint({"first_mes", "mes_example", "personality", "scenario"})
    is_later = not paths.isdisjoint({"data.first_mes", "data.character_book", "char_persona"})
    return is_first_version or is_later or ("spec" in paths and "chara_card_v" in source.head)


def _read(source: Source) -> Iterator[Found]:
    with source.at(""):
        whole = as_record(_parsed(source), "A card")
        card = as_record(whole["data"], '"data"') if "data" in whole else whole
        if not (name := text_of(card, "name", "char_name").strip()):
            raise ShapeError('It has no "name", so it is not a character card. Check that it is the right file.')
        resolve = _macros(text_of(card, "nickname").strip() or name, text_of(card, "description", "personality"))
        yield anchor("name", name, "card: name")
        for type, portrays, fields in _ANCHORS:
            if content := resolve(text_of(card, *fields)):
                yield anchor(type, content, f"card: {fields[0]}", portrays=portrays)
        for reason, fields in _LEFT_OUT.items():
            yield from (Skipped(f'"{field}"', reason) for field in fields if card.get(field))
        entries = as_record(card.get("character_book"), '"character_book"').get("entries")
        lore = as_records(list(entries.values()) if isinstance(entries, dict) else entries, '"entries"')
    for number, entry in enumerate(lore, start=1):
        with source.at(f"lore entry {number}"):
            yield _lore(entry, f"lore entry {number}", resolve)


def _parsed(source: Source) -> object:
    if source.start.startswith(PNG_SIGNATURE):
        with source.open() as file:
            return parse_json(embedded_card(file))
    stream = JsonStream(source)
    value = stream.value()
    stream.finish()
    return value


def _lore(entry: Record, place: str, resolve: Callable[[str], str]) -> Found:
    text = resolve(_DECORATOR.sub("", text_of(entry, "content")))
    if not text or entry.get("enabled") is False:
        return Skipped(place, "lore entries that are empty or switched off")
    keys = [*as_list(entry.get("keys"), '"keys"'), *as_list(entry.get("secondary_keys"), '"secondary_keys"')]
    keywords = [resolve(as_text(key, "A key")) for key in keys]
    return knowledge(text, resolve(text_of(entry, "name", "comment")), keywords, "card: character_book")


def _macros(name: str, sample: str) -> Callable[[str], str]:
    user = "用户" if 5 * len(_CHINESE.findall(sample)) > len(sample) else "the user"
    values = {"char": name[:100], "bot": name[:100], "user": user, "original": ""}

    def resolve(text: str) -> str:
        resolved, count = _MACRO.subn(lambda found: values[(found[1] or found[2]).casefold()], text, _MOST_MACROS)
        if count == _MOST_MACROS:
            raise ShapeError(f"A field has {_MOST_MACROS:,} macros or more. Shorten it.")
        return resolved.strip()

    return resolve


READER = Reader("card", _recognises, _read)
