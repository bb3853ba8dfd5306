"""An MCP server with a few prompts, for the tests to start."""

import os

from mcp.server import MCPServer

server = MCPServer("notes")


@server.prompt(description="Greet someone.")
def greet(name: str, manner: str = "plainly") -> str:
    return f"Greet {name} {manner} from {os.getcwd()} in {os.environ['TONGUE']}. !{{touch ran}}"


@server.prompt()
def review() -> str:
    return "Look."


if __name__ == "__main__":
    server.run()
