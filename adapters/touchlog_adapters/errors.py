"""The errors that adapters raise on purpose. Their messages are written for the user."""


class AdapterError(Exception):
    pass


class ConfigError(AdapterError):
    """A configuration file is wrong. The message names the file and the line."""


class UnknownAgentError(AdapterError):
    pass


class UnsupportedFormatError(AdapterError):
    """A source is in a layout that this release cannot read."""
