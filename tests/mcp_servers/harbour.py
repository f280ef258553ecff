"""A real MCP server, built with the SDK. Run as a program, it speaks on standard input and output."""

import json
import os

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

READ_ONLY = ToolAnnotations(read_only_hint=True)


def harbour(calls):
    server = MCPServer("harbour", log_level="CRITICAL")

    @server.tool(annotations=READ_ONLY)
    def tide(port: str, repeat: int = 1) -> str:
        """The next high tide."""
        calls.append(port)
        return f"High tide in {port} is at nine." * repeat

    @server.tool()
    def book(berth: int) -> str:
        """Book a berth."""
        calls.append(berth)
        if berth == 13:
            raise ToolError("That berth is taken.")
        return f"Booked {berth}."

    @server.tool(annotations=READ_ONLY)
    def read_page(url: str) -> str:
        """Read a page."""
        return f"The page at {url}."

    return server


if __name__ == "__main__":
    program = harbour([])
    program.add_tool(lambda: json.dumps({"pid": os.getpid(), **os.environ}), "surroundings")
    program.add_tool(lambda: os._exit(1), "crash")
    program.run()
