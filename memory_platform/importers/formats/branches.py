"""ChatGPT and Open WebUI keep a conversation as a tree. Only the branch that it ended on is history."""

from collections.abc import Callable, Mapping

from memory_platform.importers.shapes import ShapeError


def last_branch(parents: Mapping[str, str], current: str, time_of: Callable[[str], object]) -> list[str]:
    """The ids from the root to `current`; if that is none of them, to the newest leaf."""

    def created(id: str) -> float:
        at = time_of(id)
        return at if isinstance(at, int | float) else 0

    if parents and current not in parents:
        inner = set(parents.values())
        leaves = [id for id in parents if id not in inner] or list(parents)
        current = max(reversed(leaves), key=created)
    branch: dict[str, None] = {}
    while current in parents:
        if current in branch:
            raise ShapeError("Its messages form a loop. Export the file again.")
        branch[current] = None
        current = parents[current]
    return list(reversed(branch))
