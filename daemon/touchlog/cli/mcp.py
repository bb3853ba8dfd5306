"""`touchlog mcp`."""

import click

from touchlog.errors import TouchlogError, how_to_add_extra


@click.command()
@click.option("--all-projects", is_flag=True, help="Answer for every project, not only the one it starts in.")
def mcp(all_projects: bool) -> None:
    """Answer agents' questions as a read-only MCP server, on stdin and stdout.

    An agent starts it, not you. Its tools are who, blame, conflicts, check, search, session and report.
    It answers for the repository in which it was started, and masks secrets.
    """
    try:
        from touchlog.mcp.server import build_server
    except ImportError as error:
        if (error.name or "").partition(".")[0] != "mcp":
            raise
        raise TouchlogError("this needs version 2 of the MCP SDK", how_to_add_extra("mcp")) from None
    build_server(all_projects).run("stdio")
