"""The MCP server. Its tools parse, call the queries and render."""
