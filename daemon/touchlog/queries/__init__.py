"""The one library under the command line, the viewer, the API and the MCP server.

It turns what a user typed into filters, sessions and paths, pages through lists, and assembles answers.
"""
