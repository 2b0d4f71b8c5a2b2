"""Makes checked anchors and knowledge from the text of a card or an agent file."""

import unicodedata

from memory_platform.errors import InvalidInputError
from memory_platform.importers.reader import Statement
from memory_platform.importers.shapes import ShapeError
from memory_platform.schemas.identity import AnchorSet, AnchorType
from memory_platform.schemas.knowledge import KnowledgeNoted
from memory_platform.schemas.limits import MAX_LABEL_CHARS
from memory_platform.schemas.values import checked_text, storable

_CERTAIN = 1_000
# The author wrote the words, but which of the seven types they are is our reading of the field.
_TYPE_INFERRED = 800


def anchor(type: AnchorType, content: str, origin: str, *, portrays: bool = False) -> Statement:
    confidence = _CERTAIN if type == "name" else _TYPE_INFERRED
    body = AnchorSet(type=type, content=_text(content), confidence_thousandths=confidence, origin=_label(origin))
    return Statement(body, portrays)


def knowledge(text: str, title: str, keywords: list[str], origin: str) -> Statement:
    words = tuple(dict.fromkeys(filter(None, map(_label, keywords))))
    return Statement(
        KnowledgeNoted(text=_text(text), title=_label(title) or None, keywords=words, origin=_label(origin))
    )


def _text(text: str) -> str:
    try:
        return checked_text(unicodedata.normalize("NFC", text).replace("\r\n", "\n").strip(), "text")
    except InvalidInputError as error:
        raise ShapeError(str(error)) from None


def _label(text: str) -> str:
    return storable(text.strip()[:MAX_LABEL_CHARS])
