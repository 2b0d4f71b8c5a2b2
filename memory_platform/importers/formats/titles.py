"""Names for conversations whose titles may be missing, long or shared."""

import hashlib

_TITLE_CHARS = 80


def titled(title: str, identity: str) -> str:
    """Such as "Trip to Oslo [3fa91c07]". The tag tells apart two conversations with one title."""
    tag = hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:8]
    words = " ".join(title[: 4 * _TITLE_CHARS].split())[:_TITLE_CHARS].strip()
    return f"{words or 'Untitled'} [{tag}]"
