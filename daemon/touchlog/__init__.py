"""Record which coding agent session changed which file.

The interfaces are the command line, the SQL views, the socket and the HTTP API. Every module in this
package is private; `touchlog_adapters` is the Python API.
"""

__version__ = "2.0.0"
__all__ = ["__version__"]
