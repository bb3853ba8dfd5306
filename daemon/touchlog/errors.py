"""The errors that touchlog raises on purpose. Each has a `cause` and, where one is known, a `remedy`.

TouchlogError
    AdapterError            see touchlog_adapters.errors
        ConfigError, UnknownAgentError, UnsupportedFormatError
    InputError              a value that the user gave is wrong
    NotFoundError
    StoreError
    GitError
    NoDaemonError
    SyncError
"""

from touchlog_adapters.errors import TouchlogError as TouchlogError


class InputError(TouchlogError):
    """The command line reports it as wrong usage, and the viewer as a bad request."""


class NotFoundError(TouchlogError):
    """A session, file or revision that the user named does not exist, or is ambiguous."""


class StoreError(TouchlogError):
    """The store is damaged, from a newer release, or cannot be opened."""


class GitError(TouchlogError):
    """git is missing, failed or took too long."""


class NoDaemonError(TouchlogError):
    pass


class SyncError(TouchlogError):
    """The team's server cannot be reached or used. Its text holds no password."""


def how_to_add_extra(name: str) -> str:
    """touchlog is installed from a clone. By its name alone, a package index could serve something else."""
    return f"in touchlog's clone, run `pipx install --force '.[{name}]'`, or `pip install '.[{name}]'`"
