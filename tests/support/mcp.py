"""The MCP server's tools, called in this process but through the gate."""

import inspect

from touchlog.mcp import tools as plain
from touchlog.mcp.gate import Gate


class Tools:
    """Each call is that of a new server, started in the current folder."""

    def __init__(self, all_projects=False, meta=None):
        self.all_projects, self.meta = all_projects, meta

    def __getattr__(self, name):
        tool = getattr(plain, name)

        def call(*values, **named):
            _, *names = inspect.signature(tool).parameters
            return Gate(self.all_projects).call(
                tool, dict(zip(names, values, strict=False)) | named, self.meta
            )

        return call


tools = Tools()
