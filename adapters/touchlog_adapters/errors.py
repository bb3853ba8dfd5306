"""The root of touchlog's errors, and those that adapters raise. `touchlog.errors` shows the whole tree."""


class TouchlogError(Exception):
    """An error that is raised on purpose. Both of its parts are written for the user, on one line."""

    def __init__(self, cause: object = "", remedy: str | None = None) -> None:
        super().__init__(*([cause, remedy] if remedy else [cause]))
        self.cause = str(cause)
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause}; {self.remedy}" if self.remedy else self.cause


class AdapterError(TouchlogError):
    pass


class ConfigError(AdapterError):
    """A configuration file is wrong. The cause names the file and the line."""


class UnknownAgentError(AdapterError):
    pass


class UnsupportedFormatError(AdapterError):
    """A source is in a layout that this release cannot read."""
