"""Offers a group's memory as MCP tools. Each tool is a route of the HTTP API, so the two cannot come to differ."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

import orjson
from mcp import types
from mcp.server.lowlevel import Server
from pydantic import ValidationError

from bot.core.log import Log
from bot.memory.recall.service import RecallService
from bot.web.api import conversations, facts, notes
from bot.web.api.declaration import ApiRoute
from bot.web.group_access import GroupAccess
from bot.web.problems import invalid
from locales import Refusal, Texts
from repositories.db.database import storable

log = Log(__name__)
OFFERED = (
    conversations.recall,
    facts.list_facts,
    notes.get_notes,
    conversations.list_conversations,
    conversations.get_recaps,
    notes.get_working_memory,
)
READ_ONLY = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)


@dataclass(frozen=True)
class GroupMcpTools:
    """Builds the MCP server whose read-only tools search and read one group."""

    access: Callable[[], Awaitable[GroupAccess]]  # asked for each call, since a token can be revoked
    recall: RecallService
    texts: Texts

    def server(self) -> Server[Any]:
        instructions = self.texts("api.mcp.instructions")
        return Server("kith", instructions=instructions, on_list_tools=self._list, on_call_tool=self._call)

    async def _list(self, _: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[self._describe(route) for route in OFFERED])

    def _describe(self, route: ApiRoute) -> types.Tool:
        about, schema = self.texts(f"api.routes.{route.name}"), route.parameter_schema(self.texts)
        return types.Tool(name=route.name, description=about, input_schema=schema, annotations=READ_ONLY)

    async def _call(self, _: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            answer = await self._run(params.name, params.arguments or {})
        except Refusal as refusal:
            return types.CallToolResult(content=[types.TextContent(text=refusal.explain(self.texts))], is_error=True)
        except Exception:
            log.exception("mcp_tool_crashed")
            return types.CallToolResult(
                content=[types.TextContent(text=self.texts("api.errors.internal"))], is_error=True
            )
        text = types.TextContent(text=orjson.dumps(answer).decode())
        return types.CallToolResult(content=[text], structured_content={"result": answer})

    async def _run(self, name: str, arguments: dict[str, Any]) -> object:
        if not (route := next((each for each in OFFERED if each.name == name), None)):
            raise Refusal("api.mcp.no_such_tool")
        given = {key: storable(value) if isinstance(value, str) else value for key, value in arguments.items()}
        try:
            parameters = route.parameters.model_validate(given)
        except ValidationError as error:
            raise invalid(error) from None
        answer = await route.call({GroupAccess: await self.access(), RecallService: self.recall}, parameters)
        return route.answer.dump_python(answer, mode="json")
