"""The errors that touchlog raises on purpose. Each message is one line: the cause, then the remedy."""


class TouchlogError(Exception):
    pass


class NotFoundError(TouchlogError):
    """A session, file or revision that the user named does not exist, or is ambiguous."""


class StoreError(TouchlogError):
    """The store is damaged, from a newer release, or cannot be opened."""


class NoDaemonError(TouchlogError):
    pass
