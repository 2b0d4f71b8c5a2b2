"""Tells by their paths which files of a zip or folder hold history, and which are an export's settings and media."""

import re
from pathlib import PurePosixPath
from typing import NamedTuple

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".txt", ".md", ".markdown", ".af", ".zip")
_CONVERSATIONS = r"conversations(?:-\d+)?\.json"
_MANIFEST = r"manifest-[^/]*\.json"


def _in_any_folder(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?P<root>(?:[^/]*/)*?)(?:{pattern})", re.IGNORECASE)


# The main files of an account's download. All else under its root is part of that download, and holds no chat.
_DOWNLOADS = _in_any_folder(
    # OpenAI's privacy portal, and Claude's parts, each as zips or unzipped
    rf"(?:User Online Activity/)?Conversations__[^/]*(?:\.zip|/{_CONVERSATIONS})"
    rf"|conversations-\d+(?: \(\d+\))?(?:\.zip|/{_CONVERSATIONS})"
    # Facebook and Instagram
    r"|(?:your_[^/]*activity[^/]*/)?messages/[^/]+/[^/]+/message_\d+\.json"
    # Discord names the first folder in the account's language.
    r"|[^/]+/c?\d+/messages\.(?:json|csv)"
)
# A large Meta download comes in parts, some of which have no messages.
_DOWNLOAD_PARTS = _in_any_folder(r"your_(?:facebook_activity|instagram_activity|activity_across_facebook)/.*")
# These are an export's main files in a zip. In a folder, they may lie among the user's own files.
_MAIN = _in_any_folder(rf"{_CONVERSATIONS}|result\.json|card\.json|_chat\.txt|[^/]*whatsapp[^/]*\.txt")
_COMPANIONS = ("user.json", "users.json", "export_manifest.json", "chat.html")


class Chosen(NamedTuple):
    # In the order to read them.
    wanted: list[str]
    # Those of them that must be in a known format. The rest were picked by their endings alone.
    main: set[str]
    others: list[str]


def sorted_out(names: list[str], *, in_zip: bool) -> Chosen:
    names = [name for name in names if not any(part.startswith((".", "__MACOSX")) for part in name.split("/"))]
    present = set(names)
    main: set[str] = set()
    roots: set[str] = set()
    for name in names:
        if found := _DOWNLOADS.fullmatch(name):
            main.add(name)
            roots.add(found["root"])
        elif found := _MAIN.fullmatch(name):
            main.add(name)
            if in_zip:
                roots.add("")
            elif any(found["root"] + companion in present for companion in _COMPANIONS):
                roots.add(found["root"])
        elif found := _DOWNLOAD_PARTS.fullmatch(name):
            roots.add(found["root"])
    wanted: list[str] = []
    others: list[str] = []
    for name in sorted(names, key=_reading_order):
        path = PurePosixPath(name)
        is_part = "" in roots or any(f"{folder}/" in roots for folder in path.parents)
        # Claude's manifest tells whether a part is missing.
        is_read = name in main or re.fullmatch(_MANIFEST, path.name)
        (wanted if is_read or (not is_part and path.suffix.lower() in _SUFFIXES) else others).append(name)
    # In a folder, a file with such a name may be anything.
    return Chosen(wanted, main if in_zip else {name for name in main if not _MAIN.fullmatch(name)}, others)


def _reading_order(name: str) -> tuple[str, int]:
    """Meta's message_1.json has a chat's newest messages."""
    part = re.fullmatch(r"(.*message_)(\d{1,9})\.json", name)
    return (part[1], -int(part[2])) if part else (name, 0)
