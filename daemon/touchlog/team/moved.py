"""What a sync did. It needs no driver, so the daemon can import it without the extra `team`."""

from dataclasses import astuple, dataclass


@dataclass
class Transfers:
    pushed_sessions: int = 0
    pushed_touches: int = 0
    withdrawn_sessions: int = 0
    """This store's, from the server."""
    pulled_sessions: int = 0
    pulled_touches: int = 0
    removed_sessions: int = 0
    """Other stores', from this one."""
    skipped_records: int = 0
    """The server refused them, or they were not as a store would have sent them."""

    def since(self, earlier: "Transfers") -> "Transfers":
        return Transfers(*(now - then for now, then in zip(astuple(self), astuple(earlier), strict=True)))
