"""Offers the tools of MCP servers.

Only `session` and `http` import the SDK, and they load with the first connection.
"""
