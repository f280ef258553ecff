"""Serves the API, the dashboard, the MCP server and the monitoring routes over HTTP."""
