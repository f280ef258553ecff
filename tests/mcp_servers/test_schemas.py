"""Whatever a server lists, the model is offered only what every provider takes."""

import json

import pytest
from referencing.exceptions import Unresolvable

from tests.mcp_servers.conftest import add, offered, result
from tests.support.model import Refuses
from tools.arguments import parse_arguments
from tools.mcp.remote_tool import MOST_TOOLS
from tools.mcp.schemas import ANYTHING, UnsupportedToolSchema, portable_schema
from tools.registry import PORTABLE_NAME
from tools.tool import ToolSpec

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
DEFINITIONS = {
    "Berth": {"type": "object", "properties": {"number": WHOLE}, "required": ["number"], "title": "Berth"},
    "Tree": {"type": "object", "properties": {"child": {"$ref": "#/$defs/Tree"}}},
} | {f"L{n}": {"anyOf": [{"$ref": f"#/$defs/L{n + 1}"}] * 9} if n < 5 else TEXT for n in range(6)}
BERTH = {"type": "object", "properties": {"number": WHOLE}, "required": ["number"]}


def taking(argument):
    return {"type": "object", "properties": {"it": argument}, "$defs": DEFINITIONS}


@pytest.mark.parametrize(
    ("given", "portable"),
    [
        ({"$ref": "#/$defs/Berth", "description": "Where."}, BERTH | {"description": "Where."}),
        ({"anyOf": [{"$ref": "#/$defs/Berth"}, {"type": "null"}], "default": None}, BERTH),
        ({"$ref": "#/$defs/Tree"}, {"type": "object", "properties": {"child": {"type": "object"}}}),
        (
            {"allOf": [{"$ref": "#/$defs/Berth"}, {"properties": {"pattern": TEXT}}]},
            BERTH | {"properties": {"number": WHOLE, "pattern": TEXT}},
        ),
        ({"type": ["string", "integer", "null"]}, {"anyOf": [TEXT, WHOLE]}),
        ({"oneOf": [{"const": "a"}, WHOLE]}, {"anyOf": [TEXT | {"enum": ["a"]}, WHOLE]}),
        (TEXT | {"pattern": "^(a+)+$", "format": "uri"}, TEXT | {"description": "(format: uri) (pattern: ^(a+)+$)"}),
        ({"enum": [1, 2]}, WHOLE | {"description": "(enum: [1, 2])"}),
        (WHOLE | {"minimum": 1, "maximum": "many", "exclusiveMaximum": 9}, WHOLE | {"minimum": 1}),
        ({"type": "array", "uniqueItems": True}, {"type": "array", "items": ANYTHING}),
        ({"type": "object", "patternProperties": {"(a+)+$": TEXT}, "required": ["gone"]}, {"type": "object"}),
        (True, ANYTHING),
    ],
)
def test_a_schema_is_rewritten(given, portable):
    assert portable_schema(taking(given)) == {"type": "object", "properties": {"it": portable}}


def test_a_choice_at_the_top_becomes_one_object():
    choices = [{"properties": {"id": TEXT, name: TEXT}, "required": ["id", name]} for name in ("a", "b")]

    assert portable_schema({"type": "object", "oneOf": choices}) == {
        "type": "object",
        "properties": {"id": TEXT, "a": TEXT, "b": TEXT},
        "required": ["id"],
    }


@pytest.mark.parametrize(
    "given", [{"$ref": "other.json"}, {"$ref": "#/nowhere"}, {"$ref": "#/$defs/L0"}, {"type": "text"}, {"anyOf": 7}, 7]
)
def test_a_schema_that_cannot_be_rewritten_is_refused(given):
    with pytest.raises(UnsupportedToolSchema):
        portable_schema(taking(given))


async def test_validation_fetches_no_reference(serve):
    served = await serve()

    with pytest.raises(Unresolvable):
        parse_arguments('{"it": 1}', ToolSpec("plugin", "", taking({"$ref": served.url})))
    assert served.requests == []


async def test_a_strict_provider_takes_the_request_and_bad_tools_are_skipped(stage, served, caplog):
    draft = {"$schema": "http://json-schema.org/draft-07/schema#", "additionalProperties": False}
    served.extra_tools = [
        {"name": "draft", "inputSchema": taking({"$ref": "#/$defs/Berth"}) | draft, "description": "x" * 50_000},
        {"name": "remote", "inputSchema": taking({"$ref": f"{served.url}/schema"})},
        {"name": "shapeless", "inputSchema": "none"},
    ]

    def saying(name):
        return lambda: f"I am {name}"

    for name in ("a.b", "a_b", "long" * 30):
        served.server.add_tool(saying(name), name)
    stage.model.responder = lambda request: [Refuses(400) if '"$' in json.dumps(request.tools) else "Hello."]
    assert "Tools: 7, and 2 skipped" in await add(stage, served)

    tools = await offered(stage)
    assert stage.general.shown == ["Hello."]
    assert all(map(PORTABLE_NAME.fullmatch, tools))
    assert len(json.dumps(tools["mcp_port_draft"])) < 1_500
    assert {each.fields["tool"] for each in caplog.records if each.msg == "mcp_tool_skipped"} == {"remote", None}
    twins = [await result(stage, name) for name in tools if name.startswith("mcp_port_a_b")]
    assert [each[-3:] for each in twins] == ["a.b", "a_b"]


async def test_a_group_has_room_for_so_many_tools_and_chooses_which(stage, served):
    served.extra_tools = [{"name": f"t{number}", "inputSchema": {"type": "object"}} for number in range(MOST_TOOLS - 2)]
    last = f"mcp_port_t{MOST_TOOLS - 3}"
    await add(stage, served)

    assert len(await offered(stage)) == MOST_TOOLS
    assert f"don't count)): `{last}`" in (await stage.command(stage.ben, "status")).text
    await stage.configure(disabled_tools="mcp_port_book")
    assert last in await offered(stage)
