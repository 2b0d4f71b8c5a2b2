"""The requests to leave something alone, and the matters, that wait."""

from memory_platform.schemas.tables import PendingRow


class PleaRow(PendingRow, table=True):
    """A message that is worded as such a request, until what it means has been logged."""

    __tablename__ = "plea"


class UnreviewedRow(PendingRow, table=True):
    """A matter, until the language model has had a second look at it."""

    __tablename__ = "unreviewed"
