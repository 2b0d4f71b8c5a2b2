"""The table of requests to leave something alone."""

from memory_platform.schemas.tables import PendingRow


class PleaRow(PendingRow, table=True):
    """A message that is worded as such a request, until what it means has been logged."""

    __tablename__ = "plea"
