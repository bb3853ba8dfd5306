"""Keys for records that have a time, but no id that lasts."""

from msgspec import Struct


class TimeKeys(Struct):
    """Kept in a parser's state. A key stays the same when other records are dropped from the file."""

    last_at: int | None = None
    ordinal: int = 0

    def next(self, at: int | None) -> str:
        """The record's time, and how many records just before it had the same time."""
        if at is None or at == self.last_at:
            self.ordinal += 1
        else:
            self.last_at, self.ordinal = at, 0
        return f"{self.last_at}/{self.ordinal}"
