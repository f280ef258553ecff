"""Kith as an MCP server. The `mcp` library is imported only when a client comes."""
